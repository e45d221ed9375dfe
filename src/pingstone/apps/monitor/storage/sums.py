"""Adds to the rollups and raises the records, for the writer and the import alike."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple


class Sums(NamedTuple):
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


_ADD = """
    INSERT INTO rollups
    VALUES (?1, CAST(?3 AS INTEGER) / ?1 * ?1, ?2, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
    ON CONFLICT (width, start, server) DO UPDATE SET
        up_seconds = up_seconds + ?4,
        down_seconds = down_seconds + ?5,
        answers = answers + ?6,
        latency_sum = latency_sum + ?7,
        counts = counts + ?8,
        players_sum = players_sum + ?9,
        players_peak = coalesce(max(players_peak, ?10), players_peak, ?10),
        sleeping_seconds = sleeping_seconds + ?11,
        maintenance_seconds = maintenance_seconds + ?12,
        excused_seconds = excused_seconds + ?13
"""
# The record is dated by the first time that it was reached.
_RAISE_RECORD = """
    UPDATE servers SET record_players = ?2, record_at = ?3
    WHERE number = ?1 AND (
        record_players IS NULL OR record_players < ?2 OR (record_players = ?2 AND record_at > ?3)
    )
"""


def add_sums(database: sqlite3.Connection, width: int, rows: Iterable[tuple[int, Sums]]) -> None:
    """Add each (server's number, sums) to the rollup of this width that holds its start."""
    database.executemany(_ADD, [(width, number, *sums) for number, sums in rows])


def raise_records(
    database: sqlite3.Connection, counts: Iterable[tuple[int, int, float | None]]
) -> None:
    """Make each (server's number, players, time) its server's record, if it is one."""
    database.executemany(_RAISE_RECORD, counts)


def note_first_seen(database: sqlite3.Connection, number: int, time: float) -> None:
    database.execute(
        "UPDATE servers SET first_seen = ?2 WHERE number = ?1 AND coalesce(first_seen > ?2, TRUE)",
        (number, time),
    )
