"""Imports 50 million of Minetrack's pings. It needs 3 GB of disk, and frees it afterwards.

PINGSTONE_BENCHMARK_ROWS sets another number.
"""

import os
import sqlite3
from contextlib import closing

from benchmarks import harness as h
from pingstone.apps.monitor.storage.schema import DAY
from tests.support.minetrack import write_minetrack

ROWS = int(os.environ.get("PINGSTONE_BENCHMARK_ROWS", 50_000_000))
SERVERS, STEP = 20, 3


def run(directory):
    days = ROWS / SERVERS * STEP / DAY
    source, servers = write_minetrack(directory, SERVERS, days, STEP, is_bare=True)
    history = directory / "imported.db"
    try:
        query = "SELECT count(*), count(playerCount), sum(playerCount) FROM pings"
        rows, *expected = _one_row(source, query)
        h.heading(f"Import, {rows:,} of Minetrack's pings in {source.stat().st_size / 1e9:.1f} GB")
        command = [h.PINGSTONE, "history", "import", source, "--list", servers, "--db", history]
        usage = h.measure(command, directory / "import.txt")
        assert f"Imported {rows:,} pings" in (directory / "import.txt").read_text()
        query = f"SELECT sum(counts), sum(players_sum) FROM rollups WHERE width = {DAY}"
        assert list(_one_row(history, query)) == expected
        h.row("time", f"{usage.wall:.0f} s", f"{usage.cpu:.0f} s of CPU; target: 180 s")
        h.row("peak memory", f"{usage.peak_mb:.0f} MB", "target: 200 MB")
        h.row("the history that it makes", f"{history.stat().st_size / 1e6:.1f} MB")
    finally:
        source.unlink()


def _one_row(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchone()
