"""Turns the poller's reports into history and alerts, on a thread of its own."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping
from time import monotonic, time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pingstone.apps.monitor.alerts.destination import make_destinations
from pingstone.apps.monitor.alerts.discord_webhook import parse_webhook
from pingstone.apps.monitor.alerts.gathering import Gathering
from pingstone.apps.monitor.alerts.notifier import Notifier
from pingstone.apps.monitor.alerts.rules import Alert, AlertRules, TroubleAlerts
from pingstone.apps.monitor.checking.history import HistoryKeeper
from pingstone.apps.monitor.checking.server_list import ListFile, ListState, LoadedList, targets_of
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Check, Target
from pingstone.engine.blame.trouble import Trouble
from pingstone.engine.poller import LARGEST_BATCH, Polled, Poller, Result
from pingstone.lists import ListError
from pingstone.server import Server
from pingstone.text import one_line

if TYPE_CHECKING:
    from pingstone.apps.monitor.alerts.discord import DiscordStatus

logger = logging.getLogger("pingstone")

_COMMIT_EVERY = 0.5
_SUSPENDED = 10.0
_TROUBLE_NOTE = "trouble_since"


class Recorder:
    """The running monitor, without its site.

    The site reads its public attributes from other threads. Their values are replaced and never
    changed, so it needs no lock.
    """

    def __init__(self, config: MonitorConfig, servers: Iterable[Server] | None = None) -> None:
        """Raises `ListError`, `DatabaseError` or `ValueError`. `servers` replaces the list file."""
        self.config = config
        self.path = config.db
        self.targets: Mapping[str, Target] = {}
        """By id, in the list's order."""
        self.list_state = ListState()
        self.watching_since = time() - 0.001
        """When this process started, or last woke from being suspended."""
        self._list_trouble: Trouble | None = None
        self._rules = AlertRules(config.notify_after, config.notify_players)
        self._gathering = Gathering(config.interval, config.options.timeout)
        self._poller: Poller | None = None
        self._discord: DiscordStatus | None = None
        # Edits of the list arrive on another thread than the checks.
        self._lock = threading.Lock()
        self._is_stopping = False
        self._failure: Exception | None = None

        # Whatever the user can have got wrong is found before the database is touched.
        self._list_file = ListFile(config.list_file or "", config.encoding, config.options)
        loaded = self._list_file.load() if servers is None else targets_of(servers, config.options)
        destinations = make_destinations(config.notify)
        if config.discord_status:
            parse_webhook(config.discord_status)
        self.writer = HistoryWriter(config.db)
        try:
            self._notifier = Notifier(destinations, self.writer.outbox)
            self._history = HistoryKeeper(config.db, self.writer, self._notifier)
            since = self.writer.note(_TROUBLE_NOTE)
            self._trouble_alerts = TroubleAlerts(
                config.options.timeout, float(since) if since else None, monotonic()
            )
            self._use_list(loaded)
            if config.discord_status:
                self._discord = self._make_discord_status()
        except (sqlite3.Error, DatabaseError) as error:
            self.writer.close()
            raise DatabaseError(f"cannot read {config.db}: {error}") from None

    @property
    def troubles(self) -> tuple[Trouble, ...]:
        """What is wrong with the monitor itself, the worst first."""
        of_checks = self._poller.troubles if self._poller else ()
        of_discord = self._discord.trouble if self._discord else None
        others = self._history.trouble, self._list_trouble, self._notifier.trouble, of_discord
        return (*of_checks, *filter(None, others))

    @property
    def storage_works(self) -> bool:
        return self._history.works

    def stale_before(self) -> float:
        """What was stored before this time says nothing of now."""
        return self.watching_since if self.storage_works else time() - self.config.longest_gap

    def lag(self) -> float:
        """How long the most overdue check has run past its turn and the time that it is allowed."""
        due = self._poller.oldest_due if self._poller else None
        if due is None:
            return 0.0
        return max(0.0, monotonic() - due - self.config.options.timeout - self.config.options.wait)

    def reload_list(self) -> None:
        """Read the list file again. If it is not fit for use, the last good list stays."""
        try:
            loaded = self._list_file.load()
            with self._lock:
                self._use_list(loaded)
        except (ListError, DatabaseError) as error:
            reason = one_line(str(error))
            logger.warning("keeping the last good list: %s", reason)
            self.list_state = replace(self.list_state, error=reason)
            self._list_trouble = Trouble("list", f"the last good list is kept: {reason}", time())
        else:
            logger.info("reloaded %s: %d servers", self.config.list_file, len(self.targets))

    def start(self, on_end: Callable[[], object], spare_descriptors: int = 0) -> None:
        """`on_end` is called on another thread when checking has ended, for whatever reason."""
        config = self.config
        poller = self._poller = Poller(
            config.interval,
            config.options,
            config.limits,
            canaries=config.canaries,
            wants_names=config.notify_players,
            spare_descriptors=spare_descriptors,
            dns_cache_size=max(8192, 3 * len(self.targets)),
        )
        self._give_list_to_poller()
        self._notifier.start(on_delivery=poller.wake)
        if self._discord:
            self._discord.start()
        self._thread = threading.Thread(
            target=self._work, args=(poller, on_end), name="pingstone-recorder", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        """End the checks, and raise whatever ended them early."""
        self._is_stopping = True
        self._thread.join()
        if self._failure:
            raise self._failure

    def close(self) -> None:
        if self._discord:
            self._discord.close()
        if self._poller:
            self._notifier.close()
            self._history.store_alerts()
        self.writer.close()

    def record(self, results: Iterable[Result]) -> None:
        """Apply the results to their targets, and store them with the alerts that they cause."""
        checks: list[tuple[Target, Check]] = []
        alerts: list[Alert] = []
        now = monotonic()
        for key, report, ended_at in results:
            target = self.targets.get(key)
            if target is None:
                continue
            check = target.observe(report, round(ended_at, 3), self.watching_since)
            caused = self._rules.apply(target, check)
            self._gathering.note(target, check, caused, self.targets, now)
            checks.append((target, check))
            alerts += caused

        notes = {}
        has_checked = any(check.state != "unknown" for _, check in checks)
        troubles = self._poller.troubles if self._poller else ()
        own_alert = self._trouble_alerts.apply(troubles, has_checked, now, time())
        if own_alert:
            alerts.append(own_alert)
            since = self._trouble_alerts.announced_since
            notes[_TROUBLE_NOTE] = None if since is None else str(since)
        if checks or alerts:
            self._history.record(checks, alerts, notes)
        if not self._gathering.is_waiting(now):
            self._notifier.release()

    def _make_discord_status(self) -> "DiscordStatus":
        # This loads Pillow, whose memory a monitor without the flag should not pay for.
        from pingstone.apps.monitor.alerts.discord import DiscordStatus

        return DiscordStatus(self.config, self.writer, self.stale_before)

    def _use_list(self, loaded: LoadedList) -> None:
        has_new = not loaded.targets.keys() <= self.targets.keys()
        memories = self.writer.memories() if has_new else {}
        targets = {}
        for key, fresh in loaded.targets.items():
            target = targets[key] = self.targets.get(key, fresh)
            if target is fresh:
                target.memory = memories.get(key, target.memory)
            else:
                target.set_row(fresh.server, self.config.options)
        self._history.set_list(targets.values())
        self.targets = targets
        self.list_state = ListState(loaded.notes)
        self._list_trouble = None if targets else Trouble("list", "the list is empty", time())
        self._give_list_to_poller()
        for note in loaded.notes:
            where = f"line {note.line} of " if note.line else ""
            verb = "skipping " if note.kind == "skipped" else ""
            logger.warning("%s%s%s: %s", verb, where, self.config.list_file, note.message)

    def _give_list_to_poller(self) -> None:
        if self._poller:
            self._poller.set_servers({key: _polled(each) for key, each in self.targets.items()})

    def _work(self, poller: Poller, on_end: Callable[[], object]) -> None:
        results: list[Result] = []
        commit_every = min(_COMMIT_EVERY, self.config.interval / 4)
        last_turn, next_commit = time(), 0.0
        try:
            while not self._is_stopping:
                # The machine slept, or we were stopped, or its clock was set.
                if not 0 <= time() - last_turn < _SUSPENDED:
                    self.watching_since = time() - 0.001
                last_turn = time()
                results += poller.poll()
                with self._lock:
                    is_due = monotonic() >= next_commit or len(results) >= LARGEST_BATCH
                    # A trouble may last for only one turn, and must not be missed.
                    if is_due or poller.troubles:
                        next_commit = monotonic() + commit_every
                        self.record(results)
                        results = []
                    self._history.maintain()
                poller.wait()
        except Exception as error:
            # A monitor that has stopped checking must not look alive, so this ends the command.
            self._failure = error
        finally:
            poller.close()
            on_end()


def _polled(target: Target) -> Polled:
    memory = target.memory
    return Polled(target.server, memory.edition == "java", memory.outage is not None)
