"""Drops the detail that is past its time, without trusting the clock.

A clock that has jumped ahead makes all history look old. So the clock counts only if the table
agrees with it: the stretch that is to be kept must be filled with rows. If it is not, because the
clock jumped or the monitor was off, rows go by their number instead, and the newest stay: twice as
many as the stretch holds. The rule has no state, so a restart with the wrong clock changes nothing.
"""

import sqlite3

from pingstone.apps.monitor.storage.schema import CHECKS_KEPT, ROLLUPS_KEPT, SLOT

# The share of a stretch that must have rows, which allows for restarts and short breaks.
_FILLED = 0.99


def prune(database: sqlite3.Connection, now: float) -> None:
    """SQLite reuses the pages, so apart from daily rollups and outages the file stops growing."""
    _prune_table(database, "checks WHERE", "slot", int(now) // SLOT, 1, CHECKS_KEPT // SLOT)
    for width, kept in ROLLUPS_KEPT.items():
        rows, newest = f"rollups WHERE width = {width} AND", int(now) // width * width
        _prune_table(database, rows, "start", newest, width, kept // width)
    database.execute(
        "DELETE FROM icons WHERE digest NOT IN (SELECT icon FROM servers WHERE icon NOT NULL)"
    )


def _prune_table(
    database: sqlite3.Connection, rows: str, key: str, newest: int, step: int, steps_kept: int
) -> None:
    # Each step of the recursion is one look-up in the primary key, however many servers there are.
    query = f"""
        WITH RECURSIVE present(value) AS (
            SELECT max({key}) FROM {rows} {key} <= :newest
            UNION ALL
            SELECT (SELECT max({key}) FROM {rows} {key} < value) FROM present WHERE value NOT NULL
            LIMIT :most
        )
        SELECT value FROM present WHERE value NOT NULL
    """
    most = 2 * steps_kept
    present = [value for (value,) in database.execute(query, {"newest": newest, "most": most})]
    oldest_kept = newest - steps_kept * step
    if sum(value >= oldest_kept for value in present) < _FILLED * steps_kept:
        if len(present) < most:
            return
        oldest_kept = present[-1]
    database.execute(f"DELETE FROM {rows} {key} < ?", (oldest_kept,))
