"""Adds to the rollups and raises the records, for the writer and the import alike."""

import sqlite3
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import astuple

from pingstone.apps.monitor.storage import bulk


class Sums(msgspec.Struct, gc=False):
    """What is known of one server over a stretch of time. The rest of that time is unknown."""

    start: float
    up_seconds: float = 0
    down_seconds: float = 0
    answers: int = 0
    """How many latencies are in `latency_sum`."""
    latency_sum: float = 0
    counts: int = 0
    """How many player counts are in `players_sum`."""
    players_sum: int = 0
    players_peak: int | None = None
    sleeping_seconds: float = 0
    maintenance_seconds: float = 0
    excused_seconds: float = 0
    """The part of those two in which the server was not online."""

    @property
    def watched(self) -> float:
        return (
            self.up_seconds + self.down_seconds + self.sleeping_seconds + self.maintenance_seconds
        )


# All of the columns but the start and the peak are added up.
ADDED_COLUMNS = [name for name in Sums.__struct_fields__ if name not in ("start", "players_peak")]
_COLUMNS = ", ".join(Sums.__struct_fields__[1:])
_ADD = f"""
    INSERT INTO rollups (width, start, server, {_COLUMNS})
    WITH new(server, time, {_COLUMNS}) AS ({{rows}})
    SELECT value, CAST(time AS INTEGER) / value * value, server, {_COLUMNS}
    FROM new CROSS JOIN json_each('WIDTHS') WHERE TRUE
    ON CONFLICT (width, start, server) DO UPDATE SET
        {", ".join(f"{name} = {name} + excluded.{name}" for name in ADDED_COLUMNS)},
        players_peak = coalesce(
            max(players_peak, excluded.players_peak), players_peak, excluded.players_peak
        )
"""
# The record is dated by the first time that it was reached.
_RAISE_RECORDS = """
    UPDATE servers SET record_players = column2, record_at = column3 FROM ({rows})
    WHERE number = column1 AND (
        record_players IS NULL OR record_players < column2
        OR (record_players = column2 AND record_at > column3)
    )
"""


def add_sums(
    database: sqlite3.Connection, widths: Sequence[int], rows: Iterable[tuple[int, Sums]]
) -> None:
    """Add each (server's number, sums) to the rollups of these widths that hold its start."""
    statement = _ADD.replace("WIDTHS", str(list(widths)))
    bulk.execute(database, statement, [(number, *astuple(sums)) for number, sums in rows])


def raise_records(
    database: sqlite3.Connection, counts: Iterable[tuple[int, int, float | None]]
) -> None:
    """Make each (server's number, players, time) its server's record, if it is one."""
    # One statement changes a server only once, so it gets the first of each server's highest.
    highest: dict[int, tuple[int, int, float | None]] = {}
    for count in counts:
        if count[1] > highest.setdefault(count[0], count)[1]:
            highest[count[0]] = count
    bulk.execute(database, _RAISE_RECORDS, list(highest.values()))


def note_first_seen(database: sqlite3.Connection, number: int, time: float) -> None:
    database.execute(
        "UPDATE servers SET first_seen = ?2 WHERE number = ?1 AND coalesce(first_seen > ?2, TRUE)",
        (number, time),
    )
