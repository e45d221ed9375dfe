"""Finds a proxy that the list does not call one, for the private page to suggest `behind`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from pingstone.apps.monitor.board import Row

Counts = Sequence[tuple[float, float]]
"""A server's (time, players) at each of its recent checks, oldest first."""

_LEAST_CHECKS, _MOST_CHECKS = 20, 120
_LEAST_SHARE = 0.8
# Servers are checked at different moments, and a player who changes servers is on none.
_TOLERANCE, _TOLERANCE_OF_A_TWIN = 0.1, 0.02


def likely_proxies(
    listed: Sequence[Row], counts: Mapping[str, Counts]
) -> list[tuple[Row, list[Row]]]:
    """Each row whose count keeps equalling the sum of others, with those not yet behind it.

    The others are the rest of its group, or else of the list. Only a group for whose every row
    there are `counts` is looked at.
    """
    groups = defaultdict(list)
    for row in listed:
        groups[row.group].append(row)
    found = [each for rows in groups.values() for each in _proxy_among(rows, counts)]
    return found or list(_proxy_among(listed, counts))


def _proxy_among(
    rows: Sequence[Row], counts: Mapping[str, Counts]
) -> Iterator[tuple[Row, list[Row]]]:
    if not all(row.key in counts for row in rows):
        return
    free = [row for row in rows if not row.proxies and counts[row.key]]
    if not free:
        return
    proxy = max(free, key=lambda row: sum(n for _, n in counts[row.key]) / len(counts[row.key]))
    free = [row for row in free if row is not proxy]
    linked = [counts[row.key] for row in rows if row.proxies and row.proxies[0].key == proxy.key]
    whole, parts = counts[proxy.key], [*linked, *(counts[row.key] for row in free)]
    # A proxy that its own back ends already explain has no others, however small they are.
    if free and _keeps_equalling(whole, parts) and not _matches(whole, linked, _TOLERANCE):
        yield proxy, free


def _keeps_equalling(whole: Counts, parts: Sequence[Counts]) -> bool:
    if sum(any(players for _, players in part) for part in parts) > 1:
        return _matches(whole, parts, _TOLERANCE)
    # Two servers are often of about one size for an hour, but they seldom change in step.
    has_changed = len({players for _, players in whole[-_MOST_CHECKS:] if players}) > 2
    return has_changed and _matches(whole, parts, _TOLERANCE_OF_A_TWIN)


def _matches(whole: Counts, parts: Sequence[Counts], tolerance: float) -> bool:
    checks = [(time, players) for time, players in whole[-_MOST_CHECKS:] if players]
    equal = sum(
        abs(players - sum(_at(part, time) for part in parts)) <= tolerance * players
        for time, players in checks
    )
    return equal >= max(_LEAST_CHECKS, _LEAST_SHARE * len(checks))


def _at(counts: Counts, time: float) -> float:
    place = bisect_right(counts, time, key=lambda check: check[0])
    return counts[place - 1][1] if place else 0
