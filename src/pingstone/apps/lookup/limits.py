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


class Minute(msgspec.Struct, gc=False):
    """What has been spent in one key's current minute."""

    ends_at: float
    spent: int = 0
    spent_by: dict[str, int] = {}
    """For a target, the part of `spent` that was each caller's."""


class MinuteCounter:
    """Keeps a `Minute` for each key, which starts when the key is first used.

    The keys come from strangers, so their number is bounded: the least recently used is forgotten.
    One counter must be used from one thread only.
    """

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._minutes: TTLCache[str, Minute] = TTLCache(_MOST_KEYS, _MINUTE, clock)

    def minute_of(self, key: str) -> Minute:
        try:
            return self._minutes[key]
        except KeyError:
            minute = self._minutes[key] = Minute(self._clock() + _MINUTE)
            return minute

    def seconds_left(self, minute: Minute) -> int:
        return max(1, ceil(minute.ends_at - self._clock()))

    def admit(self, key: str, limit: int) -> int:
        """Count an event and return 0, or at the limit return the seconds that are left to wait."""
        minute = self.minute_of(key)
        if minute.spent >= limit:
            return self.seconds_left(minute)
        minute.spent += 1
        return 0


class DialAllowance:
    """One check's use of the cap on each target IP address. The engine asks it before each dial.

    A caller may dial only while they have used less of the target's minute than is left of it.
    So one caller takes half at most, the next one half of the rest, and a newcomer finds room.

    A check may dial several times, and one that is cut off halfway has troubled the server for
    nothing. So a check begins only while its caller has used less than half of what is left.
    """

    def __init__(self, dials: MinuteCounter, limit: int, caller: str) -> None:
        self._dials = dials
        self._limit = limit
        self._caller = caller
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
            # A machine can answer on a whole IPv6 /64, so targets are grouped as callers are.
            minute = self._dials.minute_of(caller_of(ip))
            used, left = minute.spent_by.get(self._caller, 0), self._limit - minute.spent
            if used >= (left if ip in self.dialled else left / 2):
                self.retry_after = self._dials.seconds_left(minute)
                raise LocalError("that machine has been dialled too often", "limit")
            minute.spent += 1
            minute.spent_by[self._caller] = used + 1
        self.dialled.add(ip)
