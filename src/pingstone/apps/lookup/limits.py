"""The limits that count events by the minute: each caller's requests, and each target's dials."""

from collections.abc import Callable
from math import ceil
from time import monotonic

import msgspec
from cachetools import TTLCache

from pingstone._common.callers import caller_of
from pingstone.errors import LocalError

_MINUTE = 60
_MOST_KEYS = 20_000


class _Minute(msgspec.Struct, gc=False):
    """One key's current minute."""

    ends_at: float
    count: int = 0


class MinuteCounter:
    """Counts events for each key, in minutes that start at the key's first event.

    The keys come from strangers, so their number is bounded: the least recently used is forgotten.
    One counter must be used from one thread only.
    """

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._minutes: TTLCache[str, _Minute] = TTLCache(_MOST_KEYS, _MINUTE, clock)

    def admit(self, key: str, limit: int) -> int:
        """Count an event and return 0, or at the limit return the seconds that are left to wait."""
        try:
            minute = self._minutes[key]
        except KeyError:
            minute = self._minutes[key] = _Minute(self._clock() + _MINUTE)
        if minute.count >= limit:
            return max(1, ceil(minute.ends_at - self._clock()))
        minute.count += 1
        return 0


class DialPermit:
    """One check's use of the cap on each target IP address. The engine asks it before each dial.

    A check may dial several times, for Query or an older protocol, and one that is cut off halfway
    has troubled the server for nothing. So a check may begin on an address only while half of that
    address's minute is unspent, and the other half is kept for the checks that have begun.
    """

    def __init__(self, dials: MinuteCounter, limit: int) -> None:
        self._dials = dials
        self._limit = limit
        self.dialled: set[str] = set()
        """The IP addresses that this check was allowed to dial."""
        self.retry_after = 0
        """Above 0 if a dial was refused, in which case the check's outcome is not to be trusted."""
        self.is_withdrawn = False
        """The engine cannot cancel a check, so setting this ends one at its next dial."""

    def before_dial(self, ip: str, _port: int) -> None:
        if self.is_withdrawn:
            raise LocalError("nobody waits for this check any more", "limit")
        if self._limit:
            limit = self._limit if ip in self.dialled else ceil(self._limit / 2)
            # A machine can answer on a whole IPv6 /64, so targets are grouped as callers are.
            wait = self._dials.admit(caller_of(ip), limit)
            if wait:
                self.retry_after = wait
                raise LocalError("that machine has been dialled too often", "limit")
        self.dialled.add(ip)
