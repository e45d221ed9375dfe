"""Draws the small chart of the last hour that each row of the list has, as SVG paths."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import msgspec

from pingstone.apps.monitor.site.charts import unbroken_runs
from pingstone.apps.monitor.storage.reader import Point, Timespan

# These are in the units of the `viewBox` in list.html.
_WIDTH, _CEILING, _FLOOR = 120, 3, 29
_NARROWEST_MARK = 1
_COLUMNS = 60


class Sparkline(msgspec.Struct, frozen=True):
    """SVG paths for the player count, and for the times in which the server was down or asleep."""

    line: str
    area: str
    down: str
    sleeping: str


def sparkline(points: Sequence[Point], span: Timespan) -> Sparkline:
    """The axis is always the whole span, so that a short history looks short."""
    top = max([1] + [point.players_online or 0 for point in points])

    def x(time: float) -> float:
        return max(0, time - span.start) / (span.end - span.start) * _WIDTH

    paths = {"counted": "", "area": "", "down": "", "sleeping": ""}
    for run in unbroken_runs(points, span):
        for kind, group in groupby(run, _kind):
            stretch = list(group)
            if kind == "counted":
                peaks = _column_peaks(stretch, span)
                line = "M" + "L".join(
                    f"{x(time):.1f} {_FLOOR - players / top * (_FLOOR - _CEILING):.1f}"
                    for time, players in peaks
                )
                first_time, _ = peaks[0]
                # `h0` makes a lone point a line of no length, which round caps draw as a dot.
                paths[kind] += f"{line}h0"
                paths["area"] += f"{line}V{_FLOOR}H{x(first_time):.1f}z"
            elif kind in paths:
                last = stretch[-1]
                end = max(x(max(last.time, span.start) + sum(last.seconds)), _NARROWEST_MARK)
                start = min(x(stretch[0].time), end - _NARROWEST_MARK)
                paths[kind] += f"M{start:.1f} {_FLOOR}H{end:.1f}"
    return Sparkline(paths["counted"], paths["area"], paths["down"], paths["sleeping"])


def _kind(point: Point) -> str | None:
    if point.sleeping_seconds:
        return "sleeping"
    if point.down_seconds:
        return "down"
    return None if point.players_online is None else "counted"


def _column_peaks(points: Iterable[Point], span: Timespan) -> list[tuple[float, float]]:
    """The time and count of the highest point in each column."""
    width = (span.end - span.start) / _COLUMNS
    peaks: dict[float, tuple[float, float]] = {}
    for point in points:
        column, players = point.time // width, point.players_online or 0
        if column not in peaks or players > peaks[column][1]:
            peaks[column] = point.time, players
    return list(peaks.values())
