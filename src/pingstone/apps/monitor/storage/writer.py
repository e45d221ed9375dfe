"""Writes the monitor's checks, alerts and notes to the database, for the recorder."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from pingstone._common.favicon import to_png
from pingstone.apps.monitor.storage import listing, retention, sums
from pingstone.apps.monitor.storage.counts import SpikeFilter, plausible
from pingstone.apps.monitor.storage.live import LiveDatabase, Recovery
from pingstone.apps.monitor.storage.outbox import Message, Outbox, insert_messages
from pingstone.apps.monitor.storage.schema import EARLIEST, SLOT, WIDTHS, DatabaseError
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.target import Check, Target, TargetState
from pingstone.report import LIST_FIELDS, players_on
from pingstone.results import Condition

_LONGEST_SEARCHED = 300

_SET_LATEST = """
    UPDATE servers SET
        state = ?2, checked_at = ?3, condition = ?4, in_maintenance = ?5, players = ?6,
        latency_ms = ?7, icon = ?8, search = ?9, memory = ?10, report = ?11,
        first_seen = coalesce(min(first_seen, ?12), first_seen, ?12),
        last_up = coalesce(?13, last_up)
    WHERE number = ?1
"""


class HistoryWriter:
    """Each method is one transaction, and any thread may call it.

    A failure is raised as `sqlite3.Error` or `DatabaseError`, and shows in `trouble` until a write
    works again.
    """

    def __init__(self, path: Path) -> None:
        self._live = LiveDatabase(path)
        self.outbox = Outbox(self._live.transaction)
        self._targets: list[Target] = []
        self._numbers: dict[str, int] | None = {}
        self._filters: defaultdict[str, SpikeFilter] = defaultdict(SpikeFilter)
        with self._live.transaction() as database:
            for key, players in database.execute("SELECT id, players FROM servers WHERE players"):
                self._filters[key] = SpikeFilter(players)

    @property
    def trouble(self) -> str | None:
        """Why history is not being kept at the moment, without naming any path."""
        return self._live.trouble

    @property
    def recovery(self) -> Recovery | None:
        """The last time that the file was lost and made anew."""
        return self._live.recovery

    @property
    def unstored_list(self) -> Sequence[Target] | None:
        """The list, if the database may still hold an older one, as it does on a full disk."""
        return self._targets if self._numbers is None else None

    def heal(self) -> None:
        """Make the file anew if it was deleted, replaced or damaged. Call this every second."""
        if self._live.heal():
            self._numbers = None
            # If this fails, it shows in `trouble`, and the next checks try it again.
            with suppress(sqlite3.Error):
                self.set_list(self._targets)

    def memories(self) -> dict[str, TargetState]:
        """What each server's `memory` was at its last stored check, by id."""
        try:
            with self._live.transaction() as database:
                rows = database.execute("SELECT id, memory FROM servers").fetchall()
        except sqlite3.Error as error:
            raise DatabaseError(f"cannot read {self._live.path}: {error}") from None
        return {key: decode_memory(memory) for key, memory in rows}

    def set_list(self, targets: Iterable[Target]) -> None:
        """A server that leaves the list keeps its history, in case it comes back."""
        self._targets, self._numbers = list(targets), None
        self._stored_numbers()

    def record(
        self,
        checks: Sequence[tuple[Target, Check]],
        messages: Sequence[Message] = (),
        notes: Mapping[str, str | None] | None = None,
    ) -> None:
        """Store checks together with the alerts that they caused, so a crash keeps both or none."""
        numbers = self._stored_numbers()
        batch = _Batch()
        for target, check in checks:
            if target.id in numbers:
                batch.add(numbers[target.id], target.memory, check, self._filters[target.id])
        with self._live.transaction() as database:
            batch.write(database)
            insert_messages(database, messages)
            for key, text in (notes or {}).items():
                database.execute("DELETE FROM notes WHERE key = ?", (key,))
                if text is not None:
                    database.execute("INSERT INTO notes VALUES (?, ?)", (key, text))

    def add_sums(self, key: str, width: int, rows: Sequence[Sums]) -> None:
        """Add ready-made history of one width to a listed server, as the demo does."""
        number = self._stored_numbers()[key]
        peaks = [(number, row.players_peak, row.start) for row in rows if row.players_peak]
        with self._live.transaction() as database:
            sums.add_sums(database, width, ((number, row) for row in rows))
            sums.raise_records(database, peaks)
            if rows:
                sums.note_first_seen(database, number, min(row.start for row in rows))

    def note(self, key: str) -> str | None:
        """A small text that outlives a restart, such as the id of the Discord message."""
        with self._live.transaction() as database:
            row = database.execute("SELECT text FROM notes WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def set_note(self, key: str, text: str | None) -> None:
        self.record((), notes={key: text})

    def prune(self, now: float) -> None:
        """Drop the detail that is past its time. This is safe even if `now` is wrong."""
        with self._live.transaction() as database:
            retention.prune(database, now)

    def close(self) -> None:
        self._live.close()

    def _stored_numbers(self) -> dict[str, int]:
        """Each server's number by its id. A list that is not stored yet is stored first."""
        numbers = self._numbers
        if numbers is None:
            with self._live.transaction() as database:
                listing.store_list(database, self._targets)
                numbers = dict(database.execute("SELECT id, number FROM servers"))
            self._numbers = numbers
        return numbers


def decode_memory(stored: str) -> TargetState:
    """A memory that was damaged costs only what it held, which the next checks learn again."""
    try:
        return msgspec.json.decode(stored, type=TargetState)
    except (msgspec.DecodeError, TypeError):
        return TargetState()


class _Batch:
    """The rows that some checks add. Each statement then runs once, which is much cheaper."""

    def __init__(self) -> None:
        self._checks: list[tuple[Any, ...]] = []
        self._late_counts: list[tuple[int, int, int, float]] = []
        self._sums: list[tuple[int, Sums]] = []
        self._believed: list[tuple[int, int, float]] = []
        self._outages: list[tuple[Any, ...]] = []
        self._icons: list[tuple[str, bytes]] = []
        self._latest: dict[int, tuple[TargetState, Check]] = {}
        self._first_seen: dict[int, float] = {}

    def add(self, number: int, memory: TargetState, check: Check, spikes: SpikeFilter) -> None:
        players = self._add_count(number, check, spikes)
        self._add_history(number, check, players)
        if outage := check.outage:
            causes = msgspec.json.encode(outage.causes).decode() if outage.causes[1:] else None
            row = number, outage.start, outage.end, outage.kind, outage.message, causes
            self._outages.append(row)
        if check.new_icon and memory.icon:
            self._icons.append((memory.icon, to_png(check.new_icon)))
        self._latest[number] = memory, check
        # A machine without a battery starts in 1970, and the range `all` must not.
        if check.time >= EARLIEST:
            self._first_seen.setdefault(number, check.time)

    def write(self, database: sqlite3.Connection) -> None:
        run = database.executemany
        run("INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._checks)
        run(
            "UPDATE checks SET players = ? WHERE slot = ? AND server = ? AND time = ?",
            self._late_counts,
        )
        for width in WIDTHS:
            sums.add_sums(database, width, self._sums)
        sums.raise_records(database, self._believed)
        run("INSERT OR REPLACE INTO outages VALUES (?, ?, ?, ?, ?, ?)", self._outages)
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
        count = _count(check)
        if count is None:
            return None
        players = None
        for time, believed in spikes.believe(check.time, count):
            self._believed.append((number, believed, time))
            if time == check.time:
                players = believed
            else:
                self._late_counts.append((believed, int(time) // SLOT, number, time))
                late = Sums(time, counts=1, players_sum=believed, players_peak=believed)
                self._sums.append((number, late))
        return players

    def _add_history(self, number: int, check: Check, players: int | None) -> None:
        report, time = check.report, check.time
        online = None if check.state == "unknown" else check.state == "up"
        condition = "maintenance" if check.in_maintenance else _condition(check)
        latency = _latency(check)
        slot, error = int(time) // SLOT, report.error and report.error.kind
        unusual = None if condition in ("running", "down") else condition
        self._checks.append((slot, number, time, online, players, latency, error, unusual))
        if online is not None:
            added = Sums(
                start=time,
                up_seconds=check.up_seconds,
                down_seconds=check.down_seconds,
                answers=latency is not None,
                latency_sum=latency or 0,
                counts=players is not None,
                players_sum=players or 0,
                players_peak=players,
                sleeping_seconds=check.sleeping_seconds,
                maintenance_seconds=check.maintenance_seconds,
            )
            self._sums.append((number, added))


def _condition(check: Check) -> Condition | None:
    if check.state == "unknown":
        return None
    return check.report.condition or ("running" if check.state == "up" else "down")


def _count(check: Check) -> int | None:
    if check.state != "up":
        return None
    # A stand-in's count is its own invention: nobody plays on a server that sleeps.
    return plausible(players_on(check.report))


def _latency(check: Check) -> float | None:
    """How fast a gateway says that the server is away is not the server's latency."""
    return check.report.latency_ms if check.state == "up" else None


def _latest(memory: TargetState, check: Check) -> tuple[Any, ...]:
    report = check.report
    return (
        *(check.state, check.time, _condition(check), check.in_maintenance),
        *(_count(check), _latency(check), memory.icon),
        f"{memory.version} {(report.motd or '')[:_LONGEST_SEARCHED]}",
        msgspec.json.encode(memory).decode(),
        report.to_json(LIST_FIELDS),
    )
