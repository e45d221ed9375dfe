"""Writes the Prometheus metrics of `/metrics` and `/probe`.

The `minecraft_status_` names and their labels are mc-monitor's, so that its dashboards work.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from pingstone.apps.monitor.site.series import SeriesName, ServerSeries
from pingstone.apps.monitor.site.snapshot import MonitorView
from pingstone.engine.blame.trouble import TROUBLE_KINDS

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SERVER_LABELS = ("server_host", "server_port", "server_edition")
_STATUS_GAUGES: dict[str, tuple[str, Callable[[ServerSeries], float | None]]] = {
    "minecraft_status_healthy": (
        "1 if the server was online at its last check, and 0 if not.",
        attrgetter("online"),
    ),
    "minecraft_status_response_time_seconds": (
        "The round trip of the last check.",
        attrgetter("latency_seconds"),
    ),
    "minecraft_status_players_online_count": ("Players online.", attrgetter("players_online")),
    "minecraft_status_players_max_count": ("The player limit.", attrgetter("players_max")),
}


class _Collector:
    """Hands one metric to prometheus_client's writer, so that requests share no registry."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric

    def collect(self) -> Iterable[Metric]:
        return [self._metric]


def monitor_metrics(monitor: MonitorView | None) -> bytes:
    listed = monitor.series() if monitor else []
    count = GaugeMetricFamily("pingstone_monitor_servers", "Servers in the list.", len(listed))
    servers = _without_repeats(listed)
    parts = [_render([count]), _render(_status_metrics(servers))]
    if monitor:
        parts.append(_rendered_info(tuple(server.name for server in servers)))
        parts.append(_render(_check_metrics(servers)))
        parts.append(_render(_own_metrics(monitor)))
    return b"".join(parts)


def probe_metrics(server: ServerSeries, failure_kind: str | None, seconds: float) -> bytes:
    metrics = [
        *_status_metrics([server]),
        GaugeMetricFamily("probe_success", "1 if the server is online.", bool(server.online)),
        GaugeMetricFamily("probe_duration_seconds", "How long the probe took.", seconds),
    ]
    if failure_kind:
        failure = GaugeMetricFamily("pingstone_probe_failure", "Why it failed.", labels=["kind"])
        failure.add_metric([failure_kind], 1)
        metrics.append(failure)
    return _render(metrics)


def _render(metrics: Iterable[Metric]) -> bytes:
    """Metrics are made and written one at a time, since all their samples take much memory."""
    return b"".join(generate_latest(_Collector(metric)) for metric in metrics)


def _without_repeats(servers: Iterable[ServerSeries]) -> Collection[ServerSeries]:
    """`host` and `host:25565` have the same labels, and Prometheus refuses a repeated series."""
    by_labels: dict[tuple[str, ...], ServerSeries] = {}
    for server in servers:
        by_labels.setdefault(_labels(server.name), server)
    return by_labels.values()


def _labels(name: SeriesName, *others: str) -> tuple[str, ...]:
    return name.host, name.port, name.edition, *others


def _server_gauge(name: str, description: str, *other_labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(name, description, labels=(*_SERVER_LABELS, *other_labels))


def _status_metrics(servers: Collection[ServerSeries]) -> Iterator[Metric]:
    for name, (description, value_of) in _STATUS_GAUGES.items():
        gauge = _server_gauge(name, description, "server_version")
        for server in servers:
            value = value_of(server)
            # What is unknown is a gap in the series, and not a zero.
            if value is not None:
                gauge.add_metric(_labels(server.name, server.name.version), value)
        yield gauge

    conditions = _server_gauge(
        "pingstone_server_condition", "1 for the condition that the server is in.", "condition"
    )
    for server in servers:
        if server.condition:
            conditions.add_metric(_labels(server.name, server.condition), 1)
    yield conditions


@lru_cache(maxsize=1)
def _rendered_info(names: tuple[SeriesName, ...]) -> bytes:
    """This metric seldom changes between scrapes, so its text is kept."""
    info = _server_gauge(
        "pingstone_server_info",
        "Always 1. Its labels give the server's name and group.",
        "name",
        "group",
    )
    for name in names:
        info.add_metric(_labels(name, name.title, name.group), 1)
    return _render([info])


def _check_metrics(servers: Collection[ServerSeries]) -> list[Metric]:
    maintenance = _server_gauge(
        "pingstone_server_in_maintenance_window",
        "1 while the server is inside a maintenance window of the list.",
    )
    failures = CounterMetricFamily(
        "pingstone_check_failures", "Failed checks, by cause.", labels=(*_SERVER_LABELS, "kind")
    )
    for server in servers:
        if server.in_maintenance:
            maintenance.add_metric(_labels(server.name), 1)
        for kind, total in server.failures.items():
            failures.add_metric(_labels(server.name, kind), total)
    return [maintenance, failures]


def _own_metrics(monitor: MonitorView) -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "pingstone_monitor_lag_seconds",
        "How far the most overdue check is behind its schedule.",
        monitor.lag(),
    )
    yield GaugeMetricFamily(
        "pingstone_monitor_storage_healthy",
        "1 if the last write to the database worked.",
        monitor.storage_works,
    )
    yield GaugeMetricFamily(
        "pingstone_monitor_list_problems",
        "Rows of the list that were skipped or repeated, and bad values in it.",
        len(monitor.list_notes()),
    )
    troubles = GaugeMetricFamily(
        "pingstone_monitor_trouble",
        "1 while the monitor has trouble of this kind.",
        labels=["kind"],
    )
    current = {trouble.kind for trouble in monitor.troubles()}
    for kind in TROUBLE_KINDS:
        troubles.add_metric([kind], kind in current)
    yield troubles
