"""Opens the database's file: recognises it, locks it and migrates it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from pingstone.apps.monitor.storage.schema import (
    APPLICATION_ID,
    MIGRATIONS,
    OLDEST_SQLITE,
    VERSION,
    DatabaseError,
)

SQLITE_HEADER = b"SQLite format 3\0"


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Open or create a file that `version_of` has accepted, and bring it to the current format."""
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        migrate(database, VERSION)
        # A commit then outlives the process at once, and a power cut loses only the last few.
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
    except BaseException:
        database.close()
        raise
    return database


def migrate(database: sqlite3.Connection, version: int) -> None:
    """All steps are one transaction, so a crash or a full disk leaves the file as it was."""
    steps = MIGRATIONS[stored_version(database) : version]
    if steps:
        database.executescript(
            f"BEGIN IMMEDIATE; {''.join(steps)} PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {version}; COMMIT;"
        )


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Open a file without creating it. A streamed download reads it from several threads."""
    uri = f"{path.resolve().as_uri()}?mode=ro"
    return sqlite3.connect(uri, uri=True, check_same_thread=False)


def beside(path: Path, suffix: str) -> Path:
    """A file that belongs to the database, such as its `-wal`. SQLite follows links first."""
    return Path(f"{path.resolve()}{suffix}")


def lock(path: Path, advice: str = "give this one its own --db") -> sqlite3.Connection:
    """Keep other monitors out until this is closed. SQLite's own lock works on every system."""
    try:
        holder = sqlite3.connect(beside(path, "-lock"), timeout=1, check_same_thread=False)
    except sqlite3.Error as error:
        raise DatabaseError(f"cannot open {path}: {error}") from None
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error:
        holder.close()
        raise DatabaseError(f"another monitor is using {path}; {advice}") from None
    return holder


def stored_version(database: sqlite3.Connection) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    return version


def version_of(path: Path) -> int:
    """The file's format, or 0 if there is none yet. A foreign or newer file is refused.

    Call this before the process has a connection to the file: on Unix, closing any descriptor of
    a file drops all of the process's locks on it.
    """
    _require_sqlite()
    # The header is read by hand, because SQLite creates files beside one that it only reads.
    try:
        with path.open("rb") as file:
            header = file.read(100)
    except FileNotFoundError:
        return 0
    except OSError as error:
        raise DatabaseError(f"cannot open {path}: {error.strerror}") from None
    if not header:
        return 0
    if not header.startswith(SQLITE_HEADER) or int.from_bytes(header[68:72]) != APPLICATION_ID:
        raise DatabaseError(f"{path} is not a pingstone database, and was left untouched")

    version = int.from_bytes(header[60:64])
    # The write-ahead log may hold a newer header.
    if version <= VERSION and beside(path, "-wal").exists():
        try:
            with closing(open_for_reading(path)) as database:
                version = stored_version(database)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise DatabaseError(f"cannot open {path}: {error}") from None
    if version > VERSION:
        raise DatabaseError(
            f"{path} is from a newer pingstone (format {version}, and this one knows {VERSION}), "
            "and was left untouched"
        )
    return version


def _require_sqlite() -> None:
    has = f"this Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise DatabaseError(f"the history needs SQLite {needed} or later, and {has}")
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("SELECT json_valid(1)")
        except sqlite3.OperationalError:
            raise DatabaseError(f"the history needs JSON functions, and {has} without") from None


def is_sound(database: sqlite3.Connection) -> bool:
    """Run SQLite's own check, which reads the whole file."""
    # A file that was cut to nothing passes that check, but is no longer ours.
    if stored_version(database) != VERSION:
        return False
    verdict: str = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    return verdict == "ok"


def reason_of(error: Exception) -> str:
    """The cause of a failure, without the paths that the system's own messages hold."""
    return getattr(error, "strerror", None) or str(error)


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file's contents are at fault, rather than the disk, a lock or a permission."""
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
