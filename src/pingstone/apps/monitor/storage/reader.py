"""Reads the history, for the pages, the API, the export and the Discord message."""

import json
import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from time import time
from typing import Any

import msgspec

from pingstone.apps.monitor.storage import files, spans
from pingstone.apps.monitor.storage.entries import SORTS, Entry, EntryReader, Group
from pingstone.apps.monitor.storage.inspector import suspect
from pingstone.apps.monitor.storage.schema import DAY, HOUR, ROLLUPS_KEPT, WIDTHS, DatabaseError
from pingstone.apps.monitor.storage.spans import RANGES, Span
from pingstone.apps.monitor.target import Target
from pingstone.results import Condition

__all__ = [
    "RANGES",
    "SORTS",
    "Comparison",
    "Entry",
    "Group",
    "HistoryReader",
    "Point",
    "Series",
    "Span",
    "Summary",
]

_BUSY_HOURS_FROM = 8 * 7 * DAY
_SHORTEST_SHARED_STEP = 10

_KEYS = "(SELECT value FROM json_each(:keys))"
_ROLLUPS = f"rollups WHERE width = :step AND start IN {_KEYS}"
_CHECKS = f"checks WHERE slot IN {_KEYS} AND time BETWEEN :start AND :end"
_MEAN = "1.0 * players_sum / counts"

# A reader seldom needs a page twice, and using a few buffers again is quicker than filling many.
_CACHED_PAGES = 100


def _rounded(expression: str, digits: int) -> str:
    """SQL for `round(expression, digits)`, which SQLite itself does slowly, by way of text."""
    return f"round(({expression}) * 1e{digits}) / 1e{digits}"


# One server's mean and peak at each place of an axis, whose places are `pitch` seconds apart.
_PLAYERS_IN_ROLLUPS = f"""
    SELECT (start - :first) / :pitch, {_rounded(_MEAN, 1)}, players_peak
    FROM {_ROLLUPS} AND server = :server
"""
_PLAYERS_IN_CHECKS = f"""
    SELECT (CAST(time AS INTEGER) - :first) / :pitch, round(avg(players), 1), max(players)
    FROM {_CHECKS} AND server = :server GROUP BY 1
"""


class Point(msgspec.Struct, frozen=True, gc=False):
    """One check, or the sums of one step of time. The seconds are 0 for a check."""

    time: float
    online: bool | None
    """For a step of time, whether the server answered at all."""
    uptime: float | None
    players_online: float | None
    """For a step of time, the mean."""
    players_peak: int | None
    latency_ms: float | None
    error: str | None = None
    condition: Condition | None = None
    up_seconds: float = 0
    down_seconds: float = 0
    sleeping_seconds: float = 0
    maintenance_seconds: float = 0


class Summary(msgspec.Struct, frozen=True):
    """One server's figures over a span."""

    uptime: float | None
    players_peak: int | None

    @classmethod
    def of_sums(cls, points: Sequence[Point]) -> "Summary":
        """What `HistoryReader.summary` gives, for a caller that has the span's sums already."""
        up = sum(point.up_seconds for point in points)
        watched = up + sum(point.down_seconds for point in points)
        peaks = (point.players_peak for point in points if point.players_peak is not None)
        return cls(round(up / watched, 6) if watched else None, max(peaks, default=None))


class Series(msgspec.Struct, frozen=True):
    """One server's line in a `Comparison`."""

    entry: Entry
    means: list[float | None]
    peaks: list[int | None]
    peak: int | None
    peak_at: float | None


class Comparison(msgspec.Struct, frozen=True):
    """Several servers' players, as columns on one axis of time. None is a gap."""

    times: list[int]
    step: int
    series: list[Series]
    total: list[float | None]
    """The sum of the means. Peaks are not summed, because they need not have been at one time."""
    total_peak: float | None
    total_peak_at: float | None


class HistoryReader(EntryReader):
    """One consistent view of the database, for one request."""

    @classmethod
    @contextmanager
    def open(
        cls,
        path: Path,
        stale_before: float,
        *,
        public: bool = False,
        unstored_list: Sequence[Target] | None = None,
    ) -> Iterator["HistoryReader"]:
        """A server that was last checked before `stale_before` is unknown."""
        try:
            with closing(files.open_for_reading(path)) as database:
                database.execute(f"PRAGMA cache_size = {_CACHED_PAGES}")
                database.execute("BEGIN")
                yield cls(
                    database, stale_before, time(), public=public, unstored_list=unstored_list
                )
        except sqlite3.Error as error:
            suspect(path)
            raise DatabaseError(f"the database cannot be read: {error}") from None

    def span(self, range_name: str, entries: Sequence[Entry] = ()) -> Span:
        """`all` starts on the first day of these servers, or else of any listed one."""
        if entries or range_name != "all":
            first_seen = min(filter(None, (entry.first_seen for entry in entries)), default=None)
        else:
            (first_seen,) = self._query("SELECT min(first_seen) FROM listed").fetchone()
        return spans.for_range(range_name, first_seen, self.now)

    def span_between(self, start: float, end: float) -> Span:
        return spans.between(start, end, self.now)

    def history(self, entry: Entry, span: Span | str) -> list[Point]:
        """Oldest first. Time of which nothing is known has no point."""
        if isinstance(span, str):
            span = self.span(span, [entry])
        if not span.step:
            rows = self._over(
                span,
                "SELECT time, online, players, latency_ms, error, condition "
                f"FROM {_CHECKS} AND server = :server ORDER BY slot, time",
                server=entry.number,
            )
            return [_point_of_check(*row) for row in rows]
        rows = self._over(
            span,
            f"""
            SELECT start, answers OR counts OR (up_seconds AND NOT down_seconds),
                {_rounded("up_seconds / (up_seconds + down_seconds)", 5)}, {_rounded(_MEAN, 1)},
                players_peak, {_rounded("latency_sum / answers", 3)}, NULL, NULL,
                {_rounded("up_seconds", 3)}, {_rounded("down_seconds", 3)},
                {_rounded("sleeping_seconds", 3)}, {_rounded("maintenance_seconds", 3)}
            FROM {_ROLLUPS} AND server = :server ORDER BY start
            """,
            server=entry.number,
        )
        return [Point(start, bool(online), *rest) for start, online, *rest in rows]

    def summary(self, entry: Entry, span: Span | int) -> Summary:
        """Over a span, or over the latest so many seconds."""
        if not isinstance(span, Span):
            span = spans.last(span, HOUR if span <= ROLLUPS_KEPT[HOUR] else DAY, self.now)
        row = self._over(
            Span(span.start, span.end, span.step or WIDTHS[0]),
            "SELECT round(sum(up_seconds) / sum(up_seconds + down_seconds), 6), max(players_peak) "
            f"FROM {_ROLLUPS} AND server = :server",
            server=entry.number,
        ).fetchone()
        return Summary(*row)

    def compare(self, entries: Sequence[Entry], span: Span, interval: float) -> Comparison:
        """`interval` is the seconds between two checks of a server."""
        span, times = _shared_axis(span, interval)
        query = _PLAYERS_IN_ROLLUPS if span.step else _PLAYERS_IN_CHECKS
        series = []
        for entry in entries:
            means: list[float | None] = [None] * len(times)
            peaks: list[int | None] = [None] * len(times)
            axis = {"first": times.start, "pitch": times.step}
            for place, mean, peak in self._over(span, query, server=entry.number, **axis):
                means[place], peaks[place] = mean, peak
            series.append(Series(entry, means, peaks, *_highest(peaks, times)))
        total = [_sum(column) for column in zip(*(line.means for line in series), strict=True)]
        total = total or [None] * len(times)
        return Comparison(list(times), times.step, series, total, *_highest(total, times))

    def busy_hours(self, entry: Entry, zone: tzinfo = UTC) -> list[list[float | None]]:
        """The mean players of the last weeks, by weekday from Monday and then by hour."""
        means: list[list[list[float]]] = [[[] for _ in range(24)] for _ in range(7)]
        hours = self._over(
            spans.last(_BUSY_HOURS_FROM, HOUR, self.now),
            f"SELECT start, {_MEAN} FROM {_ROLLUPS} AND server = :server AND counts",
            server=entry.number,
        )
        for start, mean in hours:
            local = datetime.fromtimestamp(start, zone)
            means[local.weekday()][local.hour].append(mean)
        return [[_mean(hour) for hour in day] for day in means]

    def daily_uptime(self, entry: Entry, days: int = 90) -> list[Point]:
        """A point for each of the latest days in UTC, also for those of which nothing is known."""
        span = spans.last(days * DAY, DAY, self.now)
        known = {point.time: point for point in self.history(entry, span)}
        return [
            known.get(day) or Point(day, None, None, None, None, None) for day in spans.starts(span)
        ]

    def outages(self, entry: Entry, limit: int = 100, offset: int = 0) -> list[dict[str, Any]]:
        """Newest first. One that has not been seen to end has no `end`."""
        rows = self._database.execute(
            "SELECT start, end, kind, message, causes FROM outages "
            "WHERE server = ? ORDER BY start DESC LIMIT ? OFFSET ?",
            (entry.number, limit, offset),
        )
        current = entry.memory.outage
        outages = []
        for start, end, kind, message, causes in rows:
            first_cause = {"time": start, "kind": kind, "message": message}
            outages.append(
                {
                    "start": start,
                    "end": None if current and current.start == start else end,
                    "seconds": round(end - start, 3),
                    "kind": kind,
                    "message": message,
                    "causes": json.loads(causes) if causes else [first_cause],
                }
            )
        return outages

    def outage_count(self, entry: Entry) -> int:
        query = "SELECT count(*) FROM outages WHERE server = ?"
        count: int = self._database.execute(query, (entry.number,)).fetchone()[0]
        return count

    def _over(self, span: Span, query: str, **arguments: object) -> sqlite3.Cursor:
        """Run a query in which `_ROLLUPS` or `_CHECKS` is the rows of this span."""
        arguments |= msgspec.structs.asdict(span) | {"keys": spans.starts_json(span)}
        return self._database.execute(query, arguments)


def _shared_axis(span: Span, interval: float) -> tuple[Span, range]:
    """Steps so long that each has a check of every server. In shorter ones a total jumps."""
    if not span.step and 2 * interval < WIDTHS[0]:
        pitch = max(_SHORTEST_SHARED_STEP, math.ceil(2 * interval))
        return span, spans.starts(Span(span.start, span.end, pitch))
    step = next((width for width in WIDTHS if width >= max(span.step, interval)), DAY)
    span = Span(span.start, span.end, step)
    return span, spans.starts(span)


def _point_of_check(
    at: float,
    online: int | None,
    players: int | None,
    latency_ms: float | None,
    error: str | None,
    condition: Condition | None,
) -> Point:
    if online is None:
        return Point(at, None, None, None, None, None, error)
    condition = condition or ("running" if online else "down")
    uptime = None if condition in ("sleeping", "maintenance") else online
    return Point(at, bool(online), uptime, players, players, latency_ms, error, condition)


def _sum(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(sum(known), 1) if known else None


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 1) if values else None


def _highest(values: Sequence[Any], times: range) -> tuple[Any, int | None]:
    """The highest value, and when it was first reached."""
    highest = max((value for value in values if value is not None), default=None)
    return highest, None if highest is None else times[values.index(highest)]
