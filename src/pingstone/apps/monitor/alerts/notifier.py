"""Hands alerts to every destination, and keeps the database's copy of those that wait.

Destinations deliver from memory, so alerts go on when the disk is full. The copy in the database is
what a restart picks up. Only the recorder's thread calls these methods.
"""

import logging
from collections.abc import Callable, Sequence
from time import monotonic
from typing import cast

from pingstone.apps.monitor.alerts.destination import Destination
from pingstone.apps.monitor.alerts.rules import Alert, AlertKind
from pingstone.apps.monitor.storage.outbox import Message, Outbox
from pingstone.engine.blame.trouble import Trouble

logger = logging.getLogger("pingstone")

_SECONDS_TO_FINISH = 3.0
_ALL = 1_000_000


class Notifier:
    """All of the destinations. It starts with the alerts that the last run left undelivered."""

    def __init__(self, destinations: Sequence[Destination], outbox: Outbox) -> None:
        self._destinations, self._outbox = destinations, outbox
        for destination in destinations:
            destination.add(map(_as_alert, outbox.waiting(destination.key, _ALL)))

    def start(self, on_delivery: Callable[[], object]) -> None:
        """`on_delivery` is called on another thread when `store` has work to do."""
        for destination in self._destinations:
            destination.start(on_delivery)

    def drop_orphans(self) -> None:
        """Forget the alerts for destinations that have been replaced by others."""
        if self._destinations:
            dropped = self._outbox.keep_only(each.key for each in self._destinations)
            if dropped:
                logger.warning("dropped %d alerts for URLs that --notify no longer has", dropped)

    def add(self, alerts: Sequence[Alert]) -> list[Message]:
        """Queue alerts until `release`, and return them for the caller to store with its checks."""
        for alert in alerts:
            logger.info("%s", alert.text)
        for destination in self._destinations:
            destination.add(alerts)
        return [_as_message(each.key, alert) for each in self._destinations for alert in alerts]

    def release(self) -> None:
        for destination in self._destinations:
            destination.release()

    def doubt_storage(self) -> None:
        """Have `store` compare everything, after a write failed or the database was replaced."""
        for destination in self._destinations:
            destination.is_stored = False

    def store(self) -> None:
        """Make the database hold the alerts that are waiting, and no others."""
        for destination in self._destinations:
            if destination.is_stored:
                continue
            destination.is_stored = True
            waiting = destination.waiting()
            rows = self._outbox.waiting(destination.key, _ALL)
            wanted, stored = set(waiting), set(map(_as_alert, rows))
            self._outbox.remove([row.id for row in rows if _as_alert(row) not in wanted])
            missing = [alert for alert in waiting if alert not in stored]
            self._outbox.add(_as_message(destination.key, alert) for alert in missing)

    @property
    def trouble(self) -> Trouble | None:
        for each in self._destinations:
            since = each.failing_since
            if since is not None:
                message = f"--notify number {each.number} is not taking alerts; they are kept"
                return Trouble("alerts", message, since)
        return None

    def close(self) -> None:
        self.release()
        give_up_at = monotonic() + _SECONDS_TO_FINISH
        for destination in self._destinations:
            destination.finish(give_up_at - monotonic())
            destination.close()
            left = len(destination.waiting())
            if left:
                logger.warning(
                    "stopping; alerts not taken by --notify number %d: %d, kept for the next start",
                    destination.number,
                    left,
                )


def _as_message(destination: str, alert: Alert) -> Message:
    # An alert's text holds no control characters, so a tab can part its two halves.
    return Message(destination, alert.time, alert.kind, f"{alert.subject}\t{alert.news}")


def _as_alert(message: Message) -> Alert:
    subject, _, news = message.text.partition("\t")
    return Alert(cast(AlertKind, message.kind), message.time, subject, news)
