"""Runs the operator's `--on-start` and `--on-stop` commands.

A hook may be copying or moving the world, so the game must never start beside one. A hook outlives
a supervisor that is killed, so it inherits a claim (see `locks`) for the next supervisor to see.
"""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.folder import StateFolder
from pingstone.apps.supervisor.locks import claim, is_claimed
from pingstone.apps.supervisor.processes import describe_exit
from pingstone.responder.logs import logger

_POLL = 0.05
_UNSAFE_IN_A_SHELL = re.compile(r"[^A-Za-z0-9_.]")


async def wait_for_earlier_hook(folder: StateFolder) -> None:
    """Wait for any hook that a killed supervisor left running."""
    with suppress(OSError):  # The game's start needs this folder too, and reports the failure.
        if is_claimed(folder.hook_lock):
            logger.info(
                "waiting for a command that an earlier supervisor left running; "
                "to go on without it, delete %s",
                folder.hook_lock,
            )
        while is_claimed(folder.hook_lock):
            await asyncio.sleep(_POLL)


async def run_hook(flag: str, command: str, variables: dict[str, str], context: Context) -> None:
    """Run a command in the shell, and wait for it. A failure is logged, and changes nothing.

    The command is the operator's own text, and nothing is ever put into it. Details go in
    variables, and even those are reduced to harmless characters: a player chooses their own name,
    and both `cmd.exe` and `eval` read a variable's value as code.
    """
    safe = {name: _UNSAFE_IN_A_SHELL.sub("_", value) for name, value in variables.items()}
    try:
        with _claim_to_inherit(context.folder.hook_lock) as descriptors:
            process = context.children.start(
                command,
                shell=True,
                cwd=context.config.directory,
                env=os.environ | safe,
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
            )
    except OSError as error:
        logger.error("cannot run the %s command: %s", flag, error)
        return
    while process.poll() is None:
        await asyncio.sleep(_POLL)
    with suppress(OSError):
        context.folder.hook_lock.unlink()  # What the hook left in the background holds up nothing.
    if process.returncode:
        logger.error("the %s command failed, with %s", flag, describe_exit(process.returncode))


@contextmanager
def _claim_to_inherit(path: Path) -> Iterator[tuple[int, ...]]:
    """The descriptor of a claim on the file. Windows cannot pass one on, so there it is empty."""
    descriptor = None
    if sys.platform != "win32":
        with suppress(OSError):  # On a full disk the hook is still run, as it may be the remedy.
            descriptor = claim(path)
    if descriptor is None:
        yield ()
        return
    try:
        yield (descriptor,)
    finally:
        os.close(descriptor)
