"""Checks a changing set of servers again and again, on the engine's loop.

A few times a second, `tick` takes over the changes to the set, queues the checks that are due, and
passes on the reports whose blame is settled. The queue is the dispatcher's, so a repeated check
keeps to the same limits as any other.
"""

from collections import deque
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.conversations.check import compacted
from pingstone.conversations.steps import CloseAll, Conversation
from pingstone.engine.blame.judge import OutageJudge, Probe
from pingstone.engine.blame.places import place_of_name
from pingstone.engine.blame.probes import reach_canary
from pingstone.engine.blame.trouble import LocalTroubles, Trouble
from pingstone.engine.dispatcher import Dispatcher
from pingstone.engine.events.names import QueryFallback
from pingstone.engine.retries import RetryingChecker
from pingstone.engine.schedule import Schedule
from pingstone.net.task import Task
from pingstone.report import Report
from pingstone.server import Server, options_for

_SHORTEST_TICK, _LONGEST_TICK = 0.01, 0.25
# Reports stay in memory until the next tick, so a backlog is worked off in many small ticks.
_MOST_QUEUED = 256


class Watched(msgspec.Struct, eq=False):
    """One server of the set, and what its checks have shown of how to check it."""

    server: Server
    """Any thread may replace this with a row that has the same address."""
    has_java: bool = False
    """Whether Java Edition has answered at its address."""
    was_down: bool = False
    """Whether it was down when an earlier run last saw it."""
    query: QueryFallback | None = None
    """None if the names of its players are not wanted."""
    is_removed: bool = False

    def options(self, defaults: Options) -> Options:
        options = options_for(self.server, defaults)
        # Once Java has answered, a live Bedrock port beside it must not hide its death. Bedrock
        # is never fixed in that way, since a Java server may yet start beside it.
        if self.has_java and options.edition == "auto":
            options = replace(options, edition="java")
        return replace(options, query=True) if self.query and self.query.is_on else options


class Rounds:
    """Gives each server's reports in order, with our own outages turned into `local` errors.

    Any thread may call `add` and `remove`, and read `troubles` and `oldest_due`. The callbacks
    are called on the loop: no check is queued while `has_room` is false.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        checker: RetryingChecker,
        interval: float,
        options: Options,
        canaries: Sequence[str],
        on_reports: Callable[[list[tuple[Watched, Report]]], object],
        has_room: Callable[[], bool],
        keeps_raw: bool = True,
    ) -> None:
        self.troubles: tuple[Trouble, ...] = ()
        """Why checks cannot be made now, if they cannot. Their `since` is on the loop's clock."""
        self.oldest_due: float | None = None
        """When the most overdue check was due, on the loop's clock."""
        self._dispatcher, self._checker, self._options = dispatcher, checker, options
        self._on_reports, self._has_room, self._keeps_raw = on_reports, has_room, keeps_raw
        self._clock = dispatcher.clock
        # The judge has to send its probes early in a check, so a short timeout needs short ticks.
        tick = min(interval / 10, options.timeout / 16)
        self._tick_seconds = min(max(tick, _SHORTEST_TICK), _LONGEST_TICK)
        self._schedule = Schedule[Watched](interval)
        self._judge = OutageJudge[Watched](options.timeout, canaries)
        self._local_troubles = LocalTroubles()
        self._added: deque[Watched] = deque()
        self._removed: deque[Watched] = deque()

    def add(self, watched: Watched) -> None:
        self._added.append(watched)

    def remove(self, watched: Watched) -> None:
        watched.is_removed = True
        self._removed.append(watched)

    def tick(self) -> None:
        """Call this once, on the loop. It then calls itself."""
        now = self._clock()
        settled = self._judge.decide(now)
        for watched, _ in settled:
            self._finish(watched)
        self._apply_changes(now)
        for probe in self._judge.take_probes():
            # A probe that waited for a place would come too late to prove anything.
            self._dispatcher.start_at_once(self._probe(probe), Task.result)
        room = _MOST_QUEUED - len(self._dispatcher.queue) if self._has_room() else 0
        due = self._schedule.take(now, room)
        self._dispatcher.queue.extend((self._check(each), Task.result, None) for each in due)
        self.oldest_due = self._schedule.oldest_due(now)
        self._update_troubles(now)
        self._on_reports(settled)
        pause = _SHORTEST_TICK if len(due) == _MOST_QUEUED else self._tick_seconds
        self._dispatcher.loop.call_later(pause, self.tick)

    def _apply_changes(self, now: float) -> None:
        # Removals are taken first, so that each of them has its addition among those taken.
        removed = [self._removed.popleft() for _ in range(len(self._removed))]
        added = [self._added.popleft() for _ in range(len(self._added))]
        self._schedule.add(added, now)
        for watched in added:
            address = watched.server.address
            self._judge.add(watched, address, watched.was_down)
            has_proxy = watched.options(self._options).socks is not None
            self._local_troubles.add(watched, place_of_name(address) is not None, has_proxy)
        for watched in removed:
            self._schedule.remove(watched)
            self._finish_removing(watched)

    def _finish(self, watched: Watched) -> None:
        self._schedule.finish(watched)
        self._finish_removing(watched)

    def _finish_removing(self, watched: Watched) -> None:
        """A check that has begun runs to its end, since the judge may be counting on it."""
        if not self._schedule.knows(watched):
            self._judge.remove(watched)
            self._local_troubles.remove(watched)

    def _check(self, watched: Watched) -> Conversation[None]:
        if watched.is_removed:
            self._finish(watched)
            return
        options = watched.options(self._options)
        self._judge.started(watched, options.timeout, self._clock())
        report = yield from self._checker.check_row(watched.server, options)
        watched.has_java = watched.has_java or report.edition == "java"
        if watched.query and watched.query.needs_second_check(report, self._clock()):
            yield CloseAll()
            options = watched.options(self._options)
            report = yield from self._checker.check_row(watched.server, options)
        report = compacted(report) if self._keeps_raw else replace(report, _raw=None)
        self._local_troubles.note(watched, report)
        self._judge.finished(watched, report, self._clock())

    def _probe(self, probe: Probe[Watched]) -> Conversation[None]:
        if probe.key is None:
            report = yield from reach_canary(probe.canary or "", self._options)
        else:
            options = probe.key.options(self._options)
            quick = replace(options, ping=False, query=False, query_port=None, wait=0)
            report = yield from self._checker.check_row(probe.key.server, quick)
        self._judge.probe_finished(probe, report)

    def _update_troubles(self, now: float) -> None:
        found = [self._judge.trouble, *self._local_troubles.current(now)]
        # A trouble keeps its first wording and its start for as long as it lasts.
        known = {trouble.kind: trouble for trouble in self.troubles}
        current = {each.kind: known.setdefault(each.kind, each) for each in found if each}
        self.troubles = tuple(current.values())
