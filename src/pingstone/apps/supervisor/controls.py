"""The operator's control words, and `--send`, which types a line from another process."""

import time
from pathlib import Path

from pingstone.apps.supervisor.folder import StateFolder, is_pending
from pingstone.apps.supervisor.lifecycle import Mode, Phase
from pingstone.apps.supervisor.locks import is_claimed

WAKE = "wake"
CONTROL_WORDS = (WAKE, *Mode)
"""A console line that is one of these is for us, and not for the game."""

_POLL = 0.05
_TIME_TO_OBEY = 10.0


class NotSentError(Exception):
    """A line from `--send` has not had its effect."""


def send(directory: Path, line: str) -> None:
    """Type a line on the console of this folder's supervisor. Raises `NotSentError` or `OSError`.

    `keep-down` returns only when the game and the hooks have ended, so that a backup can follow it.
    """
    folder = StateFolder(directory)
    if not is_claimed(folder.supervisor_lock):
        raise NotSentError(f"no supervisor is running in {directory}")
    word = line.strip()
    if word not in CONTROL_WORDS and not is_claimed(folder.game_output):
        raise NotSentError("the game is not running, or was not started by pingstone")
    _deliver(folder, line)
    if word == Mode.KEEP_DOWN:
        _wait_until_down(folder)


def _deliver(folder: StateFolder, line: str) -> None:
    sent_line = folder.send_line(line)
    deadline = time.monotonic() + _TIME_TO_OBEY
    try:
        while is_pending(sent_line):
            if time.monotonic() > deadline:
                raise NotSentError(f"the supervisor has not read {sent_line}")
            time.sleep(_POLL)
    finally:
        sent_line.unlink(missing_ok=True)  # It must not be obeyed after we have given up.


def _wait_until_down(folder: StateFolder) -> None:
    while True:
        is_supervised = is_claimed(folder.supervisor_lock)
        state = folder.load_state()
        if state.mode is not Mode.KEEP_DOWN:
            raise NotSentError(f"the mode is now {state.mode}, so the game may be running")
        is_in_use = is_claimed(folder.game_output) or is_claimed(folder.hook_lock)
        if state.phase is Phase.ASLEEP and not is_in_use:
            return
        if not is_supervised:
            raise NotSentError("the supervisor has ended, and the game may be running")
        time.sleep(_POLL)
