"""A game on this machine, for which we have a command.

The game is not that command, which may be a script. It is the process that holds the port or the
world's lock, whoever started it. Before it has either, we go by its command line.

Its console is a named pipe, which the next supervisor can open too. The game also has it open for
writing, so its console never sees an end of input. Where that console does not reach the game, we
stop it with SIGTERM, on which Java saves. Java does that only late in its start, so we send the
signal only to a process that has given a status. Windows has neither such pipes nor such a signal.
"""

import asyncio
import os
import sys
import threading
from collections import Counter
from collections.abc import Hashable, Set
from contextlib import suppress

from psutil import Process, pids

from pingstone.apps.supervisor import checks, keeper, processes
from pingstone.apps.supervisor.console import GameInput, last_lines
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.game import Ending, Sighting
from pingstone.apps.supervisor.jobs import Job, describe_exit
from pingstone.apps.supervisor.locks import is_world_open
from pingstone.apps.supervisor.memory import Phase
from pingstone.apps.supervisor.probe import answers, is_port_closed, is_port_taken
from pingstone.apps.supervisor.processes import ask, command_line, is_alive, signature
from pingstone.apps.supervisor.script import Script
from pingstone.apps.supervisor.script_text import port_in_arguments
from pingstone.errors import Error

# Java exits with these after SIGHUP, SIGINT and SIGTERM, once it has saved.
_CLEAN_STATUSES = (None, 0, 129, 130, 143)
# Vanilla logs this when its last save throws, and then exits with 0.
_FAILED_SAVE = "Exception stopping the server"
# A script that has started the game this often without its ever answering is looping on a crash.
_MOST_LAUNCHES = 3


class LocalGame:
    """See `Game` for the methods."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._job = Job(context, "game")
        self._script = Script(self._job, context.config.pace, lambda: self.send(b""))
        self._looking = asyncio.Lock()
        self._input: GameInput | None = None
        self.is_ours = False

        self._process: Process | None = None
        self._is_certain = False
        """Whether `_process` holds the port or the lock, and does not just look like the game."""
        self._has_answered = self._was_typed_to = self._was_signalled = False
        self._command: list[str] | None = None
        """The command line of the last process that was certain."""
        self._is_relaunched = False
        """Whether `look` has yet to report that a new process has taken the game's place."""
        self._launches: Counter[processes.Signature | None] = Counter()
        self._is_known_by_port_alone = False
        """Whether it has answered and its port is still open, though we see no process."""
        self._was_killed = False
        self._pids_before_start: Set[int] = frozenset()
        self._has_newcomers = False

    @property
    def can_stop(self) -> bool:
        return self._input is not None or (self._process is not None and sys.platform != "win32")

    def may_exist(self) -> bool:
        return is_world_open(self._context.layout.world) or self._is_port_taken()

    async def find(self) -> bool:
        self.is_ours = self._job.is_in_use
        if await asyncio.to_thread(self._survey_first) is not Sighting.GONE:
            return True
        # Another user's game, or one in a container, shows only by its answer.
        self._is_known_by_port_alone = self._is_port_taken() and await answers(self._context)
        return self._is_known_by_port_alone

    def attach(self) -> None:
        if self.is_ours:
            self._job.attach()
            self._input = GameInput.reopen(self._context.folder.game_input)

    async def start(self) -> None:
        context = self._context
        command = checks.check_game_can_start(context.config, context.layout)
        context.folder.create()
        self._pids_before_start = frozenset(pids())
        self._input, reading_end = GameInput.create(context.folder.game_input)
        try:
            self._job.start(command, stdin=reading_end)
        finally:
            os.close(reading_end)
        self.is_ours = True

    async def look(self) -> Sighting:
        self._limit_output_without_keeper()
        async with self._looking:
            if self._is_certain and self._process and is_alive(self._process):
                return self._judge_with_game()
            return await asyncio.to_thread(self._survey)

    async def polled(self, error: Error | None) -> None:
        is_known = self._has_answered and (self._process is None or is_alive(self._process))
        if error is None and not is_known:
            async with self._looking:
                await asyncio.to_thread(self._note_first_answer)
        if error is None or is_port_closed(error):
            self._is_known_by_port_alone = error is None and self._process is None

    async def connections(self) -> Set[Hashable]:
        if not (self._process and self._is_certain):
            return frozenset()
        port = self._context.layout.server_port
        return await asyncio.to_thread(processes.clients_of, self._process, port)

    async def ask_to_stop(self) -> bool:
        async with self._looking:
            return await asyncio.to_thread(self._ask_to_stop)

    def send(self, line: bytes) -> bool:
        if self._input is None or (line and not self._may_read_console()):
            return False
        self._input.send(line)
        return True

    async def kill(self) -> None:
        async with self._looking:
            await asyncio.to_thread(self._identify)
        self._was_killed = True
        self._script.kill()
        if self._process:
            ask(self._process.kill, None)

    async def finish(self) -> Ending:
        if self._input:
            self._input.close()
        await self._job.finish_output()
        lines = last_lines(self._job.output) if self.is_ours else ()
        status = self._job.status_of("game")
        description = describe_exit(status)
        if status is None and not self._script.was_ended_by_us:
            status, description = self._job.status, self._job.describe_end()
        # A machine that lost its power leaves a record without an end.
        has_no_end = "command" in self._job.read_record() and self._job.status is None
        was_cut_off = status is None and has_no_end and not self.is_ours
        if self._was_killed or was_cut_off or status not in _CLEAN_STATUSES:
            return Ending(False, description, lines)
        if any(line.endswith(_FAILED_SAVE) for line in lines):
            return Ending(False, "it logged that saving failed", lines)
        with suppress(OSError):
            if not (self._context.layout.world / "level.dat").stat().st_size:
                return Ending(False, "it left an empty level.dat", lines)
        return Ending(True, description, lines)

    def close(self) -> None:
        self._job.close(keep_output=True)
        with suppress(OSError):
            self._context.folder.game_input.unlink()  # A named pipe trips up some backup tools.

    def _is_port_taken(self) -> bool:
        return not self._context.has_game_port() and is_port_taken(self._context.layout)

    def _limit_output_without_keeper(self) -> None:
        """A game that pingstone 1.1 started writes straight to the file."""
        with suppress(OSError):
            if self._job.output.stat().st_size > 2 * keeper.LARGEST_OUTPUT:
                os.truncate(self._job.output, 0)

    def _may_read_console(self) -> bool:
        """False only if we can see that nothing passes our console on to the game."""
        game_input = processes.input_of(self._process) if self._process else None
        if game_input is None or not self._context.folder.game_input.exists():
            return True
        readers = map(processes.input_of, self._script.members)
        return game_input != os.devnull and any(map(self._is_console, readers))

    def _is_console(self, path: str | None) -> bool:
        return path == str(self._context.folder.game_input.resolve())

    # The rest runs on a thread, since it looks at every process of the machine.

    def _survey_first(self) -> Sighting:
        self._identify()
        if self._process:
            return Sighting.PRESENT
        memory = self._context.lifecycle.memory
        if memory.was_ready:
            self._command = list(memory.game_command)
            self._script.game_was_missed()
        return self._judge_without_game()

    def _survey(self) -> Sighting:
        self._identify()
        return self._judge_without_game() if self._process is None else self._judge_with_game()

    def _judge_with_game(self) -> Sighting:
        self._script.game_is_there()
        is_relaunched, self._is_relaunched = self._is_relaunched, False
        return Sighting.RELAUNCHED if is_relaunched else Sighting.PRESENT

    def _judge_without_game(self) -> Sighting:
        if is_world_open(self._context.layout.world):
            return Sighting.PRESENT
        if self._is_known_by_port_alone:
            self._script.game_is_there()
            return Sighting.PRESENT
        if not self._script.is_at_work(self._command, self._has_newcomers):
            return Sighting.GONE
        return Sighting.PRESENT if self._command is None else Sighting.ONLY_SCRIPT

    def _identify(self) -> None:
        """Bring `_process` up to date."""
        layout, script = self._context.layout, self._script
        everyone = processes.everyone()
        script.refresh(everyone)
        if self._is_certain and self._process and is_alive(self._process):
            return
        folder = self._context.config.working_directory
        in_folder = (each for each in everyone if processes.works_in(each, folder))
        suspects = [each for each in script.members.union(in_folder) if is_alive(each)]
        self._has_newcomers = any(each.pid not in self._pids_before_start for each in suspects)
        holder = processes.oldest(
            each for each in suspects if processes.listens_on(each, layout.server_port)
        ) or processes.oldest(filter(processes.has_world_open, suspects))
        game = holder or processes.oldest(filter(self._looks_like_game, suspects))
        if game and not (self._process and self._process.pid == game.pid):
            self._note_launch(game)
        self._process, self._is_certain = game, holder is not None
        if holder:
            self._take_note_of(holder)

    def _note_launch(self, game: Process) -> None:
        self._has_answered = self._was_typed_to = self._was_signalled = False
        self._is_relaunched = self._command is not None
        kind = signature(command_line(game))
        self._launches[kind] += 1
        is_unwanted = self._is_relaunched and self._context.lifecycle.phase is Phase.STOPPING
        if is_unwanted or self._launches[kind] >= _MOST_LAUNCHES:
            self._script.end_launchers_of(game)

    def _looks_like_game(self, process: Process) -> bool:
        found = signature(command_line(process))
        if found is None:
            return False
        known = signature(self._command or self._context.lifecycle.memory.game_command)
        if found == known or found[0] == "bedrock_server":
            return True
        if self.is_ours and known is None and found[0] == "java" and found[1]:
            return True
        is_member = process in self._script.members
        return not is_member and found == signature(self._context.config.command)

    def _take_note_of(self, game: Process) -> None:
        context, arguments = self._context, command_line(game)
        if self._command is None or "game" not in self._job.read_record():
            self._follow_exit_of(game)
        self._command = arguments or self._command or []
        self._script.game_is(game)
        if self.is_ours:
            context.lifecycle.memory.game_command = tuple(self._command)
        port = context.config.server_port or port_in_arguments(arguments)
        if port and not processes.listens_on(game, context.layout.server_port):
            context.layout = context.layout.with_game_on(port)

    def _follow_exit_of(self, game: Process) -> None:
        """Make this the process whose exit status says whether the world was saved."""
        self._job.record("game", game.pid)
        if sys.platform == "win32":  # There, anyone may wait for any process.

            def wait() -> None:
                if (status := ask(game.wait, None)) is not None:
                    self._job.record(game.pid, status)

            threading.Thread(target=wait, daemon=True).start()

    def _note_first_answer(self) -> None:
        self._identify()
        if self._is_relaunched:
            return  # The answer may have been the last game's.
        self._launches.clear()
        # What a loop starts during a stop must not make up for a game that died while saving.
        is_stopping = self._context.lifecycle.phase is Phase.STOPPING
        is_failure_kept = is_stopping and self._job.status_of("game") not in _CLEAN_STATUSES
        if self._process and self._is_certain and not is_failure_kept:
            self._follow_exit_of(self._process)
        self._has_answered = True

    def _ask_to_stop(self) -> bool:
        self._identify()
        game = self._process if self._is_certain else None
        if game:
            self._script.game_is(game)
        reads_console = bool(game and self._is_console(processes.input_of(game)))
        # A wrapper may have kept the last line for itself, or the game may not be reading at all.
        was_heard = reads_console and not (self._input and self._input.has_unread_lines())
        can_signal = game is not None and self._has_answered and sys.platform != "win32"
        prefers_signal = can_signal and self._was_typed_to and not was_heard
        if game and reads_console:
            self._script.freeze(game)
        if not prefers_signal and self.send(os.fsencode(self._context.config.stop_command)):
            self._was_typed_to = True
            return True
        if game and can_signal and not self._was_signalled:
            self._context.log.info("its console is out of our reach, so it gets SIGTERM")
            self._was_signalled = True
            self._script.freeze(game)
            ask(game.terminate, None)
        return can_signal
