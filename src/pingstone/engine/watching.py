"""A running watch, for `Watcher`, `aio.Watcher` and the monitor: servers in, events out.

The engine's thread makes the events, and they wait here for the consumer. So checks go on while the
consumer is busy, and a busy consumer cannot make them time out.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from math import inf
from time import perf_counter, time

import msgspec
from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.address import parse_service_address
from pingstone.engine.blame.trouble import Trouble
from pingstone.engine.core import Engine
from pingstone.engine.events import Event
from pingstone.engine.events.machine import EventMachine
from pingstone.engine.events.names import QueryFallback
from pingstone.engine.events.wake import DEFAULT_START_GRACE, Wake, start_grace_of
from pingstone.engine.limits import Limits
from pingstone.engine.rounds import Rounds, Watched
from pingstone.report import Report
from pingstone.server import Server, options_for
from pingstone.text import one_line

logger = logging.getLogger("pingstone")

# A server needs up to three answers: its SRV record, its address and the SRV target's address.
_LOOK_UPS_PER_SERVER = 3


class WatchSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The arguments of `watch`, and what the monitor asks for instead of its defaults."""

    interval: float
    confirm: int = 1
    canaries: tuple[str, ...] = ()
    start_grace: float = DEFAULT_START_GRACE
    options: Options = Options()
    limits: Limits = Limits()
    reports: bool = False
    """Whether to give a `checked` event for every check."""
    changes: bool = True
    """Whether to give the other kinds. That takes keeping each server's last report in memory."""
    names: bool = True
    """Whether to add Query where a sample is not everyone."""
    raw: bool = True
    """Whether reports keep their `raw`."""
    most_waiting: int = 4096
    """While this many events wait, no check starts. Those in flight end as usual."""

    def __post_init__(self) -> None:
        if not 0 < self.interval < inf:
            raise ValueError("interval must be above 0 seconds")
        if not (isinstance(self.confirm, int) and self.confirm >= 1):
            raise ValueError("confirm must be a whole number, 1 or more")
        if not self.start_grace >= 0:
            raise ValueError("start_grace must be 0 or more seconds")
        for address in self.canaries:
            parse_service_address(address)


class _Row(Watched, kw_only=True):
    """A watched server with its owner's key, and what has been announced of it."""

    key: Hashable
    announced: tuple[EventMachine, Wake] | None


class WatcherCore:
    """Any thread may call any method. Servers are known by keys of the owner's choosing."""

    def __init__(self, settings: WatchSettings, on_news: Callable[[], object]) -> None:
        """`on_news` is called on the engine's thread while there are events or troubles."""
        self.is_closed = False
        self._settings, self._on_news = settings, on_news
        self._rows: dict[Hashable, _Row] = {}
        self._waiting: deque[tuple[_Row, Event]] = deque()
        self._running: tuple[Engine, Rounds] | None = None
        self._troubles: dict[Trouble, Trouble] = {}
        # A signal handler or a finaliser may call `close` on a thread that is inside another call.
        self._lock = threading.RLock()

    @property
    def troubles(self) -> tuple[Trouble, ...]:
        """Why checks cannot be made now, if they cannot."""
        return tuple(self._troubles.values())

    @property
    def longest_wait(self) -> float:
        """The seconds since the most overdue check was due."""
        due = self._running and self._running[1].oldest_due
        return perf_counter() - due if due else 0.0

    def start(self) -> None:
        """Begin to check, unless that has begun or ended already."""
        settings = self._settings
        with self._lock:
            if self._running or self.is_closed:
                return
            engine = Engine(settings.limits, settings.options, probes_resolver=True)
            rounds = Rounds(
                *(engine.dispatcher, engine.checker, settings.interval, settings.options),
                settings.canaries,
                on_reports=self._announce,
                has_room=lambda: len(self._waiting) < settings.most_waiting,
                keeps_raw=settings.raw,
            )
            self._running = engine, rounds
            for row in self._rows.values():
                self._begin_checking(row)
            engine.dispatcher.loop.call_soon_threadsafe(rounds.tick)

    def put(
        self, key: Hashable, server: Server, *, has_java: bool = False, was_down: bool = False
    ) -> None:
        """Watch a server, or change the row of one. The keywords are from an earlier run."""
        settings = self._settings
        options = options_for(server, settings.options)
        with self._lock:
            if self.is_closed:
                raise RuntimeError("the watcher is closed")
            if old := self._rows.get(key):
                old_options = options_for(old.server, settings.options)
                if (old.server.address, old_options) == (server.address, options):
                    old.server = server
                    return
                self.drop(key)
            adds_query = settings.names and not (options.query or options.query_port)
            row = self._rows[key] = _Row(
                *(server, has_java, was_down, QueryFallback() if adds_query else None),
                key=key,
                announced=(EventMachine(settings.confirm), Wake()) if settings.changes else None,
            )
            self._begin_checking(row)

    def drop(self, key: Hashable) -> None:
        """Stop watching a server. Those of its events that are waiting are dropped too."""
        with self._lock:
            row = self._rows.pop(key)
            if self._running:
                self._running[1].remove(row)

    def take(self) -> tuple[Hashable, Event] | None:
        """The oldest event that is waiting, if any, with its server's key."""
        with suppress(IndexError):
            while True:
                row, event = self._waiting.popleft()
                if not row.is_removed:
                    return row.key, event
        if self._running and self._running[0].failure:
            raise RuntimeError("the engine has stopped") from self._running[0].failure
        return None

    def close(self) -> None:
        """End the checks, and wait until their sockets and their thread are gone."""
        with self._lock:
            self.is_closed = True
        if self._running:
            self._running[0].close()
        self._waiting.clear()
        self._on_news()

    def _begin_checking(self, row: _Row) -> None:
        if self._running:
            engine, rounds = self._running
            engine.keep_look_ups(_LOOK_UPS_PER_SERVER * len(self._rows))
            rounds.add(row)

    # The engine's thread

    def _announce(self, reports: list[tuple[Watched, Report]]) -> None:
        for row, report in reports:
            assert isinstance(row, _Row)
            for event in self._events_of(row, report):
                self._waiting.append((row, event))
        self._announce_troubles()
        if self._waiting or self._troubles:
            self._on_news()

    def _events_of(self, row: _Row, report: Report) -> list[Event]:
        checked_at = report.checked_at or time()
        events, previous = [], None
        if row.announced:
            machine, wake = row.announced
            previous, had_names = machine.previous, machine.state.names is not None
            grace = start_grace_of(row.server, self._settings.start_grace)
            events = machine.advance(report, checked_at, wake.excuses(report, checked_at, grace))
            if machine.notice:
                # In a long list many servers never give names, which is not worth a warning each.
                level = logging.WARNING if had_names else logging.INFO
                logger.log(level, "%s: %s", one_line(report.name or report.address), machine.notice)
        if self._settings.reports:
            events.append(Event("checked", checked_at, report, previous))
        return events

    def _announce_troubles(self) -> None:
        assert self._running
        troubles = self._running[1].troubles
        if troubles and not self._troubles:
            logger.warning("%s; servers are unknown until that ends", troubles[0].message)
        elif self._troubles and not troubles:
            logger.warning("servers can be checked again")
        # Each start moves once to the clock that people read.
        offset = time() - perf_counter()
        self._troubles = {
            each: self._troubles.get(each) or replace(each, since=each.since + offset)
            for each in troubles
        }
