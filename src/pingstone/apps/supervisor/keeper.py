"""A small program that runs one command for the supervisor, and outlives the supervisor.

    standard input   goes to the command
    standard output  is a file, which gets the command's output and is emptied whenever it is full
    standard error   is a file, in which it records who it is, and who ended with what status

So the command never waits for a reader, cannot fill the disk, and ends with a status that the next
supervisor can read. It is run by its path and imports nothing of ours, to stay small and quick.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

COMMAND_VARIABLE = "PINGSTONE_KEPT_COMMAND"
"""Holds JSON: a list of arguments, or a string for the shell."""
LARGEST_OUTPUT = 4 * 2**20

_OUTPUT, _RECORD = 1, 2
_TIME_FOR_READER = 0.2
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_RUN = 127


def main() -> int:
    command = json.loads(os.environ.pop(COMMAND_VARIABLE))
    _record("keeper", os.getpid())
    reading_end, writing_end = os.pipe()
    inherited = _prepare(reading_end)
    try:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            stdout=writing_end,
            stderr=writing_end,
            start_new_session=True,
            pass_fds=inherited,
        )
    except OSError as error:
        _record("errno", error.errno or 0)
        return _CANNOT_RUN
    os.close(writing_end)
    _record("command", process.pid)
    threading.Thread(target=_copy_output, args=[reading_end]).start()
    return _wait_for_all(process)


def _record(key: object, number: int) -> None:
    with suppress(OSError):
        os.lseek(_RECORD, 0, os.SEEK_END)  # On Windows, a file that is inherited does not append.
        os.write(_RECORD, f"{key} {number}\n".encode())


def _copy_output(source: int) -> None:
    size = 0
    while chunk := os.read(source, 65_536):
        try:
            size += os.write(_OUTPUT, chunk)
        except OSError:
            size = LARGEST_OUTPUT if size else 0  # The disk is full, and the world needs the room.
        if size >= LARGEST_OUTPUT:
            time.sleep(_TIME_FOR_READER)
            with suppress(OSError):
                os.ftruncate(_OUTPUT, 0)
                os.lseek(_OUTPUT, 0, os.SEEK_SET)
            size = 0


if sys.platform == "win32":

    def _prepare(_: int) -> tuple[int, ...]:
        return ()

    def _wait_for_all(process: "subprocess.Popen[bytes]") -> int:
        _record(process.pid, process.wait())
        return process.returncode

else:

    def _prepare(output: int) -> tuple[int, ...]:
        """Get ready to outlast the command. The result is the descriptors that it inherits."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        # If we are killed all the same, this shell sees its pipe end, and discards the command's
        # output from then on. Without a reader, the command's next line could be its death.
        our_end, _ = os.pipe()
        standby = "exec 3<&0; (read _ <&2; exec cat <&3) &"
        with suppress(OSError):
            subprocess.run(
                standby,
                shell=True,
                cwd="/",
                stdin=output,
                stdout=subprocess.DEVNULL,
                stderr=our_end,
            )
        if sys.platform == "linux":
            # This makes us the parent of a game whose script has left it, so we learn its status.
            with suppress(ImportError, OSError):
                import ctypes

                ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        return (os.dup(_OUTPUT),)  # The file is claimed, and the command keeps that claim alive.

    def _wait_for_all(process: "subprocess.Popen[bytes]") -> int:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                _record(pid, os.waitstatus_to_exitcode(status))
                if pid == process.pid:
                    process.returncode = os.waitstatus_to_exitcode(status)
        return process.returncode


if __name__ == "__main__":
    sys.exit(main())
