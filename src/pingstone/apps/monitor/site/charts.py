"""Shapes history into what the charts draw, on a server's page and the comparison."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

import msgspec

from pingstone.apps.monitor.site.comparison import Compared
from pingstone.apps.monitor.storage.reader import Point, Timespan
from pingstone.apps.monitor.storage.schema import DAY, HOUR, ROLLUPS_KEPT
from pingstone.apps.monitor.storage.spans import lacks_detail
from pingstone.apps.monitor.uptime import INSTANT, Availability

# Over more days than this, the weekly rhythm smears each line of the comparison into a band.
_MOST_DAYS_COMPARED = 400
_WEEK = 7 * DAY
_FROM_THE_BOTTOM: tuple[Availability, ...] = ("down", "maintenance", "sleeping", "up")
_THINNEST_PART = 6


class Bar(msgspec.Struct, frozen=True, gc=False):
    """The time that a point stands for, and its seconds of each kind. The others are unknown."""

    start: float
    end: float
    up: float
    down: float
    sleeping: float
    maintenance: float

    @property
    def unknown(self) -> float:
        known = self.up + self.down + self.sleeping + self.maintenance
        return max(0, self.end - self.start - known)

    def parts(self) -> list[tuple[Availability, float, float]]:
        """The kind, top and height of each part, in a bar 100 high. None is too thin to see."""
        seconds = {kind: getattr(self, kind) for kind in _FROM_THE_BOTTOM}
        whole, top, parts = sum(seconds.values()) + self.unknown, 100.0, []
        for kind, amount in seconds.items():
            if amount and top:
                height = min(max(100 * amount / whole, _THINNEST_PART), top)
                top -= height
                parts.append((kind, round(top, 1), round(height, 1)))
        return parts


class Figures(msgspec.Struct, kw_only=True):
    """The axis of time, as plot.js draws it."""

    start: float
    end: float
    step: int
    origin: float = 0
    """Where one of the steps begins."""
    lacks_detail: bool
    """Whether the steps would be finer, if the span were not so long ago."""
    hours_kept: int = ROLLUPS_KEPT[HOUR]
    """In seconds. Further back, and over longer spans, the steps are days."""
    times: list[float] = []


class HistoryFigures(Figures, kw_only=True):
    """A server's history in columns of equal length, as history.js draws it."""

    recorded_until: float
    """The time after this is not unknown: it only waits for the next check."""
    means: list[float | None] = []
    peaks: list[int | None] = []
    latencies: list[float | None] = []
    bars: list[Bar | None] = []

    @property
    def rarer_states(self) -> list[str]:
        """Those that occur. The legend leaves the others out."""
        bars = list(filter(None, self.bars))
        kinds = "sleeping", "maintenance"
        return [kind for kind in kinds if any(getattr(bar, kind) for bar in bars)]

    @property
    def watched(self) -> float:
        return sum(bar.end - bar.start - bar.unknown for bar in self.bars if bar)

    def add_hole(self) -> None:
        """A line does not bridge this."""
        self.times.append(self.times[-1] + INSTANT)
        for column in (self.means, self.peaks, self.latencies, self.bars):
            column.append(None)

    def add(self, point: Point, bar: Bar) -> None:
        mean, peak, latency = point.players_online, point.players_peak, point.latency_ms
        if not self.step:
            mean, peak = 0 if point.online is False else mean, None
        elif mean == 0:
            peak = peak or 0
        elif point.online and mean is None and latency is None and self.times:
            # No check fell in this step, so what the one before found still stands.
            mean, peak, latency = self.means[-1], self.peaks[-1], self.latencies[-1]
        self.times.append((bar.start + bar.end) / 2 if self.step else point.time)
        self.means.append(mean)
        self.peaks.append(peak)
        self.latencies.append(latency)
        self.bars.append(bar)


class ChartLine(msgspec.Struct, frozen=True):
    """A line of the comparison. The one without a colour is the total."""

    label: str
    color: str | None
    values: Sequence[float | None]


class ComparisonFigures(Figures, kw_only=True):
    """Several lines on one axis of time, as compare.js draws them."""

    lines: list[ChartLine]
    missing: Sequence[float | None]
    """At each time, how many of the servers the total lacks."""


def history_figures(
    points: Sequence[Point], span: Timespan, recorded_until: float
) -> HistoryFigures:
    """`recorded_until` is the time of the last check if the next is still to come, or else now."""
    figures = HistoryFigures(
        start=span.start,
        end=span.end,
        step=span.step,
        lacks_detail=lacks_detail(span),
        recorded_until=recorded_until,
    )
    for run in unbroken_runs(points, span):
        if figures.times:
            figures.add_hole()
        for point in run:
            figures.add(point, bar_of(point, span, recorded_until))
    return figures


def bar_of(point: Point, span: Timespan, recorded_until: float) -> Bar:
    start = max(point.time, span.start)
    if span.step:
        end = max(min(start + span.step, recorded_until), start + INSTANT)
    else:
        end = start + sum(point.seconds)
    return Bar(start, end, *point.seconds)


def unbroken_runs(points: Sequence[Point], span: Timespan) -> Iterator[Sequence[Point]]:
    """Split the points wherever nobody was watching."""
    first = 0
    for index, point in enumerate(points, 1):
        length: float = span.step or sum(point.seconds)
        end = max(point.time, span.start) + length
        if index == len(points) or points[index].time > end + INSTANT:
            yield points[first:index]
            first = index


def comparison_figures(comparison: Compared, measure: str) -> ComparisonFigures:
    """`measure` is `mean` or `peak`. The total is of means either way, as peaks cannot be added."""
    history, span = comparison.history, comparison.span
    by_week = history.step == DAY and len(history.times) > _MOST_DAYS_COMPARED
    step = _WEEK if by_week else history.step
    size = step // history.step

    lines = []
    if comparison.shows_total:
        label = "Total of the means" if measure == "peak" else "Total"
        lines.append(ChartLine(label, None, _merged(history.total, size, fmean)))
    for series in history.series:
        if measure == "peak":
            pairs = zip(series.means, series.peaks, strict=True)
            values = _merged([peak or mean for mean, peak in pairs], size, max)
        else:
            values = _merged(series.means, size, fmean)
        lines.append(ChartLine(series.entry.row.title, comparison.colors[series.entry.id], values))
    ends = [start + history.step for start in history.times[::-size]]
    return ComparisonFigures(
        start=span.start,
        end=span.end,
        step=step,
        origin=ends[0],
        lacks_detail=lacks_detail(span),
        # A sum is drawn in the middle of as much of its time as the chart shows.
        times=[(max(end - step, span.start) + min(end, span.end)) / 2 for end in reversed(ends)],
        lines=lines,
        missing=_merged(history.missing, size, max),
    )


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
