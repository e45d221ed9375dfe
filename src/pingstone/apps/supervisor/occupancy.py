"""Judges whether anyone is on a running game, and for how long nobody has been. It does no I/O.

There are three witnesses, and each misses some players:

- The count in the game's status leaves out players who have vanished or are still logging in.
- Our relayed connections leave out those who reach the game directly.
- The game's own open connections leave out Bedrock's players, and take in pingers and strangers.

A connection that is older than any login is a player's. A younger one may be either, so a stop
waits for it to close or to come of age. It does that only a few times in a row, because otherwise
pingers whose connections overlap could keep the game up for ever.
"""

from collections.abc import Callable, Hashable, Set
from math import inf

_MOST_WAITS = 3
# The game brings its count up to date every five seconds, and we may ask as seldom.
_COUNT_LAG = 10.0


class Occupancy:
    """What is known of one server's players. `login_seconds` is the longest that a login takes."""

    def __init__(self, clock: Callable[[], float], login_seconds: float) -> None:
        self._clock = clock
        self._login_seconds = login_seconds
        self.relayed: set[Hashable] = set()
        self.strangers: set[Hashable] = set()
        """Relayed connections that the game will probably refuse."""
        self.last_played_at = -inf
        """When a relayed player last came or went."""
        self._is_counted_empty = False
        self._empty_since: float | None = None
        self._first_seen: dict[Hashable, float] = {}
        self._awaited: set[Hashable] = set()
        self._waits = 0

    @property
    def seconds_empty(self) -> float | None:
        """None unless every witness says that nobody is on."""
        if self._empty_since is None or self.relayed:
            return None
        return self._clock() - self._empty_since

    @property
    def may_be_empty(self) -> bool:
        """Whether it is empty, or the count may not have caught up with the last player's going."""
        has_just_left = self._clock() - self.last_played_at < _COUNT_LAG
        return not self.relayed and (self._is_counted_empty or has_just_left)

    def restart_idle_time(self) -> None:
        self._empty_since = None
        self._awaited.clear()
        self._waits = 0

    def player_came_or_went(self) -> None:
        self.last_played_at = self._clock()
        self.restart_idle_time()

    def counted(self, online: int | None, connections: Set[Hashable] = frozenset()) -> None:
        """The game's count, which is None if there is no usable one, and its open connections."""
        now = self._clock()
        self._first_seen = {
            each: self._first_seen.get(each, now) for each in (*connections, *self.strangers)
        }
        oldest = min(self._first_seen.values(), default=now)
        self._is_counted_empty = online == 0 and now - oldest < self._login_seconds
        if not self._is_counted_empty:
            self.restart_idle_time()
        elif self._empty_since is None and not self.relayed:
            self._empty_since = now

    def wait_for_logins(self) -> bool:
        """Whether a stop that is due must wait, for a connection that may become a player."""
        self._awaited &= self._first_seen.keys()
        if self._first_seen and not self._awaited and self._waits < _MOST_WAITS:
            self._awaited = set(self._first_seen)
            self._waits += 1
        return bool(self._awaited)
