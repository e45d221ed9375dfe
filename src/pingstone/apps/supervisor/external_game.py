"""A game that something else runs: a container, a panel, another machine, or one that is always on.

We have at most a `start` and a `stop` command, and never assume that either did what it says. The
port tells whether there is a game, and so does the world's lock if we know the folder.
"""

import asyncio
from collections.abc import Hashable, Set
from math import inf
from time import monotonic

from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.game import Ending, Sighting
from pingstone.apps.supervisor.hooks import job_of_this_step, run_command
from pingstone.apps.supervisor.jobs import Job
from pingstone.apps.supervisor.locks import is_world_open
from pingstone.apps.supervisor.memory import Phase
from pingstone.apps.supervisor.probe import answers, is_port_closed
from pingstone.errors import OUR_OWN_KINDS, Error

# One request can fail for a lost packet, so the port must be closed this many times in a row.
_CLOSED_POLLS = 2


class ExternalGame:
    """See `Game` for the methods."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.is_ours = self.can_stop = not context.config.is_always_on
        self._jobs: list[Job] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._is_stopping = False
        self._command_ended_at = inf
        """When the last command ended. It is infinite while that runs."""
        self._has_command_failed = False
        self._last_heard_at = monotonic()
        """When it last gave a status, or was given a command."""
        self._was_open = False
        self._closed_polls = 0

    def may_exist(self) -> bool:
        return not self._context.has_game_port()

    async def find(self) -> bool:
        # A game that was starting or saving when the last supervisor ended gives no status.
        is_busy = self._context.lifecycle.phase in (Phase.STARTING, Phase.STOPPING)
        if is_busy and job_of_this_step(self._context).was_started:
            return True
        return self._is_world_open() or (self.may_exist() and await answers(self._context))

    def attach(self) -> None:
        if job_of_this_step(self._context).was_started:
            self._run("stop" if self._context.lifecycle.phase is Phase.STOPPING else "start")
        else:
            self._was_open = True

    async def start(self) -> None:
        self._run("start")

    async def look(self) -> Sighting:
        config, now = self._context.config, monotonic()
        since_command = now - self._command_ended_at
        is_closed = self._closed_polls >= _CLOSED_POLLS
        if (
            self._is_stopping
            and self._last_heard_at - self._command_ended_at > config.pace.patience
        ):
            self._context.log.error("the stop command has ended, but the game still answers")
            self._is_stopping = False
            return Sighting.STOP_IGNORED
        if now - self._last_heard_at >= config.start_grace:
            is_gone = is_closed or not self._context.lifecycle.occupancy.relayed
        elif self._is_stopping:
            # The game closes its port before it saves, and most stop commands wait for the save.
            is_gone = is_closed and since_command >= config.pace.loading_poll
        elif self._was_open:
            is_gone = is_closed
        else:
            is_gone = (
                is_closed and self._has_command_failed and since_command >= config.pace.slow_poll
            )
        return Sighting.GONE if is_gone and not self._is_world_open() else Sighting.PRESENT

    async def polled(self, error: Error | None) -> None:
        if error and is_port_closed(error):
            self._closed_polls += 1
        elif error is None or error.kind not in OUR_OWN_KINDS:
            self._closed_polls = 0
            # A forwarder may take connections long before there is a game behind it.
            self._was_open |= error is None or self._command_ended_at < inf
        if error is None:
            self._last_heard_at = monotonic()

    async def connections(self) -> Set[Hashable]:
        return frozenset()

    async def ask_to_stop(self) -> bool:
        lifecycle = self._context.lifecycle
        if lifecycle.memory.was_ready and not self._is_stopping:
            self._run("stop")
        return self._is_stopping

    def send(self, line: bytes) -> bool:
        return False

    async def kill(self) -> None:
        """It is not ours to kill, and its table cannot have `kill_after`."""

    async def finish(self) -> Ending:
        for task in self._tasks:
            task.cancel()  # A command that hangs is left to itself.
        await asyncio.gather(*self._tasks, return_exceptions=True)
        is_closed = self._closed_polls > 0
        return Ending(True, "its port is closed" if is_closed else "it gives no status")

    def close(self) -> None:
        for job in self._jobs:
            job.close()

    def _is_world_open(self) -> bool:
        return bool(self._context.config.directory) and is_world_open(self._context.layout.world)

    def _run(self, key: str) -> None:
        job = job_of_this_step(self._context)
        command = getattr(self._context.config, key)

        async def run() -> None:
            succeeded = await run_command(self._context, job, key, command)
            if job is self._jobs[-1]:
                self._command_ended_at, self._has_command_failed = monotonic(), not succeeded

        self._is_stopping = key == "stop"
        self._command_ended_at, self._last_heard_at = inf, monotonic()
        self._jobs.append(job)
        self._tasks.append(asyncio.create_task(run()))
