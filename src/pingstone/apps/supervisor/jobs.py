"""A command that outlives us: the game's, a hook, or one that starts or stops a container.

Nothing that it needs belongs to our process. It runs under a `keeper`, and has two files in our
folder: NAME.out for its output, and NAME.record for what the keeper saw. The first is claimed (see
`locks`) for as long as any of its processes lives. So the next supervisor can pick it up.
"""

import asyncio
import errno
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pingstone.apps.supervisor import keeper
from pingstone.apps.supervisor.console import OutputCopier
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.locks import claim, is_claimed
from pingstone.apps.supervisor.processes import start_child
from pingstone.errors import LocalError

_POLL = 0.02
_POLLS_FOR_LAST_OUTPUT = 15


class Job:
    """One run of a command. `start` it, or `attach` to it if it `was_started`; then `close` it."""

    def __init__(self, context: Context, name: str) -> None:
        self._context = context
        self.output = context.folder.path / f"{name}.out"
        self.record_path = self.output.with_suffix(".record")
        self._keeper: subprocess.Popen[bytes] | None = None
        self._copier: OutputCopier | None = None

    @property
    def was_started(self) -> bool:
        """Whether it runs, or has run to its end. One that a power cut ended must be run again."""
        return self.is_in_use or self.status is not None

    @property
    def is_new(self) -> bool:
        """Whether this supervisor started it."""
        return self._keeper is not None

    @property
    def is_in_use(self) -> bool:
        """Whether any of its processes lives, even one that it left in the background."""
        try:
            return is_claimed(self.output)
        except OSError:
            return True  # We may be out of descriptors, and must not guess that it has ended.

    @property
    def status(self) -> int | None:
        """The command's exit status. None if it has not ended, or nobody saw how."""
        status = self.status_of("command")
        return self._keeper.poll() if status is None and self._keeper else status

    def status_of(self, role: str) -> int | None:
        record = self.read_record()
        return record.get(str(record.get(role)))

    def read_record(self) -> dict[str, int]:
        """The ids of the `keeper`, the `command` and the `game`, and the status of each id."""
        try:
            lines = [
                line.rpartition(" ") for line in self.record_path.read_text("latin-1").split("\n")
            ]
        except OSError:
            return {}
        return {key: int(text) for key, _, text in lines if text.removeprefix("-").isdecimal()}

    def record(self, key: object, number: int) -> None:
        with suppress(OSError), self.record_path.open("a") as file:
            file.write(f"{key} {number}\n")

    def start(
        self,
        command: str | Sequence[str],
        stdin: int = subprocess.DEVNULL,
        variables: Mapping[str, str] = {},
    ) -> None:
        """Start a list of arguments, or a string for the shell. Raises `OSError`."""
        self._context.folder.create()
        self.record_path.unlink(missing_ok=True)
        self.output.unlink(missing_ok=True)
        output = claim(self.output)
        if output is None:
            raise LocalError(f"another process is writing to {self.output}")
        try:
            self.attach()
            with self.record_path.open("ab") as record:
                self._keeper = start_child(
                    [sys.executable, "-I", "-S", keeper.__file__],
                    cwd=self._context.config.working_directory,
                    env={**os.environ, **variables, keeper.COMMAND_VARIABLE: json.dumps(command)},
                    stdin=stdin,
                    stdout=output,
                    stderr=record,
                )
            self.record("keeper", self._keeper.pid)
        finally:
            os.close(output)

    def attach(self) -> None:
        """Show its output from now on."""
        with suppress(OSError):
            self._copier = OutputCopier(self.output, self._context.config.name)

    async def wait(self) -> None:
        """Wait for the command itself. What it leaves in the background holds up nothing."""
        pause = _POLL
        while self.status is None and self.is_in_use:
            await asyncio.sleep(pause)
            pause = min(pause * 1.2, self._context.config.pace.tick)

    def describe_end(self) -> str:
        number = self.read_record().get("errno")
        if number is None:
            return describe_exit(self.status)
        problem = f"it cannot be run: {os.strerror(number)}"
        # The system's own words mislead when a script's first line is wrong.
        if number in (errno.ENOENT, errno.ENOEXEC) and sys.platform != "win32":
            problem += "; a script needs a first line such as #!/bin/sh, and Unix line endings"
        return problem

    async def finish_output(self) -> None:
        """Show the last of its output, which the keeper may still be writing."""
        for _ in range(_POLLS_FOR_LAST_OUTPUT):
            if not self.is_in_use:
                break
            await asyncio.sleep(_POLL)
        if self._copier:
            await self._copier.close()

    def close(self, *, keep_output: bool = False) -> None:
        """Forget it, once its result is saved. Otherwise its leftovers would pass for it."""
        _remove(self.record_path)
        if self.is_in_use or not keep_output:
            _remove(self.output)


def describe_exit(status: int | None) -> str:
    if status is None:
        return "exit status unknown"
    return f"signal {-status}" if status < 0 else f"exit status {status}"


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
