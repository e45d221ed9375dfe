"""Writes the Prometheus metrics of `/metrics` and `/probe`.

The `minecraft_status_` names and their labels are mc-monitor's, so that its dashboards work.

The lines are written here rather than by prometheus_client, which checks, sorts and escapes a
server's labels anew for each sample. With thousands of servers, that was nearly all of a
scrape's CPU time.
"""

from collections.abc import Mapping

from prometheus_client.utils import floatToGoString

from pingstone.events.trouble import TROUBLE_KINDS
from pingstone.monitor.site.series import ServerSeries
from pingstone.monitor.site.snapshot import MonitorView

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_STATUS_GAUGES = {
    "minecraft_status_healthy": "1 if the server was online at its last check, and 0 if not.",
    "minecraft_status_response_time_seconds": "The round trip of the last check.",
    "minecraft_status_players_online_count": "Players online.",
    "minecraft_status_players_max_count": "The player limit.",
}


class _Family:
    """One metric with its samples, in Prometheus's text format."""

    def __init__(self, name: str, description: str, kind: str) -> None:
        self._name = name
        self.text = bytearray(f"# HELP {name} {description}\n# TYPE {name} {kind}\n".encode())

    def add(self, value: float, *labels: str) -> None:
        """Each of `labels` comes from `_labels`."""
        selector = "{" + ",".join(labels) + "}" if labels else ""
        number = floatToGoString(value)  # type: ignore[no-untyped-call]
        self.text += f"{self._name}{selector} {number}\n".encode()


class _Exposition:
    """The metrics of one response."""

    def __init__(self) -> None:
        self._families: list[_Family] = []

    def family(self, name: str, description: str, kind: str = "gauge") -> _Family:
        self._families.append(_Family(name, description, kind))
        return self._families[-1]

    def value(self, name: str, description: str, value: float) -> None:
        self.family(name, description).add(value)

    def render(self) -> bytes:
        return b"".join(family.text for family in self._families)


def monitor_metrics(monitor: MonitorView | None) -> bytes:
    exposition = _Exposition()
    servers = monitor.series() if monitor else []
    exposition.value("pingstone_monitor_servers", "Servers in the list.", len(servers))

    # `host` and `host:25565` have the same labels, and Prometheus refuses a repeated series.
    by_labels: dict[str, ServerSeries] = {}
    for server in servers:
        by_labels.setdefault(_server_labels(server), server)
    _add_status(exposition, by_labels)
    if monitor:
        _add_list_entries(exposition, by_labels)
        _add_monitor(exposition, monitor)
    return exposition.render()


def probe_metrics(server: ServerSeries, failure_kind: str | None, seconds: float) -> bytes:
    exposition = _Exposition()
    _add_status(exposition, {_server_labels(server): server})
    exposition.value("probe_success", "1 if the server is online.", bool(server.online))
    exposition.value("probe_duration_seconds", "How long the probe took.", seconds)
    if failure_kind:
        failure = exposition.family("pingstone_probe_failure", "Why it failed.")
        failure.add(1, _labels(kind=failure_kind))
    return exposition.render()


def _labels(**values: str) -> str:
    return ",".join([f'{name}="{_escaped(value)}"' for name, value in values.items()])


def _escaped(value: str) -> str:
    """These three characters are all that the format escapes in a label's value."""
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")


def _server_labels(server: ServerSeries) -> str:
    name = server.name
    return _labels(server_edition=name.edition, server_host=name.host, server_port=name.port)


def _add_status(exposition: _Exposition, by_labels: Mapping[str, ServerSeries]) -> None:
    gauges = [exposition.family(*gauge) for gauge in _STATUS_GAUGES.items()]
    conditions = exposition.family(
        "pingstone_server_condition", "1 for the condition that the server is in."
    )
    for labels, server in by_labels.items():
        version = _labels(server_version=server.name.version)
        seconds = None if server.latency_ms is None else server.latency_ms / 1000
        values = server.online, seconds, server.players_online, server.players_max
        for gauge, value in zip(gauges, values, strict=True):
            # What is unknown is a gap in the series, and not a zero.
            if value is not None:
                gauge.add(value, labels, version)
        if server.condition:
            conditions.add(1, _labels(condition=server.condition), labels)


def _add_list_entries(exposition: _Exposition, by_labels: Mapping[str, ServerSeries]) -> None:
    info = exposition.family(
        "pingstone_server_info", "Always 1. Its labels give the server's name and group."
    )
    maintenance = exposition.family(
        "pingstone_server_in_maintenance_window",
        "1 while the server is inside a maintenance window of the list.",
    )
    failures = exposition.family(
        "pingstone_check_failures_total", "Failed checks, by cause.", "counter"
    )
    for labels, server in by_labels.items():
        info.add(1, _labels(group=server.name.group, name=server.name.title), labels)
        if server.in_maintenance:
            maintenance.add(1, labels)
        for kind, total in server.failures.items():
            failures.add(total, _labels(kind=kind), labels)


def _add_monitor(exposition: _Exposition, monitor: MonitorView) -> None:
    exposition.value(
        "pingstone_monitor_lag_seconds",
        "How far the most overdue check is behind its schedule.",
        monitor.lag(),
    )
    exposition.value(
        "pingstone_monitor_storage_healthy",
        "1 if the last write to the database worked.",
        monitor.storage_works,
    )
    exposition.value(
        "pingstone_monitor_list_problems",
        "Rows of the list that were skipped or repeated, and bad values in it.",
        len(monitor.list_notes()),
    )
    troubles = exposition.family(
        "pingstone_monitor_trouble", "1 while the monitor has trouble of this kind."
    )
    current = {trouble.kind for trouble in monitor.troubles()}
    for kind in TROUBLE_KINDS:
        troubles.add(kind in current, _labels(kind=kind))
