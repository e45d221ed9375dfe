"""Turns the stream of reports into history and alerts, on a thread of its own."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from time import monotonic, time

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.bulk.limits import Limits
from pingstone.bulk.list_run import Run
from pingstone.monitor.alerts.notifier import Notifier
from pingstone.monitor.alerts.rules import Alert, AlertRules
from pingstone.monitor.checking.schedule import Schedule
from pingstone.monitor.storage.writer import HistoryWriter
from pingstone.monitor.target import Check, Target
from pingstone.report import Report
from pingstone.server import Server

logger = logging.getLogger("pingstone")

_COMMIT_EVERY = 0.2
_PRUNE_EVERY = 300
_BUSY_BATCH = 128
_SUSPENDED = 10


class Recorder:
    def __init__(
        self,
        path: Path,
        servers: Iterable[Server],
        interval: float,
        options: Options,
        limits: Limits,
        rules: AlertRules,
        notifier: Notifier,
    ) -> None:
        self.path = path
        self.schedule = Schedule(interval, options.edition)
        self.allowed = options.timeout + options.wait
        """How long one check may take."""
        self.longest_gap = 2 * interval + self.allowed + 1
        """Between checks that are on time."""
        self.watching_since = time() - 0.001
        self.storage_works = True
        self._options = options
        self._limits = limits
        self._rules = rules
        self._notifier = notifier
        self._store = HistoryWriter(path)
        self._lock = threading.Lock()  # for the store, which list edits also reach
        self._list_is_stored = False
        self._next_prune = 0.0
        self._stopped = threading.Event()
        self._failure: Exception | None = None
        self.set_list(servers)

    def stale_before(self) -> float:
        """What was stored before this says nothing of now."""
        return self.watching_since if self.storage_works else time() - self.longest_gap

    def set_list(self, servers: Iterable[Server]) -> None:
        with self._lock:
            self.schedule.update(servers, self._store.memories())
            self._list_is_stored = False
            self._write([])

    def start(self, on_end: Callable[[], object]) -> None:
        cache_size = max(8192, 3 * len(self.schedule.watched))
        self._run = Run(self.schedule.due_servers(), self._options, self._limits, tuple, cache_size)
        self._thread = threading.Thread(target=self._record_all, args=(on_end,), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self.schedule.stop()
        self._run.stop()
        self._stopped.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._notifier.close()
        self._store.close()

    def _record_all(self, on_end: Callable[[], object]) -> None:
        last_turn = time()
        try:
            while (reports := self._run.take()) is not None:
                # The machine slept, or we were stopped, or its clock was set.
                if not 0 <= time() - last_turn < _SUSPENDED:
                    self.watching_since = time() - 0.001
                last_turn = time()
                if reports:
                    self.record(reports, time())
                if len(reports) < _BUSY_BATCH:
                    self._stopped.wait(min(_COMMIT_EVERY, self.schedule.interval / 4))
        except Exception as error:
            self._failure = error  # a monitor that has stopped checking must not look alive
        on_end()

    def record(self, reports: Iterable[Report], now: float) -> None:
        checks: list[tuple[Target, Check]] = []
        alerts: list[Alert] = []
        with self._lock:
            for report in reports:
                if watched := self.schedule.watched.get(report.name or ""):
                    report = replace(report, name=watched.server.name)
                    check = watched.observe(report, round(now, 3), self.watching_since)
                    watched.in_flight = False
                    checks.append((watched, check))
                    alerts += self._rules.apply(watched, check)
            self._write(checks)
        # After the commit, so that a restart knows that they have gone out.
        for alert in alerts:
            self._notifier.send(alert)

    def _write(self, checks: list[tuple[Target, Check]]) -> None:
        try:
            if not self._list_is_stored:
                self._store.set_list(self.schedule.watched.values())
                self._list_is_stored = True
            if checks and monotonic() >= self._next_prune:
                self._next_prune = monotonic() + _PRUNE_EVERY
                self._store.prune(checks[0][1].time)
            self._store.record(checks)
        except sqlite3.Error as error:
            if self.storage_works:
                logger.error("cannot write to %s: %s; checks and metrics go on", self.path, error)
            self.storage_works = False
            for watched, check in checks:
                if check.new_icon:
                    watched.memory.icon = None  # so that it counts as new next time
        else:
            if checks and not self.storage_works:
                logger.info("writing to %s again", self.path)
                self.storage_works = True
