"""One service that takes alerts, reached through apprise. The notifier holds one for each URL."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from time import time
from typing import Any

import apprise
from apprise.conversion import convert_between

from pingstone.apps.monitor.alerts.digest import Digest, next_digest
from pingstone.apps.monitor.alerts.rules import Alert

logger = logging.getLogger("pingstone")

_TITLE = "pingstone"
# Some services count the title, and apprise's decoration of it, as part of the body.
_ROOM_FOR_TITLE = len(_TITLE) + 20
_MOST_WAITING = 50_000
_RETRY_PAUSES = (2, 5, 10, 20, 30, 60)
_APPRISE_TYPES = {
    "down": "failure",
    "up": "success",
    "players": "info",
    "trouble": "warning",
    "recovered": "success",
}


class Destination:
    """Delivers its alerts in order on a thread of its own, and tries each until it is taken.

    Its URL holds a token, so logs name it by its number and the database by a hash.
    """

    def __init__(self, service: Any, number: int, key: str) -> None:
        self.number, self.key = number, key
        self.failing_since: float | None = None
        self.is_stored = True
        """False while the database may differ from `waiting()`."""
        self._service = service
        self._apprise = apprise.Apprise(asset=service.asset)
        self._apprise.add(service)
        self._waiting: list[Alert] = []
        self._released = 0
        """How many of the waiting alerts may be sent."""
        self._changed = threading.Condition()
        self._closed = threading.Event()

    def start(self, on_delivery: Callable[[], object]) -> None:
        name = f"pingstone-notify-{self.number}"
        threading.Thread(target=self._work, args=(on_delivery,), name=name, daemon=True).start()

    def waiting(self) -> list[Alert]:
        with self._changed:
            return list(self._waiting)

    def add(self, alerts: Iterable[Alert]) -> None:
        """The alerts wait until `release`."""
        with self._changed:
            self._waiting += alerts
            excess = len(self._waiting) - _MOST_WAITING
            if excess > 0:
                logger.warning("--notify number %d is far behind; dropping alerts", self.number)
                self._remove(self._waiting[: excess + _MOST_WAITING // 10])

    def release(self) -> None:
        with self._changed:
            if self._released < len(self._waiting):
                self._released = len(self._waiting)
                self._changed.notify_all()

    def finish(self, seconds: float) -> None:
        """Give the waiting alerts this long to go out."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self.failing_since, seconds)

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    def fits(self, text: str) -> bool:
        service = self._service
        sent_as = service.resolve_format("text")
        size = len(convert_between("text", sent_as, text))  # type: ignore[no-untyped-call]
        if sent_as == "markdown":
            # A service's own dialect may escape any punctuation.
            size += sum(not (character.isalnum() or character.isspace()) for character in text)
        # apprise silently drops the lines past a service's limit, and the title may take one.
        most_lines = max(1, service.body_max_line_count - 1)
        if service.body_max_line_count > 0 and text.count("\n") >= most_lines:
            return False
        return bool(size + _ROOM_FOR_TITLE <= service.body_maxlen)

    def _work(self, on_delivery: Callable[[], object]) -> None:
        failures = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._released or self._closed.is_set())
                ready = self._waiting[: self._released]
            if self._closed.is_set():
                return
            digest = next_digest(ready, self.fits, time())
            is_taken = self._send(digest)
            with self._changed:
                self.failing_since = None if is_taken else self.failing_since or time()
                self._remove(digest.alerts if is_taken else ())
                self._changed.notify_all()
            if is_taken:
                failures = 0
                on_delivery()
                continue
            pause = _RETRY_PAUSES[min(failures, len(_RETRY_PAUSES) - 1)]
            failures += 1
            if failures <= len(_RETRY_PAUSES):
                message = "--notify number %d did not take an alert; trying again in %d s"
                logger.warning(message, self.number, pause)
            self._closed.wait(pause)

    def _send(self, digest: Digest) -> bool:
        kind = _APPRISE_TYPES[digest.alerts[0].kind]
        try:
            return bool(self._apprise.notify(digest.text, _TITLE, kind, body_format="text"))
        except Exception:
            # Whatever a service's plugin trips over, later alerts must still be tried.
            return False

    def _remove(self, alerts: Sequence[Alert]) -> None:
        if alerts:
            gone = set(alerts)
            self._released = sum(alert not in gone for alert in self._waiting[: self._released])
            self._waiting = [alert for alert in self._waiting if alert not in gone]
            self.is_stored = False


def make_destinations(urls: Sequence[str]) -> list[Destination]:
    """Raises `ValueError` for a URL that apprise does not know, without quoting it."""
    # These libraries log the URLs that they fail on.
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).addHandler(logging.NullHandler())
        logging.getLogger(name).propagate = False
    destinations: dict[str, Destination] = {}
    for number, url in enumerate(urls, 1):
        services = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not services.add(url):
            raise ValueError(f"--notify number {number} is not a URL that apprise knows")
        # One value may hold several URLs, each of which can fail alone.
        for index, service in enumerate(services):
            key = sha256(f"{index} {url}".encode(errors="replace")).hexdigest()[:32]
            destinations.setdefault(key, Destination(service, number, key))
    return list(destinations.values())
