"""Keeps a usable database at one path for as long as the monitor runs, for `HistoryWriter`.

If the file is deleted, replaced or damaged, all that can still be read is copied to a new file,
which takes its place. Whatever was at the path is renamed, never overwritten. On Unix a deleted
file can still be read through our open connection, so nothing of it is lost.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from time import gmtime, monotonic, strftime, time

import msgspec

from pingstone.apps.monitor.storage import files
from pingstone.apps.monitor.storage.inspector import Inspector, suspect
from pingstone.apps.monitor.storage.salvage import salvage
from pingstone.apps.monitor.storage.schema import VERSION, DatabaseError

# SQLite keeps a database in these three files.
_SUFFIXES = ("", "-wal", "-shm")
_SHORTEST_RETRY_PAUSE = 2.0


class Recovery(msgspec.Struct, frozen=True):
    """The file was lost, and a new one has taken its place."""

    time: float
    text: str


class LiveDatabase:
    """The monitor's one writing connection. Any thread may use it."""

    def __init__(self, path: Path, inspection_pause: float) -> None:
        self.path, self._inspection_pause = path, inspection_pause
        self.trouble: str | None = None
        """Why history is not being kept at the moment."""
        self.recovery: Recovery | None = None
        self._file = path.resolve()
        self._mutex = threading.RLock()
        self._inspector: Inspector | None = None
        self._is_damaged = False
        self._loss: str | None = None
        self._retry_at = 0.0

        version = files.version_of(path)
        # The lock comes first, because a migration would break an older monitor that is running.
        self._lock = files.lock(path)
        self._lock_identity = self._identity("-lock")
        try:
            self._open_at_start(version)
        except (OSError, sqlite3.Error) as error:
            self._lock.close()
            raise DatabaseError(f"cannot open {path}: {_reason(error)}") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._mutex:
            try:
                changes = self._database.total_changes
                with self._database:
                    yield self._database
            except sqlite3.Error as error:
                self._is_damaged |= files.is_damage(error)
                self.trouble = self._loss or f"the database cannot be written: {error}"
                suspect(self.path)
                raise
            if self._database.total_changes != changes:
                self.trouble = self._loss

    def heal(self) -> bool:
        """Replace the file if it is lost, and return whether that was done."""
        with self._mutex:
            self._inspector = self._inspector or Inspector(self.path, self._inspection_pause)
            fault = self._fault()
            if fault is None:
                self._loss = None
                return False
            started = monotonic()
            if started < self._retry_at:
                return False
            try:
                self._recover(fault)
            except (OSError, sqlite3.Error, DatabaseError) as error:
                # Copying is slow for a large file, and must not take all of the monitor's time.
                self._retry_at = monotonic() + _SHORTEST_RETRY_PAUSE + 10 * (monotonic() - started)
                loss = f"the database was {fault}, and a new one cannot be made: {_reason(error)}"
                self.trouble = self._loss = loss
                return False
            self.trouble = self._loss = None
            return True

    def close(self) -> None:
        with self._mutex:
            self._stop_inspector()
            self._database.close()
            self._lock.close()

    def _open_at_start(self, version: int) -> None:
        try:
            self._open()
        except sqlite3.Error as error:
            if not files.is_damage(error):
                raise
            self._database = files.open_for_reading(self._file)
            try:
                self._replace("damaged", version)
            except BaseException:
                self._database.close()
                raise

    def _open(self) -> None:
        database = files.open_for_writing(self._file)
        try:
            # The monitor cannot start without these tables, so damage in them must show now.
            for table in ("servers", "motds", "notes", "outbox"):
                for _ in database.execute(f"SELECT * FROM {table}"):
                    pass
            database.execute("SELECT id FROM servers ORDER BY id").fetchall()
        except sqlite3.Error:
            database.close()
            raise
        self._database = database
        self._identities = [self._identity(suffix) for suffix in _SUFFIXES]
        self._is_damaged = False

    def _identity(self, suffix: str) -> tuple[int, int] | None:
        try:
            status = Path(f"{self._file}{suffix}").stat()
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def _fault(self) -> str | None:
        identities = [self._identity(suffix) for suffix in _SUFFIXES]
        if identities[0] is None:
            return "deleted"
        if identities[0] != self._identities[0]:
            return "replaced"
        if identities != self._identities:
            return "partly deleted"
        if self._is_damaged or (self._inspector and self._inspector.found_damage):
            return "damaged"
        # SQLite takes an emptied file for a new database, so the inspector finds it sound.
        with suppress(OSError):
            if self._file.stat().st_size == 0:
                return "damaged"
        return None

    def _recover(self, fault: str) -> None:
        # With our lock file gone, another monitor may have started here, and the file is its own.
        if self._identity("-lock") != self._lock_identity:
            lock = files.lock(self._file)
            self._lock.close()
            self._lock, self._lock_identity = lock, self._identity("-lock")
        self._is_damaged |= fault == "damaged"
        self._stop_inspector()
        self._replace(fault, VERSION)

    def _replace(self, fault: str, version: int) -> None:
        copy = self._unused_path("new")
        try:
            is_whole = fault != "damaged" and not self._is_damaged and self._copy_whole(copy)
            if not is_whole:
                copy.unlink(missing_ok=True)
                with closing(sqlite3.connect(copy)) as new:
                    files.migrate(new, version)
                    salvage(self._database, new)
            kept_as = self._set_aside(fault.split()[-1])
            copy.rename(self._file)
        finally:
            copy.unlink(missing_ok=True)
        self._open()

        kept = "all of its history" if is_whole else "what could still be read of it"
        text = f"the database was {fault}; a new one was made, with {kept}"
        if kept_as:
            text += f", and the file that was there is kept as {kept_as.name}"
        self.recovery = Recovery(time(), text)

    def _copy_whole(self, copy: Path) -> bool:
        try:
            with closing(sqlite3.connect(copy)) as new:
                self._database.backup(new)
                return files.is_sound(new)
        except sqlite3.Error:
            return False

    def _set_aside(self, label: str) -> Path | None:
        """Close our connection, and clear the path. Return where the main file went, if any."""
        target = self._unused_path(label)
        # Closing writes to a file that is still in its place. But Windows cannot rename it open.
        if os.name == "nt":
            self._database.close()
        if self._identity("") is None:
            # These belong to the deleted file, and all that they held is in the copy.
            for suffix in _SUFFIXES[1:]:
                Path(f"{self._file}{suffix}").unlink(missing_ok=True)
        for suffix in _SUFFIXES:
            with suppress(FileNotFoundError):
                Path(f"{self._file}{suffix}").rename(f"{target}{suffix}")
        self._database.close()
        return target if target.exists() else None

    def _unused_path(self, label: str) -> Path:
        stem = f"{self._file}.{label}-{strftime('%Y%m%d-%H%M%S', gmtime())}"
        candidates = (Path(f"{stem}.{number}" if number else stem) for number in count())
        return next(path for path in candidates if not path.exists())

    def _stop_inspector(self) -> None:
        if self._inspector:
            self._inspector.stop()
            self._inspector = None


def _reason(error: Exception) -> str:
    """The cause of a failure, without any path. Our own errors name the file, so are reworded."""
    if isinstance(error, DatabaseError):
        return "its folder is gone, or another monitor is using it"
    return files.reason_of(error)
