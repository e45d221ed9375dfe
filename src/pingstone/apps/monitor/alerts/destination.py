"""The queue of alerts for one recipient, and the thread that delivers them."""

import logging
import threading
from collections.abc import Callable, Sequence
from time import time
from typing import TYPE_CHECKING

from pingstone.apps.monitor.alerts.alert import Alert, AlertKind
from pingstone.apps.monitor.alerts.digest import next_digest

if TYPE_CHECKING:
    from pingstone.apps.monitor.alerts.recipients import Recipient

logger = logging.getLogger("pingstone")

_MOST_WAITING = 50_000
_RETRY_PAUSES = (2, 5, 10, 20, 30, 60)
_APPRISE_TYPES: dict[AlertKind, str] = {
    **dict.fromkeys(("down", "reminder"), "failure"),
    **dict.fromkeys(("unstable", "elsewhere", "trouble"), "warning"),
    **dict.fromkeys(("up", "settled", "reachable", "recovered"), "success"),
    "players": "info",
}


class Destination:
    """Delivers its alerts in order, and tries each until it is taken."""

    def __init__(self, recipient: "Recipient") -> None:
        self.recipient = recipient
        self.failing_since: float | None = None
        self.is_stored = True
        """False while the database may differ from `waiting()`."""
        self._waiting: list[Alert] = []
        self._released = 0
        """How many of the waiting alerts may be sent."""
        self._failures = 0
        self._changed = threading.Condition()
        self._closed = threading.Event()

    def start(self, on_delivery: Callable[[], object]) -> None:
        threading.Thread(target=self._work, args=[on_delivery], daemon=True).start()

    def waiting(self) -> list[Alert]:
        with self._changed:
            return list(self._waiting)

    def add(self, alerts: Sequence[Alert]) -> None:
        """The alerts wait until `release`."""
        reminded_of = {alert.server for alert in alerts if alert.kind == "reminder"}
        with self._changed:
            if reminded_of:
                # A recipient that has been away for a day needs only the latest reminder.
                reminders = (alert for alert in self._waiting if alert.kind == "reminder")
                self._remove([alert for alert in reminders if alert.server in reminded_of])
            self._waiting += alerts
            excess = len(self._waiting) - _MOST_WAITING
            if excess > 0:
                logger.warning("%s is far behind; dropping alerts", self.recipient.name)
                self._remove(self._waiting[: excess + _MOST_WAITING // 10])

    def release(self) -> None:
        with self._changed:
            if self._released < len(self._waiting):
                self._released = len(self._waiting)
                self._changed.notify_all()

    def finish(self, seconds: float) -> None:
        """Give the waiting alerts this long to go out, and then stop."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self.failing_since, seconds)
            self._closed.set()
            self._changed.notify_all()

    def send_next(self) -> float:
        """Send one message if any alert is released, and return the seconds to pause after it."""
        with self._changed:
            ready = self._waiting[: self._released]
        if not ready:
            return 0
        digest = next_digest(ready, self.recipient.fits, time())
        is_taken, wait = self.recipient.send(digest.text, _APPRISE_TYPES[digest.alerts[0].kind])
        with self._changed:
            self.failing_since = None if is_taken else self.failing_since or time()
            self._remove(digest.alerts if is_taken else ())
            self._changed.notify_all()
        self._failures = 0 if is_taken else self._failures + 1
        if is_taken:
            return 0
        pause = max(wait, _RETRY_PAUSES[min(self._failures, len(_RETRY_PAUSES)) - 1])
        if self._failures <= len(_RETRY_PAUSES):
            message = "%s did not take an alert; trying again in %d s"
            logger.warning(message, self.recipient.name, pause)
        return pause

    def _work(self, on_delivery: Callable[[], object]) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._released or self._closed.is_set())
            if self._closed.is_set():
                return
            pause = self.send_next()
            on_delivery()
            self._closed.wait(pause)

    def _remove(self, alerts: Sequence[Alert]) -> None:
        if alerts:
            gone = set(alerts)
            self._released = sum(alert not in gone for alert in self._waiting[: self._released])
            self._waiting = [alert for alert in self._waiting if alert not in gone]
            self.is_stored = False
