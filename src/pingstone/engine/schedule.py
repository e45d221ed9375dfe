"""When each watched server is due."""

import heapq
from collections.abc import Hashable, Sequence
from itertools import count
from math import inf
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)

# This many new servers are checked at once, and as many more each second. All of a long list at
# once would keep the process so busy that it could not time its checks.
_NEW_SERVERS_A_SECOND = 500


class Schedule(Generic[Key]):
    """Makes a new server due soon, and then once an interval at a moment of its own.

    The moments are spread evenly over the interval, so that the load is level. A server whose
    check is still going skips its turn, and turns that were missed are not made up for.
    """

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._keys: dict[Key, float | None] = {}
        """Each server, with the time of its second turn until it has had its first."""
        self._turns: list[tuple[float, int, Key]] = []
        """A heap of (when, a tie-breaker, who)."""
        self._serial = count()
        self._last_first_turn = -inf
        self._busy: dict[Key, float] = {}
        """When each server that is being checked became due, the earliest first."""

    def add(self, keys: Sequence[Key], now: float) -> None:
        """A key that was removed must not be added again."""
        self._keys.update(dict.fromkeys(keys))
        for index, key in enumerate(keys):
            gap = min(1 / _NEW_SERVERS_A_SECOND, self._interval / len(self._keys))
            self._last_first_turn = max(self._last_first_turn, now - 1) + gap
            first = max(now, self._last_first_turn)
            heapq.heappush(self._turns, (first, next(self._serial), key))
            own_moment = now + self._interval * index / len(keys)
            self._keys[key] = max(first, own_moment) + self._interval

    def remove(self, key: Key) -> None:
        del self._keys[key]

    def take(self, now: float, most: float = inf) -> list[Key]:
        """The servers that are due. Call `finish` for each when its check has ended."""
        turns = self._turns
        taken: list[Key] = []
        while turns and turns[0][0] <= now and len(taken) < most:
            due, serial, key = turns[0]
            if key not in self._keys:
                heapq.heappop(turns)
                continue
            following, self._keys[key] = self._keys[key] or due + self._interval, None
            if following <= now:
                following += ((now - following) // self._interval + 1) * self._interval
            heapq.heapreplace(turns, (following, serial, key))
            if key not in self._busy:
                self._busy[key] = due
                taken.append(key)
        return taken

    def finish(self, key: Key) -> None:
        del self._busy[key]

    def knows(self, key: Key) -> bool:
        """Whether a server has not been removed, or its last check has not finished."""
        return key in self._keys or key in self._busy

    def oldest_due(self, now: float) -> float | None:
        """When the server that has waited longest for its report became due."""
        untaken = self._turns[0][0] if self._turns and self._turns[0][0] <= now else None
        return next(iter(self._busy.values()), untaken)
