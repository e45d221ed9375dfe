"""Cleans one server's pings from Minetrack and sums them up, for the import. No I/O.

There may be fifty million of them. So each step first asks in one pass at C speed whether there is
anything to do, and only then looks at single pings.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter, sub

from pingstone.apps.monitor.storage.counts import highest_after
from pingstone.apps.monitor.storage.minetrack import DISBELIEVED, Pings
from pingstone.apps.monitor.storage.schema import HOUR, MINUTE
from pingstone.apps.monitor.storage.sums import Sums

# Counts that are further apart than this say nothing of each other.
_NEIGHBOURS_WITHIN = 15 * MINUTE * 1000
_PACE_SAMPLE = 101
_WINDOW = 100

LATEST_NEXT = 1.5
"""A ping that comes more than so many paces after the one before does not follow on from it."""


def part(pings: Pings, start: int, end: int | None = None) -> Pings:
    return Pings(pings.times[start:end], pings.counts[start:end])


def without_repeats(pings: Pings) -> tuple[Pings, int]:
    """One ping for each round, and how many were dropped because they contradict each other.

    Two different counts in one round are of two servers on one host, and either could be ours.
    """
    if len(set(pings.times)) == len(pings.times):
        return pings, 0
    kept, mixed = Pings([], []), 0
    for time, round_ in groupby(zip(*pings, strict=True), itemgetter(0)):
        counts = [count for _, count in round_]
        if len(set(counts)) > 1:
            mixed += len(counts)
        else:
            kept.times.append(time)
            kept.counts.append(counts[0])
    return kept, mixed


def mark_spikes(pings: Pings, start: int, end: int) -> None:
    """Apply the monitor's rule for spikes to some pings. The others only serve as neighbours."""
    believed = _believed(pings)
    windows = (believed[index : index + _WINDOW + 1] for index in range(0, len(believed), _WINDOW))
    if all(max(window) <= highest_after(min(window)) for window in windows):
        return
    times = pings.times
    known = [index for index, count in enumerate(pings.counts) if count not in (None, DISBELIEVED)]
    for place, (index, count) in enumerate(zip(known, believed, strict=True)):
        # Nearly every count is close to the one before, so that is tried first.
        if place and count <= highest_after(believed[place - 1]):
            continue
        neighbours = [
            believed[other]
            for other in (place - 1, place + 1)
            if 0 <= other < len(known)
            and abs(times[known[other]] - times[index]) <= _NEIGHBOURS_WITHIN
        ]
        if start <= index < end and neighbours and count > highest_after(max(neighbours)):
            pings.counts[index] = DISBELIEVED


def _believed(pings: Pings) -> list[int]:
    return [count for count in pings.counts if count is not None and count != DISBELIEVED]


def pace(times: list[int]) -> float | None:
    """The usual seconds from one ping to the next, which is what each ping stands for."""
    stride = len(times) // _PACE_SAMPLE + 1
    gaps = sorted(map(sub, times[1::stride], times[::stride]))
    return min(gaps[(len(gaps) - 1) // 2] / 1000, HOUR) if gaps else None


def outside(pings: Pings, stretches: Iterable[tuple[int, int]]) -> Iterator[Pings]:
    """The runs of pings that are in none of the (first, last) stretches, which are in order."""
    position = 0
    for first, last in stretches:
        end = bisect_left(pings.times, first)
        if position < end:
            yield part(pings, position, end)
        position = max(position, bisect_right(pings.times, last))
    if position < len(pings.times):
        yield part(pings, position)


def sum_up(pings: Pings, seconds_each: float) -> Sums:
    """Minetrack keeps no latency, so there is none in these."""
    failed = pings.counts.count(None)
    believed = _believed(pings)
    return Sums(
        start=pings.times[0] // 1000,
        up_seconds=(len(pings.counts) - failed) * seconds_each,
        down_seconds=failed * seconds_each,
        counts=len(believed),
        players_sum=sum(believed),
        players_peak=max(believed, default=None),
    )


def failed_runs(parts: Iterable[Pings], seconds_each: float) -> Iterator[tuple[float, float]]:
    """The start and end, in seconds, of each unbroken run of failed pings."""
    failures = [
        time / 1000
        for pings in parts
        if None in pings.counts
        for time, count in zip(*pings, strict=True)
        if count is None
    ]
    if not failures:
        return
    start = previous = failures[0]
    for time in failures[1:]:
        if time - previous > LATEST_NEXT * seconds_each:
            yield start, previous + seconds_each
            start = time
        previous = time
    yield start, previous + seconds_each
