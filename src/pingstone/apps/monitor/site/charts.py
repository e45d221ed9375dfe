"""Shapes history into the figures that the scripts draw on a server's page and the comparison."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from statistics import fmean

import msgspec

from pingstone.apps.monitor.site.comparison import Compared
from pingstone.apps.monitor.storage.reader import Point, Span
from pingstone.apps.monitor.storage.schema import DAY

# Over more days than this, the weekly rhythm smears each line of the comparison into a band.
_MOST_DAYS_COMPARED = 400
_WEEK = 7 * DAY
_RARER_STATES = ("sleeping", "maintenance")


class Period(msgspec.Struct, frozen=True, gc=False):
    """The time that a point stands for, with the seconds of it that were spent in each state."""

    start: float
    end: float
    up: float = 0
    down: float = 0
    sleeping: float = 0
    maintenance: float = 0


class HistoryFigures(msgspec.Struct):
    """A server's history in columns of equal length, as history.js draws it."""

    start: float
    end: float
    step: int
    times: list[float] = []
    means: list[float | None] = []
    peaks: list[int | None] = []
    latencies: list[float | None] = []
    periods: list[Period | None] = []

    @property
    def rarer_states(self) -> list[str]:
        """Those that occur. The legend leaves the others out."""
        periods = list(filter(None, self.periods))
        return [state for state in _RARER_STATES if any(map(attrgetter(state), periods))]

    def add(self, time: float, point: Point | None = None, period: Period | None = None) -> None:
        """Without a point this adds a hole, which a line does not bridge."""
        self.times.append(time)
        self.means.append(point.players_online if point else None)
        self.peaks.append(point.players_peak if point and self.step else None)
        self.latencies.append(point.latency_ms if point else None)
        self.periods.append(period)


class Line(msgspec.Struct, frozen=True):
    """A line of the comparison. The one without a colour is the total."""

    label: str
    color: str | None
    values: Sequence[float | None]


class ComparisonFigures(msgspec.Struct, frozen=True):
    """Several lines on one axis of time, as compare.js draws them."""

    start: float
    end: float
    step: int
    times: list[float]
    lines: list[Line]


def history_figures(
    points: Sequence[Point], span: Span, interval: float, longest_gap: float
) -> HistoryFigures:
    """Points that are further apart than `longest_gap`, and than a step, get a hole between."""
    figures = HistoryFigures(span.start, span.end, span.step)
    for run in unbroken_runs(points, max(span.step * 1.5, longest_gap)):
        if figures.times:
            figures.add(figures.times[-1] + 0.001)
        for point, end in _with_ends(run, max(span.step, interval)):
            end = min(end, span.end)
            time = _middle(point.time, end, span) if span.step else point.time
            figures.add(time, point, _period(point, end, span.step))
    return figures


def comparison_figures(comparison: Compared, measure: str) -> ComparisonFigures:
    """`measure` is `mean` or `peak`. The total is of means either way, as peaks cannot be added."""
    history, span = comparison.history, comparison.span
    by_week = history.step == DAY and len(history.times) > _MOST_DAYS_COMPARED
    step = _WEEK if by_week else history.step
    size = step // history.step

    lines = []
    if comparison.shows_total:
        label = "Total of the means" if measure == "peak" else "Total"
        lines.append(Line(label, None, _merged(history.total, size, fmean)))
    for series in history.series:
        if measure == "peak":
            values = _merged(series.peaks, size, max)
        else:
            values = _merged(series.means, size, fmean)
        lines.append(Line(series.entry.title, comparison.colors[series.entry.id], values))
    ends = [start + history.step for start in history.times[::-size]]
    times = [_middle(end - step, end, span) for end in reversed(ends)]
    return ComparisonFigures(span.start, span.end, step, times, lines)


def _middle(start: float, end: float, span: Span) -> float:
    """Where a sum is drawn: in the middle of as much of its time as the chart shows."""
    return (max(start, span.start) + min(end, span.end)) / 2


def _merged(
    values: Sequence[float | None], size: int, merge: Callable[[list[float]], float]
) -> Sequence[float | None]:
    """One value for each `size` of them, made from those that are known.

    They are counted from the end, because a short last week would look like a new trend.
    """
    if size == 1:
        return values
    merged = []
    for end in reversed(range(len(values), 0, -size)):
        known = [value for value in values[max(end - size, 0) : end] if value is not None]
        merged.append(round(merge(known), 1) if known else None)
    return merged


def unbroken_runs(points: Sequence[Point], longest_gap: float) -> Iterator[Sequence[Point]]:
    """Split the points wherever nobody was watching."""
    first = 0
    for index in range(1, len(points) + 1):
        if index == len(points) or points[index].time - points[index - 1].time > longest_gap:
            yield points[first:index]
            first = index


def _with_ends(run: Sequence[Point], last_length: float) -> Iterator[tuple[Point, float]]:
    ends = [point.time for point in run[1:]] + [run[-1].time + last_length]
    return zip(run, ends, strict=True)


def _period(point: Point, end: float, step: int) -> Period | None:
    if end <= point.time:
        return None
    if step:
        seconds = (
            point.up_seconds,
            point.down_seconds,
            point.sleeping_seconds,
            point.maintenance_seconds,
        )
        return Period(point.time, end, *seconds)
    state = state_of_check(point)
    if state is None:
        return None
    return Period(point.time, end, **{state: round(end - point.time, 3)})


def state_of_check(point: Point) -> str | None:
    if point.condition in ("sleeping", "maintenance"):
        return point.condition
    if point.online is None:
        return None
    return "up" if point.online else "down"
