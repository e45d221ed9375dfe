"""Prometheus metrics. The `minecraft_status_` names are mc-monitor's, so its dashboards work."""

from collections.abc import Iterable

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from pingstone.address import BEDROCK_PORT, JAVA_PORT, parse_address
from pingstone.errors import AddressError
from pingstone.monitor.checking.recorder import Recorder
from pingstone.monitor.target import version_label
from pingstone.report import Report

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SERVER_LABELS = ("server_host", "server_port", "server_edition")
_STATUS_GAUGES = {
    "minecraft_status_healthy": "1 if the server answered its last check, and 0 if not.",
    "minecraft_status_response_time_seconds": "The round trip of the last check.",
    "minecraft_status_players_online_count": "Players online.",
    "minecraft_status_players_max_count": "The player limit.",
}


class _Families(list[Metric]):
    """Is its own collector, so that no registry is shared between requests."""

    def __init__(self) -> None:
        labels = (*_SERVER_LABELS, "server_version")
        self._status = [
            GaugeMetricFamily(*gauge, labels=labels) for gauge in _STATUS_GAUGES.items()
        ]
        super().__init__(self._status)

    def add_status(
        self,
        labels: tuple[str, ...],
        online: bool | None,
        latency_ms: float | None,
        *counts: int | None,
    ) -> None:
        values = online, None if latency_ms is None else latency_ms / 1000, *counts
        for family, value in zip(self._status, values, strict=True):
            if value is not None:  # unknown is a gap, not a zero
                family.add_metric(labels, value)

    def add_gauge(self, name: str, description: str, value: float) -> None:
        self.append(GaugeMetricFamily(name, description, value))

    def collect(self) -> Iterable[Metric]:
        return self

    def render(self) -> bytes:
        return generate_latest(self)


def _server_labels(typed: str, edition: str | None) -> tuple[str, str, str]:
    edition = "bedrock" if edition == "bedrock" else "java"
    try:
        address = parse_address(typed)
    except AddressError:
        return typed[:255], "", edition
    return (
        address.host,
        str(address.port or (JAVA_PORT if edition == "java" else BEDROCK_PORT)),
        edition,
    )


def monitor_metrics(recorder: Recorder | None) -> bytes:
    families = _Families()
    servers = recorder.schedule.watched.values() if recorder else ()
    families.add_gauge("pingstone_monitor_servers", "Servers in the list.", len(servers))
    if recorder is None:
        return families.render()
    failures = CounterMetricFamily(
        "pingstone_check_failures", "Failed checks, by cause.", labels=(*_SERVER_LABELS, "kind")
    )
    families.append(failures)
    seen = set()
    for watched in servers:
        labels = _server_labels(watched.server.address, watched.memory.edition or watched.edition)
        if labels not in seen:  # `host` and `host:25565` are one series
            seen.add(labels)
            families.add_status((*labels, watched.memory.version), *watched.latest)
            for kind, total in list(watched.failures.items()):
                failures.add_metric((*labels, kind), total)
    families.add_gauge(
        "pingstone_monitor_lag_seconds",
        "How far the most overdue check is behind its schedule.",
        recorder.schedule.lag(recorder.allowed),
    )
    families.add_gauge(
        "pingstone_monitor_storage_healthy",
        "1 if the last write to the database worked.",
        recorder.storage_works,
    )
    return families.render()


def probe_metrics(report: Report, edition: str, seconds: float) -> bytes:
    families = _Families()
    labels = *_server_labels(report.address, report.edition or edition), version_label(report)
    counts = report.players_online, report.players_max
    families.add_status(labels, report.online, report.latency_ms, *counts)
    families.add_gauge("probe_success", "1 if the server answered.", bool(report.online))
    families.add_gauge("probe_duration_seconds", "How long the probe took.", seconds)
    if report.error:
        cause = GaugeMetricFamily("pingstone_probe_failure", "Why it failed.", labels=["kind"])
        cause.add_metric([report.error.kind], 1)
        families.append(cause)
    return families.render()
