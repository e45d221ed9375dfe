"""Copies whatever can still be read of a damaged database into a new one, for `LiveDatabase`."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pingstone.apps.monitor.storage.files import stored_version
from pingstone.apps.monitor.storage.schema import DAY, HISTORY_TABLES, WIDTHS

# Each part of the database: its table, which of its rows, and the integer that they are sorted by.
_PARTS = (
    ("servers", "TRUE", "number"),
    ("checks", "TRUE", "slot"),
    *(("rollups", f"width = {width}", "start") for width in WIDTHS),
    ("outages", "TRUE", "server"),
    ("imported", "TRUE", "server"),
    ("short_failures", "TRUE", "server"),
    ("motds", "TRUE", "server"),
    ("icons", "TRUE", "rowid"),
    ("outbox", "TRUE", "id"),
    ("notes", "TRUE", "rowid"),
)
_LARGEST_KEY = 2**40

# Rebuilds what the row of a server held, if only its number was saved.
_DERIVE_FROM_DAYS = f"""
    WITH days AS (SELECT * FROM rollups WHERE width = {DAY}),
        firsts AS (SELECT server, min(start) AS start FROM days GROUP BY server),
        records AS (SELECT server, max(players_peak) AS players, start FROM days GROUP BY server)
    UPDATE servers SET
        first_seen = firsts.start, record_players = records.players, record_at = records.start
    FROM firsts JOIN records USING (server) WHERE server = number AND address = ''
"""


def salvage(damaged: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """`new` has the tables of the same format, empty. Only its own failures are raised."""
    with suppress(sqlite3.Error):
        # Without this, SQLite reads nothing of a file that is shorter than its header says.
        damaged.execute("PRAGMA writable_schema = ON")
    with new:
        for table, which, key in _PARTS:
            if columns := len(new.execute(f"PRAGMA table_info({table})").fetchall()):
                query = f"SELECT {key}, * FROM {table} WHERE {which}"
                _insert(new, table, columns, _readable_rows(damaged, query, key))
        _restore_numbers(damaged, new)


def _insert(
    new: sqlite3.Connection, table: str, columns: int, rows: Iterator[tuple[Any, ...]]
) -> None:
    new.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * columns)})", rows)


def _readable_rows(damaged: sqlite3.Connection, query: str, key: str) -> Iterator[tuple[Any, ...]]:
    """Rows in order. After a bad page, try ever further ahead until the table can be read again."""
    reached, stride = 0, 0
    while stride < _LARGEST_KEY:
        try:
            rows = damaged.execute(f"{query} AND {key} >= ? ORDER BY {key}", (reached + stride,))
            for row in rows:
                if isinstance(row[0], int) and reached < row[0] < _LARGEST_KEY:
                    reached, stride = row[0], 0
                yield row[1:]
            break
        except sqlite3.Error:
            stride = 2 * stride or 1
    else:
        stride = _LARGEST_KEY
    # The strides can leap past all that is left, so what follows the damage is read backwards.
    if stride:
        with suppress(sqlite3.Error):
            for row in damaged.execute(f"{query} AND {key} >= ? ORDER BY {key} DESC", (reached,)):
                yield row[1:]


def _restore_numbers(damaged: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """History is filed under a server's number, so each number must keep its meaning."""
    # The index of ids is a second copy of which server has which number.
    numbers: list[tuple[Any, ...]] = []
    with suppress(sqlite3.Error):
        numbers.extend(damaged.execute("SELECT number, id FROM servers ORDER BY id"))
    new.executemany(
        "INSERT OR IGNORE INTO servers (number, id, address, edition) VALUES (?, ?, '', 'auto')",
        numbers,
    )
    if stored_version(new) > 1:
        new.execute(_DERIVE_FROM_DAYS)
    # Rows whose server is lost would pass to the next server that gets its number.
    for table in HISTORY_TABLES:
        if new.execute(f"PRAGMA table_info({table})").fetchall():
            new.execute(f"DELETE FROM {table} WHERE server NOT IN (SELECT number FROM servers)")
