"""Turns the watcher's reports into history and alerts, on a thread of its own."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from time import monotonic, time
from typing import cast

from msgspec.structs import replace

from pingstone.apps.monitor import outside
from pingstone.apps.monitor.alerts.announcer import Announcer
from pingstone.apps.monitor.alerts.channel import ChannelContext
from pingstone.apps.monitor.alerts.notifier import Notifier
from pingstone.apps.monitor.checking.history import HistoryKeeper
from pingstone.apps.monitor.checking.roster import Roster
from pingstone.apps.monitor.checking.second_opinion import SecondOpinions
from pingstone.apps.monitor.checking.server_list import (
    ListFile,
    ListState,
    LoadedList,
    RowNote,
    targets_of,
)
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Target
from pingstone.apps.web.serving import default_connection_limit
from pingstone.engine.blame.trouble import Trouble
from pingstone.engine.events.wake import start_grace_of
from pingstone.engine.watching import WatcherCore, WatchSettings
from pingstone.lists import ListError
from pingstone.server import Server

logger = logging.getLogger("pingstone")

_LONGEST_WAIT = 0.5
_SUSPENDED = 10.0
# Reports are large, so this bounds the memory of those that wait, and of one transaction.
_LARGEST_BATCH = 256


class Recorder:
    """The running monitor, without its site.

    The site reads its public attributes from other threads. Their values are replaced and never
    changed, so it needs no lock.
    """

    def __init__(self, config: MonitorConfig, servers: Iterable[Server] | None = None) -> None:
        """Raises `ListError`, `DatabaseError` or `ValueError`. `servers` replaces the list file."""
        self.config = config
        self.path = config.db
        self.watching_since = time() - 0.001
        """When this process started, or last woke from being suspended."""
        self._started_at = self.watching_since
        self._news = threading.Event()
        self._watcher = WatcherCore(_watch_settings(config), self._news.set)
        # Edits of the list arrive on another thread than the checks.
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._is_stopping = False
        self._failure: Exception | None = None

        # Whatever the user can have got wrong is found before the database is touched.
        self._list_file = ListFile(config.list_file or "", config.encoding, config.options)
        loaded = self._list_file.load() if servers is None else targets_of(servers, config.options)
        self._notifier = Notifier(outside.recipients(config))
        self._channels = [self._notifier, *outside.live_messages(config)]
        self._instances = outside.instances(config)
        self._opinions = SecondOpinions(self._instances, config.options)
        self.writer = HistoryWriter(config.db)
        try:
            source = ChannelContext(
                self.writer, lambda: self.targets, self.stale_before, self._news.set
            )
            for channel in self._channels:
                channel.open(source)
            self._history = HistoryKeeper(config.db, self.writer, self._notifier)
            self._announcer = Announcer(config, self.writer)
            self._roster = Roster(config, self._watcher, self.writer, self._history)
            self._use_list(loaded)
        except (sqlite3.Error, DatabaseError) as error:
            self.writer.close()
            raise DatabaseError(f"cannot read {config.db}: {error}") from None

    @property
    def targets(self) -> Mapping[str, Target]:
        return self._roster.targets

    @property
    def list_state(self) -> ListState:
        return self._roster.state

    @property
    def troubles(self) -> tuple[Trouble, ...]:
        """What is wrong with the monitor itself, the worst first."""
        of_channels = (channel.trouble for channel in self._channels)
        others = self._history.trouble, self._roster.trouble, *of_channels
        return (*self._watcher.troubles, *filter(None, others))

    @property
    def storage_works(self) -> bool:
        return self._history.works

    def stale_before(self) -> float:
        """A check from before this time says nothing of now."""
        overdue = time() - self.config.longest_gap
        if not self.storage_works:
            return overdue
        # After a short suspension, a check holds for as long as it would have without one.
        return min(self.watching_since, max(self._started_at, overdue))

    def lag(self) -> float:
        """How long the most overdue check has run past its turn and the time that it is allowed."""
        options = self.config.options
        return max(0.0, self._watcher.longest_wait - options.timeout - options.wait)

    def reload_list(self) -> None:
        """Read the list file again. If it is not fit for use, the last good list stays."""
        try:
            loaded = self._list_file.load()
            with self._lock:
                self._use_list(loaded)
        except (ListError, DatabaseError) as error:
            self._roster.keep_last_good(error)
        else:
            logger.info("reloaded %s: %d servers", self.config.list_file, len(self.targets))

    def start(self, on_end: Callable[[], object]) -> None:
        """`on_end` is called on another thread when checking has ended, for whatever reason."""
        self._watcher.start()
        for channel in self._channels:
            channel.start()
        self._thread = threading.Thread(
            target=self._work, args=(on_end,), name="pingstone-recorder", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        """End the checks, and raise whatever ended them early."""
        self._is_stopping = True
        self._news.set()
        if self._thread:
            self._thread.join()
        if self._failure:
            raise self._failure

    def close(self) -> None:
        for instance in self._instances:
            instance.close()
        if self._thread:
            for channel in self._channels:
                channel.close()
            self._history.store_alerts()
        self.writer.close()

    def _use_list(self, loaded: LoadedList) -> None:
        notes = [
            RowNote(target.server.line, "setting", problem)
            for target in loaded.targets.values()
            for problem in self._notifier.problems_with(target.settings.notify)
        ]
        self._roster.use(replace(loaded, notes=(*loaded.notes, *notes)))

    def _work(self, on_end: Callable[[], object]) -> None:
        last_turn = time()
        try:
            while not self._is_stopping:
                # The machine slept, or we were stopped, or its clock was set.
                if not 0 <= time() - last_turn < _SUSPENDED:
                    self.watching_since = time() - 0.001
                last_turn = time()
                self._news.clear()
                with self._lock:
                    recorded = self._record_batch()
                    self._history.maintain()
                if recorded < _LARGEST_BATCH:
                    self._news.wait(min(_LONGEST_WAIT, self._opinions.next_release - monotonic()))
        except Exception as error:
            # A monitor that has stopped checking must not look alive, so this ends the command.
            self._failure = error
        finally:
            self._watcher.close()
            on_end()

    def _record_batch(self) -> int:
        """Store the checks that wait, with the alerts that they cause, and say how many came."""
        checks, targets = [], self.targets
        taken = islice(iter(self._watcher.take, None), _LARGEST_BATCH)
        new = [(cast(str, key), event) for key, event in taken]
        for key, event, answers_from in self._opinions.review(new, targets, monotonic()):
            target = targets[key]
            grace = start_grace_of(target.server, self.config.start_grace)
            check = target.observe(
                event.report, event.time, self.watching_since, grace, answers_from=answers_from
            )
            self._announcer.note(target, check, targets)
            checks.append((target, check))
        alerts, notes = self._announcer.take(self._watcher.troubles)
        if checks or alerts:
            self._history.record(checks, alerts, notes)
        if not self._announcer.expects_more:
            self._notifier.release()
        return len(new)


def _watch_settings(config: MonitorConfig) -> WatchSettings:
    """Reports alone, since the monitor stores what it has announced and so makes its own events."""
    concurrency = config.limits.fitted_concurrency(config.options, default_connection_limit())
    return WatchSettings(
        interval=config.interval,
        canaries=config.canaries,
        options=config.options,
        limits=replace(config.limits, concurrency=concurrency),
        reports=True,
        changes=False,
        raw=False,
        names=config.notify_players,
        most_waiting=_LARGEST_BATCH,
    )
