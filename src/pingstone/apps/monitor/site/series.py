"""What the metrics say about one server, before it is written in Prometheus's format."""

from collections.abc import Mapping

import msgspec

from pingstone.address import BEDROCK_PORT, JAVA_PORT, parse_address
from pingstone.apps.monitor.target import Latest
from pingstone.errors import AddressError
from pingstone.report import Report
from pingstone.results import Condition

_LONGEST_HOST = 255


class SeriesName(msgspec.Struct, frozen=True, gc=False):
    """The values of a server's labels. They are all the free text that the metrics hold."""

    host: str
    port: str
    edition: str
    version: str
    title: str = ""
    group: str = ""


class ServerSeries(msgspec.Struct, frozen=True, gc=False):
    """A server's figures. What is unknown is None, and is left out of the metrics."""

    name: SeriesName
    online: bool | None = None
    condition: Condition | None = None
    latency_ms: float | None = None
    players_online: int | None = None
    players_max: int | None = None
    in_maintenance: bool = False
    failures: Mapping[str, int] = {}

    @property
    def latency_seconds(self) -> float | None:
        return None if self.latency_ms is None else self.latency_ms / 1000


def series_name(
    typed_address: str, edition: str | None, version: str, title: str = "", group: str = ""
) -> SeriesName:
    edition = "bedrock" if edition == "bedrock" else "java"
    try:
        address = parse_address(typed_address)
    except AddressError:
        return SeriesName(typed_address[:_LONGEST_HOST], "", edition, version, title, group)
    port = address.port or (JAVA_PORT if edition == "java" else BEDROCK_PORT)
    return SeriesName(address.host, str(port), edition, version, title, group)


def series_of(name: SeriesName, report: Report | Latest | None) -> ServerSeries:
    if report is None:
        return ServerSeries(name)
    if not report.online:
        # The counts of a gateway that answers for a stopped server are not the server's.
        return ServerSeries(name, report.online, report.condition)
    players = report.players if isinstance(report, Latest) else report.players_online
    counts = players, report.players_max
    return ServerSeries(name, True, report.condition, report.latency_ms, *counts)
