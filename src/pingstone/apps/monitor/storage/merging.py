"""Moves one server's history to another, for `pingstone history merge`. A monitor may be running.

Where both were watched at once, the time would count twice, so there the new server's own stands.
The old server's row stays, so that its ids still lead somewhere and are never given again.
"""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pingstone.apps.monitor.storage import sums
from pingstone.apps.monitor.storage.schema import WIDTHS, DatabaseError
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.text import one_line

# Earlier formats filed a check's seconds a little late, so a rollup may hold a little too many.
_FULL = 1.01
_FINEST = WIDTHS[0]


class StoredServer(NamedTuple):
    """A server that the command line names."""

    number: int
    id: str
    name: str | None
    address: str
    is_listed: bool

    def __str__(self) -> str:
        return one_line(f"{self.name or self.address} ({self.id}, at {self.address})")


def find(database: sqlite3.Connection, word: str) -> StoredServer:
    """The one server with this id, or else this name, or else this address."""
    for condition in ("? IN (id, public_id)", "name = ?", "name = ? COLLATE NOCASE", "address = ?"):
        rows = database.execute(
            "SELECT number, id, name, address, position NOT NULL FROM servers "
            f"WHERE {condition} AND merged_into IS NULL",
            (word,),
        )
        found = [StoredServer(*row) for row in rows]
        if len(found) > 1:
            choices = "; ".join(map(str, found[:10]))
            raise DatabaseError(f"{word!r} could be several servers; give an id: {choices}")
        if found:
            return found[0]
    raise DatabaseError(f"no server in the history has the id, name or address {word!r}")


def merge(database: sqlite3.Connection, old: int, new: int) -> None:
    """The two are the servers' numbers. The caller commits."""
    shared = _move_rollups(database, old, new)
    checks = _rows_of("checks", "slot")
    times = database.execute(f"SELECT slot, time FROM checks WHERE {checks}", {"server": old})
    database.executemany(
        "DELETE FROM checks WHERE slot = ? AND server = ? AND time = ?",
        [
            (slot, old, time)
            for slot, time in times
            if (time // _FINEST * _FINEST, _FINEST) in shared
        ],
    )
    for start, width in sorted(shared):
        step = old, start, start + width
        database.execute("DELETE FROM outages WHERE server = ? AND start BETWEEN ? AND ?", step)
        database.execute(
            "UPDATE outages SET end = ?2, unwatched_after = 0 "
            "WHERE server = ?1 AND start < ?2 AND end > ?2",
            (old, start),
        )
    numbers = {"server": old, "new": new}
    database.execute(f"UPDATE OR IGNORE checks SET server = :new WHERE {checks}", numbers)
    for table in ("outages", "imported", "short_failures"):
        database.execute(
            f"UPDATE OR IGNORE {table} SET server = :new WHERE server = :server", numbers
        )

    players, reached_at, first_seen, last_up = database.execute(
        "SELECT record_players, record_at, first_seen, last_up FROM servers WHERE number = ?",
        (old,),
    ).fetchone()
    if players is not None:
        sums.raise_records(database, [(new, players, reached_at)])
    if first_seen is not None:
        sums.note_first_seen(database, new, first_seen)
    database.execute(
        "UPDATE servers SET last_up = coalesce(last_up, ?) WHERE number = ?", (last_up, new)
    )
    database.execute(
        "UPDATE servers SET merged_into = :new, position = NULL "
        "WHERE :server IN (number, merged_into)",
        numbers,
    )


def _move_rollups(database: sqlite3.Connection, old: int, new: int) -> set[tuple[int, int]]:
    """Return the start and width of each step in which both servers were watched at once."""
    moved = {width: _rollups(database, old, width) for width in WIDTHS}
    shared = set()
    # The finest come first, so that a day loses only those minutes that were watched twice.
    for width in WIDTHS:
        own = _rollups(database, new, width)
        for start in sorted(moved[width].keys() & own.keys()):
            if moved[width][start].watched + own[start].watched > _FULL * width:
                shared.add((start, width))
                twice = replace(moved[width][start])
                _subtract(twice, [moved[w].get(start // w * w) for w in WIDTHS if w >= width])
        sums.add_sums(database, [width], ((new, each) for each in moved[width].values()))
        rows = _rows_of("rollups", "start", f"width = {width}")
        database.execute(f"DELETE FROM rollups WHERE {rows}", {"server": old})
    return shared


def _subtract(part: Sums, wholes: Sequence[Sums | None]) -> None:
    """The peaks stay, since they were really seen."""
    for whole in filter(None, wholes):
        for name in sums.ADDED_COLUMNS:
            setattr(whole, name, max(0, round(getattr(whole, name) - getattr(part, name), 3)))


def _rollups(database: sqlite3.Connection, server: int, width: int) -> dict[int, Sums]:
    rows = database.execute(
        f"SELECT {', '.join(Sums.__struct_fields__)} FROM rollups "
        f"WHERE {_rows_of('rollups', 'start', f'width = {width}')}",
        {"server": server},
    )
    return {row[0]: Sums(*row) for row in rows}


def _rows_of(table: str, key: str, which: str = "TRUE") -> str:
    """A condition for the rows of `:server` that looks each time up, and reads no other's rows."""
    first = f"SELECT min({key}) FROM {table} WHERE {which}"
    return f"""
        {which} AND server = :server AND {key} IN (
            WITH RECURSIVE times(value) AS (
                {first} UNION ALL SELECT ({first} AND {key} > value) FROM times WHERE value NOT NULL
            ) SELECT value FROM times
        )
    """
