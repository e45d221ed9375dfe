"""Stores what the list says of each server, for the writer and the import alike."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from pingstone.apps.monitor.board.row import is_withheld, public_name
from pingstone.apps.monitor.storage.matching import KnownServer
from pingstone.apps.monitor.target import Target

_COLUMNS = ("id", "address", "edition", "name", "position", "group_name", "virtual_host")
_INSERT = f"INSERT INTO servers ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_NEW_VALUES = ", ".join(f"{column} = excluded.{column}" for column in _COLUMNS[1:])


def known_servers(database: sqlite3.Connection) -> list[KnownServer]:
    """Those of the list in its order, and then the others, the last to be checked first."""
    rows = database.execute(
        "SELECT id, name, address, edition, virtual_host, position NOT NULL, merged_into NOT NULL "
        "FROM servers ORDER BY position NULLS LAST, checked_at DESC"
    )
    return [KnownServer(*row) for row in rows]


def store_list(database: sqlite3.Connection, targets: Sequence[Target]) -> None:
    """Make these the listed servers. One that leaves keeps its history, in case it comes back."""
    database.execute("UPDATE servers SET position = NULL")
    database.executemany(f"{_INSERT} ON CONFLICT (id) DO UPDATE SET {_NEW_VALUES}", _rows(targets))
    numbered = dict(database.execute("SELECT id, public_number FROM servers WHERE public_number"))
    # Hidden rows get no number, because a gap in the numbers would give them away.
    unnamed = (
        target.id
        for target in targets
        if not (public_name(target.server) or is_withheld(target) or target.id in numbered)
    )
    database.executemany(
        "UPDATE servers SET public_number = ? WHERE id = ?",
        enumerate(unnamed, max(numbered.values(), default=0) + 1),
    )


def read_numbers(database: sqlite3.Connection, targets: Iterable[Target]) -> None:
    """Tell stored targets their `number`, `public_id` and `public_number`."""
    by_id = {target.id: target for target in targets}
    for key, *values in database.execute(
        "SELECT id, number, public_id, public_number FROM servers"
    ):
        if target := by_id.get(key):
            target.number, target.public_id, target.public_number = values


def add_unlisted(database: sqlite3.Connection, targets: Iterable[Target]) -> None:
    """Give a number to each server that has none, without changing a running monitor's list."""
    rows = _rows(targets, are_listed=False)
    database.executemany(f"{_INSERT} ON CONFLICT (id) DO NOTHING", rows)


def _rows(targets: Iterable[Target], are_listed: bool = True) -> list[tuple[Any, ...]]:
    return [
        (
            *(target.id, target.server.address, target.edition, target.server.name),
            *(position if are_listed else None, target.group, target.route.virtual_host),
        )
        for position, target in enumerate(targets)
    ]
