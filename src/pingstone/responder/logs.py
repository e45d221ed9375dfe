"""A log that strangers cannot flood."""

import logging
from time import monotonic

logger = logging.getLogger("pingstone")

_LINES, _WINDOW = 10, 60


class QuietLog:
    """Lets ten lines through a minute, and counts the rest."""

    def __init__(self, level: int) -> None:
        self._level = level
        self._window_end = 0.0
        self._seen = 0

    def __call__(self, message: str, *args: object, error: BaseException | None = None) -> None:
        if (now := monotonic()) >= self._window_end:
            if self._seen > _LINES:
                logger.log(self._level, "%d similar lines were left out", self._seen - _LINES)
            self._window_end, self._seen = now + _WINDOW, 0
        self._seen += 1
        if self._seen <= _LINES:
            logger.log(self._level, message, *args, exc_info=error)
