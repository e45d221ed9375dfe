"""Turns some checks into rows, for the writer. Each statement then runs once, which is cheaper."""

import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from pingstone._common.favicon import to_png
from pingstone.apps.monitor.storage import bulk, sums
from pingstone.apps.monitor.storage.counts import SpikeFilter
from pingstone.apps.monitor.storage.schema import EARLIEST, SLOT, WIDTHS
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.target import Check, TargetState
from pingstone.apps.monitor.uptime import Stretch
from pingstone.report import LIST_FIELDS

_FINEST = WIDTHS[0]

_SET_LATEST = """
    UPDATE servers SET
        checked_at = column2, players = column3, icon = column4, memory = column5, report = column6,
        first_seen = coalesce(min(first_seen, column7), first_seen, column7),
        last_up = coalesce(column8, last_up)
    FROM ({rows}) WHERE number = column1
"""


class Batch:
    """The rows that some checks add. Each server is known by its number."""

    def __init__(self) -> None:
        self.motds: dict[int, str | None] = {}
        """The MOTDs that have changed. The writer fills this in."""
        self._checks: list[tuple[Any, ...]] = []
        self._late_counts: list[tuple[int, int, int, float]] = []
        self._failed_wakes: list[tuple[int, int, float]] = []
        self._sums: dict[tuple[int, float], Sums] = {}
        self._believed: list[tuple[int, int, float]] = []
        self._outages: list[tuple[Any, ...]] = []
        self._icons: list[tuple[str, bytes]] = []
        self._latest: dict[int, tuple[Any, ...]] = {}
        self._first_seen: dict[int, float] = {}

    def add(self, number: int, memory: TargetState, check: Check, spikes: SpikeFilter) -> None:
        self._add_check(number, check, self._add_count(number, check, spikes))
        for stretch in check.stretches:
            self._add_time(number, stretch)
        for stretch in check.failed_wake:
            self._turn_into_downtime(number, stretch)
        if outage := check.outage:
            causes = msgspec.json.encode(outage.causes).decode() if outage.causes[1:] else None
            row = number, outage.start, outage.end, outage.kind, outage.message, causes
            self._outages.append((*row, outage.unwatched_within, outage.unwatched_after))
        if check.new_icon and memory.icon:
            self._icons.append((memory.icon, to_png(check.new_icon)))
        # A machine without a battery starts in 1970, and the range `all` must not.
        if check.time >= EARLIEST:
            self._first_seen.setdefault(number, check.time)
        self._latest[number] = (
            *(number, check.time, check.players, memory.icon),
            msgspec.json.encode(memory).decode(),
            check.report.to_json(LIST_FIELDS),
            *(self._first_seen.get(number), memory.answered_at),
        )

    def write(self, database: sqlite3.Connection) -> None:
        bulk.execute(database, "INSERT OR REPLACE INTO checks {rows}", self._checks)
        database.executemany(
            "UPDATE checks SET players = ? WHERE slot = ? AND server = ? AND time = ?",
            self._late_counts,
        )
        database.executemany(
            "UPDATE checks SET is_waking = FALSE WHERE slot = ? AND server = ? AND time >= ?",
            self._failed_wakes,
        )
        sums.add_sums(database, WIDTHS, ((key[0], added) for key, added in self._sums.items()))
        sums.raise_records(database, self._believed)
        bulk.execute(database, "INSERT OR REPLACE INTO outages {rows}", self._outages)
        bulk.execute(database, "INSERT OR IGNORE INTO icons {rows}", self._icons)
        bulk.execute(database, "INSERT OR REPLACE INTO motds {rows}", list(self.motds.items()))
        bulk.execute(database, _SET_LATEST, list(self._latest.values()))

    def _sums_at(self, number: int, time: float) -> Sums:
        """What the batch adds to the finest rollup that holds this time."""
        key = number, time // _FINEST
        found = self._sums.get(key)
        if found is None:
            found = self._sums[key] = Sums(time)
        return found

    def _add_count(self, number: int, check: Check, spikes: SpikeFilter) -> int | None:
        """Return this check's count if it can be believed already."""
        if check.players is None:
            return None
        players = None
        for time, believed in spikes.believe(check.time, check.players):
            self._believed.append((number, believed, time))
            added = self._sums_at(number, time)
            added.counts += 1
            added.players_sum += believed
            added.players_peak = max(believed, added.players_peak or 0)
            if time == check.time:
                players = believed
            else:
                self._late_counts.append((believed, int(time) // SLOT, number, time))
        return players

    def _add_check(self, number: int, check: Check, players: int | None) -> None:
        report, time = check.report, check.time
        condition = "maintenance" if check.in_maintenance else report.condition
        unusual = None if condition in ("running", "down") else condition
        # How fast a gateway says that the server is away is not the server's latency.
        latency = report.latency_ms if report.online else None
        error = report.error and report.error.kind
        row = int(time) // SLOT, number, time, report.online, players, latency, error, unusual
        self._checks.append((*row, check.is_waking, round(check.watched * 1000)))
        if latency is not None:
            added = self._sums_at(number, time)
            added.answers += 1
            added.latency_sum += latency

    def _add_time(self, number: int, stretch: Stretch, sign: int = 1) -> None:
        """Each rollup gets the part that fell in it, so that none holds another's time."""
        for start, end in _split(stretch.start, stretch.end):
            added, seconds = self._sums_at(number, start), sign * (end - start)
            match stretch.availability:
                case "up":
                    added.up_seconds += seconds
                case "down":
                    added.down_seconds += seconds
                case "sleeping":
                    added.sleeping_seconds += seconds
                case "maintenance":
                    added.maintenance_seconds += seconds
            if not stretch.online and stretch.availability != "down":
                added.excused_seconds += seconds

    def _turn_into_downtime(self, number: int, silence: Stretch) -> None:
        self._add_time(number, silence, sign=-1)
        self._add_time(number, replace(silence, availability="down"))
        slots = range(int(silence.start) // SLOT, int(silence.end) // SLOT + 1)
        self._failed_wakes += ((slot, number, silence.start) for slot in slots)


def _split(start: float, end: float) -> Iterator[tuple[float, float]]:
    """Cut a time at each boundary between two of the finest rollups."""
    while start < end:
        boundary = (start // _FINEST + 1) * _FINEST
        yield start, min(boundary, end)
        start = boundary
