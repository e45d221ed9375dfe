"""The game's process, whether we started it or found it running.

The game must survive our death, so nothing that it needs belongs to our process:

- Its output goes to a file. A pipe would break, or fill up and block the game, once we are gone.
- That file is claimed (see `locks`), and the game inherits the claim. So the next supervisor knows
  that it runs, and so do we if the command was a script that started the game and left.
- Its input is a named pipe, which the next supervisor can open to type `stop`. The game has it
  open for writing too, so its console never sees an end of input.

Windows has no such pipes. There, a game that outlives us is recognised but left alone.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from pingstone.apps.supervisor.console import GameInput, GameOutput
from pingstone.apps.supervisor.folder import StateFolder
from pingstone.apps.supervisor.locks import claim, is_claimed, is_world_open
from pingstone.apps.supervisor.processes import Children, Process, describe_exit, kill_with_children
from pingstone.errors import LocalError


class Game:
    """One run of the game. Get it from `start` or `find`, and `close` it when it has ended."""

    def __init__(self, folder: StateFolder, world: Path) -> None:
        self._folder = folder
        self._world = world
        self._process: Process | None = None
        self._input: GameInput | None = None
        self._output: GameOutput | None = None
        self._has_opened_world = False

    @classmethod
    def find(cls, folder: StateFolder, world: Path) -> Self | None:
        """The game that an earlier supervisor, or anyone else, left running on this world."""
        game = cls(folder, world)
        if is_claimed(folder.game_output):
            game._output = GameOutput(folder.game_output)
            with suppress(OSError):
                game._input = GameInput(_open_writing_end(folder.game_input))
            return game
        return game if is_world_open(world) else None

    @classmethod
    def start(
        cls,
        command: Sequence[str],
        directory: Path,
        folder: StateFolder,
        world: Path,
        children: Children,
    ) -> Self:
        """Raises `OSError` if the process cannot be started."""
        game = cls(folder, world)
        folder.create()
        folder.game_output.unlink(missing_ok=True)
        with ExitStack() as inherited, ExitStack() as on_failure:
            output = claim(folder.game_output)
            if output is None:
                raise LocalError(f"another process is writing to {folder.game_output}")
            inherited.callback(os.close, output)
            reading_end, writing_end = _make_input_pipe(folder.game_input)
            inherited.callback(os.close, reading_end)
            game._input = GameInput(writing_end)
            on_failure.callback(game._input.close)
            game._output = GameOutput(folder.game_output)
            on_failure.callback(game._output.stop)
            game._process = children.start(
                command,
                cwd=directory,
                stdin=reading_end,
                stdout=output,
                stderr=subprocess.STDOUT,
                # A third copy keeps the claim in a game whose script redirects both streams.
                pass_fds=() if sys.platform == "win32" else (output,),
            )
            on_failure.pop_all()
        return game

    @property
    def pid(self) -> int | None:
        """None unless we started it."""
        return self._process.pid if self._process else None

    @property
    def has_console(self) -> bool:
        return self._input is not None

    def is_running(self) -> bool:
        try:
            if is_world_open(self._world):
                self._has_opened_world = True
                return True
            if self._process and self._process.poll() is None:
                return True
            if self._process and self._has_opened_world:
                return False  # The world is closed, so whatever a script left behind is no game.
            return is_claimed(self._folder.game_output)
        except OSError:
            return True  # We may be out of descriptors, and must not guess that it has ended.

    def send(self, line: bytes) -> None:
        if self._input:
            self._input.send(line)

    def kill(self) -> bool:
        """Whether it could be killed. A process that we did not start is not ours to kill."""
        if self._process:
            kill_with_children(self._process)
        return self._process is not None

    def describe_end(self) -> str:
        status = self._process.poll() if self._process else None
        return "exit status unknown" if status is None else describe_exit(status)

    def last_lines(self) -> list[str]:
        return self._output.last_lines() if self._output else []

    async def close(self) -> None:
        """Tidy up after a game that has ended."""
        if self._input:
            self._input.close()
        if self._output:
            await self._output.close()
        with suppress(OSError):
            self._folder.game_input.unlink()  # A named pipe would trip up some backup tools.
        with suppress(OSError):
            if is_claimed(self._folder.game_output):
                self._folder.game_output.unlink()  # Or else a script's leftovers pass for a game.


def _make_input_pipe(path: Path) -> tuple[int, int]:
    """The game's end and ours. The pipe has no name where the file system cannot give it one."""
    if sys.platform != "win32":
        with suppress(OSError):
            path.unlink(missing_ok=True)
            os.mkfifo(path, 0o600)
            return os.open(path, os.O_RDWR), _open_writing_end(path)
    return os.pipe()


def _open_writing_end(path: Path) -> int:
    """Raises `OSError`, rather than waiting, if no game has the pipe open."""
    if sys.platform == "win32":
        raise FileNotFoundError(path)
    descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor
