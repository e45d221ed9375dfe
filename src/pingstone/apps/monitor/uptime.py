"""How a server's time is counted: up, down, asleep or in maintenance. No I/O.

What a check finds is taken to last until the next check, but only if the monitor watched throughout
and that check has a verdict too. All other time is unknown, and counts towards nothing.
"""

from typing import Literal, get_args

import msgspec

from pingstone.report import Failure
from pingstone.results import Condition

Availability = Literal["up", "down", "sleeping", "maintenance"]
AVAILABILITIES: tuple[Availability, ...] = get_args(Availability)

INSTANT = 0.001
"""The seconds that a check stands for by itself, so that the very first already gives an uptime."""

_MOST_CAUSES = 20
# An outage whose start is further ahead than this began while the clock was wrong.
_CLOCK_TOLERANCE = 600.0


def availability_of(online: bool, condition: Condition | None, is_waking: bool) -> Availability:
    """`condition` is `maintenance` in a window of the list, as well as when the reply says so."""
    if condition == "maintenance":
        return "maintenance"
    if is_waking or condition == "sleeping":
        return "sleeping"
    return "up" if online else "down"


class Stretch(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """Some time that was watched, and how it counts."""

    start: float
    end: float
    availability: Availability
    online: bool
    """A server may be online or not while it counts as asleep, or as in maintenance."""


class Cause(msgspec.Struct, frozen=True):
    """Why a server was down, from `time` on."""

    time: float
    kind: str
    message: str


class Outage(msgspec.Struct):
    """The time from a failed check to the next answer, even across a restart of the monitor."""

    start: float
    end: float
    """When it was up again or, if we did not see that happen, when it was last seen down."""
    kind: str
    message: str
    """These two are the first cause."""
    causes: list[Cause] = []
    """Each cause in turn, the first included."""
    unwatched_within: float = 0
    """The seconds from its start to its end that nobody watched."""
    unwatched_after: float = 0
    """The seconds from its end to the next answer, if nobody watched those."""

    @property
    def seconds(self) -> float:
        """For how long it was seen to be down."""
        return round(max(0, self.end - self.start - self.unwatched_within), 3)

    @property
    def unwatched(self) -> float:
        """The other seconds up to the next answer. The server may have been up in any of them."""
        return round(self.unwatched_within + self.unwatched_after, 3)

    def began_after(self, time: float) -> bool:
        """Whether it was begun by a clock that was far ahead. It would never get a length."""
        return time < self.start - _CLOCK_TOLERANCE

    def follow(self, time: float, error: Failure | None, was_watched: bool) -> None:
        """Take a check into account. `was_watched` is about the time since the one before."""
        if not (error or was_watched):
            self.unwatched_after = max(0, time - self.end)
            return
        if not was_watched:
            self.unwatched_within = max(0, self.unwatched_within + time - self.end)
        # This also takes back an end that was noted while the clock was ahead.
        self.end = max(self.start, time)
        if error:
            causes = self.causes or [Cause(self.start, self.kind, self.message)]
            if causes[-1].kind != error.kind:
                # When there are too many, the newest replaces the last, to stay the current one.
                causes = [*causes[: _MOST_CAUSES - 1], Cause(time, error.kind, error.message)]
            self.causes = causes
