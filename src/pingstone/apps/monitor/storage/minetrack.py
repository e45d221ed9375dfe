"""Reads a database that Minetrack wrote, for the import. The file is never changed.

Its table `pings` has a row for each server in each round: the round's `timestamp` in milliseconds,
the host as `ip`, and a `playerCount` that is NULL if the ping failed. `players_record` has the same
columns, and one row for each host. A daily copy has only `pings`, without indexes.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pingstone.apps.monitor.storage.files import SQLITE_HEADER, reason_of
from pingstone.apps.monitor.storage.schema import EARLIEST

_EARLIEST_MS = EARLIEST * 1000
# Minetrack may have run on another machine, whose clock was this many seconds ahead of ours.
_CLOCK_TOLERANCE = 3600

# Minetrack stores every larger claim as this, so it is not a count.
CEILING = 250_000
# Stands for the count of a ping that was answered, with a number that we do not believe.
DISBELIEVED = -1

BATCH_SIZE = 100_000
_DAMAGED_INDEX = "its index of times is damaged"
_HALF_WRITTEN = (
    "Minetrack was stopped in the middle of a write, and undoing that would change the file; "
    "start Minetrack once, which mends it"
)
_WAL_MODE = b"\x02"

_IN_BATCH = "timestamp > ? AND timestamp <= ?"
# Two JSON arrays for each host cost a third of what fetching the rows one by one would.
# The `+` keeps SQLite from reading the whole file through its index of hosts.
_BY_HOST = f"""
    SELECT ip, json_group_array(CAST(timestamp AS INTEGER)), json_group_array(iif(
        playerCount < 0 OR playerCount >= {CEILING}, {DISBELIEVED}, CAST(playerCount AS INTEGER)
    ))
    FROM {{}} WHERE {_IN_BATCH} GROUP BY +ip
"""
_SORT = """
    CREATE TEMP TABLE sorted (
        timestamp BIGINT, number INTEGER, ip, playerCount MEDIUMINT, PRIMARY KEY (timestamp, number)
    ) WITHOUT ROWID;
    INSERT OR IGNORE INTO temp.sorted SELECT timestamp, rowid, ip, playerCount FROM pings;
"""


class MinetrackError(Exception):
    """The file cannot be read as Minetrack's. The message names it, and says why."""


class Pings(NamedTuple):
    """Some pings of one host, oldest first, as two columns. A count is None if the ping failed."""

    times: list[int]
    """In milliseconds."""
    counts: list[int | None]


class MinetrackFile:
    """Its main database, or a daily copy. Every failure is a `MinetrackError`."""

    def __init__(self, database: sqlite3.Connection, name: str, now: float) -> None:
        # Bytes cannot fail to decode, whatever the file holds.
        database.text_factory = bytes
        self._database = database
        self._name = name
        self._latest = int((now + _CLOCK_TOLERANCE) * 1000)

    def close(self) -> None:
        self._database.close()

    def estimate_size(self) -> int:
        """About how many pings there are. This also checks that the file is Minetrack's."""
        with _reading(self._name):
            if not self._has_table("pings"):
                raise sqlite3.DatabaseError("it has no table `pings`, so it is not Minetrack's")
            self._database.execute("SELECT timestamp, ip, playerCount FROM pings LIMIT 0")
            query = "SELECT (SELECT max(rowid) FROM pings) - (SELECT min(rowid) FROM pings) + 1"
            return int(self._database.execute(query).fetchone()[0] or 0)

    def count_misdated(self) -> int:
        """How many pings `batches` leaves out, because they cannot have been made at their time."""
        # Three counts, because each of them alone can use the index.
        tests = ("timestamp IS NULL", "timestamp <= :earliest", "timestamp > :latest")
        query = " + ".join(f"(SELECT count(*) FROM pings WHERE {test})" for test in tests)
        with _reading(self._name):
            limits = {"earliest": _EARLIEST_MS, "latest": self._latest}
            return int(self._database.execute(f"SELECT {query}", limits).fetchone()[0])

    def records(self) -> list[tuple[str, Any, float | None]]:
        """Each host's (host, players, time in seconds). Daily copies and old files have none."""
        with _reading(self._name):
            if not self._has_table("players_record"):
                return []
            rows = self._database.execute(
                "SELECT ip, playerCount, iif(timestamp BETWEEN ? AND ?, timestamp / 1000.0, NULL) "
                "FROM players_record WHERE playerCount NOT NULL",
                (_EARLIEST_MS, self._latest),
            )
            return [(_text(host), players, time) for host, players, time in rows]

    def batches(self, size: int) -> Iterator[list[tuple[str, Pings]]]:
        """All pings in order of time, a batch at a time, and within a batch by host.

        Each batch is a short query of its own, since a long one would lock a running Minetrack out.
        """
        with _reading(self._name):
            # This is room to group a batch in memory.
            self._database.execute("PRAGMA cache_size = -16000")
            table = self._table_by_time()
            after: float = _EARLIEST_MS
            while after < self._latest:
                row = self._database.execute(
                    f"SELECT timestamp FROM {table} WHERE {_IN_BATCH} "
                    f"ORDER BY timestamp LIMIT 1 OFFSET {size}",
                    (after, self._latest),
                ).fetchall()
                until = row[0][0] if row else self._latest
                if not (isinstance(until, int | float) and after < until <= self._latest):
                    raise sqlite3.DatabaseError(_DAMAGED_INDEX)
                rows = self._database.execute(_BY_HOST.format(table), (after, until)).fetchall()
                if len({host for host, _, _ in rows}) < len(rows):
                    raise sqlite3.DatabaseError(_DAMAGED_INDEX)
                yield [
                    (_text(host), _pings(times, counts, after, until))
                    for host, times, counts in rows
                ]
                after = until

    def _table_by_time(self) -> str:
        """A daily copy has no index of times, so it is first sorted into a temporary file."""
        query = "EXPLAIN QUERY PLAN SELECT timestamp FROM pings ORDER BY timestamp"
        if not any(b"TEMP B-TREE" in step[-1] for step in self._database.execute(query)):
            return "pings"
        self._database.executescript(_SORT)
        return "temp.sorted"

    def _has_table(self, name: str) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND lower(name) = ?"
        return bool(self._database.execute(query, (name,)).fetchall())


def find_files(source: Path) -> list[Path]:
    """The file itself, or the main database and the daily copies in a folder."""
    if not source.is_dir():
        return [source]
    # The copies are named by day, month and year. Oldest first, an outage over midnight stays one.
    copies = sorted(
        source.glob("database_copy_*.sql"),
        key=lambda path: [int(number) for number in reversed(re.findall("[0-9]+", path.name))],
    )
    found = [*copies, *source.glob("database.sql")]
    if not found:
        raise MinetrackError(f"{source} holds neither a database.sql nor daily copies of one")
    return found


def open_file(path: Path, now: float) -> MinetrackFile:
    with _reading(str(path)):
        with path.open("rb") as file:
            header = file.read(100)
        if not header.startswith(SQLITE_HEADER):
            raise sqlite3.DatabaseError("it is not an SQLite file, as Minetrack's database.sql is")
        # Even to read a file in WAL mode, SQLite would create others beside it.
        is_at_rest = header[18:19] == _WAL_MODE and not Path(f"{path.resolve()}-wal").exists()
        uri = f"{path.resolve().as_uri()}?mode=ro&immutable={is_at_rest:d}"
        return MinetrackFile(sqlite3.connect(uri, uri=True, timeout=30), str(path), now)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    # SQLite's message quotes a damaged schema, which then need not be valid UTF-8.
    except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
        reason = reason_of(error)
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY_ROLLBACK:
            reason = _HALF_WRITTEN
        raise MinetrackError(f"cannot read {name}: {reason}") from None
    except MemoryError:
        # This is how SQLite reports a row that claims to be gigabytes long.
        raise MinetrackError(f"cannot read {name}: a row is damaged, or memory is short") from None


def _pings(times_json: bytes, counts_json: bytes, after: float, until: float) -> Pings:
    times, counts = msgspec.json.decode(times_json), msgspec.json.decode(counts_json)
    # The rows of a damaged file need not be those that the query asked for.
    if b"null" in times_json or not int(after) <= min(times) <= max(times) <= until:
        raise sqlite3.DatabaseError(_DAMAGED_INDEX)
    # SQLite keeps the order of the index within a group, but does not promise to.
    if times != sorted(times):
        order = sorted(range(len(times)), key=times.__getitem__)
        return Pings([times[index] for index in order], [counts[index] for index in order])
    return Pings(times, counts)


def _text(host: object) -> str:
    return host[:300].decode(errors="replace") if isinstance(host, bytes) else str(host)
