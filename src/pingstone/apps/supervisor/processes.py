"""Starts the game and the hooks apart from our terminal."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

Process = subprocess.Popen[bytes]


class Children:
    """The processes that we started."""

    def __init__(self) -> None:
        self._running: dict[int, Process] = {}

    def start(self, command: str | Sequence[str], **options: Any) -> Process:
        """Start a process that a terminal's Ctrl-C does not reach, and that can outlive us.

        asyncio's own subprocesses would not do: it kills them when their transport is closed.
        """
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
            process = subprocess.Popen(command, creationflags=flags, **options)
        else:
            process = subprocess.Popen(command, start_new_session=True, **options)
        self._running[process.pid] = process
        return process

    def reap(self) -> None:
        """Collect the children that have ended.

        As process 1 of a container we are also made the parent of every orphan, and those would
        stay zombies for ever.
        """
        self._running = {pid: each for pid, each in self._running.items() if each.poll() is None}
        if sys.platform == "linux" and os.getpid() == 1:
            with suppress(ChildProcessError):
                # Only look at first, because `Popen` must be the one to collect its own process.
                while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    if ended.si_pid in self._running:
                        break
                    os.waitpid(ended.si_pid, 0)


def kill_with_children(process: Process) -> None:
    if sys.platform == "win32":
        command = ["taskkill", "/f", "/t", "/pid", str(process.pid)]
        subprocess.run(command, capture_output=True, check=False)
        process.kill()  # `taskkill` may have failed, and this at least ends the process itself.
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def describe_exit(status: int) -> str:
    return f"signal {-status}" if status < 0 else f"exit status {status}"
