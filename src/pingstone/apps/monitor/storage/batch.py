"""Turns some checks into rows, for the writer. Each statement then runs once, which is cheaper."""

import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from pingstone._common.favicon import to_png
from pingstone.apps.monitor.storage import sums
from pingstone.apps.monitor.storage.counts import SpikeFilter
from pingstone.apps.monitor.storage.schema import EARLIEST, SLOT, WIDTHS
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.target import Check, TargetState
from pingstone.apps.monitor.uptime import Stretch
from pingstone.report import LIST_FIELDS

_LONGEST_SEARCHED = 300

_SET_LATEST = """
    UPDATE servers SET
        state = ?2, checked_at = ?3, condition = ?4, in_maintenance = ?5, players = ?6,
        latency_ms = ?7, icon = ?8, search = ?9, memory = ?10, report = ?11,
        first_seen = coalesce(min(first_seen, ?12), first_seen, ?12),
        last_up = coalesce(?13, last_up)
    WHERE number = ?1
"""


class Batch:
    """The rows that some checks add."""

    def __init__(self) -> None:
        self._checks: list[tuple[Any, ...]] = []
        self._late_counts: list[tuple[int, int, int, float]] = []
        self._failed_wakes: list[tuple[int, int, float]] = []
        self._sums: list[tuple[int, Sums]] = []
        self._believed: list[tuple[int, int, float]] = []
        self._outages: list[tuple[Any, ...]] = []
        self._icons: list[tuple[str, bytes]] = []
        self._latest: dict[int, tuple[TargetState, Check]] = {}
        self._first_seen: dict[int, float] = {}

    def add(self, number: int, memory: TargetState, check: Check, spikes: SpikeFilter) -> None:
        self._add_check(number, check, self._add_count(number, check, spikes))
        for stretch in check.stretches:
            self._sums += ((number, piece) for piece in _sums_of(stretch))
        for stretch in check.failed_wake:
            self._turn_into_downtime(number, stretch)
        if outage := check.outage:
            causes = msgspec.json.encode(outage.causes).decode() if outage.causes[1:] else None
            row = number, outage.start, outage.end, outage.kind, outage.message, causes
            self._outages.append((*row, outage.unwatched_within, outage.unwatched_after))
        if check.new_icon and memory.icon:
            self._icons.append((memory.icon, to_png(check.new_icon)))
        self._latest[number] = memory, check
        # A machine without a battery starts in 1970, and the range `all` must not.
        if check.time >= EARLIEST:
            self._first_seen.setdefault(number, check.time)

    def write(self, database: sqlite3.Connection) -> None:
        run = database.executemany
        run("INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", self._checks)
        run(
            "UPDATE checks SET players = ? WHERE slot = ? AND server = ? AND time = ?",
            self._late_counts,
        )
        run(
            "UPDATE checks SET is_waking = FALSE WHERE slot = ? AND server = ? AND time >= ?",
            self._failed_wakes,
        )
        for width in WIDTHS:
            sums.add_sums(database, width, self._sums)
        sums.raise_records(database, self._believed)
        run("INSERT OR REPLACE INTO outages VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._outages)
        run("INSERT OR IGNORE INTO icons VALUES (?, ?)", self._icons)
        run(
            _SET_LATEST,
            [
                (number, *_latest(memory, check), self._first_seen.get(number), memory.answered_at)
                for number, (memory, check) in self._latest.items()
            ],
        )

    def _add_count(self, number: int, check: Check, spikes: SpikeFilter) -> int | None:
        """Return this check's count if it can be believed already."""
        if check.players is None:
            return None
        players = None
        for time, believed in spikes.believe(check.time, check.players):
            self._believed.append((number, believed, time))
            if time == check.time:
                players = believed
            else:
                self._late_counts.append((believed, int(time) // SLOT, number, time))
                late = Sums(time, counts=1, players_sum=believed, players_peak=believed)
                self._sums.append((number, late))
        return players

    def _add_check(self, number: int, check: Check, players: int | None) -> None:
        report, time = check.report, check.time
        condition = "maintenance" if check.in_maintenance else report.condition
        unusual = None if condition in ("running", "down") else condition
        latency, error = _latency(check), report.error and report.error.kind
        row = int(time) // SLOT, number, time, report.online, players, latency, error, unusual
        self._checks.append((*row, check.is_waking, round(check.watched * 1000)))
        if report.online:
            found = Sums(
                start=time,
                answers=latency is not None,
                latency_sum=latency or 0,
                counts=players is not None,
                players_sum=players or 0,
                players_peak=players,
            )
            self._sums.append((number, found))

    def _turn_into_downtime(self, number: int, silence: Stretch) -> None:
        for piece in _sums_of(replace(silence, availability="down")):
            taken = -piece.down_seconds
            self._sums.append(
                (number, piece._replace(sleeping_seconds=taken, excused_seconds=taken))
            )
        slots = range(int(silence.start) // SLOT, int(silence.end) // SLOT + 1)
        self._failed_wakes += ((slot, number, silence.start) for slot in slots)


def _sums_of(stretch: Stretch) -> Iterator[Sums]:
    """One for each of the finest rollups that it touches, so that none holds another's time."""
    start, width, availability = stretch.start, WIDTHS[0], stretch.availability
    is_excused = not stretch.online and availability != "down"
    while start < stretch.end:
        end = min(stretch.end, (start // width + 1) * width)
        seconds = end - start
        yield Sums(
            start,
            up_seconds=seconds * (availability == "up"),
            down_seconds=seconds * (availability == "down"),
            sleeping_seconds=seconds * (availability == "sleeping"),
            maintenance_seconds=seconds * (availability == "maintenance"),
            excused_seconds=seconds * is_excused,
        )
        start = end


def _latency(check: Check) -> float | None:
    """How fast a gateway says that the server is away is not the server's latency."""
    return check.report.latency_ms if check.state == "up" else None


def _latest(memory: TargetState, check: Check) -> tuple[Any, ...]:
    report = check.report
    return (
        *(check.state, check.time, report.condition, check.in_maintenance),
        *(check.players, _latency(check), memory.icon),
        f"{memory.version} {(report.motd or '')[:_LONGEST_SEARCHED]}",
        msgspec.json.encode(memory).decode(),
        report.to_json(LIST_FIELDS),
    )
