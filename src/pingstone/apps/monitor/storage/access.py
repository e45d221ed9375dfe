"""Reaches the database from outside the monitor, which may be running, for `pingstone history`."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pingstone.apps.monitor.storage import files, merging
from pingstone.apps.monitor.storage.merging import StoredServer
from pingstone.apps.monitor.storage.schema import VERSION, DatabaseError

_PATIENCE_MS = 60_000


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to the database, which is created or migrated if need be."""
    with _explained(f"cannot write to {path}"):
        if files.version_of(path) < VERSION:
            # A migration would break an older monitor that is running, so that must stop first.
            with closing(files.lock(path, "stop it first, since the file needs a new format")):
                files.open_for_writing(path).close()
        with closing(files.open_for_writing(path)) as database:
            database.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
            yield database


@contextmanager
def in_current_format(path: Path) -> Iterator[Path]:
    """The path, or that of a migrated copy: merely reading a file must not change its format."""
    if _existing_version(path) == VERSION:
        yield path
        return
    with TemporaryDirectory() as directory:
        copy = Path(directory, "copy.db")
        with _explained(f"cannot read {path}"):
            _copy(path, copy)
            files.open_for_writing(copy).close()
        yield copy


def back_up(path: Path, target: Path) -> None:
    """Write one moment of the database to a new file, which appears only once it is complete."""
    _existing_version(path)
    if os.path.lexists(target):
        raise DatabaseError(f"{target} exists, and was left untouched; choose another name")
    with (
        _explained(f"cannot back up {path} to {target}"),
        TemporaryDirectory(prefix=".pingstone-", dir=target.parent) as directory,
    ):
        copy = Path(directory, "copy.db")
        _copy(path, copy)
        with copy.open("r+b") as file:
            os.fsync(file.fileno())
        shutil.copymode(path, copy)
        copy.rename(target)


def merge(path: Path, old_word: str, new_word: str) -> tuple[StoredServer, StoredServer]:
    """Give the history of the first server to the second, and return the two as they were."""
    _existing_version(path)
    with writing(path) as database, ExitStack() as stack, database:
        database.execute("BEGIN IMMEDIATE")
        old, new = merging.find(database, old_word), merging.find(database, new_word)
        if old == new:
            raise DatabaseError(f"both name the same server: {old}")
        if old.is_listed and not new.is_listed:
            raise DatabaseError(f"{old} is in the list and {new} is not; name the old server first")
        if old.is_listed:
            # A monitor that is running would go on adding to the old server's history.
            stack.enter_context(closing(files.lock(path, f"take {old} out of its list first")))
        merging.merge(database, old.number, new.number)
    return old, new


def _existing_version(path: Path) -> int:
    version = files.version_of(path)
    if not version:
        raise DatabaseError(f"there is no history in {path}; name the monitor's file with --db")
    return version


def _copy(path: Path, target: Path) -> None:
    # This reads every row in one transaction, so it also fails on a damaged file.
    with closing(files.open_for_reading(path)) as database:
        database.execute("VACUUM INTO ?", (str(target.resolve()),))


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise DatabaseError(f"{what}: {files.reason_of(error)}") from None
