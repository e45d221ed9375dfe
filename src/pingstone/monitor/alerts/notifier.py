"""Delivers alerts through apprise, each destination on a thread of its own."""

import logging
import threading
from collections.abc import Sequence
from queue import Empty, Full, Queue
from time import monotonic, sleep
from typing import Any

from pingstone.monitor.alerts.rules import Alert

logger = logging.getLogger("pingstone")

_QUEUE_SIZE = 10_000
_DIGEST_FROM, _DIGEST_SIZE = 10, 1800  # a chat message holds about 2,000 characters
_RETRY_PAUSES = (2, 5, 10, 30, 60, 120, 300, 600, 600)
_LAST_WORDS = 3.0


class Notifier:
    """Logs name a destination by its number alone, since its URL holds a token."""

    def __init__(self, urls: Sequence[str]) -> None:
        # These log the URLs that they fail on.
        for name in ("apprise", "urllib3"):
            logging.getLogger(name).addHandler(logging.NullHandler())
            logging.getLogger(name).propagate = False
        self._destinations = [_Destination(url, number) for number, url in enumerate(urls, 1)]

    def send(self, alert: Alert) -> None:
        logger.info("%s", alert.text)
        for destination in self._destinations:
            destination.send(alert)

    def close(self) -> None:
        give_up_at = monotonic() + _LAST_WORDS
        for destination in self._destinations:
            destination.finish(give_up_at)


class _Destination:
    def __init__(self, url: str, number: int) -> None:
        import apprise

        self._number = number
        self._service: Any = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not self._service.add(url):
            raise ValueError(f"--notify number {number} is not a URL that apprise knows")
        self._queue: Queue[Alert] = Queue(_QUEUE_SIZE)
        threading.Thread(target=self._deliver_all, name="pingstone", daemon=True).start()

    def send(self, alert: Alert) -> None:
        try:
            self._queue.put_nowait(alert)
        except Full:
            logger.warning("--notify number %d is far behind; an alert was dropped", self._number)

    def finish(self, give_up_at: float) -> None:
        while self._queue.unfinished_tasks and monotonic() < give_up_at:
            sleep(0.02)
        if left := self._queue.unfinished_tasks:
            logger.warning(
                "stopping; alerts not taken by --notify number %d: %d", self._number, left
            )

    def _deliver_all(self) -> None:
        while True:
            alerts = [self._queue.get()]
            # When many servers fail at once, one message each would take minutes and be throttled.
            if self._queue.qsize() >= _DIGEST_FROM:
                while sum(len(alert.text) for alert in alerts) < _DIGEST_SIZE - 600:
                    try:
                        alerts.append(self._queue.get_nowait())
                    except Empty:
                        break
            self._deliver(Alert(alerts[0].kind, "\n".join(alert.text for alert in alerts)))
            for _ in alerts:
                self._queue.task_done()

    def _deliver(self, alert: Alert) -> None:
        for pause in (*_RETRY_PAUSES, None):
            if self._service.notify(
                alert.text, "pingstone", notify_type=alert.kind, body_format="text"
            ):
                return
            outcome = "giving up" if pause is None else f"trying again in {pause} s"
            logger.warning("--notify number %d did not take an alert; %s", self._number, outcome)
            sleep(pause or 0)
