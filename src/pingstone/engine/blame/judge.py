"""Decides whether a server's silence is its outage or our own, for `watch` and the monitor.

An answer of any kind, even a refusal, is about the server. A timeout, a lost route or a name that
stopped resolving may be about us, so such a report is held until one of these is known:

1. Something else answered while the check was waiting. The silence is the server's. In a long list
   that happens by itself. Otherwise the judge asks for probes once a check is overdue: of the
   canaries, and of a few servers on other networks that answered lately.
2. Nothing answered, and the canaries or several unrelated networks fell silent together. The
   silence is ours. Reports become `local` errors until something answers again.
3. Nothing answered, but only one network fell silent. One machine or rack has died, as far as
   anyone can tell without a canary, so the silence is the server's.

A check with a timeout of 4 s that started at 0 therefore goes like this:

    0.5  `proof_from`     An answer to anything that is sent from now on is proof for case 1.
    1    `overdue_at`     If there is no proof yet, probes are sent.
    2    `heard_in_time`  Later answers no longer count, since our link may have just come back.
    4                     It times out. Without proof, it waits for the probes and for the other
                          checks that were overdue, which tell case 2 from case 3.

Proof is kept for each path (see places.py), because the LAN can work while the internet does not.

The owner calls `started` and `finished` for each check, `probe_finished` for each probe, and then
`decide` and `take_probes` a few times a second. All times are from one monotonic clock.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from msgspec.structs import replace

from pingstone.engine.blame.places import PROVES, Path, Place, place_of, place_of_name
from pingstone.engine.blame.trouble import Trouble
from pingstone.errors import ANSWERED_KINDS
from pingstone.report import Failure, Report

Key = TypeVar("Key", bound=Hashable)

SILENT_KINDS = ("timeout", "unreachable")
"""The failures in which nothing was heard from the server's machine."""

_NEVER = float("-inf")
_MOST_WITNESSES = 8
_LINK_PATHS: tuple[Path, ...] = ("loopback", "private", "ipv4", "ipv6")
_NO_NETWORK = "nothing can be reached from this machine, so its own network seems to be down"
_NO_IPV6 = "no server answers over IPv6, so this machine seems to have lost it"
_NO_NAMES = "the resolver is failing (names that worked have all stopped resolving)"


@dataclass(slots=True)
class _Server:
    """What the judge remembers of a server between its checks."""

    name: Place | None
    """None if its address needs no resolver."""
    place: Place | None = None
    """Where it last answered."""
    dialled: str | None = None
    """The address from which `place` was worked out, which is slow."""
    silent_on: Path | None = None
    """The path of its latest check, if that met silence."""
    answers: bool | None = None
    """Whether it answered its last check that was judged. None if that is not known."""
    took: float = 0.0
    """The seconds that its last answer took."""


@dataclass(slots=True)
class _Check:
    """A check that is going on, or whose report is being held."""

    started: float
    overdue_at: float
    proof_from: float
    """Only an answer to something sent after this shows that our network was working."""
    asked_at: float | None = None
    """When proof was last looked for, by probes if there was none."""
    heard_in_time: dict[Path, float] | None = None
    """What had been heard when the probes' time ran out. Our network may have come back since."""
    report: Report | None = None
    place: Place | None = None
    """Where it met silence. This and `report` are None until it has."""


@dataclass(frozen=True, slots=True, eq=False)
class Probe(Generic[Key]):
    """A check that is made only to see whether anything answers."""

    key: Key | None
    """A server, or None for a canary."""
    canary: str | None
    started: float


class OutageJudge(Generic[Key]):
    """Holds back each report that may be our fault, and releases it as it is or as `local`."""

    def __init__(self, timeout: float, canaries: Iterable[str] = ()) -> None:
        self._timeout = timeout
        self._canaries = tuple(canaries)
        self._servers: dict[Key, _Server] = {}
        self._checks: dict[Key, _Check] = {}
        self._released: list[tuple[Key, Report]] = []
        self._heard: dict[Path, float] = dict.fromkeys(PROVES, _NEVER)
        """For each path, when the latest check that was answered had started."""
        self._witnesses: dict[str, Key] = {}
        """For each network, a server there that answers. The most recent comes last."""
        self._probes: set[Probe[Key]] = set()
        self._new_probes: list[Probe[Key]] = []
        self._probed_at = _NEVER
        self._silent_probes: dict[Place, float] = {}
        self._blind: dict[Path, _Check] = {}
        """The paths that are down, each with the check that showed it."""
        self._recovered_at: dict[Path, float] = dict.fromkeys(PROVES, _NEVER)

    def add(self, key: Key, address: str, was_down: bool = False) -> None:
        self._servers[key] = _Server(place_of_name(address), answers=False if was_down else None)

    def remove(self, key: Key) -> None:
        """Forget a server that has no check going."""
        server = self._servers.pop(key)
        if server.place and self._witnesses.get(server.place.network) == key:
            del self._witnesses[server.place.network]
        path = server.silent_on
        # With its last server gone, nothing could ever show that a path works again.
        if path in self._blind and all(other.silent_on != path for other in self._servers.values()):
            del self._blind[path]

    def started(self, key: Key, timeout: float, now: float) -> None:
        # A server that is always slow would otherwise set off probes at every turn.
        patience = max(timeout / 4, self._servers[key].took * 1.5)
        self._checks[key] = _Check(now, now + patience, now + patience / 2)

    def finished(self, key: Key, report: Report, now: float) -> None:
        check, server = self._checks[key], self._servers[key]
        check.place = _place_of_silence(server, report)
        server.silent_on = check.place.path if check.place else None
        if check.place is None:
            if self._note_answer(key, report, check.started):
                server.answers, server.took = True, now - check.started
            self._release(key, report)
            return
        check.report = report
        if now < check.overdue_at:
            # A lost route shows at once, so there is no need to wait before probing.
            check.overdue_at = check.proof_from = now

    def probe_finished(self, probe: Probe[Key], report: Report) -> None:
        self._probes.remove(probe)
        if probe.key is None:
            if _was_answered(report):
                self._hear(_LINK_PATHS, probe.started)
        elif probe.key in self._servers:
            place = _place_of_silence(self._servers[probe.key], report)
            if place:
                self._silent_probes[place] = probe.started
            else:
                self._note_answer(probe.key, report, probe.started)

    def decide(self, now: float) -> list[tuple[Key, Report]]:
        """The reports whose blame is settled, with their servers' keys."""
        for path, check in list(self._blind.items()):
            if self._heard[path] >= check.proof_from:
                del self._blind[path]
                self._recovered_at[path] = now
            elif now - self._probed_at > self._timeout:
                self._ask(path, None, now)
        for key, check in self._checks.items():
            self._look_for_proof(self._servers[key], check, now)
        waiting = [check.started for check in self._checks.values() if check.report is None]
        oldest_pending = min([now + 1, *waiting, *(probe.started for probe in self._probes)])
        for key, check in list(self._checks.items()):
            if check.report:
                self._judge(key, check, oldest_pending, now)
        released, self._released = self._released, []
        return released

    def take_probes(self) -> list[Probe[Key]]:
        probes, self._new_probes = self._new_probes, []
        return probes

    @property
    def trouble(self) -> Trouble | None:
        if not self._blind:
            return None
        since = min(check.started for check in self._blind.values())
        if self._blind.keys() == {"names"}:
            return Trouble("resolver", _NO_NAMES, since)
        message = _NO_IPV6 if self._blind.keys() == {"ipv6"} else _NO_NETWORK
        return Trouble("network", message, since)

    def _note_answer(self, key: Key, report: Report, started: float) -> bool:
        """If the report is of an answer, keep it as proof and return True."""
        if not _was_answered(report):
            return False
        server, dialled = self._servers[key], report.ip or next(iter(report.tried), None)
        place = server.place if dialled and dialled == server.dialled else place_of(report)
        if place is None:
            return False
        server.place, server.dialled = place, dialled
        self._hear(PROVES[place.path], started)
        if server.name:
            self._hear(("names",), started)
        self._witnesses.pop(place.network, None)
        self._witnesses[place.network] = key
        return True

    def _hear(self, paths: Iterable[Path], started: float) -> None:
        for path in paths:
            if started > self._heard[path]:
                self._heard[path] = started

    def _look_for_proof(self, server: _Server, check: _Check, now: float) -> None:
        """Once a check is overdue, see to it that probes are sent, unless none are needed."""
        if check.asked_at is not None:
            if check.heard_in_time is None and now > check.asked_at + max(1, self._timeout / 4):
                check.heard_in_time = dict(self._heard)
            return
        if now < check.overdue_at:
            return
        place = check.place or server.place
        has_proof = place is not None and self._heard[place.path] >= check.proof_from
        if has_proof or self._is_old_news(server) or (place and place.path in self._blind):
            check.asked_at = now
        elif self._probed_at >= check.proof_from:
            # The probes that were sent for another check serve this one too.
            check.asked_at = self._probed_at
        elif now - self._probed_at >= self._timeout / 8:
            self._ask(place.path if place else None, place, now)
            check.asked_at = now

    def _is_old_news(self, server: _Server) -> bool:
        """A server that stays silent is not worth troubling other people's servers for."""
        return server.answers is False and not self._canaries

    def _ask(self, path: Path | None, silent: Place | None, now: float) -> None:
        """Probe the canaries, and the servers whose answer would show that `path` works."""
        witnesses = (
            key
            for network, key in reversed(self._witnesses.items())
            if (silent is None or network != silent.network) and self._can_prove(key, path)
        )
        probes = [Probe(key, None, now) for key in islice(witnesses, _MOST_WITNESSES)]
        probes += [Probe(None, canary, now) for canary in self._canaries]
        self._probes.update(probes)
        self._new_probes += probes
        self._probed_at = now

    def _can_prove(self, key: Key, path: Path | None) -> bool:
        server = self._servers.get(key)
        if server is None or server.place is None or not server.answers:
            return False
        if path == "names":
            return server.name is not None
        return path is None or path in PROVES[server.place.path]

    def _judge(self, key: Key, check: _Check, oldest_pending: float, now: float) -> None:
        """Release a report of silence, unless more evidence is on its way.

        `oldest_pending` is when the oldest check or probe that is still going on was started.
        """
        assert check.report and check.place
        server, path = self._servers[key], check.place.path
        is_ours = path in self._blind or check.started < self._recovered_at[path]
        has_proof = (check.heard_in_time or self._heard)[path] >= check.proof_from
        if not (is_ours or has_proof or self._is_old_news(server)):
            if check.asked_at is None:
                return
            # Checks with a long timeout of their own must not hold this one back for long.
            if oldest_pending <= check.asked_at and now < check.asked_at + self._timeout + 2:
                return
            is_ours = self._points_at_us(check, path)
            if is_ours:
                self._blind[path] = check
        if not is_ours:
            server.answers = False
        elif self._heard[path] >= check.proof_from:
            # Proof came, but late. A server is excused only once in a row for that. Otherwise
            # slow probes would keep its outage unknown for ever.
            server.answers = None
        self._release(key, _excused(check.report, path) if is_ours else check.report)

    def _points_at_us(self, check: _Check, path: Path) -> bool:
        """Whether a silence for which no proof came in time is ours."""
        lost, never_heard = self._networks_silent_with(check)
        has_canary = bool(self._canaries) and path != "names"
        if len(lost) >= (1 if has_canary else 2):
            return True
        if self._heard[path] >= check.proof_from:
            return False
        # When the internet is out of reach, the same fault may well explain the LAN and the names.
        is_explained = any(path in (*PROVES[blind], "names") for blind in self._blind)
        if has_canary or is_explained:
            return True
        if path == "ipv6" and self._heard["ipv4"] > _NEVER:
            # A machine that never had IPv6 is not having an outage.
            return False
        # Servers that have not answered since we started are weaker evidence, so it takes more.
        return len(lost | never_heard) >= 3

    def _networks_silent_with(self, check: _Check) -> tuple[set[str], set[str]]:
        """The networks that are silent without proof: those that answered before, and new ones."""
        heard = check.heard_in_time or self._heard
        silences = [
            (other.place, self._servers[key].answers)
            for key, other in self._checks.items()
            if other.place
        ]
        # Only servers that answered lately are probed.
        silences += [
            (place, True) for place, sent in self._silent_probes.items() if sent > check.started
        ]
        lost, never_heard = set(), set()
        for place, answered_before in silences:
            if heard[place.path] >= check.proof_from:
                continue
            if answered_before:
                lost.add(place.network)
            elif answered_before is None:
                never_heard.add(place.network)
        return lost, never_heard

    def _release(self, key: Key, report: Report) -> None:
        del self._checks[key]
        self._released.append((key, report))


def _was_answered(report: Report) -> bool:
    return report.error is None or report.error.kind in ANSWERED_KINDS


def _place_of_silence(server: _Server, report: Report) -> Place | None:
    """Where a failure that may be our fault happened. None for every other report."""
    if report.error is None or report.online is None:
        return None
    if report.error.kind in SILENT_KINDS:
        return place_of(report) or server.place
    # A name that has never resolved is most likely misspelt.
    return server.name if report.error.kind == "dns" and server.place else None


def _excused(report: Report, path: Path) -> Report:
    if path == "names":
        failure = Failure("local", "dns", _NO_NAMES)
    else:
        failure = Failure("local", "network", _NO_IPV6 if path == "ipv6" else _NO_NETWORK)
    return replace(report, online=None, condition=None, error=failure)
