"""Gives SQLite many rows in one statement.

`executemany` lets go of Python's global lock for every row. The engine's thread then takes it, and
the two spend more on handing it back and forth than SQLite spends on the rows.
"""

import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

# Rows go in groups whose sizes are powers of four, so only a few statements have to be compiled.
_GROUP_SIZES = (64, 16, 4, 1)


def execute(database: sqlite3.Connection, statement: str, rows: Sequence[Sequence[object]]) -> None:
    """Run a statement in which `{rows}` stands for a `VALUES` clause with these rows."""
    done = 0
    for size in _GROUP_SIZES:
        while len(rows) - done >= size:
            values = [*chain.from_iterable(rows[done : done + size])]
            database.execute(_expanded(statement, len(rows[0]), size), values)
            done += size


@lru_cache(maxsize=64)
def _expanded(statement: str, columns: int, rows: int) -> str:
    row = f"({', '.join('?' * columns)})"
    return statement.format(rows=f"VALUES {', '.join([row] * rows)}")
