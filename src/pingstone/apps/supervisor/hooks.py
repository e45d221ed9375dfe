"""Runs the operator's shell commands: the two hooks, and a table's `start` and `stop`."""

import asyncio
import re
from contextlib import suppress

from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.controls import HOOK_VARIABLE
from pingstone.apps.supervisor.jobs import Job
from pingstone.apps.supervisor.locks import is_claimed

_UNSAFE_IN_A_SHELL = re.compile(r"[^A-Za-z0-9_.]")


def job_of_this_step(context: Context) -> Job:
    """The present phase's command, under the name that an earlier supervisor would have used."""
    return Job(context, f"step-{context.lifecycle.memory.step}")


def forget_earlier_steps(context: Context) -> None:
    """Remove the files of commands that a killed supervisor had no more use for."""
    present = job_of_this_step(context).output.stem
    for name in {path.stem for path in context.folder.path.glob("step-*")} - {present}:
        Job(context, name).close()


async def run_command(context: Context, job: Job, label: str, command: str, **details: str) -> bool:
    """Run a command, unless an earlier supervisor did, and wait for it. Did it succeed?

    The command is the operator's own text, and nothing is ever put into it. Details go in
    variables, and even those are reduced to harmless characters: a player chooses their own name,
    and both `cmd.exe` and `eval` read a variable's value as code.
    """
    variables = {name: _UNSAFE_IN_A_SHELL.sub("_", value) for name, value in details.items()}
    variables[HOOK_VARIABLE] = str(context.folder.path.resolve())
    try:
        if job.was_started:
            context.log.info("an earlier supervisor ran the %s command; waiting for it", label)
            job.attach()
        else:
            job.start(command, variables=variables)
        await job.wait()
    except OSError as error:
        context.log.error("cannot run the %s command: %s", label, error)
        return False
    finally:
        await job.finish_output()
    if job.status != 0:
        context.log.error("the %s command failed, with %s", label, job.describe_end())
    return job.status == 0


async def wait_for_hook_of_1_1(context: Context) -> bool:
    """Whether pingstone 1.1 was killed during a hook, which has now ended. It kept no status."""
    lock = context.folder.path / "hook.lock"
    with suppress(OSError):
        if is_claimed(lock):
            context.log.info("an earlier supervisor ran a hook; to go on now, delete %s", lock)
        while is_claimed(lock):
            await asyncio.sleep(context.config.pace.process_poll)
        lock.unlink()
        return True
    return False
