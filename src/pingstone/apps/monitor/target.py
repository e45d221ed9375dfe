"""One monitored server: what we remember of it, and what each check changes. No I/O.

The recorder feeds a `Target` its reports. The writer stores the `Check`s that come out, and the
site reads the target's latest figures.
"""

from collections import Counter
from hashlib import sha256
from math import inf
from typing import Literal

import msgspec

from pingstone._common.options import EditionChoice, Options
from pingstone.apps.monitor.maintenance import Span, Window, next_span, parse_windows
from pingstone.engine.events.machine import EventState
from pingstone.engine.events.wake import DEFAULT_START_GRACE, Wake
from pingstone.report import Failure, Report
from pingstone.results import Condition, Edition
from pingstone.server import ListedServer, Server, problems_of
from pingstone.text import Text, one_line
from pingstone.text.value import fingerprint

State = Literal["up", "down", "unknown"]
_Period = Literal["up", "down", "sleeping", "maintenance", "unknown"]

_LONGEST_MOTD, _LONGEST_VERSION, _LARGEST_FAVICON = 1000, 64, 100_000
_MOST_CAUSES = 20
_SHORT_ABSENCE = 600.0
_NO_SETTINGS = ListedServer("")
_USUAL_OPTIONS = Options()


class Cause(msgspec.Struct, frozen=True):
    """Why a server was down, from `time` on."""

    time: float
    kind: str
    message: str


class Outage(msgspec.Struct):
    """The time from a failed check to the next answer, even across a restart of the monitor."""

    start: float
    end: float
    """When it was up again or, if we never saw that, when it was last seen down."""
    kind: str
    message: str
    """These two are the first cause."""
    causes: list[Cause] = []
    """Each cause in turn, the first included."""


class TargetState(EventState, omit_defaults=True):
    """What outlives a restart. It is stored as JSON, so a new field needs a default."""

    state: State = "unknown"
    condition: Condition | None = None
    checked_at: float | None = None
    answered_at: float | None = None
    # The next four are the last that the server told us, and are kept while it is down.
    edition: Edition | None = None
    version: str = ""
    motd: str | None = None
    """A text component."""
    icon: str | None = None
    """The icon's digest."""
    outage: Outage | None = None
    """The one that is going on. It stays open while the state is unknown."""
    down_seconds: float = 0
    """The length of the latest outage."""
    wake: Wake = msgspec.field(default_factory=Wake)


class Check(msgspec.Struct, frozen=True):
    """A report, and what it meant for its server.

    The four kinds of seconds share out the time since the check before. The rest is unknown.
    """

    report: Report
    time: float
    state: State
    up_seconds: float
    down_seconds: float
    outage: Outage | None
    """One that it began, prolonged or ended."""
    new_icon: str | None
    sleeping_seconds: float = 0
    maintenance_seconds: float = 0
    in_maintenance: bool = False
    """Whether the check fell in one of the list's maintenance windows."""
    is_waking: bool = False
    """Whether it failed while the server was on its way up from sleep, which is no outage."""


def target_id(address: str, edition: EditionChoice) -> str:
    """Histories are stored under this, so it uses the address as typed and must never change."""
    return sha256(f"{edition} {address}".encode()).hexdigest()[:12]


class Target:
    """A row of the list. The recorder changes it, and any thread may read it."""

    def __init__(
        self, server: Server, edition: EditionChoice, defaults: Options = _USUAL_OPTIONS
    ) -> None:
        self.edition = edition
        self.id = target_id(server.address, edition)
        self.memory = TargetState()
        self.report: Report | None = None
        """The figures of the last that this process made, for the metrics."""
        self.failures: Counter[str] = Counter()
        """This process's failed checks, by kind."""
        self._period: _Period = "unknown"
        self._seen_at = -inf
        # Quick hashes of the last MOTD and icon, which spare the work on those that are unchanged.
        self._motd_seen: int | None = None
        self._icon_seen: int | None = None
        self.set_row(server, defaults)

    def set_row(self, server: Server, defaults: Options) -> None:
        """Take the name and settings of a row with this target's address and edition."""
        settings = server if isinstance(server, ListedServer) else _NO_SETTINGS
        problems = problems_of(server, defaults)
        windows: tuple[Window, ...] = ()
        if settings.maintenance:
            try:
                windows = parse_windows(settings.maintenance)
            except ValueError as error:
                typed = settings.maintenance[:60]
                problems += (one_line(f"maintenance {typed!r} is ignored: {error}"),)
        self.server, self._settings, self._windows = server, settings, windows
        self.problems = problems
        """A sentence for each bad value in its row."""
        self._maintenance: tuple[float, Span | None] = inf, None

    @property
    def title(self) -> str:
        return self.server.name or self.server.address

    @property
    def group(self) -> str | None:
        return self._settings.group

    @property
    def color(self) -> str | None:
        return self._settings.color

    @property
    def hidden(self) -> bool:
        return self._settings.hidden

    @property
    def muted(self) -> bool:
        return self._settings.muted

    @property
    def maintenance(self) -> str | None:
        """Its windows as typed, or None if it has none that can be read."""
        return self._settings.maintenance if self._windows else None

    def next_maintenance(self, now: float) -> Span | None:
        """The start and end of the window that it is in, or else of the next one."""
        if not self._windows:
            return None
        found_at, span = self._maintenance
        if now < found_at or (span and now >= span.end):
            span = next_span(self._windows, now)
            self._maintenance = now, span
        return span

    def maintenance_until(self, now: float) -> float | None:
        """The end of the window that it is in, if any."""
        span = self.next_maintenance(now)
        return span.end if span and span.start <= now else None

    def observe(
        self,
        report: Report,
        time: float,
        watching_since: float,
        start_grace: float = DEFAULT_START_GRACE,
    ) -> Check:
        """`watching_since` is when this process started, or last woke from being suspended."""
        memory, error = self.memory, report.error
        state = _state_of(report)
        in_maintenance = self.maintenance_until(time) is not None
        was_watched = self._period != "unknown" and watching_since <= self._seen_at <= time

        # The time since the last check goes to that check's period, if we watched throughout.
        is_waking = memory.wake.excuses(report, time, start_grace)
        period = _period_of(state, report, in_maintenance, is_waking)
        seconds = {"up": 0.0, "down": 0.0, "sleeping": 0.0, "maintenance": 0.0, "unknown": 0.0}
        if was_watched and state != "unknown":
            seconds[self._period] = round(time - self._seen_at, 3)
        # A millisecond, so that the very first check already gives an uptime.
        seconds[period] += 0.001
        self._period, self._seen_at = period, time

        outage = None
        if state != "unknown" and (memory.outage or period == "down"):
            outage = self._follow_outage(error, time, was_watched)
        memory.state, memory.checked_at = state, time
        memory.condition = None if state == "unknown" else report.condition
        self.report = _figures_of(report)
        if error:
            self.failures[error.kind] += 1
        # Java outranks Bedrock, so that a live Bedrock port cannot hide a dead Java server.
        if report.edition and memory.edition != "java":
            memory.edition = report.edition
        new_icon = None if error else self._remember(report, time)
        return Check(
            report,
            time,
            state,
            up_seconds=seconds["up"],
            down_seconds=seconds["down"],
            outage=outage,
            new_icon=new_icon,
            sleeping_seconds=seconds["sleeping"],
            maintenance_seconds=seconds["maintenance"],
            in_maintenance=in_maintenance,
            is_waking=is_waking,
        )

    def _follow_outage(self, error: Failure | None, time: float, was_watched: bool) -> Outage:
        memory = self.memory
        outage = memory.outage
        # One that began while the clock was far ahead would never get a length.
        if error and (outage is None or time < outage.start - _SHORT_ABSENCE):
            outage = Outage(
                min(time, memory.wake.silent_since or time), time, error.kind, error.message
            )
        assert outage
        # After a long absence of ours, the server may have been back for any part of it.
        if error or was_watched or time - outage.end <= _SHORT_ABSENCE:
            # This also takes back an end that was noted while the clock was ahead.
            outage.end = max(outage.start, time)
        if error:
            causes = outage.causes or [Cause(outage.start, outage.kind, outage.message)]
            if causes[-1].kind != error.kind:
                # When there are too many, the newest replaces the last, to stay the current one.
                causes = [*causes[: _MOST_CAUSES - 1], Cause(time, error.kind, error.message)]
            outage.causes = causes
        memory.outage = outage if error else None
        memory.down_seconds = outage.end - outage.start
        return outage

    def _remember(self, report: Report, time: float) -> str | None:
        """Keep what an online server said of itself. Return its icon if that is new."""
        memory = self.memory
        memory.answered_at = time
        is_stand_in = report.condition == "sleeping"
        # A stand-in's version is a slogan, and would start a new series of metrics at each sleep.
        if not (is_stand_in and memory.version):
            memory.version = version_label(report) or memory.version
        motd = report.motd or ""
        text = report.motd_text if len(motd) <= _LONGEST_MOTD else Text(motd[:_LONGEST_MOTD])
        seen = None if text is None else fingerprint(text)
        if seen is None or seen != self._motd_seen:
            memory.motd = None if text is None else text.json()
            self._motd_seen = seen
        favicon = report.favicon if len(report.favicon or "") <= _LARGEST_FAVICON else None
        if memory.icon and hash(favicon) == self._icon_seen:
            return None
        previous, self._icon_seen = memory.icon, hash(favicon)
        memory.icon = sha256(favicon.encode()).hexdigest()[:32] if favicon else None
        return favicon if memory.icon != previous else None


def _figures_of(report: Report) -> Report:
    """A whole report, with its icon, MOTD and players, is too large to keep for every server."""
    return Report(
        address=report.address,
        online=report.online,
        condition=report.condition,
        latency_ms=report.latency_ms,
        players_online=report.players_online,
        players_max=report.players_max,
    )


def _state_of(report: Report) -> State:
    if report.online is None:
        return "unknown"
    return "up" if report.online else "down"


def _period_of(state: State, report: Report, in_maintenance: bool, is_waking: bool) -> _Period:
    if state == "unknown":
        return "unknown"
    if in_maintenance:
        return "maintenance"
    return "sleeping" if is_waking or report.condition == "sleeping" else state


def version_label(report: Report) -> str:
    return one_line((report.version or "")[:_LONGEST_VERSION])
