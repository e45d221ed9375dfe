"""Reads the database, for the pages and the API."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import time
from typing import Any

import msgspec

from pingstone.monitor.storage.schema import DAY, HOUR, MINUTE, SLOT, open_for_reading
from pingstone.monitor.target import State, TargetState
from pingstone.report import LIST_FIELDS, Report

# The span of each chart, and the width of its points; 0 is each check as measured.
RANGES = {
    "hour": (HOUR, 0),
    "day": (DAY, 5 * MINUTE),
    "week": (7 * DAY, HOUR),
    "month": (30 * DAY, HOUR),
}
SORTS = {
    "list": "position",
    "name": "coalesce(name, address) COLLATE NOCASE",
    "players": "players DESC NULLS LAST",
    "latency": "latency_ms NULLS LAST",
    "state": "state = 'up', state",
    "uptime": """(
        SELECT sum(up_seconds) / sum(up_seconds + down_seconds) FROM rollups
        WHERE width = 3600 AND start IN (SELECT value FROM json_each(:hours)) AND server = number
    ) DESC NULLS LAST""",
}

_MOST_OUTAGES = 100
_MATCHES = """position NOT NULL AND (
    :search = '' OR instr(casefold(address || ' ' || coalesce(name, '') || ' ' || search), :search)
)"""
_IN_RANGE = "width = ? AND start IN (SELECT value FROM json_each(?)) AND server = ?"


class Entry(msgspec.Struct, frozen=True):
    """A listed server, as last recorded."""

    number: int
    id: str
    address: str
    name: str | None
    state: State
    memory: TargetState
    report: dict[str, Any]


class Point(msgspec.Struct, frozen=True):
    time: float
    online: bool | None
    """For a rolled-up point, whether it was up at all."""
    uptime: float | None
    players_online: float | None
    players_peak: int | None
    latency_ms: float | None
    error: str | None = None


class Summary(msgspec.Struct, frozen=True):
    uptime: float | None
    players_peak: int | None


class HistoryReader:
    """One consistent view of the database, for one request."""

    def __init__(self, database: sqlite3.Connection, stale_before: float, now: float) -> None:
        self._database = database
        self._stale_before = stale_before
        self.now = now
        database.create_function("casefold", 1, str.casefold, deterministic=True)

    @classmethod
    @contextmanager
    def open(cls, path: Path, stale_before: float) -> Iterator["HistoryReader"]:
        with closing(open_for_reading(path)) as database:
            database.execute("BEGIN")
            yield cls(database, stale_before, time())

    def totals(self) -> tuple[Counter[str], int]:
        """The number of servers in each state, and the players on all of them."""
        rows = self._database.execute(
            "SELECT iif(checked_at >= ?, state, 'unknown'), count(*), total(max(players, 0)) "
            "FROM servers WHERE position NOT NULL GROUP BY 1",
            (self._stale_before,),
        ).fetchall()
        players = sum(int(row[2]) for row in rows if row[0] == "up")
        return Counter({state: count for state, count, _ in rows}), players

    def page(self, search: str, sort: str, limit: int, offset: int) -> tuple[list[Entry], int]:
        """Some of the servers that match, and how many match in all."""
        arguments = {"search": search.casefold(), "hours": self._starts(DAY, HOUR)}
        rows = self._database.execute(
            f"SELECT number FROM servers WHERE {_MATCHES} ORDER BY {SORTS[sort]}, position",
            arguments,
        ).fetchall()
        entries = (self._entry("number", number) for (number,) in rows[offset : offset + limit])
        return [entry for entry in entries if entry], len(rows)

    def entry(self, key: str) -> Entry | None:
        return self._entry("id", key)

    def _entry(self, column: str, value: object) -> Entry | None:
        query = f"SELECT * FROM servers WHERE {column} = ? AND position NOT NULL"
        if (row := self._database.execute(query, (value,)).fetchone()) is None:
            return None
        # What we saw before we were stopped says nothing of now.
        state: State = row["state"] if (row["checked_at"] or 0) >= self._stale_before else "unknown"
        report = Report(address=row["address"], online=None).to_dict(LIST_FIELDS)
        report |= json.loads(row["report"] or "{}") | {"name": row["name"]}
        if state == "unknown":
            report["online"] = None
        memory = msgspec.json.decode(row["memory"], type=TargetState)
        return Entry(row["number"], row["id"], row["address"], row["name"], state, memory, report)

    def history(self, entry: Entry, range_name: str) -> list[Point]:
        span, width = RANGES[range_name]
        if not width:
            slots = json.dumps(list(range(int(self.now - span) // SLOT, int(self.now) // SLOT + 2)))
            rows = self._database.execute(
                "SELECT time, online, players, latency_ms, error FROM checks "
                "WHERE slot IN (SELECT value FROM json_each(?)) AND server = ? AND time >= ? "
                "ORDER BY slot, time",
                (slots, entry.number, self.now - span),
            )
            return [
                Point(at, None if up is None else bool(up), up, players, players, latency, error)
                for at, up, players, latency, error in rows
            ]
        rows = self._database.execute(
            "SELECT start, answers > 0, round(up_seconds / (up_seconds + down_seconds), 5), "
            "round(1.0 * players_sum / counts, 1), players_peak, round(latency_sum / answers, 3) "
            f"FROM rollups WHERE {_IN_RANGE} ORDER BY start",
            (width, self._starts(span, width), entry.number),
        )
        return [Point(start, bool(up), *rest) for start, up, *rest in rows]

    def summary(self, entry: Entry, span: int) -> Summary:
        row = self._database.execute(
            "SELECT round(sum(up_seconds) / sum(up_seconds + down_seconds), 6), max(players_peak) "
            f"FROM rollups WHERE {_IN_RANGE}",
            (HOUR, self._starts(span, HOUR), entry.number),
        ).fetchone()
        return Summary(*row)

    def outages(self, entry: Entry) -> list[dict[str, Any]]:
        """Newest first. One that goes on has no `end`."""
        rows = self._database.execute(
            "SELECT start, end, round(end - start, 3) AS seconds, kind, message FROM outages "
            "WHERE server = ? ORDER BY start DESC LIMIT ?",
            (entry.number, _MOST_OUTAGES),
        )
        current = (
            entry.memory.outage.start if entry.memory.outage and entry.state == "down" else None
        )
        return [dict(row) | ({"end": None} if row["start"] == current else {}) for row in rows]

    def icon(self, entry: Entry) -> bytes | None:
        query = "SELECT png FROM icons WHERE digest = ?"
        row = self._database.execute(query, (entry.memory.icon,)).fetchone()
        return row[0] if row else None

    def _starts(self, span: int, width: int) -> str:
        first = int(self.now - span) // width * width + width
        return json.dumps(list(range(first, int(self.now) + 1, width)))
