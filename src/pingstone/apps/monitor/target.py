"""One monitored server: what we remember of it, and what each check changes. No I/O.

The recorder feeds a `Target` its reports. The writer stores the `Check`s that come out, and the
site reads the target's latest figures.
"""

import zlib
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from math import inf
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from pingstone._common.options import EditionChoice, Options
from pingstone.address import is_public
from pingstone.apps.monitor.alerts.state import AlertState
from pingstone.apps.monitor.maintenance import Occurrence, Window, next_occurrence, parse_windows
from pingstone.apps.monitor.storage.counts import plausible
from pingstone.apps.monitor.uptime import INSTANT, Outage, Stretch, availability_of
from pingstone.engine.events.machine import EventState
from pingstone.engine.events.wake import DEFAULT_START_GRACE, Wake
from pingstone.report import Failure, Report, players_on
from pingstone.results import Condition, Edition
from pingstone.server import ListedServer, Server, options_for, problems_of
from pingstone.text import Text, one_line
from pingstone.text.value import fingerprint

State = Literal["up", "down", "unknown"]

_LONGEST_MOTD, _LONGEST_VERSION, _LARGEST_FAVICON = 1000, 64, 100_000
_NO_SETTINGS = ListedServer("")
_USUAL_OPTIONS = Options()
_NOT_LOOKED_UP = inf, None
_NO_FAILURES: Mapping[str, int] = {}


class TargetState(EventState, omit_defaults=True, gc=False):
    """What outlives a restart. It is stored as JSON, so a new field needs a default."""

    state: State = "unknown"
    checked_at: float | None = None
    answered_at: float | None = None
    # The next four are the last that the server told us, and are kept while it is down.
    edition: Edition | None = None
    version: str = ""
    motd: str | None = None
    """A text component, only until `Target.recall` takes it. It is stored apart from the rest."""
    icon: str | None = None
    """The icon's digest."""
    outage: Outage | None = None
    """The one that is going on. It stays open while the state is unknown."""
    wake: Wake = msgspec.field(default_factory=Wake)
    waking: tuple[Stretch, ...] = ()
    """The silence of a wake. It counts as sleep for now, and as downtime if the wake fails."""
    has_public_address: bool = False
    """Whether the IP address at which it last answered is a public one."""
    answers_from: tuple[str, ...] = ()
    """The second opinions that reached it at the last check, when we could not."""
    alerts: AlertState = msgspec.field(default_factory=AlertState)


class Latest(msgspec.Struct, frozen=True, gc=False):
    """The figures of a server's last check. A whole report is too large to keep for each server."""

    time: float
    online: bool | None
    condition: Condition | None = None
    players: int | None = None
    """None unless the server is online and its count is plausible."""
    players_max: int | None = None
    latency_ms: float | None = None
    """How fast a gateway says that the server is away is not the server's latency."""
    error: Failure | None = None
    is_waking: bool = False
    answers_from: tuple[str, ...] = ()


class Check(msgspec.Struct, frozen=True, gc=False):
    """A report, and what it meant for its server."""

    report: Report
    time: float
    state: State
    outage: Outage | None = None
    """One that it began, prolonged or ended."""
    new_icon: str | None = None
    players: int | None = None
    """As in `Latest`."""
    in_maintenance: bool = False
    """Whether the check fell in one of the list's maintenance windows."""
    is_waking: bool = False
    """Whether it failed while the server was on its way up from sleep, which is no outage."""
    watched: float = 0
    """The seconds since the check before, or 0 if those are unknown."""
    stretches: tuple[Stretch, ...] = ()
    """The time that it adds to the history."""
    failed_wake: tuple[Stretch, ...] = ()
    """Time that was counted as sleep, and has now turned out to be downtime."""


class TypedRoute(NamedTuple):
    """Where a row sends its checks, as typed. No two targets share one."""

    address: str
    edition: EditionChoice
    virtual_host: str


def target_id(address: str, edition: EditionChoice) -> str:
    """The id of a new server, unless it is taken. Links use it, so the rule must never change."""
    return sha256(f"{edition} {address}".encode()).hexdigest()[:12]


class Target:
    """A row of the list. The recorder changes it, and any thread may read it."""

    __slots__ = (
        *("id", "number", "public_id", "public_number", "server", "settings", "route", "problems"),
        *("behind", "memory", "packed_motd", "latest", "failures", "_windows", "_maintenance"),
        *("_last_seen", "_motd_seen", "_icon_seen", "_ip_seen"),
    )

    def __init__(
        self, server: Server, edition: EditionChoice, defaults: Options = _USUAL_OPTIONS
    ) -> None:
        self.id = target_id(server.address, edition)
        """`assign_ids` replaces this if the server had another address when it was first listed."""
        self.number: int | None = None
        self.public_id: str | None = None
        self.public_number: int | None = None
        """The database gives these three, so they are None until the list is stored."""
        self.behind: str | None = None
        """The id of the row that already counts this one's players."""
        self.memory = TargetState()
        self.packed_motd: bytes | None = None
        """A gradient's JSON would double a server's memory, so it is kept compressed."""
        self.latest: Latest | None = None
        """None until this process has checked it."""
        self.failures: Mapping[str, int] = _NO_FAILURES
        """This process's failed checks, by kind. It is replaced, and never changed."""
        # The instant of the last check, unless its verdict was unknown.
        self._last_seen: Stretch | None = None
        # The last MOTD, icon and IP address, or quick hashes of them. They seldom change.
        self._motd_seen: int | None = None
        self._icon_seen: int | None = None
        self._ip_seen: str | None = None
        self.set_row(server, edition, defaults)

    def set_row(self, server: Server, edition: EditionChoice, defaults: Options) -> None:
        """Take the address, name and settings of the row that stands for this server."""
        settings = server if isinstance(server, ListedServer) else _NO_SETTINGS
        problems = problems_of(server, defaults)
        windows: tuple[Window, ...] = ()
        if settings.maintenance:
            try:
                windows = parse_windows(settings.maintenance)
            except ValueError as error:
                typed = settings.maintenance[:60]
                problems += (one_line(f"maintenance {typed!r} is ignored: {error}"),)
        self.server, self.settings, self._windows = server, settings, windows
        virtual_host = None if edition == "bedrock" else options_for(server, defaults).virtual_host
        self.route = TypedRoute(server.address, edition, virtual_host or "")
        self.problems = problems
        """A sentence for each bad value in its row."""
        self._maintenance: tuple[float, Occurrence | None] = _NOT_LOOKED_UP

    def recall(self, memory: TargetState) -> None:
        """Go on from what an earlier run stored."""
        self.memory, self.packed_motd = replace(memory, motd=None), _packed(memory.motd)

    def forget_address(self) -> None:
        """Drop what was only true of the address or edition that the row had before."""
        self.memory.edition, self.memory.has_public_address, self._ip_seen = None, False, None

    @property
    def edition(self) -> EditionChoice:
        return self.route.edition

    @property
    def title(self) -> str:
        return self.server.name or self.server.address

    @property
    def motd(self) -> str | None:
        """A text component: the last that the server sent."""
        return zlib.decompress(self.packed_motd).decode() if self.packed_motd else None

    @property
    def group(self) -> str | None:
        return self.settings.group

    @property
    def muted(self) -> bool:
        return self.settings.muted

    def next_maintenance(self, now: float) -> Occurrence | None:
        """The start and end of the window that it is in, or else of the next one."""
        if not self._windows:
            return None
        found_at, window = self._maintenance
        if now < found_at or (window and now >= window.end):
            window = next_occurrence(self._windows, now)
            self._maintenance = now, window
        return window

    def maintenance_until(self, now: float) -> float | None:
        """The end of the window that it is in, if any."""
        window = self.next_maintenance(now)
        return window.end if window and window.start <= now else None

    def observe(
        self,
        report: Report,
        time: float,
        watching_since: float,
        start_grace: float = DEFAULT_START_GRACE,
        *,
        answers_from: tuple[str, ...] = (),
    ) -> Check:
        """`watching_since` is when this process started, or last woke from being suspended."""
        memory, online, error = self.memory, report.online, report.error
        in_maintenance = self.maintenance_until(time) is not None
        is_waking = memory.wake.excuses(report, time, start_grace)
        players = plausible(players_on(report)) if online else None
        latency_ms = report.latency_ms if online else None
        self.latest = Latest(
            *(time, online, report.condition, players, report.players_max, latency_ms),
            *(error, is_waking, answers_from),
        )
        memory.state = "unknown" if online is None else "up" if online else "down"
        memory.checked_at, memory.answers_from = time, answers_from
        if error:
            self.failures = {**self.failures, error.kind: self.failures.get(error.kind, 0) + 1}
        before, self._last_seen = self._last_seen, None
        if online is None:
            return Check(report, time, "unknown", in_maintenance=in_maintenance)

        condition = "maintenance" if in_maintenance else report.condition
        availability = availability_of(online, condition, is_waking)
        self._last_seen = Stretch(time, time + INSTANT, availability, online)
        if before and not watching_since <= before.start <= time:
            before = None
        stretches = _stretches_since(before, self._last_seen)
        failed_wake = self._follow_wake(stretches, online, is_waking)

        outage = memory.outage
        is_down = availability == "down" or failed_wake
        if error and is_down and (outage is None or outage.began_after(time)):
            outage = _begin_outage(time, error, failed_wake)
        if outage:
            outage.follow(time, error, was_watched=before is not None)
            memory.outage = outage if error else None
        # Java outranks Bedrock, so that a live Bedrock port cannot hide a dead Java server.
        if report.edition and memory.edition != "java":
            memory.edition = report.edition
        return Check(
            report,
            time,
            memory.state,
            outage=outage,
            new_icon=self._remember(report, time) if online else None,
            players=players,
            in_maintenance=in_maintenance,
            is_waking=is_waking,
            watched=time - before.start if before else 0,
            stretches=stretches,
            failed_wake=failed_wake,
        )

    def _follow_wake(
        self, stretches: tuple[Stretch, ...], online: bool, is_waking: bool
    ) -> tuple[Stretch, ...]:
        """Keep the silence of a wake, and return it once the wake has failed."""
        if online:
            self.memory.waking = ()
            return ()
        silence = list(self.memory.waking)
        for stretch in stretches:
            if stretch.availability == "sleeping" and not stretch.online:
                goes_on = silence and silence[-1].end == stretch.start
                silence.append(replace(stretch, start=silence.pop().start) if goes_on else stretch)
        self.memory.waking = tuple(silence) if is_waking else ()
        return () if is_waking else tuple(silence)

    def _remember(self, report: Report, time: float) -> str | None:
        """Keep what an online server said of itself. Return its icon if that is new."""
        memory = self.memory
        memory.answered_at = time
        if report.ip and report.ip != self._ip_seen:
            memory.has_public_address, self._ip_seen = is_public(report.ip), report.ip
        is_stand_in = report.condition == "sleeping"
        # A stand-in's version is a slogan, and would start a new series of metrics at each sleep.
        if not (is_stand_in and memory.version):
            memory.version = version_label(report) or memory.version
        motd = report.motd or ""
        text = report.motd_text if len(motd) <= _LONGEST_MOTD else Text(motd[:_LONGEST_MOTD])
        seen = None if text is None else fingerprint(text)
        if seen is None or seen != self._motd_seen:
            self.packed_motd = None if text is None else _packed(text.json())
            self._motd_seen = seen
        favicon = report.favicon if len(report.favicon or "") <= _LARGEST_FAVICON else None
        if memory.icon and hash(favicon) == self._icon_seen:
            return None
        previous, self._icon_seen = memory.icon, hash(favicon)
        memory.icon = sha256(favicon.encode()).hexdigest()[:32] if favicon else None
        return favicon if memory.icon != previous else None


def _packed(text: str | None) -> bytes | None:
    return zlib.compress(text.encode()) if text else None


def _stretches_since(before: Stretch | None, now: Stretch) -> tuple[Stretch, ...]:
    """The instant of a check, and the time since the check before if that was watched."""
    if before is None:
        return (now,)
    if (before.availability, before.online) == (now.availability, now.online):
        return (Stretch(before.end, now.end, now.availability, now.online),)
    return Stretch(before.end, now.start, before.availability, before.online), now


def _begin_outage(time: float, error: Failure, failed_wake: tuple[Stretch, ...]) -> Outage:
    """If a wake has failed, the outage began when the server fell silent."""
    start = min(time, failed_wake[0].start) if failed_wake else time
    unwatched = time - start - sum(stretch.end - stretch.start for stretch in failed_wake)
    return Outage(start, time, error.kind, error.message, unwatched_within=max(0, unwatched))


def version_label(report: Report) -> str:
    return _shared(one_line((report.version or "")[:_LONGEST_VERSION]))


@lru_cache(maxsize=1024)
def _shared(version: str) -> str:
    """Most servers have one of a few versions. `sys.intern` would keep a stranger's for ever."""
    return version
