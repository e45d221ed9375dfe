"""One monitored server: what we remember of it, and what each check changes. No I/O."""

from collections import Counter
from hashlib import sha256
from typing import Literal

import msgspec

from pingstone._common.options import EditionChoice
from pingstone.report import Report
from pingstone.results import Edition
from pingstone.server import Server
from pingstone.text import Text, one_line
from pingstone.text.value import fingerprint

State = Literal["up", "down", "unknown"]

_LONGEST_MOTD, _LONGEST_VERSION, _LARGEST_FAVICON = 1000, 64, 100_000


class Outage(msgspec.Struct):
    start: float
    end: float
    """When it was up again or, if we never saw that, when it was last seen down."""
    kind: str
    message: str


class TargetState(msgspec.Struct):
    """Stored as JSON, so a new field needs a default."""

    state: State = "unknown"
    checked_at: float | None = None
    # The last that it told us, kept while it is down.
    edition: Edition | None = None
    version: str = ""
    motd: str | None = None
    """A text component."""
    icon: str | None = None
    """The icon's digest."""
    record_players: int | None = None
    record_at: float | None = None
    names: list[str] | None = None
    """Who was on, if that was everyone."""
    outage: Outage | None = None
    failures: int = 0
    down_seconds: float = 0
    alerted: bool = False


class Check(msgspec.Struct, frozen=True):
    """A report, and what it meant for its server."""

    report: Report
    time: float
    state: State
    up_seconds: float
    down_seconds: float
    """What it shows of the time since the check before."""
    outage: Outage | None
    """One that it began, prolonged or ended."""
    new_icon: str | None


class Target:
    __slots__ = (
        "_motd_seen",
        "_seen_at",
        "due",
        "edition",
        "failures",
        "id",
        "in_flight",
        "latest",
        "memory",
        "server",
    )

    def __init__(self, server: Server, edition: EditionChoice) -> None:
        self.server = server
        self.edition = edition
        self.id = sha256(f"{edition} {server.address}".encode()).hexdigest()[:12]
        self.memory = TargetState()
        self.latest: tuple[bool | None, float | None, int | None, int | None] = (None,) * 4
        """Online, latency, players and their limit, as last seen by this process."""
        self.failures: Counter[str] = Counter()
        self.due = 0.0
        self.in_flight = False
        self._seen_at: float | None = None
        self._motd_seen: int | None = None

    @property
    def title(self) -> str:
        return self.server.name or self.server.address

    def observe(self, report: Report, time: float, watching_since: float) -> Check:
        """`watching_since` is when this process started, or last woke from being suspended."""
        memory, error = self.memory, report.error
        state: State = "unknown" if says_nothing(report) else "down" if error else "up"
        # The time since the last check goes to that check's state, if we watched throughout.
        milliseconds = Counter[State]()
        outage = None
        if (
            self._seen_at is not None
            and watching_since <= self._seen_at <= time
            and state != "unknown"
        ):
            milliseconds[memory.state] = round((time - self._seen_at) * 1000)
            outage = memory.outage
        milliseconds[state] += 1  # so that a first check already gives an uptime
        if outage:
            memory.down_seconds += time - outage.end
            outage.end = time
        elif state == "down" and error:
            outage = Outage(time, time, error.kind, error.message)
        memory.outage = outage if state == "down" else None
        self._seen_at = time
        memory.state, memory.checked_at = state, time
        online = None if state == "unknown" else report.online
        self.latest = online, report.latency_ms, report.players_online, report.players_max
        if error:
            self.failures[error.kind] += 1
        new_icon = None if error else self._remember(report, time)
        up, down = milliseconds["up"] / 1000, milliseconds["down"] / 1000
        return Check(report, time, state, up, down, outage, new_icon)

    def _remember(self, report: Report, time: float) -> str | None:
        memory = self.memory
        # The first edition to answer stays, so that a live Bedrock port cannot hide a dead Java.
        memory.edition = memory.edition or report.edition
        memory.version = version_label(report) or memory.version
        motd = report.motd or ""
        text = report.motd_text if len(motd) <= _LONGEST_MOTD else Text(motd[:_LONGEST_MOTD])
        seen = None if text is None else fingerprint(text)
        if seen is None or seen != self._motd_seen:
            memory.motd, self._motd_seen = None if text is None else text.json(), seen
        players = report.players_online
        if players is not None and (
            memory.record_players is None or players > memory.record_players
        ):
            memory.record_players, memory.record_at = players, time
        favicon = report.favicon if len(report.favicon or "") <= _LARGEST_FAVICON else None
        previous = memory.icon
        memory.icon = sha256(favicon.encode()).hexdigest()[:32] if favicon else None
        return favicon if memory.icon != previous else None


def says_nothing(report: Report) -> bool:
    """If our proxy fails, we know as little of the server as if our own machine had."""
    return report.error is not None and report.error.kind in ("local", "proxy")


def version_label(report: Report) -> str:
    return one_line((report.version or "")[:_LONGEST_VERSION])
