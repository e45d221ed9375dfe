"""Asks `pingstone api` instances elsewhere about a silent server, before it is called down.

Servers block countries and routes break, so silence here need not be an outage. A report of
silence is held while the instances are asked, for one timeout at most. If one of them reaches the
server, the report becomes unknown. In every other case it stands as it is.

Instances have a rate limit, so an opinion is used again for the checks that follow. An answer that
comes too late for its own check is therefore not wasted.

This module does no I/O. `instances.py` has the calls.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from pingstone._common.options import EditionChoice, Options
from pingstone.address import is_ip, is_public, parse_address, split_address
from pingstone.apps.monitor.target import Target
from pingstone.engine.blame.judge import SILENT_KINDS
from pingstone.engine.events import Event
from pingstone.net.system_resolver import is_local_name
from pingstone.report import Failure, Report
from pingstone.server import options_for

_LONGEST_TURN = 300.0
_LONGEST_PAUSE = 3600.0
_INTERNAL_DOMAINS = (".internal", ".lan", ".home", ".corp", ".home.arpa", ".localhost")


class OpinionRequest(NamedTuple):
    """All that an instance learns of a server."""

    address: str
    edition: EditionChoice
    timeout: float


class Opinion(NamedTuple):
    """What an instance said. The times are on our monotonic clock."""

    is_reached: bool
    checked_at: float
    fresh_until: float
    """Until then the instance is not asked again."""


@dataclass(eq=False)
class Silence:
    """A server's run of silent checks. An instance's threads change only their own entries."""

    question: OpinionRequest
    since: float
    """An answer that an instance has kept from before this time says nothing of now."""
    opinions: dict[str, Opinion] = field(default_factory=dict)
    """By the instance's URL."""
    waits_for: set[str] = field(default_factory=set)
    is_over: bool = False

    def note(self, url: str, is_reached: bool, checked_at: float, kept_until: float) -> None:
        """Take an instance's answer, and the time until which it would give the same one."""
        last, timeout = self.opinions.get(url), self.question.timeout
        if is_reached:
            fresh_until = max(kept_until, checked_at + 2 * timeout)
        elif last is None or last.is_reached:
            fresh_until = checked_at + timeout
        else:
            # Dead servers are asked about ever less, or they would use up the rate limit.
            fresh_until = checked_at + min(2 * (last.fresh_until - last.checked_at), _LONGEST_PAUSE)
        self.opinions[url] = Opinion(is_reached, checked_at, fresh_until)


class Asker(Protocol):
    """One instance."""

    url: str
    host: str

    def ask(self, silence: Silence) -> None:
        """Store its opinion on another thread, and then take `url` out of `waits_for`."""

    def is_busy(self, time: float) -> bool:
        """Whether it has told us to wait until after that time."""


class Reviewed(NamedTuple):
    """A check that is ready to be recorded."""

    key: str
    event: Event
    answers_from: tuple[str, ...] = ()
    """The hosts of the instances that are known to reach the server."""


class _Held(NamedTuple):
    event: Event
    silence: Silence | None
    until: float


class SecondOpinions:
    """Stands between the watcher and the recorder, and keeps each server's reports in order."""

    def __init__(self, instances: Sequence[Asker], options: Options) -> None:
        self.next_release = inf
        """When `review` must be called again, even if nothing has happened."""
        self._instances, self._options = instances, options
        self._silences: dict[str, Silence] = {}
        self._held: dict[str, deque[_Held]] = {}
        self._targets: Mapping[str, Target] = {}

    def review(
        self, checks: Iterable[tuple[str, Event]], targets: Mapping[str, Target], now: float
    ) -> list[Reviewed]:
        """Take the new checks, and return those that need wait no longer."""
        if targets is not self._targets:
            self._follow_list(targets)
        ready = []
        for key, event in checks:
            silence = None
            if self._instances and (event.report.error or key in self._silences):
                silence = self._follow_silence(targets[key], event.report, now)
            if silence or key in self._held:
                until = now + silence.question.timeout if silence else now
                self._held.setdefault(key, deque()).append(_Held(event, silence, until))
            else:
                ready.append(Reviewed(key, event))
        return ready + self._release(now)

    def _follow_list(self, targets: Mapping[str, Target]) -> None:
        self._targets = targets
        self._held = {key: held for key, held in self._held.items() if key in targets}
        for key in self._silences.keys() - targets.keys():
            self._silences.pop(key).is_over = True

    def _follow_silence(self, target: Target, report: Report, now: float) -> Silence | None:
        """The silence that a report belongs to, if any. The instances are asked if that is due."""
        if report.online is None:
            return None
        question = _question(target, report, self._options)
        silence = self._silences.get(target.id)
        if silence and silence.question != question:
            self._silences.pop(target.id).is_over = True
            silence = None
        if question is None:
            return None
        if silence is None:
            silence = self._silences[target.id] = Silence(question, now - question.timeout)
        for instance in self._instances:
            last = silence.opinions.get(instance.url)
            if instance.url not in silence.waits_for and (last is None or now > last.fresh_until):
                silence.waits_for.add(instance.url)
                instance.ask(silence)
        return silence

    def _release(self, now: float) -> list[Reviewed]:
        released, self.next_release = [], inf
        for key, queue in list(self._held.items()):
            while queue:
                event, silence, until = queue[0]
                if silence and now < until and self._is_undecided(silence, until, now):
                    self.next_release = min(self.next_release, until)
                    break
                queue.popleft()
                hosts = self._reached_from(silence, now) if silence else ()
                released.append(Reviewed(key, _as_unknown(event, hosts) if hosts else event, hosts))
            if not queue:
                del self._held[key]
        return released

    def _is_undecided(self, silence: Silence, until: float, now: float) -> bool:
        """Whether nobody has just reached the server, and an answer can still come in time."""
        asked = [each for each in self._instances if each.url in silence.waits_for]
        if all(instance.is_busy(until) for instance in asked):
            return False
        return not any(_is_reached(silence, each, now) for each in self._instances)

    def _reached_from(self, silence: Silence, now: float) -> tuple[str, ...]:
        # With more blocked servers than an instance's limit allows, each has to wait for its turn.
        # Its last opinion stands meanwhile, or it would be down at one check and not at the next.
        return tuple(
            each.host
            for each in self._instances
            if _is_reached(silence, each, now - _LONGEST_TURN * (each.url in silence.waits_for))
        )


def _is_reached(silence: Silence, instance: Asker, time: float) -> bool:
    opinion = silence.opinions.get(instance.url)
    if opinion is None or opinion.checked_at < silence.since:
        return False
    return opinion.is_reached and time <= opinion.fresh_until


def _question(target: Target, report: Report, defaults: Options) -> OpinionRequest | None:
    """None unless the server was silent, and others may be told of it and can check it."""
    if report.error is None or report.error.kind not in SILENT_KINDS:
        return None
    dialled = [split_address(each)[0] for each in report.tried]
    if not dialled or not all(is_ip(ip) and is_public(ip) for ip in dialled):
        return None
    address, options = parse_address(target.server.address), options_for(target.server, defaults)
    host = address.host.lower().removesuffix(".")
    if not address.is_ip and (is_local_name(host) or host.endswith(_INTERNAL_DOMAINS)):
        return None
    # An access token is a secret, and an instance takes no virtual host. Without either of them,
    # another server might answer.
    if address.properties or options.virtual_host:
        return None
    edition = options.edition
    if edition == "auto" and target.memory.edition == "java":
        edition = "java"
    host = f"[{host}]" if ":" in host else host
    return OpinionRequest(
        f"{host}:{address.port}" if address.port else host, edition, options.timeout
    )


def _as_unknown(event: Event, hosts: Sequence[str]) -> Event:
    cause = f"it is silent from here, but answers from {', '.join(hosts)}"
    failure = Failure("local", "route", cause)
    return replace(event, report=replace(event.report, online=None, condition=None, error=failure))
