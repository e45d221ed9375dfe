"""Stretches of time, and which of the stored resolutions serves each. No I/O."""

import json

import msgspec

from pingstone.apps.monitor.storage.schema import (
    CHECKS_KEPT,
    DAY,
    EARLIEST,
    HOUR,
    MINUTE,
    ROLLUPS_KEPT,
    SLOT,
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


class Span(msgspec.Struct, frozen=True):
    """The time from `start` to `end`, both included."""

    start: float
    end: float
    step: int
    """The seconds that one point covers, or 0 if each check is a point."""


def last(seconds: float, step: int, now: float) -> Span:
    """The latest `seconds`, in whole steps, of which the last is still being filled."""
    start = now - seconds
    return Span(start // step * step + step if step else start, now, step)


def for_range(name: str, first_seen: float | None, now: float) -> Span:
    seconds, step = RANGES[name]
    if seconds:
        return last(seconds, step, now)
    return Span(min(first_seen or now, now) // DAY * DAY, now, DAY)


def between(start: float, end: float, now: float) -> Span:
    """Any span, in the finest steps that are still kept and do not give too many points."""
    end = max(0, min(end, now))
    # Each step costs a look-up for each server, so the years that can hold nothing are left out.
    start = min(max(start, EARLIEST), end)
    fitting = (
        step
        for step, kept, longest in _RESOLUTIONS
        if now - start <= kept and end - start <= longest
    )
    step = next(fitting, DAY)
    if not step:
        return Span(start, end, 0)
    # A span that ends at midnight does not include the day that begins then.
    if end > start and end % step == 0:
        end -= 1
    return Span(start // step * step, end, step)


def starts(span: Span) -> range:
    """Where each point of a span of rollups starts."""
    return range(int(span.start) // span.step * span.step, int(span.end) + 1, span.step)


def starts_json(span: Span) -> str:
    """The keys to look a span up by, for `json_each`: starts of rollups, or slots of checks."""
    if span.step:
        return json.dumps(list(starts(span)))
    return json.dumps(list(range(int(span.start) // SLOT, int(span.end) // SLOT + 1)))
