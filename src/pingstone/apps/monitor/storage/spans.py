"""Stretches of time, and which of the stored resolutions serves each. No I/O."""

import json
from functools import lru_cache
from math import ceil, floor

import msgspec

from pingstone.apps.monitor.storage.schema import (
    CHECKS_KEPT,
    DAY,
    EARLIEST,
    HOUR,
    MINUTE,
    ROLLUPS_KEPT,
    SLOT,
    WIDTHS,
)

# The length of each range, and of its points. `all` is as long as the history is.
RANGES = {
    "hour": (HOUR, 0),
    "day": (DAY, 5 * MINUTE),
    "week": (7 * DAY, HOUR),
    "month": (30 * DAY, HOUR),
    "year": (365 * DAY, DAY),
    "all": (0, DAY),
}

# For each step, finest first: how long its data is kept, and the longest span that it serves.
_RESOLUTIONS = (
    (0, CHECKS_KEPT, 3 * HOUR),
    (5 * MINUTE, ROLLUPS_KEPT[5 * MINUTE], 2 * DAY),
    (HOUR, ROLLUPS_KEPT[HOUR], 92 * DAY),
)


class Timespan(msgspec.Struct, frozen=True):
    """The time from `start` to `end`, both included."""

    start: float
    end: float
    step: int
    """The seconds that one point covers, or 0 if each check is a point."""


def last(seconds: float, step: int, now: float) -> Timespan:
    """The latest `seconds`, in whole steps, of which the last is still being filled."""
    start = now - seconds
    return Timespan(start // step * step + step if step else start, now, step)


def for_range(name: str, first_seen: float | None, now: float) -> Timespan:
    seconds, step = RANGES[name]
    if seconds:
        return last(seconds, step, now)
    return Timespan(min(first_seen or now, now) // DAY * DAY, now, DAY)


def between(start: float, end: float, now: float) -> Timespan:
    """Any span, in whole steps of the finest kind that is kept and gives not too many points.

    Asking again for the span that comes back gives the same span, so a download matches its chart.
    """
    end = max(0, min(end, now))
    # Each step costs a look-up for each server, so the years that can hold nothing are left out.
    start = min(max(start, EARLIEST), end)
    for step, kept, longest in _RESOLUTIONS:
        span = _in_whole_steps(start, end, step, now)
        if now - span.start <= kept and span.end - span.start <= longest:
            return span
    return _in_whole_steps(start, end, DAY, now)


def _in_whole_steps(start: float, end: float, step: int, now: float) -> Timespan:
    if not step:
        return Timespan(floor(start), min(ceil(end), now), 0)
    # A span that ends at midnight does not include the day that begins then.
    first = start // step * step
    return Timespan(first, min(max(ceil(end / step) * step, first + step) - 1, now), step)


def lacks_detail(span: Timespan) -> bool:
    """Whether it would have finer steps, if those were kept for so long."""
    length = span.end - span.start
    return any(step < span.step and length <= longest for step, _, longest in _RESOLUTIONS)


# A page asks for the same span for each of its rows.
@lru_cache(maxsize=8)
def tiles_json(span: Timespan) -> str:
    """The width and start of the fewest rollups that hold just the time of a span of rollups.

    Every second is in one rollup of each width, so these add up to what the span's points do.
    """
    found, start, end = [], starts(span).start, starts(span)[-1] + span.step
    while start < end:
        width = max(width for width in WIDTHS if start % width == 0 and start + width <= end)
        found.append((width, start))
        start += width
    return json.dumps(found)


def starts(span: Timespan) -> range:
    """Where each point of a span of rollups starts."""
    return range(int(span.start) // span.step * span.step, int(span.end) + 1, span.step)


@lru_cache(maxsize=8)
def starts_json(span: Timespan) -> str:
    """The keys to look a span up by, for `json_each`: starts of rollups, or slots of checks."""
    if span.step:
        return json.dumps(list(starts(span)))
    return json.dumps(list(range(int(span.start) // SLOT, int(span.end) // SLOT + 1)))
