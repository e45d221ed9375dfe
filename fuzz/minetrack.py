"""Fuzzes the import of Minetrack's database: with a damaged file, and with arbitrary rows."""

import sqlite3
import struct
from contextlib import closing, suppress
from functools import cache

from pingstone.apps.monitor.storage import files
from pingstone.apps.monitor.storage.importer import Importer
from pingstone.apps.monitor.storage.minetrack import MinetrackError, MinetrackFile
from pingstone.apps.monitor.storage.schema import VERSION
from pingstone.server import Server
from tests.support.minetrack import PINGS, REST

NOW = 1_798_200_000
SERVERS = [Server("a.test"), Server("b.test:1"), Server("b.test:2")]
HOSTS = ("a.test", "A.TEST.", "b.test", "gone.test", "", None, b"\xff", 7)
ODD_VALUES = (None, -1, 250_000, 2**62, 1.5, float("inf"), "many", b"\xff")
# A row is: how long before now, the unit of that, the host, and the count.
ROW = struct.Struct(">hBBH")
UNITS = (1, 3000, 60_000, 3_600_000, 86_400_000)


@cache
def _empty_history():
    with closing(sqlite3.connect(":memory:")) as database:
        files.migrate(database, VERSION)
        return database.serialize()


def _source(rows, is_daily_copy=False):
    database = sqlite3.connect(":memory:")
    database.executescript(
        "PRAGMA page_size = 512;" + PINGS + ";" + ("" if is_daily_copy else REST)
    )
    with database:
        database.executemany("INSERT INTO pings VALUES (?, ?, ?)", rows)
        if not is_daily_copy:
            database.executemany("INSERT OR IGNORE INTO players_record VALUES (?, ?, ?)", rows)
    with closing(database):
        return database.serialize()


def _import(history, image):
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(image)
        source, importer = MinetrackFile(database, "fuzzed", NOW), Importer(history, SERVERS, NOW)
        source.estimate_size()
        list(importer.add_file(source))
    assert all(importer.remarks()) and importer.summary()
    wrong = "players_peak NOT BETWEEN 0 AND 249999 OR players_sum < 0 OR up_seconds < 0"
    assert not history.execute(f"SELECT * FROM rollups WHERE {wrong}").fetchall()


def _history():
    history = sqlite3.connect(":memory:")
    history.deserialize(_empty_history())
    return closing(history)


def minetrack_file(data):
    """Any bytes are imported, or refused with a `MinetrackError`."""
    with _history() as history, suppress(MinetrackError):
        _import(history, data or b"\0")


def minetrack_rows(data):
    """Any rows are imported, and importing them again changes nothing."""
    rows = []
    for age, unit, host, count in ROW.iter_unpack(data[: len(data) // ROW.size * ROW.size]):
        time = ODD_VALUES[1 + age % 7] if unit == 255 else NOW * 1000 - age * UNITS[unit % 5]
        rows.append((time, HOSTS[host % 8], count if count < 0xF000 else ODD_VALUES[count % 8]))
    image = _source(rows, is_daily_copy=len(data) % 2)
    with _history() as history:
        _import(history, image)
        first = _contents(history)
        _import(history, image)
        assert _contents(history) == first


def _contents(history):
    tables = ("servers", "checks", "rollups", "outages", "imported")
    return [history.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


_ROWS = [(NOW * 1000 - n * 40_000, HOSTS[n % 3], n % 4 or None) for n in range(12)]
TARGETS = {"minetrack_file": minetrack_file, "minetrack_rows": minetrack_rows}
SEEDS = {
    "minetrack_file": [_source(_ROWS), _source(_ROWS, is_daily_copy=True)],
    "minetrack_rows": [
        b"".join(ROW.pack(n, unit, 0, count) for n, count in enumerate([5, 900, 6, 0xF000, 0xF000]))
        for unit in range(5)
    ],
}
