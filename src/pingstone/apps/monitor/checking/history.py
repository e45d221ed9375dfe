"""The recorder's side of the database: writes that may fail without stopping the checks."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic, time

from pingstone.apps.monitor.alerts.alert import Alert, make_alert
from pingstone.apps.monitor.alerts.notifier import Notifier
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Check, Target
from pingstone.engine.blame.trouble import Trouble

logger = logging.getLogger("pingstone")

_HEAL_EVERY = 1.0
_PRUNE_EVERY = 300.0
_RECOVERY_SHOWN_FOR = 3600.0
_LEAST_BETWEEN_ALERTS = 3600.0


class HistoryKeeper:
    """Stores checks with their alerts, looks after the database, and says when that fails."""

    def __init__(self, path: Path, writer: HistoryWriter, notifier: Notifier) -> None:
        self._path, self._writer, self._notifier = path, writer, notifier
        self._failure: Trouble | None = None
        self._unsaved_notes: dict[str, str | None] = {}
        self._announced_recovery: float | None = None
        self._next_heal = self._next_prune = self._next_alert = monotonic()
        with self._tolerating_failure():
            notifier.drop_orphans()

    @property
    def works(self) -> bool:
        return self._failure is None

    @property
    def trouble(self) -> Trouble | None:
        recovery = self._writer.recovery
        if self.works and recovery and 0 <= time() - recovery.time < _RECOVERY_SHOWN_FOR:
            return Trouble("storage", recovery.text, recovery.time)
        return self._failure

    def set_list(self, targets: Iterable[Target]) -> None:
        with self._tolerating_failure():
            self._writer.set_list(targets)

    def record(
        self,
        checks: Sequence[tuple[Target, Check]],
        alerts: Sequence[Alert] = (),
        notes: Mapping[str, str | None] | None = None,
    ) -> None:
        """Store checks and their alerts in one transaction, so a crash keeps both or neither."""
        messages = self._notifier.add(alerts) if alerts else []
        self._unsaved_notes.update(notes or {})
        is_stored = False
        with self._tolerating_failure():
            self._writer.record(checks, messages, self._unsaved_notes)
            self._unsaved_notes, is_stored = {}, True
        if not is_stored:
            for target, check in checks:
                if check.new_icon:
                    # The icon then counts as new again at the next check.
                    target.memory.icon = None
        elif checks and self._failure and not self._writer.trouble:
            logger.info("writing to %s again", self._path)
            self._failure = None

    def maintain(self) -> None:
        """Do whatever is due. The recorder calls this at every turn."""
        now = monotonic()
        if now >= self._next_heal:
            self._next_heal = now + _HEAL_EVERY
            self._heal()
        elif not self.works:
            return
        if now >= self._next_prune:
            self._next_prune = now + _PRUNE_EVERY
            with self._tolerating_failure():
                self._writer.prune(time())
        self.store_alerts()

    def store_alerts(self) -> None:
        with self._tolerating_failure():
            self._notifier.store()

    def _heal(self) -> None:
        with self._tolerating_failure():
            self._writer.heal()
        recovery = self._writer.recovery
        if recovery and recovery.time != self._announced_recovery:
            self._announced_recovery = recovery.time
            self._notifier.doubt_storage()
            self._alert(f"has repaired its history: {recovery.text}")
        elif self._writer.trouble:
            self._fail(self._writer.trouble)
            # A disk that is nearly full fails and recovers many times, and is announced once.
            if monotonic() >= self._next_alert:
                self._alert(f"is not keeping history: {self._writer.trouble}")
            self._next_alert = monotonic() + _LEAST_BETWEEN_ALERTS

    def _alert(self, news: str) -> None:
        self.record((), [make_alert("trouble", time(), "The monitor", news)])

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, DatabaseError) as error:
            self._notifier.doubt_storage()
            self._fail(self._writer.trouble or str(error))

    def _fail(self, reason: str) -> None:
        if self._failure is None:
            logger.error("cannot write to %s: %s; checks and metrics go on", self._path, reason)
            self._failure = Trouble("storage", reason, time())
