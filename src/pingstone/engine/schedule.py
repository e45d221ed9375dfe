"""When each server is due, for `watch` and the monitor."""

import heapq
from collections import deque
from collections.abc import Iterable


class Schedule:
    """Makes a new server due at once, and then once an interval at a moment of its own.

    The moments are spread evenly over the interval, so that the load is level. A server whose
    check is still going skips its turn, and turns that were missed are not made up for.
    """

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._keys: set[str] = set()
        self._turns: list[tuple[float, str]] = []
        self._ready: deque[str] = deque()
        self._busy: dict[str, float] = {}
        """When each server that is ready or being checked became due, the earliest first."""

    def set_servers(self, keys: Iterable[str], now: float) -> None:
        keys = list(keys)
        new = [key for key in keys if key not in self._keys]
        self._keys = set(keys)
        self._turns = [turn for turn in self._turns if turn[1] in self._keys]
        for index, key in enumerate(new):
            self._turns.append((now + self._interval * (1 + index / len(new)), key))
            self._make_ready(key, now)
        heapq.heapify(self._turns)

    def take(self, now: float, most: int) -> list[str]:
        """Up to `most` servers that are due. Call `finish` for each when its check has ended."""
        turns = self._turns
        while turns and turns[0][0] <= now:
            due, key = turns[0]
            missed = (now - due) // self._interval
            heapq.heapreplace(turns, (due + (missed + 1) * self._interval, key))
            self._make_ready(key, due)
        taken: list[str] = []
        while self._ready and len(taken) < most:
            key = self._ready.popleft()
            if key in self._keys:
                taken.append(key)
            else:
                self.finish(key)
        return taken

    def finish(self, key: str) -> None:
        del self._busy[key]

    @property
    def has_backlog(self) -> bool:
        """Whether servers are due that `take` had no room for."""
        return bool(self._ready)

    @property
    def oldest_due(self) -> float | None:
        """When the server that has waited longest for its report became due."""
        return next(iter(self._busy.values()), None)

    def _make_ready(self, key: str, due: float) -> None:
        if key not in self._busy:
            self._busy[key] = due
            self._ready.append(key)
