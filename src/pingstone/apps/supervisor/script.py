"""The processes that our start command has made, apart from the game itself.

People start games with scripts that do more: they copy the world afterwards, wait for a key, start
the game again for ever, or leave a helper running. So once the game has ended:

- Whatever ran beside the game is a *bystander*. It is neither waited for nor harmed.
- Whatever the script does next is waited for, however long it takes.
- A script that waits for a key gets one, and one that only waits for bystanders is ended.
- A loop is ended while it pauses before the next start. If we cannot be sure from its text that it
  has nothing else to do, it is ended once it has started the next game.
"""

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from subprocess import DEVNULL
from time import monotonic

import psutil
from psutil import Process

from pingstone.apps.supervisor import processes
from pingstone.apps.supervisor.config import Pace
from pingstone.apps.supervisor.jobs import Job
from pingstone.apps.supervisor.processes import ask, command_line, is_alive, is_shell
from pingstone.apps.supervisor.script_text import is_last_pause_of_loop, read_script

_IDLE_BEFORE_FIRST_KEY = 2.0
# A script is ended only after this many looks too, since on a slow machine one can take long.
_IDLE_LOOKS = 5
# Waits until the game ($1) is a zombie, records its exit status in a file ($3), and lets its shell
# ($2) go on. This is a process of its own, so that the script finishes even if we are killed.
_THAW = """
while read -r stat < /proc/$1/stat; do
    case $stat in *") Z "*)
        status=${stat##* }
        echo $1 $((status & 127 ? -(status & 127) : status >> 8)) >> "$3"
        break
    esac
    sleep 0.05
done
kill -CONT $2
"""


class Script:
    """Follows one job's processes. Its methods look at every process, so call them on a thread."""

    def __init__(self, job: Job, pace: Pace, press_enter: Callable[[], object]) -> None:
        self._job = job
        self._pace = pace
        self._press_enter = press_enter
        self._keeper: Process | None = None
        self.members: set[Process] = set()
        """Its living processes at the last `refresh`, without the keeper and any terminals."""
        self._parents: dict[Process, int] = {}
        self._launchers: set[Process] = set()
        """The game's parent, and that one's parents."""
        self._bystanders: set[Process] = set()
        self._is_quiet = False
        """Whether the last look showed that the command had ended, and left only bystanders."""
        self._last_worked_at = monotonic()
        self._last_cpu: object = None
        self._idle_looks = 0
        self._last_key_at = -inf

    @property
    def was_ended_by_us(self) -> bool:
        """If so, its exit status says nothing about the game. "Us" may be an earlier supervisor."""
        return "ended" in self._job.read_record()

    def refresh(self, everyone: Sequence[Process]) -> None:
        roots = {each for each in (*self.members, self._keeper) if each and is_alive(each)}
        if not roots and self._job.is_in_use:
            roots = self._find_roots(everyone)
        self._parents = {each: ask(each.ppid, 0) for each in everyone} if roots else {}
        family = processes.with_descendants(roots, self._parents)
        self._bystanders = processes.with_descendants(self._bystanders & family, self._parents)
        keepers = set(filter(_is_keeper, family))
        self._keeper = processes.oldest(keepers)
        self.members = {
            each for each in family - keepers if is_alive(each) and not _is_terminal(each)
        }

    def game_is(self, game: Process) -> None:
        """Sort the members by how they stand to a game that is running."""
        self._launchers = self.members.intersection(ask(game.parents, []))
        self._bystanders = self.members - self._launchers - {game}
        self.game_is_there()

    def game_was_missed(self) -> None:
        """The game came and went under an earlier supervisor, so any strays are its leftovers."""
        self._bystanders = self.members - self._foreground()
        self._is_quiet = True

    def freeze(self, game: Process) -> None:
        """Suspend the shell that runs the game, which would otherwise take its exit status.

        A shell that reads from a pipe may be passing on the game's output, and is left to run.
        """
        shell = ask(game.parent, None)
        if sys.platform != "linux" or shell is None or shell not in self.members:
            return
        is_reading = (processes.input_of(shell) or "").startswith("pipe:")
        if is_shell(shell) and not (is_reading or _is_frozen(shell)):
            with suppress(OSError):
                thaw = [
                    "sh",
                    "-c",
                    _THAW,
                    "sh",
                    str(game.pid),
                    str(shell.pid),
                    str(self._job.record_path),
                ]
                processes.start_child(thaw, cwd="/", stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
                ask(shell.suspend, None)

    def end_launchers_of(self, game: Process) -> None:
        """End the loop that has started this game. The game itself is left unharmed."""
        self._end(self.members.intersection(ask(game.parents, [])))

    def kill(self) -> None:
        for each in self.members:
            ask(each.kill, None)

    def is_at_work(self, ended_game: Sequence[str] | None, has_newcomers: bool) -> bool:
        """With no game in sight, must we wait? `ended_game` is None if none was ever certain.

        Newcomers are anyone's processes in the server's folder that are younger than our command.
        """
        now = monotonic()
        foreground = self._foreground() - self._bystanders
        was_quiet, self._is_quiet = self._is_quiet, False
        if not foreground:
            if self._keeper and self._job.status is None:
                self._last_worked_at = now  # The keeper has yet to start the command.
                return True
            # A command that ends well before any game shows may have had tmux start one.
            is_awaited = ended_game is None and self._job.is_new and self._job.status == 0
            # A stray may be a game that `/restart` or a script's `&` has only just started.
            has_strays = bool(self.members - self._bystanders) or (is_awaited and has_newcomers)
            self._is_quiet = not has_strays
            # One look can miss a stray, since its list of processes is older than its questions.
            may_have_missed = not was_quiet and (self._job.is_in_use or is_awaited)
            waited = now - self._last_worked_at
            if has_strays or may_have_missed:
                return waited < self._pace.patience
            return is_awaited and waited < self._pace.loading_poll

        workers = {each for each in foreground if not is_shell(each)}
        pauses = {each for each in workers if _is_last_pause(each, ended_game)}
        # A script of many short commands can look idle each time, but its CPU time counts theirs.
        cpu = {each: ask(each.cpu_times, None) for each in foreground}
        last_cpu, self._last_cpu = self._last_cpu, cpu
        if pauses and (ended_game is not None or pauses == workers):
            self._end((foreground - workers) | pauses)
        elif workers:
            self._last_worked_at, self._idle_looks = now, 0
        elif cpu != last_cpu:
            self._idle_looks = 0
        elif self._idle_looks < _IDLE_LOOKS:
            self._idle_looks += 1
        elif now - self._last_worked_at >= self._pace.repeat_stop:
            self._last_worked_at, self._idle_looks = now, 0
            if frozen := next(filter(_is_frozen, foreground), None):
                ask(frozen.resume, None)  # Whatever should have thawed it was killed.
            else:
                self._end(foreground)
        # Before there was a game, a line could reach one that is about to start.
        is_idle = now - self._last_worked_at >= _IDLE_BEFORE_FIRST_KEY
        if (ended_game is not None or is_idle) and now - self._last_key_at >= self._pace.tick:
            self._last_key_at = now
            self._press_enter()
        return True

    def game_is_there(self) -> None:
        self._last_worked_at, self._is_quiet = monotonic(), False

    def _foreground(self) -> set[Process]:
        """The command and the game's launchers, with all that they are running."""
        pid = self._job.read_record().get("command")
        is_command = _leads_session if pid is None else lambda each: each.pid == pid
        roots = {each for each in self.members if each in self._launchers or is_command(each)}
        return processes.with_descendants(roots, self._parents) & self.members

    def _find_roots(self, everyone: Sequence[Process]) -> set[Process]:
        pid = self._job.read_record().get("keeper")
        roots = {each for each in everyone if each.pid == pid and _is_keeper(each)}
        if roots or sys.platform == "win32":
            return roots
        # The keeper has been killed, or pingstone 1.1 started the command without one.
        output = self._job.output.resolve()
        return {each for each in everyone if processes.writes_to(each, output)}

    def _end(self, doomed: set[Process]) -> None:
        # SIGTERM would run a script's `trap`, which often passes the signal on to the game.
        # Parents go first, so that none of them takes its child's end as the time to go on.
        while first := processes.oldest(doomed):
            doomed = doomed - {first}
            self._job.record("ended", first.pid)
            ask(first.kill, None)


def _is_keeper(process: Process) -> bool:
    return any(re.search(r"supervisor.keeper\.py$", each) for each in command_line(process))


def _is_frozen(process: Process) -> bool:
    return ask(process.status, None) == psutil.STATUS_STOPPED


def _is_terminal(process: Process) -> bool:
    return processes.program_name(command_line(process)) in ("screen", "tmux", "conhost")


def _leads_session(process: Process) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.getsid(process.pid) == process.pid
    return False


def _is_last_pause(process: Process, ended_game: Sequence[str] | None) -> bool:
    arguments, shell = command_line(process), ask(process.parent, None)
    if processes.program_name(arguments) != "sleep" or shell is None or not is_shell(shell):
        return False
    text = read_script(command_line(shell), Path(ask(shell.cwd, "")))
    return is_last_pause_of_loop(text, arguments[-1], ended_game)
