"""The operator's control words, and `--send` and `--while-down`, which run in another process."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from math import inf

from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.folder import StateFolder, is_pending
from pingstone.apps.supervisor.locks import claim, is_claimed
from pingstone.apps.supervisor.memory import WITH_GAME, Memory, Mode, Phase, Setback

WAKE, RESTART, EXIT = "wake", "restart", "exit"
CONTROL_WORDS = (WAKE, RESTART, EXIT, *Mode)
"""A console line that is one of these is for us, and not for the game."""

HOOK_VARIABLE = "PINGSTONE_HOOK_OF"
"""In a hook, this names the folder of the server that is waiting for it."""

_POLL = 0.05
_TIME_TO_OBEY = 20.0


class NotDoneError(Exception):
    """What was asked of the running supervisor has not had its effect."""


def send(config: Config, line: str, give_up_after: float | None = None) -> None:
    """Type a line on the console of this server's supervisor. Raises `NotDoneError` or `OSError`.

    `keep-down` and `exit` return only when the game and the hooks have ended, and ended well.
    """
    word = line.strip()
    folder = _folder_of_running_supervisor(config, is_for_server=word != EXIT)
    deadline = time.monotonic() + (give_up_after or inf)
    before = folder.load_memory()
    is_for_console = word not in (*CONTROL_WORDS, config.stop_command)
    if word not in CONTROL_WORDS and before.phase not in WITH_GAME:
        raise NotDoneError("the game is not running")
    if is_for_console and not is_claimed(folder.path / "game.out"):
        raise NotDoneError("the game was not started by pingstone, so we have no console")
    _deliver(folder, line)
    if word == Mode.KEEP_DOWN:
        _check_ending(before, _wait_until_down(folder, deadline, needs_mode=True))
    elif word == EXIT and HOOK_VARIABLE not in os.environ:
        while is_claimed(folder.supervisor_lock):
            _pause(deadline)
        if before.phase is not Phase.ASLEEP and not config.is_always_on:
            _check_ending(before, folder.load_memory())


def run_while_down(config: Config, command: str, give_up_after: float | None = None) -> int:
    """Run a shell command while the game is down, and give its exit status.

    The pause is a claim on a file (see `locks`), which the command inherits. So it lasts for as
    long as either of us lives and no longer, however we end, and the mode is never touched.
    """
    folder = _folder_of_running_supervisor(config, is_for_server=True)
    deadline = time.monotonic() + (give_up_after or inf)
    while (pause := _claim_pause(folder)) is None:
        _pause(deadline)  # Another command has its turn.
    process = None
    try:
        before = folder.load_memory()
        _deliver(folder, "")  # An empty line has the supervisor look at the claim.
        _check_ending(before, _wait_until_down(folder, deadline, needs_mode=False))
        inherited = () if sys.platform == "win32" else (pause,)
        directory = config.working_directory
        process = subprocess.Popen(command, shell=True, cwd=directory, pass_fds=inherited)
        status = process.wait()
    finally:
        if process is None or process.poll() is not None:
            with suppress(OSError):
                folder.pause_lock.unlink()  # What the command left running holds up nothing.
        os.close(pause)
    return status if status >= 0 else 128 - status


def _folder_of_running_supervisor(config: Config, *, is_for_server: bool) -> StateFolder:
    folder = StateFolder(config.state_path)
    if not is_claimed(folder.supervisor_lock):
        raise NotDoneError(f"no supervisor is running for {config.name or config.directory}")
    if is_for_server and config.is_always_on:
        raise NotDoneError(f"{config.name} is always on, so it cannot be controlled")
    return folder


def _claim_pause(folder: StateFolder) -> int | None:
    pause = claim(folder.pause_lock)
    # The last holder may have deleted the file between our opening it and claiming it.
    if pause is not None and not os.fstat(pause).st_nlink:
        os.close(pause)
        return None
    return pause


def _deliver(folder: StateFolder, line: str) -> None:
    sent_line = folder.send_line(line)
    deadline = time.monotonic() + _TIME_TO_OBEY
    try:
        while is_pending(sent_line):
            if time.monotonic() > deadline:
                raise NotDoneError(f"the supervisor has not read {sent_line}")
            time.sleep(_POLL)
    finally:
        sent_line.unlink(missing_ok=True)  # It must not be obeyed after we have given up.


def _pause(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise NotDoneError("gave up waiting for the game to end")
    time.sleep(_POLL)


def _wait_until_down(folder: StateFolder, deadline: float, *, needs_mode: bool) -> Memory:
    if os.environ.get(HOOK_VARIABLE) == str(folder.path.resolve()):
        raise NotDoneError("a hook cannot wait until its server is down, since that waits for it")
    while True:
        is_supervised = is_claimed(folder.supervisor_lock)
        memory = folder.load_memory()
        if needs_mode and memory.mode is not Mode.KEEP_DOWN:
            raise NotDoneError(f"the mode is now {memory.mode}, so the game may be running")
        if not is_supervised:
            raise NotDoneError("the supervisor has ended, and the game may be running")
        if memory.phase is Phase.ASLEEP and (needs_mode or memory.is_paused):
            return memory
        _pause(deadline)


def _check_ending(before: Memory, after: Memory) -> None:
    if after.is_unsaved:
        raise NotDoneError("the game is down, but it died before it had saved its world")
    if after.trouble is Setback.STOP_HOOK_FAILED:
        raise NotDoneError("the game is down, but the --on-stop command has failed")
    if before.was_ready and after.has_failed:
        raise NotDoneError("the game did not stop as it was asked to; see the supervisor's log")
