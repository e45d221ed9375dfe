"""Reads a database that Minetrack wrote, for the import. The file is never changed.

docs/history.md describes the format.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pingstone.monitor.storage.files import SQLITE_HEADER

# The first of January 2009, in milliseconds. The game is not older.
_EARLIEST = 1_230_768_000_000
# Minetrack may have run on another machine, whose clock was this many seconds ahead of ours.
_CLOCK_TOLERANCE = 3600

_BATCH_SIZE = 100_000
_PINGS = "SELECT timestamp, ip, playerCount FROM pings WHERE timestamp > ? AND timestamp <= ?"
_DAMAGED_INDEX = "its index of times is damaged"
_WAL_MODE = b"\x02"

_Row = tuple[Any, Any, Any]


class MinetrackError(Exception):
    """The file cannot be read as Minetrack's. The message names it, and says why."""


class Pings(NamedTuple):
    """Some pings of one host, oldest first, as two columns. A count is None if the ping failed."""

    times: list[int]
    """In milliseconds."""
    counts: list[Any]


class MinetrackFile:
    """Its main database, or a daily copy. Every failure is a `MinetrackError`."""

    def __init__(self, database: sqlite3.Connection, name: str, now: float) -> None:
        # Bytes are quicker to fetch than text, and cannot fail to decode.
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
            self._database.execute(f"{_PINGS} LIMIT 0", (0, 0))
            query = "SELECT (SELECT max(rowid) FROM pings) - (SELECT min(rowid) FROM pings) + 1"
            return int(self._database.execute(query).fetchone()[0] or 0)

    def count_misdated(self) -> int:
        """How many pings `batches` leaves out, because they cannot have been made at their time."""
        # Three counts, because each of them alone can use the index.
        tests = ("timestamp IS NULL", "timestamp <= :earliest", "timestamp > :latest")
        query = " + ".join(f"(SELECT count(*) FROM pings WHERE {test})" for test in tests)
        with _reading(self._name):
            limits = {"earliest": _EARLIEST, "latest": self._latest}
            return int(self._database.execute(f"SELECT {query}", limits).fetchone()[0])

    def records(self) -> list[tuple[str, Any, float | None]]:
        """Each host's (host, players, time in seconds). Daily copies and old files have none."""
        with _reading(self._name):
            if not self._has_table("players_record"):
                return []
            rows = self._database.execute(
                "SELECT ip, playerCount, iif(timestamp BETWEEN ? AND ?, timestamp / 1000.0, NULL) "
                "FROM players_record WHERE playerCount NOT NULL",
                (_EARLIEST, self._latest),
            )
            return [(_text(host), players, time) for host, players, time in rows]

    def batches(self) -> Iterator[list[tuple[str, Pings]]]:
        """All pings in order of time, a batch at a time, and within a batch by host."""
        with _reading(self._name):
            plan = self._database.execute(f"EXPLAIN QUERY PLAN {_PINGS} ORDER BY timestamp", (0, 0))
            needs_sorting = any(b"TEMP B-TREE" in step[-1] for step in plan.fetchall())
            for rows in self._sorted_rows() if needs_sorting else self._indexed_rows():
                by_host: defaultdict[Any, list[_Row]] = defaultdict(list)
                for row in rows:
                    by_host[row[1]].append(row)
                yield [(_text(host), self._columns(own)) for host, own in by_host.items()]

    def _columns(self, rows: list[_Row]) -> Pings:
        times = [row[0] for row in rows]
        # The rows of a damaged file need not be what the query asked for.
        is_sorted = set(map(type, times)) <= {int, float} and times == sorted(times)
        if not (is_sorted and times[0] > _EARLIEST and times[-1] <= self._latest):
            raise sqlite3.DatabaseError(_DAMAGED_INDEX)
        return Pings(times, [row[2] for row in rows])

    def _has_table(self, name: str) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND lower(name) = ?"
        return bool(self._database.execute(query, (name,)).fetchall())

    def _indexed_rows(self) -> Iterator[list[_Row]]:
        """One short query for each batch, since a long one would lock a running Minetrack out."""
        after: float = _EARLIEST
        while after < self._latest:
            end_of_batch = self._database.execute(
                "SELECT timestamp FROM pings WHERE timestamp > ? AND timestamp <= ? "
                "ORDER BY timestamp LIMIT 1 OFFSET ?",
                (after, self._latest, _BATCH_SIZE),
            ).fetchall()
            until = end_of_batch[0][0] if end_of_batch else self._latest
            if not (isinstance(until, int | float) and until > after):
                raise sqlite3.DatabaseError(_DAMAGED_INDEX)
            yield self._database.execute(f"{_PINGS} ORDER BY timestamp", (after, until)).fetchall()
            after = until

    def _sorted_rows(self) -> Iterator[list[_Row]]:
        """A daily copy has no index. SQLite sorts it once, in temporary files if it is large."""
        cursor = self._database.execute(f"{_PINGS} ORDER BY timestamp", (_EARLIEST, self._latest))
        rows: list[_Row] = []
        for row in cursor:
            # The pings of one round stay together, so that repeats among them can be seen.
            if len(rows) >= _BATCH_SIZE and row[0] != rows[-1][0]:
                yield rows
                rows = []
            rows.append(row)
        yield rows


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
        reason = getattr(error, "strerror", None) or error
        raise MinetrackError(f"cannot read {name}: {reason}") from None


def _text(host: object) -> str:
    return host[:300].decode(errors="replace") if isinstance(host, bytes) else str(host)
