"""Tells whether another supervisor, or a game, is using the server's folder.

A process id in a file would not do: ids are reused, the process that we start may be a script
that leaves the game behind, and we could be killed before writing the id. Instead a file is
*claimed*. The system keeps the claim for as long as any process has that open file, whether it
opened or inherited it, and drops the claim when the last of them ends.
"""

import os
import sys
import time
from pathlib import Path

if sys.platform == "win32":
    import _winapi
    import msvcrt

    _FILE_READ_ATTRIBUTES = 0x80
    _FILE_SHARE_READ, _OPEN_ALWAYS = 0x1, 4
    _ERROR_SHARING_VIOLATION = 32

    def _open_unshared(path: Path, access: int, creation: int) -> int | None:
        """A handle that lets others read but not write, or None if someone is writing."""
        try:
            return _winapi.CreateFile(str(path), access, _FILE_SHARE_READ, 0, creation, 0, 0)
        except OSError as error:
            if error.winerror == _ERROR_SHARING_VIOLATION:
                return None
            raise OSError(error.errno, error.strerror, str(path)) from None

    def _try_to_claim(path: Path) -> int | None:
        access = _winapi.GENERIC_WRITE | _FILE_READ_ATTRIBUTES
        handle = _open_unshared(path, access, _OPEN_ALWAYS)
        return None if handle is None else msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def is_claimed(path: Path) -> bool:
        try:
            handle = _open_unshared(path, _winapi.GENERIC_READ, _winapi.OPEN_EXISTING)
        except FileNotFoundError:
            return False
        if handle is not None:
            _winapi.CloseHandle(handle)
        return handle is None

    def _is_locked_by_java(descriptor: int) -> bool:
        try:
            os.read(descriptor, 1)  # Windows enforces a lock on readers too.
        except PermissionError:
            return True
        return False

else:
    import fcntl

    def _try_to_claim(path: Path) -> int | None:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return None
            raise
        return descriptor

    def is_claimed(path: Path) -> bool:
        try:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def _is_locked_by_java(descriptor: int) -> bool:
        try:
            os.lockf(descriptor, os.F_TEST, 0)  # Java's lock is of this kind, which `flock` misses.
        except (BlockingIOError, PermissionError):
            return True
        return False


def claim(path: Path) -> int | None:
    """A descriptor that writes to the file and claims it, or None if it is claimed."""
    for pause in (0.001, 0.01, 0.0):
        if (descriptor := _try_to_claim(path)) is not None:
            return descriptor
        time.sleep(pause)  # Another process's `is_claimed` is in the way for a moment.
    return None


def is_world_open(world: Path) -> bool:
    """Whether a game from 1.16 on has this world open, whoever started it.

    The game locks `session.lock` while it runs, and leaves the file behind afterwards. We only
    test that lock, because holding it even for a moment could make a game's start fail.
    """
    try:
        with (world / "session.lock").open("rb") as file:
            return _is_locked_by_java(file.fileno())
    except (FileNotFoundError, NotADirectoryError, PermissionError, ValueError):
        return False
