"""Passes the console through, from our input to the game and from the game to our output.

Each direction has a thread, because a terminal or a pipe can block for any length of time and the
event loop has players to relay. They are daemon threads that use plain descriptors, so that one
which is blocked cannot hold up a game's start or stop.
"""

import asyncio
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO, Self

from pingstone.responder.logs import logger

if sys.platform != "win32":
    import fcntl
    import termios

_STDIN, _STDOUT = 0, 1
_CHUNK = 65_536
_OUTPUT_POLL = 0.05
_LAST_LINES, _LAST_BYTES = 20, 8192
_writing_output = threading.Lock()


@contextmanager
def log_without_blocking() -> Iterator[None]:
    """Have a thread write our own log, which often shares its terminal or pipe with the game."""
    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    handlers = logger.handlers
    writer = QueueListener(records, *handlers)
    logger.handlers = [QueueHandler(records)]
    writer.start()
    try:
        yield
    finally:
        writer.stop()
        logger.handlers = handlers


def read_typed_lines(obey: Callable[[bytes], None]) -> None:
    """Call `obey` on the running loop with each line of our input. Its end stops nothing."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        if sys.platform != "win32":
            # This signal would suspend us for reading a terminal from the background.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
        unfinished = b""
        with suppress(RuntimeError):  # The loop has closed.
            while chunk := _read_input():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                unfinished = unfinished[:_CHUNK]
                for line in lines:
                    loop.call_soon_threadsafe(obey, line.removesuffix(b"\r"))
            if unfinished:
                loop.call_soon_threadsafe(obey, unfinished)

    threading.Thread(target=read, name="console input", daemon=True).start()


def _read_input() -> bytes:
    while True:
        try:
            return os.read(_STDIN, _CHUNK)
        except OSError:
            if not os.isatty(_STDIN):
                return b""
            time.sleep(1)  # We are in the background, and may be brought back.


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


class GameInput:
    """Writes lines to the game's input, in order. It takes over the descriptor."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lines: SimpleQueue[bytes | None] = SimpleQueue()
        threading.Thread(target=self._write, name="game input", daemon=True).start()

    @classmethod
    def create(cls, path: Path) -> tuple[Self, int]:
        """A new pipe, and the game's end of it. It has no name where it cannot be given one."""
        if sys.platform != "win32":
            with suppress(OSError):
                path.unlink(missing_ok=True)
                os.mkfifo(path, 0o600)
                reading_end = os.open(path, os.O_RDWR)
                return cls(os.open(path, os.O_WRONLY)), reading_end
        reading_end, writing_end = os.pipe()
        return cls(writing_end), reading_end

    @classmethod
    def reopen(cls, path: Path) -> Self | None:
        """The pipe that an earlier supervisor made, if anything still has it open."""
        if sys.platform != "win32":
            with suppress(OSError):
                descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
                os.set_blocking(descriptor, True)
                return cls(descriptor)
        return None

    def has_unread_lines(self) -> bool:
        if sys.platform != "win32":
            with suppress(OSError):
                return any(fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4)))
        return False

    def send(self, line: bytes) -> None:
        self._lines.put(line + b"\n")

    def close(self) -> None:
        self._lines.put(None)

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            with suppress(OSError):  # The game has ended, which the runner sees for itself.
                _write_all(self._descriptor, line)
        os.close(self._descriptor)


class OutputCopier:
    """Copies what is appended to a job's file to our output, after the server's name, if any."""

    def __init__(self, path: Path, name: str) -> None:
        self._prefix = f"[{name}] ".encode() if name else b""
        self._unfinished = b""
        self._is_closing = threading.Event()
        file = path.open("rb", buffering=0)
        file.seek(0, os.SEEK_END)
        self._thread = threading.Thread(target=self._copy, args=[file], name="output", daemon=True)
        self._thread.start()

    async def close(self) -> None:
        """Wait until the rest is copied, unless whoever reads our output has stalled."""
        self._is_closing.set()
        give_up_at = time.monotonic() + 2
        while self._thread.is_alive() and time.monotonic() < give_up_at:
            await asyncio.sleep(0.005)

    def _copy(self, file: BinaryIO) -> None:
        with file, suppress(OSError):
            is_last_round = False
            while not is_last_round:
                is_last_round = self._is_closing.wait(_OUTPUT_POLL)
                if os.fstat(file.fileno()).st_size < file.tell():
                    file.seek(0)  # The keeper has emptied it.
                while chunk := file.read(_CHUNK):
                    self._show(chunk)
            if self._unfinished:
                self._show(b"\n")

    def _show(self, chunk: bytes) -> None:
        if self._prefix:
            # Only whole lines are shown, so that those of two servers never mix.
            *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
            self._unfinished = self._unfinished[:_CHUNK]
            chunk = b"".join(self._prefix + line + b"\n" for line in lines)
        with _writing_output, suppress(OSError):  # The game goes on without a reader.
            _write_all(_STDOUT, chunk)


def last_lines(path: Path) -> tuple[str, ...]:
    try:
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
            text = file.read(_LAST_BYTES).decode(errors="replace")
    except OSError:
        return ()
    return tuple(line for line in text.splitlines() if line.strip())[-_LAST_LINES:]
