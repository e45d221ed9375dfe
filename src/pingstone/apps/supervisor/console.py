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
from typing import BinaryIO

from pingstone.responder.logs import logger

_STDIN, _STDOUT = 0, 1
_CHUNK = 65_536
_OUTPUT_POLL = 0.05
_LARGEST_OUTPUT_FILE = 16 * 2**20
_LAST_LINES, _LAST_BYTES = 20, 8192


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

    def send(self, line: bytes) -> None:
        self._lines.put(line + b"\n")

    def close(self) -> None:
        self._lines.put(None)

    def _write(self) -> None:
        with suppress(OSError):  # The game has ended, which the service sees for itself.
            for line in iter(self._lines.get, None):
                _write_all(self._descriptor, line)
        os.close(self._descriptor)


class GameOutput:
    """Copies what the game appends to its output file to our own output."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._game_ended = threading.Event()
        file = path.open("rb", buffering=0)
        file.seek(0, os.SEEK_END)
        self._thread = threading.Thread(
            target=self._copy, args=(file,), name="game output", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._game_ended.set()

    async def close(self) -> None:
        """Wait until the rest is copied, unless whoever reads our output has stalled."""
        self.stop()
        await asyncio.to_thread(self._thread.join, 2)

    def last_lines(self) -> list[str]:
        try:
            with self._path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
                text = file.read(_LAST_BYTES).decode(errors="replace")
        except OSError:
            return []
        return [line for line in text.splitlines() if line.strip()][-_LAST_LINES:]

    def _copy(self, file: BinaryIO) -> None:
        with file:
            while True:
                is_last_round = self._game_ended.wait(_OUTPUT_POLL)
                while chunk := file.read(_CHUNK):
                    with suppress(OSError):  # The game goes on without a reader.
                        _write_all(_STDOUT, chunk)
                if is_last_round:
                    return
                self._limit_size(file)

    def _limit_size(self, file: BinaryIO) -> None:
        """Empty a large file once all of it is copied, and follow one that has been emptied."""
        with suppress(OSError):
            if os.fstat(file.fileno()).st_size == file.tell() > _LARGEST_OUTPUT_FILE:
                os.truncate(self._path, 0)  # Windows refuses this while the game runs.
            if os.fstat(file.fileno()).st_size < file.tell():
                file.seek(0)
