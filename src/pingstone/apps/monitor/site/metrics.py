"""Writes the Prometheus metrics of `/metrics` and `/probe`.

The `minecraft_status_` names and their labels are mc-monitor's, so that its dashboards work. The
text is written here, because prometheus_client is too slow for a long list.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import msgspec

from pingstone.address import BEDROCK_PORT, JAVA_PORT, parse_address
from pingstone.apps.monitor.board import Board, Row, Standing
from pingstone.apps.monitor.site.snapshot import MonitorView
from pingstone.apps.monitor.target import version_label
from pingstone.engine.blame.trouble import TROUBLE_KINDS
from pingstone.errors import AddressError
from pingstone.report import Report, players_on

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_LONGEST_HOST = 255
_HELP = {
    "minecraft_status_healthy": "1 if the server was online at its last check, and 0 if not.",
    "minecraft_status_response_time_seconds": "The round trip of the last check.",
    "minecraft_status_players_online_count": "Players online.",
    "minecraft_status_players_max_count": "The player limit.",
    "pingstone_server_condition": "1 for what the server is doing, as the pages show it.",
    "pingstone_server_info": "Always 1. Its labels give the server's name, group and proxy.",
    "pingstone_server_counted_by": "1 for each proxy whose count has this server's players.",
    "pingstone_server_in_maintenance_window": "1 inside a maintenance window of the list.",
    "pingstone_check_failures_total": "Failed checks, by cause.",
    "pingstone_monitor_servers": "Servers in the list.",
    "pingstone_monitor_players": "Players on all servers, each counted once.",
    "pingstone_monitor_lag_seconds": "How far the most overdue check is behind its schedule.",
    "pingstone_monitor_storage_healthy": "1 if the last write to the database worked.",
    "pingstone_monitor_list_problems": "Skipped rows, repeated rows and bad values in the list.",
    "pingstone_monitor_trouble": "1 while the monitor has trouble of this kind.",
    "pingstone_probe_failure": "Why the probe failed.",
    "probe_success": "1 if the server is online.",
    "probe_duration_seconds": "How long the probe took.",
}


class _Figures(msgspec.Struct, frozen=True, gc=False):
    """What a listed server and a probed one both have. None is unknown."""

    labels: str
    version: str
    status: Standing
    online: bool | None
    latency_ms: float | None
    players: int | None
    players_max: int | None


def monitor_metrics(monitor: MonitorView | None) -> str:
    if monitor is None:
        return _single("pingstone_monitor_servers", 0)
    return "".join([*_list_metrics(monitor.board()), *_own_metrics(monitor)])


def probe_metrics(report: Report, edition: str, seconds: float, *, public: bool) -> str:
    """In public, the labels are empty. Prometheus labels the scrape with its target anyway."""
    host, port = ("", "") if public else _host_and_port(report.address, edition)
    labels, version = _server_labels(host, port, edition), "" if public else version_label(report)
    # The figures of a gateway that answers for a stopped server are not the server's.
    figures = report.latency_ms, players_on(report), report.players_max
    server = _Figures(
        *(labels, version, report.condition or "unknown", report.online),
        *(figures if report.online else (None, None, None)),
    )
    failure = [(_labels(kind=report.error.kind), 1)] if report.error else []
    return "".join(
        [
            *_status_metrics([server]),
            _single("probe_success", bool(report.online)),
            _single("probe_duration_seconds", seconds),
            _metric("pingstone_probe_failure", failure),
        ]
    )


def _list_metrics(board: Board) -> Iterator[str]:
    yield _single("pingstone_monitor_servers", board.totals.servers)
    if board.totals.has_counts:
        yield _single("pingstone_monitor_players", board.totals.players)
    # `host` and `host:25565` have the same labels, and Prometheus refuses a repeated series.
    by_labels: dict[str, Row] = {}
    for row in board.listed:
        by_labels.setdefault(_row_labels(row), row)
    rows = by_labels.items()

    yield from _status_metrics([_figures_of(row, own) for own, row in rows])
    yield _metric("pingstone_server_info", ((f"{own},{_info(row)}", 1) for own, row in rows))
    yield _metric(
        "pingstone_server_counted_by",
        (
            (f"{own},{_proxy_labels(proxy.title, proxy.group)}", 1)
            for own, row in rows
            for proxy in row.proxies
            if proxy.players is not None
        ),
    )
    yield _metric(
        "pingstone_server_in_maintenance_window", ((own, 1) for own, row in rows if row.in_window)
    )
    yield _metric(
        "pingstone_check_failures_total",
        (
            (f'{own},kind="{kind}"', total)
            for own, row in rows
            for kind, total in row.failures.items()
        ),
    )


def _figures_of(row: Row, labels: str) -> _Figures:
    figures = row.latency_ms, row.players, row.players_max
    return _Figures(labels, row.version, row.status, row.online, *figures)


def _status_metrics(servers: Sequence[_Figures]) -> Iterator[str]:
    labels = [f'{each.labels},server_version="{_escaped(each.version)}"' for each in servers]
    values: dict[str, list[float | None]] = {
        "healthy": [each.online for each in servers],
        "response_time_seconds": [each.latency_ms and each.latency_ms / 1000 for each in servers],
        "players_online_count": [each.players for each in servers],
        "players_max_count": [each.players_max for each in servers],
    }
    for name, column in values.items():
        yield _metric(f"minecraft_status_{name}", zip(labels, column, strict=True))
    known = (each for each in servers if each.status != "unknown")
    yield _metric(
        "pingstone_server_condition",
        ((f'{each.labels},condition="{each.status}"', 1) for each in known),
    )


def _own_metrics(monitor: MonitorView) -> Iterator[str]:
    yield _single("pingstone_monitor_lag_seconds", monitor.lag())
    yield _single("pingstone_monitor_storage_healthy", monitor.storage_works)
    yield _single("pingstone_monitor_list_problems", len(monitor.list_notes()))
    current = {trouble.kind for trouble in monitor.troubles()}
    yield _metric(
        "pingstone_monitor_trouble",
        ((_labels(kind=kind), kind in current) for kind in TROUBLE_KINDS),
    )


def _row_labels(row: Row) -> str:
    """A row whose address is not shown goes by its id."""
    address, edition = row.address, row.edition or "java"
    if address is None:
        return _server_labels(row.id, "", edition)
    labels = _server_labels(*_host_and_port(address, edition), edition)
    # One address may serve a different server for each host name.
    return f"{labels},{_labels(virtual_host=row.virtual_host)}" if row.virtual_host else labels


def _host_and_port(typed: str, edition: str) -> tuple[str, str]:
    try:
        address = parse_address(typed)
    except AddressError:
        return typed[:_LONGEST_HOST], ""
    return address.host, str(address.port or (BEDROCK_PORT if edition == "bedrock" else JAVA_PORT))


def _server_labels(host: str, port: str, edition: str) -> str:
    edition = "bedrock" if edition == "bedrock" else "java"
    return f'server_edition="{edition}",server_host="{_escaped(host)}",server_port="{port}"'


def _info(row: Row) -> str:
    labels = f'group="{_escaped(row.group or "")}",name="{_escaped(row.title)}"'
    return f'{labels},behind="{_escaped(row.proxies[0].title)}"' if row.proxies else labels


@lru_cache(maxsize=1024)
def _proxy_labels(title: str, group: str | None) -> str:
    return _labels(proxy=title, proxy_group=group or "")


def _labels(**values: str) -> str:
    return ",".join(f'{name}="{_escaped(value)}"' for name, value in values.items())


def _escaped(value: str) -> str:
    # Looking is much quicker than replacing, and hardly any value needs it.
    if '"' not in value and "\\" not in value and "\n" not in value:
        return value
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")


def _metric(name: str, samples: Iterable[tuple[str, float | None]]) -> str:
    """What is unknown is a gap in its series, and not a zero."""
    lines = [f"{name}{{{own}}} {float(value)}\n" for own, value in samples if value is not None]
    return _heading(name) + "".join(lines)


def _single(name: str, value: float) -> str:
    return f"{_heading(name)}{name} {float(value)}\n"


def _heading(name: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP {name} {_HELP[name]}\n# TYPE {name} {kind}\n"
