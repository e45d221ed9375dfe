"""A server's `.pingstone` folder, which is the only place that we write to."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from pingstone.apps.supervisor.locks import claim, is_claimed
from pingstone.apps.supervisor.memory import Memory
from pingstone.errors import LocalError
from pingstone.responder.logs import logger
from pingstone.responder.mirror import dump_status, load_status
from pingstone.results import Status

_RETRY_SAVE_AFTER = 5.0


class StateFolder:
    """Names our files, and reads and writes them. A failure to save costs only a warning."""

    def __init__(self, path: Path, log: logging.Logger = logger) -> None:
        self.path = path.absolute()
        self.supervisor_lock = self.path / "supervisor.lock"
        self.pause_lock = self.path / "pause.lock"
        self.game_input = self.path / "game.in"
        self._memory = self.path / "state.json"
        self._status = self.path / "status.json"
        self._sent_lines = self.path / "sent"
        self._log = log
        self._claim: int | None = None
        self._saved: Memory | None = None
        self._failed_at: float | None = None

    def create(self) -> None:
        # Whoever can write here can type on the game's console, so the umask may only narrow this.
        for folder in (self.path, self._sent_lines):
            folder.mkdir(0o755, parents=True, exist_ok=True)

    def claim(self) -> None:
        """Be this folder's only supervisor until `release`. Raises `LocalError` if we cannot."""
        try:
            self.create()
            self._claim = claim(self.supervisor_lock)
        except OSError as error:
            raise LocalError(f"cannot write to {self.path}: {error.strerror}") from None
        if self._claim is None:
            raise LocalError(f"another supervisor is already running in {self.path.parent}")

    def release(self) -> None:
        if self._claim is not None:
            os.close(self._claim)
            self._claim = None

    def is_paused(self) -> bool:
        """Whether a `--while-down` is waiting or running."""
        try:
            return is_claimed(self.pause_lock)
        except OSError:
            return True  # We may be out of descriptors, and must not guess that it has ended.

    def load_memory(self) -> Memory:
        try:
            return msgspec.json.decode(self._memory.read_bytes(), type=Memory)
        except FileNotFoundError:
            return Memory()
        except (OSError, ValueError) as error:
            self._log.warning("ignoring %s: %s", self._memory, error)
            return Memory()

    def save_memory(self, memory: Memory) -> None:
        """Write it if it has changed. After a failure, a later call tries again."""
        is_retry_due = self._failed_at and time.monotonic() > self._failed_at + _RETRY_SAVE_AFTER
        if memory != self._saved or is_retry_due:
            self._saved = msgspec.structs.replace(memory)
            is_saved = self._save(self._memory, msgspec.json.encode(memory))
            self._failed_at = None if is_saved else time.monotonic()

    def load_status(self) -> Status | None:
        try:
            return load_status(self._status.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            self._log.warning("ignoring %s: %s", self._status, error)
            return None

    def save_status(self, status: Status) -> None:
        self._save(self._status, dump_status(status))

    def send_line(self, line: str) -> Path:
        """Leave a console line for the supervisor, which deletes the file once it has obeyed."""
        path = self._sent_lines / f"{time.time_ns()}-{os.getpid()}.line"
        _replace(path, os.fsencode(line))
        return path

    def has_sent_lines(self) -> bool:
        with suppress(OSError):
            # `Path.iterdir` costs several times as much, and this is most of what sleep costs.
            return any(name.endswith(".line") for name in os.listdir(self._sent_lines))  # noqa: PTH208
        return False

    def take_sent_lines(self) -> Iterator[bytes]:
        """The lines that were left for us, oldest first. Each is deleted after its turn."""
        try:
            for path in sorted(self._sent_lines.glob("*.line")):
                # A line that cannot be deleted would be obeyed for ever. Renaming finds that out.
                taken = path.with_suffix(".taken")
                path.replace(taken)
                yield taken.read_bytes()
                if self._failed_at:
                    return  # The sender must not go on to trust a state that is out of date.
                taken.unlink()
        except OSError:
            return  # The sender sees that its line is still there, and says so.

    def _save(self, path: Path, data: bytes) -> bool:
        try:
            _replace(path, data)
        except OSError as error:
            if not self._failed_at:
                self._log.warning("cannot save %s: %s", path, error.strerror)
            return False
        return True


def is_pending(sent_line: Path) -> bool:
    """Whether the supervisor has yet to obey a line from `StateFolder.send_line`."""
    return sent_line.exists() or sent_line.with_suffix(".taken").exists()


def _replace(path: Path, data: bytes) -> None:
    """Write a file so that no reader sees half of it."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(data)
    partial.chmod(0o644)  # The sender of a line may be root, and the reader another user.
    partial.replace(path)
