"""The database's format, and how a file is opened. docs/monitor.md describes what is kept."""

import sqlite3
from contextlib import closing
from pathlib import Path

APPLICATION_ID = int.from_bytes(b"PSTN")

MINUTE, HOUR, DAY = 60, 3600, 86_400
SLOT = 10 * MINUTE
CHECKS_KEPT = 6 * HOUR
ROLLUPS_KEPT = {5 * MINUTE: 2 * DAY, HOUR: 92 * DAY}
OUTAGES_KEPT = 92 * DAY

# Each entry takes a file one version further. A released entry never changes.
#
# History is keyed by time first: a round of checks then writes a few neighbouring pages rather
# than one for each server, and old rows go as one range. Readers look their slots up one by one.
MIGRATIONS = (
    """
    CREATE TABLE servers (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        address TEXT NOT NULL,
        edition TEXT NOT NULL,
        name TEXT,
        position INTEGER,  -- in the list; NULL once it has left
        state TEXT NOT NULL DEFAULT 'unknown',
        checked_at REAL,
        players INTEGER,
        latency_ms REAL,
        icon TEXT,
        search TEXT NOT NULL DEFAULT '',
        memory TEXT NOT NULL DEFAULT '{}',
        report TEXT
    );
    CREATE TABLE checks (
        slot INTEGER, server INTEGER, time REAL,
        online INTEGER, players INTEGER, latency_ms REAL, error TEXT,
        PRIMARY KEY (slot, server, time)
    ) WITHOUT ROWID;
    CREATE TABLE rollups (
        width INTEGER, start INTEGER, server INTEGER,
        up_seconds REAL NOT NULL, down_seconds REAL NOT NULL,
        answers INTEGER NOT NULL, latency_sum REAL NOT NULL,
        counts INTEGER NOT NULL, players_sum INTEGER NOT NULL, players_peak INTEGER,
        PRIMARY KEY (width, start, server)
    ) WITHOUT ROWID;
    CREATE TABLE outages (
        server INTEGER, start REAL, end REAL NOT NULL, kind TEXT NOT NULL, message TEXT NOT NULL,
        PRIMARY KEY (server, start)
    ) WITHOUT ROWID;
    CREATE TABLE icons (digest TEXT PRIMARY KEY, png BLOB NOT NULL);
    """,
)
VERSION = len(MIGRATIONS)


class DatabaseError(Exception):
    """The file cannot serve as our database."""


def open_for_writing(path: Path) -> sqlite3.Connection:
    try:
        version = _version_of(path)
        database = sqlite3.connect(path, check_same_thread=False)
        try:
            for number, script in enumerate(MIGRATIONS[version:], version + 1):
                database.executescript(
                    f"BEGIN; {script}; PRAGMA application_id = {APPLICATION_ID};"
                    f"PRAGMA user_version = {number}; COMMIT;"
                )
            # A commit then outlives the process at once, and a power cut loses only the last few.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        except sqlite3.Error:
            database.close()
            raise
    except (OSError, sqlite3.Error) as error:
        raise DatabaseError(f"cannot open {path}: {getattr(error, 'strerror', error)}") from None
    return database


def lock(path: Path) -> sqlite3.Connection:
    """Keep other monitors out until this is closed. SQLite's own lock works on every system."""
    try:
        holder = sqlite3.connect(f"{path.resolve()}-lock", timeout=1, check_same_thread=False)
    except sqlite3.Error as error:
        raise DatabaseError(f"cannot lock {path}: {error}") from None
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error:
        holder.close()
        raise DatabaseError(
            f"another monitor is using {path}; give this one its own --db"
        ) from None
    return holder


def open_for_reading(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    database.row_factory = sqlite3.Row
    return database


def _version_of(path: Path) -> int:
    if not path.exists():
        return 0
    # The header is read by hand, because SQLite creates files beside one that it only reads.
    with path.open("rb") as file:
        header = file.read(100)
    if not header:
        return 0
    if (
        not header.startswith(b"SQLite format 3\0")
        or int.from_bytes(header[68:72]) != APPLICATION_ID
    ):
        raise DatabaseError(f"{path} is not a pingstone database, and was left untouched")
    version = int.from_bytes(header[60:64])
    if version <= VERSION and Path(f"{path}-wal").exists():  # which may hold a newer header
        with closing(open_for_reading(path)) as database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise DatabaseError(
            f"{path} is from a newer pingstone (format {version}, and this one knows {VERSION}), "
            "and was left untouched"
        )
    return version
