"""Runs the operator's `--on-start` and `--on-stop` commands."""

import asyncio
import os
import re
import subprocess
from pathlib import Path

from pingstone.responder.logs import logger
from pingstone.supervisor.processes import Children, describe_exit

_POLL = 0.05
_UNSAFE_IN_A_SHELL = re.compile(r"[^A-Za-z0-9_.]")


async def run_hook(
    flag: str, command: str, directory: Path, variables: dict[str, str], children: Children
) -> None:
    """Run a command in the shell, and wait for it. A failure is logged, and changes nothing.

    The command is the operator's own text, and nothing is ever put into it. Details go in
    variables, and even those are reduced to harmless characters: a player chooses their own name,
    and both `cmd.exe` and `eval` read a variable's value as code.
    """
    safe = {name: _UNSAFE_IN_A_SHELL.sub("_", value) for name, value in variables.items()}
    try:
        process = children.start(
            command, shell=True, cwd=directory, env=os.environ | safe, stdin=subprocess.DEVNULL
        )
    except OSError as error:
        logger.error("cannot run the %s command: %s", flag, error)
        return
    while process.poll() is None:
        await asyncio.sleep(_POLL)
    if process.returncode:
        logger.error("the %s command failed, with %s", flag, describe_exit(process.returncode))
