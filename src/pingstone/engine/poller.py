"""Checks a set of servers again and again, for `watch` and the monitor.

The poller joins the engine, which does the I/O, to the schedule and the judge, which do none. It
has no thread of its own: its owner calls `poll` and `wait` in turn.
"""

import threading
from collections import deque
from collections.abc import Mapping, Sequence
from time import monotonic, time
from typing import NamedTuple

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.conversations.steps import Conversation
from pingstone.engine.blame.judge import OutageJudge, Probe
from pingstone.engine.blame.places import place_of_name
from pingstone.engine.blame.probes import is_servfail, judge_servfail, reach_canary
from pingstone.engine.blame.trouble import LocalTroubles, Trouble
from pingstone.engine.core import Engine
from pingstone.engine.events.names import QueryFallback
from pingstone.engine.limits import Limits
from pingstone.engine.schedule import Schedule
from pingstone.report import Report
from pingstone.server import Server, options_for

LARGEST_BATCH = 100
"""The most checks that one `poll` starts. At a start all are due, and their reports are large."""

_SHORTEST_TICK, _LONGEST_TICK = 0.01, 0.25
_ROOM_FOR_PROBES = 16
_DESCRIPTORS_PER_CHECK = 3


class Polled(NamedTuple):
    """A server to check, and what is known of it from an earlier run."""

    server: Server
    heard_java: bool = False
    was_down: bool = False


class Result(NamedTuple):
    """A report whose blame is settled, with its server's key."""

    key: str
    report: Report
    time: float
    """When the check ended, in Unix seconds."""


class _Entry:
    """One server as the poller holds it."""

    __slots__ = ("ended_at", "heard_java", "is_busy", "is_named", "options", "query", "server")

    def __init__(self, polled: Polled, defaults: Options) -> None:
        self.heard_java = polled.heard_java
        self.is_named = place_of_name(polled.server.address) is not None
        self.query = QueryFallback()
        self.is_busy = False
        self.ended_at = 0.0
        self.set_row(polled.server, defaults)

    def set_row(self, row: Server, defaults: Options) -> None:
        self.options = options_for(row, defaults)
        # The row goes without its options, which the engine would put back over ours.
        self.server = Server(row.address, row.name, None, row.line, row.data)

    def next_options(self) -> Options:
        # Once Java has answered, a live Bedrock port beside it must not hide its death. Bedrock
        # is never fixed in that way, since a Java server may yet start beside it.
        if self.heard_java and self.options.edition == "auto":
            self.options = replace(self.options, edition="java")
        return replace(self.options, query=True) if self.query.is_on else self.options


class Poller:
    """Gives each server's reports in order, with our own outages turned into `local` errors.

    Any thread may call `set_servers` and `wake`, and read `troubles` and `oldest_due`.
    """

    def __init__(
        self,
        interval: float,
        options: Options,
        limits: Limits,
        *,
        canaries: Sequence[str] = (),
        wants_names: bool = False,
        spare_descriptors: int = 0,
        dns_cache_size: int = 8192,
    ) -> None:
        """With `wants_names`, Query is added wherever a sample is not everyone."""
        self.troubles: tuple[Trouble, ...] = ()
        """Why checks cannot be made now, if they cannot."""
        self.oldest_due: float | None = None
        """When the most overdue check was due, on the monotonic clock."""
        self._options = options
        self._wants_names = wants_names
        # The judge has to send its probes early in a check, so a short timeout needs short ticks.
        tick = min(interval / 10, options.timeout / 16)
        self._tick = min(max(tick, _SHORTEST_TICK), _LONGEST_TICK)
        self._schedule = Schedule(interval)
        self._judge = OutageJudge(options.timeout, canaries)
        self._local_troubles = LocalTroubles()
        self._entries: dict[str, _Entry] = {}
        self._listed: Mapping[str, Polled] = {}
        self._applied: Mapping[str, Polled] = self._listed
        """The list that `poll` last took over. Another thread may have set `_listed` since."""
        self._named = self._proxied = 0
        self._finished: deque[tuple[str | Probe, Report, float, float]] = deque()
        self._woken = threading.Event()
        self._in_flight = 0
        self._has_backlog = False

        # The judge must know when a check really starts, so nothing may queue inside the engine.
        # The poller therefore applies `rate` and `concurrency` itself, and keeps room for probes.
        wanted = limits.fitted_concurrency(options)
        engine_limits = Limits(wanted + _ROOM_FOR_PROBES, limits.per_server)
        self._engine = Engine(engine_limits, options, dns_cache_size)
        most = Limits(2**31).fitted_concurrency(options)
        most -= spare_descriptors // _DESCRIPTORS_PER_CHECK + min(_ROOM_FOR_PROBES, most // 4)
        self._concurrency = max(1, min(wanted, most))
        self._rate = limits.rate
        self._next_start = monotonic()

    def set_servers(self, servers: Mapping[str, Polled]) -> None:
        self._listed = servers
        self.wake()

    def poll(self, *, start_checks: bool = True) -> list[Result]:
        """The reports that are ready. Also starts the checks that are due."""
        if self._engine.failure:
            raise RuntimeError("the engine has stopped") from self._engine.failure
        now = monotonic()
        if self._applied is not self._listed:
            self._apply_list(now)
        for _ in range(len(self._finished)):
            self._collect(*self._finished.popleft())
        results = [self._release(key, report) for key, report in self._judge.decide(now)]
        for probe in self._judge.take_probes():
            self._start_probe(probe)
        if start_checks:
            self._start_due(monotonic())
        self._has_backlog = start_checks and self._schedule.has_backlog
        self.oldest_due = self._schedule.oldest_due
        self._update_troubles(now)
        return [result for result in results if result.key in self._applied]

    def wait(self) -> None:
        """Sleep until `poll` may have more to do. Working in batches costs far less CPU."""
        if not self._can_work_off_backlog():
            self._woken.wait(self._tick)
        self._woken.clear()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._engine.close()

    def _apply_list(self, now: float) -> None:
        listed = self._applied = self._listed
        for key, entry in list(self._entries.items()):
            if key not in listed and not entry.is_busy:
                self._forget(key)
        for key, polled in listed.items():
            if key in self._entries:
                self._entries[key].set_row(polled.server, self._options)
            else:
                self._entries[key] = _Entry(polled, self._options)
                self._judge.add(key, polled.server.address, polled.was_down)
        self._named = sum(self._entries[key].is_named for key in listed)
        self._proxied = sum(self._entries[key].options.socks is not None for key in listed)
        self._schedule.set_servers(listed, now)

    def _forget(self, key: str) -> None:
        del self._entries[key]
        self._judge.remove(key)
        self._local_troubles.forget(key)

    def _start_due(self, now: float) -> None:
        room = min(self._concurrency - self._in_flight, LARGEST_BATCH)
        if self._rate:
            # Time in which nothing was started is not saved up for a burst.
            self._next_start = max(self._next_start, now - self._tick)
            room = min(room, int((now - self._next_start) * self._rate + 1))
        for key in self._schedule.take(now, room):
            entry = self._entries[key]
            entry.is_busy = True
            self._in_flight += 1
            self._judge.started(key, entry.options.timeout, now)
            self._submit(key, entry.server, entry.next_options())
            if self._rate:
                self._next_start += 1 / self._rate

    def _start_probe(self, probe: Probe) -> None:
        if probe.canary:
            self._run(probe, reach_canary(probe.canary, self._options))
        elif probe.key in self._entries:
            entry = self._entries[probe.key]
            quick = replace(entry.next_options(), ping=False, query=False, query_port=None, wait=0)
            self._submit(probe, entry.server, quick)
        else:
            # The server has just left the list.
            self._on_report(probe, Report(address="", online=None))

    def _submit(self, purpose: str | Probe, server: Server, options: Options) -> None:
        def on_checked(report: Report) -> None:
            if is_servfail(report):
                self._run(purpose, judge_servfail(report, options))
            else:
                self._on_report(purpose, report)

        self._engine.submit(server, options, on_checked)

    def _run(self, purpose: str | Probe, conversation: Conversation[Report]) -> None:
        future = self._engine.run(conversation)
        future.add_done_callback(lambda done: self._on_report(purpose, done.result()))

    def _on_report(self, purpose: str | Probe, report: Report) -> None:
        """Runs on the engine's thread."""
        self._finished.append((purpose, report, monotonic(), time()))
        if self._can_work_off_backlog():
            self.wake()

    def _can_work_off_backlog(self) -> bool:
        """Whether servers are waiting for a place, and half of a batch has finished."""
        batch = min(self._concurrency, LARGEST_BATCH)
        return self._has_backlog and len(self._finished) * 2 >= batch

    def _collect(self, purpose: str | Probe, report: Report, at: float, wall_time: float) -> None:
        if isinstance(purpose, Probe):
            self._judge.probe_finished(purpose, report)
            return
        entry = self._entries[purpose]
        entry.heard_java = entry.heard_java or report.edition == "java"
        can_add_query = self._wants_names and not (entry.options.query or entry.options.query_port)
        if can_add_query and entry.query.needs_second_check(report, at):
            self._submit(purpose, entry.server, entry.next_options())
            return
        self._in_flight -= 1
        entry.ended_at = wall_time
        self._local_troubles.note(purpose, report)
        self._judge.finished(purpose, report, at)

    def _release(self, key: str, report: Report) -> Result:
        entry = self._entries[key]
        entry.is_busy = False
        self._schedule.finish(key)
        if key not in self._applied:
            self._forget(key)
        return Result(key, report, entry.ended_at)

    def _update_troubles(self, now: float) -> None:
        found = self._local_troubles.current(now, self._named, self._proxied)
        if self._judge.trouble:
            found.insert(0, self._judge.trouble)
        # A trouble keeps its first wording, and its start moves to the clock that people read.
        known = {trouble.kind: trouble for trouble in self.troubles}
        for trouble in found:
            known.setdefault(trouble.kind, replace(trouble, since=time() - (now - trouble.since)))
        kinds = dict.fromkeys(trouble.kind for trouble in found)
        self.troubles = tuple(known[kind] for kind in kinds)
