"""The folder `.pingstone` inside the server's, which is the only place that we write to."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from pingstone.apps.supervisor.lifecycle import Mode, Phase
from pingstone.apps.supervisor.locks import claim
from pingstone.errors import LocalError
from pingstone.responder.logs import logger
from pingstone.responder.mirror import dump_status, load_status
from pingstone.results import Status


class SavedState(msgspec.Struct, frozen=True):
    """What a restarted supervisor needs to know, and `--send` watches."""

    mode: Mode = Mode.AUTO
    phase: Phase = Phase.ASLEEP
    start_seconds: float | None = None
    """How long the last start took."""


class StateFolder:
    """Names our files, and reads and writes them. A failure to save costs only a warning."""

    def __init__(self, directory: Path) -> None:
        self.path = directory / ".pingstone"
        self.supervisor_lock = self.path / "supervisor.lock"
        self.game_input = self.path / "game.in"
        self.game_output = self.path / "game.out"
        self.hook_lock = self.path / "hook.lock"
        self._state = self.path / "state.json"
        self._status = self.path / "status.json"
        self._sent_lines = self.path / "sent"

    def create(self) -> None:
        # Whoever can write here can type on the game's console, so the umask may only narrow this.
        for folder in (self.path, self._sent_lines):
            folder.mkdir(0o755, exist_ok=True)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be this folder's only supervisor. Raises `LocalError` if that cannot be."""
        try:
            self.create()
            descriptor = claim(self.supervisor_lock)
        except OSError as error:
            raise LocalError(f"cannot write to {self.path}: {error.strerror}") from None
        if descriptor is None:
            raise LocalError(f"another supervisor is already running in {self.path.parent}")
        try:
            yield
        finally:
            os.close(descriptor)

    def load_state(self) -> SavedState:
        try:
            return msgspec.json.decode(self._state.read_bytes(), type=SavedState)
        except FileNotFoundError:
            return SavedState()
        except (OSError, ValueError) as error:
            logger.warning("ignoring %s: %s", self._state, error)
            return SavedState()

    def save_state(self, state: SavedState) -> None:
        self._save(self._state, msgspec.json.encode(state))

    def load_status(self) -> Status | None:
        try:
            return load_status(self._status.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            logger.warning("ignoring %s: %s", self._status, error)
            return None

    def save_status(self, status: Status) -> None:
        self._save(self._status, dump_status(status))

    def send_line(self, line: str) -> Path:
        """Leave a console line for the supervisor, which deletes the file once it has obeyed."""
        path = self._sent_lines / f"{time.time_ns()}-{os.getpid()}.line"
        _replace(path, os.fsencode(line))
        return path

    def take_sent_lines(self) -> Iterator[bytes]:
        """The lines that were left for us, oldest first. Each is deleted after its turn."""
        try:
            for path in sorted(self._sent_lines.glob("*.line")):
                # A line that cannot be deleted would be obeyed for ever. Renaming finds that out.
                taken = path.with_suffix(".taken")
                path.replace(taken)
                yield taken.read_bytes()
                taken.unlink()
        except OSError:
            return  # The sender sees that its line is still there, and says so.

    def _save(self, path: Path, data: bytes) -> None:
        try:
            _replace(path, data)
        except OSError as error:
            logger.warning("cannot save %s: %s", path, error.strerror)


def is_pending(sent_line: Path) -> bool:
    """Whether the supervisor has yet to obey a line from `StateFolder.send_line`."""
    return sent_line.exists() or sent_line.with_suffix(".taken").exists()


def _replace(path: Path, data: bytes) -> None:
    """Write a file so that no reader sees half of it."""
    partial = path.with_suffix(".partial")
    partial.write_bytes(data)
    partial.chmod(0o644)  # The sender of a line may be root, and the reader another user.
    partial.replace(path)
