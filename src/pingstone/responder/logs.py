"""The responder's logger, and a rate limit for the lines that strangers can cause."""

import logging
from time import monotonic

logger = logging.getLogger("pingstone")

_LINES_PER_WINDOW = 10
_WINDOW_SECONDS = 60


class RateLimitedLog:
    """Logs ten lines a minute and counts the rest, so that a flood cannot fill the disk."""

    def __init__(self, level: int, log: logging.Logger = logger) -> None:
        self._log = log
        self._level = level
        self._window_end = 0.0
        self._seen = 0

    def __call__(self, message: str, *args: object, error: BaseException | None = None) -> None:
        now = monotonic()
        if now >= self._window_end:
            left_out = self._seen - _LINES_PER_WINDOW
            if left_out > 0:
                self._log.log(self._level, "%d similar lines were left out", left_out)
            self._window_end = now + _WINDOW_SECONDS
            self._seen = 0
        self._seen += 1
        if self._seen <= _LINES_PER_WINDOW:
            self._log.log(self._level, message, *args, exc_info=error)
