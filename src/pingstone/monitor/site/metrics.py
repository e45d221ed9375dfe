"""Writes the Prometheus metrics of `/metrics` and `/probe`.

The `minecraft_status_` names and their labels are mc-monitor's, so that its dashboards work.
"""

from collections.abc import Iterable, Sequence

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from pingstone.events.trouble import TROUBLE_KINDS
from pingstone.monitor.site.series import ServerSeries
from pingstone.monitor.site.snapshot import MonitorView

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SERVER_LABELS = ("server_host", "server_port", "server_edition")
_STATUS_GAUGES = {
    "minecraft_status_healthy": "1 if the server was online at its last check, and 0 if not.",
    "minecraft_status_response_time_seconds": "The round trip of the last check.",
    "minecraft_status_players_online_count": "Players online.",
    "minecraft_status_players_max_count": "The player limit.",
}


class _Exposition:
    """The metrics of one response. It is its own collector, so requests share no registry."""

    def __init__(self) -> None:
        self._families: list[Metric] = []

    def gauge(self, name: str, description: str, labels: Sequence[str]) -> GaugeMetricFamily:
        family = GaugeMetricFamily(name, description, labels=labels)
        self._families.append(family)
        return family

    def counter(self, name: str, description: str, labels: Sequence[str]) -> CounterMetricFamily:
        family = CounterMetricFamily(name, description, labels=labels)
        self._families.append(family)
        return family

    def value(self, name: str, description: str, value: float) -> None:
        self._families.append(GaugeMetricFamily(name, description, value))

    def collect(self) -> Iterable[Metric]:
        return self._families

    def render(self) -> bytes:
        return generate_latest(self)


def monitor_metrics(monitor: MonitorView | None) -> bytes:
    exposition = _Exposition()
    servers = monitor.series() if monitor else []
    exposition.value("pingstone_monitor_servers", "Servers in the list.", len(servers))

    # `host` and `host:25565` have the same labels, and Prometheus refuses a repeated series.
    distinct: dict[tuple[str, ...], ServerSeries] = {}
    for server in servers:
        distinct.setdefault(_labels(server), server)
    _add_status(exposition, distinct.values())
    if monitor:
        _add_list_entries(exposition, distinct.values())
        _add_monitor(exposition, monitor)
    return exposition.render()


def probe_metrics(server: ServerSeries, failure_kind: str | None, seconds: float) -> bytes:
    exposition = _Exposition()
    _add_status(exposition, [server])
    exposition.value("probe_success", "1 if the server is online.", bool(server.online))
    exposition.value("probe_duration_seconds", "How long the probe took.", seconds)
    if failure_kind:
        failure = exposition.gauge("pingstone_probe_failure", "Why it failed.", ["kind"])
        failure.add_metric([failure_kind], 1)
    return exposition.render()


def _labels(server: ServerSeries) -> tuple[str, ...]:
    return server.name.host, server.name.port, server.name.edition


def _add_status(exposition: _Exposition, servers: Iterable[ServerSeries]) -> None:
    gauges = [
        exposition.gauge(name, description, (*_SERVER_LABELS, "server_version"))
        for name, description in _STATUS_GAUGES.items()
    ]
    conditions = exposition.gauge(
        "pingstone_server_condition",
        "1 for the condition that the server is in.",
        (*_SERVER_LABELS, "condition"),
    )
    for server in servers:
        labels = _labels(server)
        seconds = None if server.latency_ms is None else server.latency_ms / 1000
        values = server.online, seconds, server.players_online, server.players_max
        for gauge, value in zip(gauges, values, strict=True):
            # What is unknown is a gap in the series, and not a zero.
            if value is not None:
                gauge.add_metric((*labels, server.name.version), value)
        if server.condition:
            conditions.add_metric((*labels, server.condition), 1)


def _add_list_entries(exposition: _Exposition, servers: Iterable[ServerSeries]) -> None:
    info = exposition.gauge(
        "pingstone_server_info",
        "Always 1. Its labels give the server's name and group.",
        (*_SERVER_LABELS, "name", "group"),
    )
    maintenance = exposition.gauge(
        "pingstone_server_in_maintenance_window",
        "1 while the server is inside a maintenance window of the list.",
        _SERVER_LABELS,
    )
    failures = exposition.counter(
        "pingstone_check_failures", "Failed checks, by cause.", (*_SERVER_LABELS, "kind")
    )
    for server in servers:
        labels = _labels(server)
        info.add_metric((*labels, server.name.title, server.name.group), 1)
        if server.in_maintenance:
            maintenance.add_metric(labels, 1)
        for kind, total in server.failures.items():
            failures.add_metric((*labels, kind), total)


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
    troubles = exposition.gauge(
        "pingstone_monitor_trouble", "1 while the monitor has trouble of this kind.", ["kind"]
    )
    current = {trouble.kind for trouble in monitor.troubles()}
    for kind in TROUBLE_KINDS:
        troubles.add_metric([kind], kind in current)
