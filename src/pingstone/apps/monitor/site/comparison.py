"""Compares some servers' players on one axis of time, for the comparison page and its route."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from math import ceil

import msgspec
from starlette.requests import Request

from pingstone.apps.monitor.behind import counted_once
from pingstone.apps.monitor.site import parameters
from pingstone.apps.monitor.site.parameters import Paging
from pingstone.apps.monitor.site.snapshot import ShownEntry, Snapshot
from pingstone.apps.monitor.storage import spans
from pingstone.apps.monitor.storage.reader import PlayerCount, Timespan
from pingstone.apps.monitor.storage.schema import DAY

_SHORTEST_STEP = 10
_OFFERED = 50
# For servers to which the list gives no colour. They are told apart on both themes' backgrounds.
_PALETTE = (
    *("#3b82f6", "#e8710a", "#22a55a", "#d9468f", "#8b5cf6", "#0ea5b7"),
    *("#c59a00", "#e5484d", "#7c9a1e", "#a9714b", "#6478a8", "#c458d8"),
)


class Peak(msgspec.Struct, frozen=True):
    """The most players of a span, and when they were first reached."""

    players: float | None = None
    time: float | None = None
    is_whole_day: bool = False
    """Whether only the day is known, as a day in UTC."""


class Series(msgspec.Struct, frozen=True):
    """One server's line in a `Comparison`."""

    entry: ShownEntry
    means: list[float | None]
    peaks: list[int | None]
    peak: Peak


class Comparison(msgspec.Struct, frozen=True):
    """Several servers' players, as columns on one axis of time. None is a gap."""

    times: list[int]
    step: int
    series: list[Series]
    total: list[float | None]
    """The sum of the means. Peaks are not summed, because they need not have been at one time."""
    missing: list[int]
    """How many servers each total lacks, because their players are not known."""
    total_peak: Peak


class Compared(msgspec.Struct, frozen=True):
    """The servers that can be ticked, and the history of those that are."""

    offered: list[ShownEntry]
    matches: int
    """How many servers match the search. Only the first of them are offered."""
    colors: dict[str, str]
    """For each offered server, by its id."""
    shows_total: bool
    range_name: str | None
    span: Timespan
    history: Comparison


def compared(request: Request, snapshot: Snapshot) -> Compared:
    matching, paging = parameters.page(request, snapshot, Paging(1, _OFFERED, 0))
    ticked = parameters.shown_entries(request, snapshot)
    shows_total = parameters.shows_total(request)
    if ticked is None:
        ticked, shows_total = matching, len(matching) > 1
    # What is ticked stays on offer during a search for more to tick.
    matching_ids = {entry.id for entry in matching}
    offered = matching + [entry for entry in ticked if entry.id not in matching_ids]
    range_name, span = parameters.span(request, snapshot, ticked, default="day")
    counts = ((entry, snapshot.player_counts(entry, span)) for entry in ticked)
    history = compare(counts, span, snapshot.monitor.interval)
    places = {row.key: place for place, row in enumerate(snapshot.board.listed)}
    colors = {
        each.id: each.row.color or _PALETTE[places[each.row.key] % len(_PALETTE)]
        for each in offered
    }
    return Compared(offered, paging.total, colors, shows_total, range_name, span, history)


def compare(
    counts: Iterable[tuple[ShownEntry, Sequence[PlayerCount]]], span: Timespan, interval: float
) -> Comparison:
    """`interval` is the seconds between two checks of a server."""
    # Each step must hold a check of every server. In shorter ones the total would jump.
    unit = span.step or 1
    step = max(_SHORTEST_STEP, ceil(2 * interval / unit) * unit)
    times = spans.starts(Timespan(span.start, span.end, step))
    series = [_series(entry, own, span, times) for entry, own in counts]
    rows = [line.entry.row for line in series]
    proxies = {row.key: [proxy.key for proxy in row.proxies] for row in rows if row.proxies}
    totals = [_total(series, proxies, place) for place in range(len(times))]
    # The newest step is still being filled, and must not look like a fall.
    if len(totals) > 1 and totals[-1][1] > totals[-2][1] and span.end < times[-1] + interval:
        totals[-1] = None, 0
    total, missing = map(list, zip(*totals, strict=True))
    peak = _first_highest(zip(total, times, strict=True), step)
    return Comparison(list(times), step, series, total, missing, peak)


def _series(
    entry: ShownEntry, counts: Sequence[PlayerCount], span: Timespan, times: range
) -> Series:
    means: list[float | None] = [None] * len(times)
    peaks: list[int | None] = [None] * len(times)
    if times.step == span.step:
        for time, mean, players in counts:
            place = int(time - times.start) // times.step
            means[place], peaks[place] = mean, players
    else:
        for place, group in groupby(
            counts, lambda each: max(0, int(each.time) - times.start) // times.step
        ):
            within = list(group)
            means[place] = round(sum(each.mean for each in within) / len(within), 1)
            peaks[place] = max(
                (each.peak for each in within if each.peak is not None), default=None
            )
    peak = _first_highest(((each.peak, each.time) for each in counts), span.step)
    # A peak that is the record has the record's exact time, so that the two cannot differ in date.
    if peak.players == entry.record_players and span.start <= (entry.record_at or -1) <= span.end:
        peak = Peak(peak.players, entry.record_at)
    return Series(entry, means, peaks, peak)


def _total(
    series: Sequence[Series], proxies: Mapping[str, Sequence[str]], place: int
) -> tuple[float | None, int]:
    """The players of all servers at one place of the axis, and how many servers that lacks."""
    unknown = [line.entry.row.key for line in series if line.means[place] is None]
    if len(unknown) == len(series):
        return None, 0
    # A proxy that is down has a mean of 0, but no count that holds the players behind it.
    counts = {
        line.entry.row.key: line.means[place] for line in series if line.peaks[place] is not None
    }
    missing = sum(counts.keys().isdisjoint(proxies.get(key, ())) for key in unknown)
    return round(sum(counted_once(counts, proxies).values()), 1), missing


def _first_highest(counts: Iterable[tuple[float | None, float]], step: int) -> Peak:
    known = ((players, time) for players, time in counts if players is not None)
    highest = max(known, key=lambda count: count[0], default=None)
    return Peak(*highest, step >= DAY) if highest else Peak()
