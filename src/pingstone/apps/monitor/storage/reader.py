"""Reads the history, for the pages, the API, the export and the Discord message."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from pathlib import Path
from time import time
from typing import Any, NamedTuple

import msgspec

from pingstone.apps.monitor.storage import files, spans
from pingstone.apps.monitor.storage.entries import Entry, EntryReader
from pingstone.apps.monitor.storage.inspector import suspect
from pingstone.apps.monitor.storage.schema import CHECKS_KEPT, DAY, HOUR, DatabaseError
from pingstone.apps.monitor.storage.spans import RANGES, Timespan
from pingstone.apps.monitor.uptime import AVAILABILITIES, INSTANT, Outage, availability_of
from pingstone.results import Condition

__all__ = [
    "RANGES",
    "Downtime",
    "Entry",
    "HistoryReader",
    "Point",
    "Summary",
    "Timespan",
]

_BUSY_HOURS_FROM = 8 * 7 * DAY

_KEYS = "(SELECT value FROM json_each(:keys))"
_ROLLUPS = f"rollups WHERE width = :step AND start IN {_KEYS} AND server = :server"
_CHECKS = f"""
    SELECT time, online, players, latency_ms, error, condition, is_waking, watched_ms
    FROM checks WHERE slot IN {_KEYS} AND server = :server
"""
# `CROSS JOIN` makes SQLite look each tile up, rather than read the whole table.
_TILES = """
    (SELECT json_extract(value, '$[0]') AS w, json_extract(value, '$[1]') AS s
    FROM json_each(:tiles)) CROSS JOIN rollups ON width = w AND start = s
"""
_KNOWN = "(up_seconds + down_seconds + sleeping_seconds + maintenance_seconds)"
_OFFLINE = "(down_seconds + excused_seconds)"
# Nobody plays on a server that is not online, and the checks that fail bring no count. So the mean
# of the counts holds only for the share of the time in which it was online.
_MEAN = f"""
    CASE
    WHEN counts THEN 1.0 * players_sum / counts * coalesce(max(0, 1 - {_OFFLINE} / {_KNOWN}), 1)
    WHEN NOT answers AND {_OFFLINE} > {_KNOWN} / 2 THEN 0.0 END
"""

# A reader seldom needs a page twice, and using a few buffers again is quicker than filling many.
_CACHED_PAGES = 100


def _rounded(expression: str, digits: int) -> str:
    """SQL for `round(expression, digits)`, which SQLite itself does slowly, by way of text."""
    return f"round(({expression}) * 1e{digits}) / 1e{digits}"


class Point(msgspec.Struct, frozen=True, gc=False):
    """One check with the time until the next, or the sums of one step of time.

    Whatever of that time is in none of the four kinds of seconds is unknown.
    """

    time: float
    online: bool | None = None
    """For a step of time, whether the server answered at all."""
    uptime: float | None = None
    players_online: float | None = None
    """For a step of time, the mean, in which the time that it was not online counts as 0."""
    players_peak: int | None = None
    latency_ms: float | None = None
    error: str | None = None
    condition: Condition | None = None
    up_seconds: float = 0
    down_seconds: float = 0
    sleeping_seconds: float = 0
    maintenance_seconds: float = 0

    @property
    def seconds(self) -> tuple[float, float, float, float]:
        """In the order of `AVAILABILITIES`."""
        return self.up_seconds, self.down_seconds, self.sleeping_seconds, self.maintenance_seconds


class Summary(msgspec.Struct, frozen=True):
    """One server's figures over a span."""

    uptime: float | None
    players_peak: int | None

    @classmethod
    def of(cls, points: Sequence[Point]) -> "Summary":
        up = sum(point.up_seconds for point in points)
        down = sum(point.down_seconds for point in points)
        peaks = (point.players_peak for point in points if point.players_peak is not None)
        return cls(_uptime(up, down), max(peaks, default=None))


class PlayerCount(NamedTuple):
    """The players of a point, which is all that a comparison needs of it."""

    time: float
    mean: float
    peak: int | None
    """None if the server was not online to give a count."""


class Downtime(NamedTuple):
    """The times of an `Outage`, without its causes."""

    start: float
    end: float
    seconds: float
    unwatched: float
    goes_on: bool


class HistoryReader(EntryReader):
    """One consistent view of the database, for one request."""

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["HistoryReader"]:
        try:
            with closing(files.open_for_reading(path)) as database:
                database.execute(f"PRAGMA cache_size = {_CACHED_PAGES}")
                database.execute("BEGIN")
                yield cls(database, time())
        except sqlite3.Error as error:
            suspect(path)
            raise DatabaseError(f"the database cannot be read: {error}") from None

    def span(self, range_name: str, entries: Sequence[Entry] = ()) -> Timespan:
        """`all` starts on the first day of these servers."""
        first_seen = min(filter(None, (entry.first_seen for entry in entries)), default=None)
        return spans.for_range(range_name, first_seen, self.now)

    def span_between(self, start: float, end: float) -> Timespan:
        return spans.between(start, end, self.now)

    def history(self, entry: Entry, span: Timespan | str) -> list[Point]:
        """Oldest first. Time of which nothing is known has no point."""
        if isinstance(span, str):
            span = self.span(span, [entry])
        if not span.step:
            return self._checks(entry, span)
        rows = self._over(
            span,
            f"""
            SELECT start, answers OR counts OR ({_KNOWN} > 0 AND {_OFFLINE} < 1e-4),
                {_rounded("up_seconds / (up_seconds + down_seconds)", 5)}, {_rounded(_MEAN, 1)},
                players_peak, {_rounded("latency_sum / answers", 3)}, NULL, NULL,
                {_rounded("up_seconds", 3)}, {_rounded("down_seconds", 3)},
                {_rounded("abs(sleeping_seconds)", 3)}, {_rounded("maintenance_seconds", 3)}
            FROM {_ROLLUPS} ORDER BY start
            """,
            entry,
        )
        return [Point(start, bool(online), *rest) for start, online, *rest in rows]

    def summary(self, entry: Entry, span: Timespan | str) -> Summary:
        """`Summary.of` the span's points. A whole list needs these, so they take a quicker way."""
        if isinstance(span, str):
            span = self.span(span, [entry])
        if not span.step:
            return Summary.of(self._checks(entry, span))
        up, down, peak = self._database.execute(
            "SELECT total(up_seconds), total(down_seconds), max(players_peak) "
            f"FROM {_TILES} AND server = :server",
            {"tiles": spans.tiles_json(span), "server": entry.number},
        ).fetchone()
        return Summary(_uptime(up, down), peak)

    def uptimes(self) -> dict[str, float | None]:
        """What `summary` gives as the uptime of the range `day`, by the id of each `Target`."""
        rows = self._database.execute(
            "SELECT id, up, down FROM servers JOIN ("
            "SELECT server, total(up_seconds) AS up, total(down_seconds) AS down "
            f"FROM {_TILES} GROUP BY server) ON server = number",
            {"tiles": spans.tiles_json(self.span("day"))},
        )
        return {key: _uptime(up, down) for key, up, down in rows}

    def player_counts(self, entry: Entry, span: Timespan) -> list[PlayerCount]:
        """For each point of the span whose players are known. They are 0 while it is down."""
        if span.step:
            query = f"SELECT start, {_rounded(_MEAN, 1)}, players_peak FROM {_ROLLUPS} ORDER BY 1"
            rows = self._over(span, query, entry)
            return [PlayerCount(*row) for row in rows if row[1] is not None]
        return [
            PlayerCount(point.time, point.players_online or 0, point.players_peak)
            for point in self._checks(entry, span)
            if point.players_online is not None or point.online is False
        ]

    def busy_hours(self, entry: Entry, zone: tzinfo = UTC) -> list[list[float | None]]:
        """The mean players of the last weeks, by weekday from Monday and then by hour."""
        means: list[list[list[float]]] = [[[] for _ in range(24)] for _ in range(7)]
        for start, mean, _ in self.player_counts(
            entry, spans.last(_BUSY_HOURS_FROM, HOUR, self.now)
        ):
            local = datetime.fromtimestamp(start, zone)
            means[local.weekday()][local.hour].append(mean)
        return [[_mean(hour) for hour in day] for day in means]

    def outages(self, entry: Entry, limit: int = 100, offset: int = 0) -> list[dict[str, Any]]:
        """Newest first. One that has not been seen to end has no `end`."""
        rows = self._database.execute(
            "SELECT start, end, kind, message, causes, unwatched_within, unwatched_after "
            "FROM outages WHERE server = ? ORDER BY start DESC LIMIT ? OFFSET ?",
            (entry.number, limit, offset),
        )
        current = entry.memory.outage
        outages = []
        for start, end, kind, message, causes, *unwatched in rows:
            outage = Outage(start, end, kind, message, [], *unwatched)
            first_cause = {"time": start, "kind": kind, "message": message}
            outages.append(
                {
                    "start": start,
                    "end": None if current and current.start == start else end,
                    "seconds": outage.seconds,
                    "unwatched_seconds": outage.unwatched,
                    "kind": kind,
                    "message": message,
                    "causes": json.loads(causes) if causes else [first_cause],
                }
            )
        return outages

    def downtimes(self, entry: Entry, since: float) -> list[Downtime]:
        """Those of the outages that lasted until `since` or later, oldest first."""
        open_since = entry.memory.outage and entry.memory.outage.start
        rows = self._database.execute(
            "SELECT start, end, max(0, end - start - unwatched_within), "
            "unwatched_within + unwatched_after, start IS :open FROM outages "
            "WHERE server = :server AND (end >= :since OR start IS :open) ORDER BY start",
            {"server": entry.number, "since": since, "open": open_since},
        )
        return list(map(Downtime._make, rows))

    def outage_count(self, entry: Entry) -> int:
        query = "SELECT count(*) FROM outages WHERE server = ?"
        count: int = self._database.execute(query, (entry.number,)).fetchone()[0]
        return count

    def _checks(self, entry: Entry, span: Timespan) -> list[Point]:
        """The checks of a span, and the one before it if what that found lasts into the span."""
        around = Timespan(span.start - CHECKS_KEPT, span.end + CHECKS_KEPT, 0)
        rows = [
            *self._over(
                Timespan(around.start, span.start, 0),
                f"{_CHECKS} AND time < :end ORDER BY slot DESC, time DESC LIMIT 1",
                entry,
            ),
            *self._over(
                span, f"{_CHECKS} AND time BETWEEN :start AND :end ORDER BY slot, time", entry
            ),
        ]
        after = self._over(
            Timespan(span.end, around.end, 0),
            f"{_CHECKS} AND time > :start ORDER BY slot, time LIMIT 1",
            entry,
        ).fetchone()
        points = []
        for row, following in pairwise([*rows, after]):
            at = row[0]
            # A check in between may have been lost, on a full disk say, so the times must agree.
            is_followed = following and following[0] - at <= following[-1] / 1000 + INSTANT
            end = min(following[0], span.end) if is_followed else at + INSTANT
            if at >= span.start or end > span.start + INSTANT:
                points.append(_point_of_check(round(end - max(at, span.start), 3), *row[:-1]))
        return points

    def _over(self, span: Timespan, query: str, entry: Entry) -> sqlite3.Cursor:
        """Run a query in which `_ROLLUPS` or `_CHECKS` is one server's rows of this span."""
        arguments = {"keys": spans.starts_json(span), "server": entry.number}
        return self._database.execute(query, arguments | msgspec.structs.asdict(span))


def _point_of_check(
    seconds: float,
    at: float,
    online: int | None,
    players: int | None,
    latency_ms: float | None,
    error: str | None,
    condition: Condition | None,
    is_waking: int,
) -> Point:
    if online is None:
        return Point(at, error=error)
    condition = condition or ("running" if online else "down")
    availability = availability_of(bool(online), condition, bool(is_waking))
    uptime = online if availability in ("up", "down") else None
    shares = [0.0, 0.0, 0.0, 0.0]
    shares[AVAILABILITIES.index(availability)] = seconds
    return Point(at, bool(online), uptime, players, players, latency_ms, error, condition, *shares)


def _uptime(up: float, down: float) -> float | None:
    return round(up / (up + down), 6) if up + down else None


def _mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 1) if values else None
