"""Starts processes apart from our terminal, and finds the game among everyone's.

Any process can end between two questions about it, or belong to another user. So each question
here has an answer for that too, and none raises.
"""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import psutil
from psutil import Process

from pingstone.apps.supervisor.locks import is_world_open

T = TypeVar("T")
Signature = tuple[str, str]
"""A program and its first plain argument, such as `("java", "server.jar")`."""

_SHELLS = {"sh", "bash", "dash", "ash", "zsh", "ksh", "busybox", "cmd", "powershell", "pwsh"}
_children: dict[int, subprocess.Popen[bytes]] = {}


def start_child(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start a process that a terminal's Ctrl-C does not reach, and that can outlive us.

    asyncio's own subprocesses would not do: it kills them when their transport is closed.
    """
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    child = subprocess.Popen(command, start_new_session=True, **options)
    _children[child.pid] = child
    return child


def reap_children() -> None:
    """Collect the children that have ended.

    As process 1 of a container we are also made the parent of every orphan, and those would stay
    zombies for ever.
    """
    for child in list(_children.values()):
        if child.poll() is not None:
            _children.pop(child.pid, None)
    if sys.platform == "linux" and os.getpid() == 1:
        with suppress(ChildProcessError):
            # Only look at first, because `Popen` must be the one to collect its own process.
            while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                if ended.si_pid in _children:
                    break
                os.waitpid(ended.si_pid, 0)


def ask(question: Callable[[], T], otherwise: T) -> T:
    """Ask psutil something, or have it do something, to a process that may be gone."""
    try:
        return question()
    except (psutil.Error, OSError):
        return otherwise


def is_alive(process: Process) -> bool:
    try:
        # A process shows as a zombie once its first thread has ended, while others may go on.
        is_zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        return process.is_running() and not is_zombie
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, OSError):
        return True


def everyone() -> list[Process]:
    found = (ask(partial(Process, pid), None) for pid in psutil.pids())
    return [each for each in found if each and each.pid != os.getpid()]


def command_line(process: Process) -> list[str]:
    return ask(process.cmdline, [])


def program_name(arguments: Sequence[str]) -> str:
    """The program, without its folder, its version, `.exe` and a login shell's dash."""
    return re.sub(r"^-|[\d.]*(\.exe)?$", "", Path(arguments[0]).name.lower()) if arguments else ""


def is_shell(process: Process) -> bool:
    return program_name(command_line(process)) in _SHELLS


def signature(arguments: Sequence[str]) -> Signature | None:
    """What two starts of one game have in common. A shell has none, as its forks all look alike."""
    program = program_name(arguments)
    plain = (Path(each).name for each in arguments[1:] if not each.startswith("-"))
    return (program, next(plain, "")) if program and program not in _SHELLS else None


def works_in(process: Process, folder: Path) -> bool:
    return ask(lambda: folder.samefile(process.cwd()), False)


def writes_to(process: Process, path: Path) -> bool:
    files = [each for each in _files_written_by(process) if each.path == str(path)]
    if sys.platform != "linux":
        return bool(files)
    # psutil gives a deleted file its old name, but Linux's own link leads to the file itself.
    links = (f"/proc/{process.pid}/fd/{each.fd}" for each in files)
    return any(ask(partial(path.samefile, link), False) for link in links)


def has_world_open(process: Process) -> bool:
    """Whether it has a locked `session.lock` open, wherever `--world` or `--universe` put that."""
    if sys.platform == "win32":
        return False  # Listing a process's files can take seconds there.
    paths = (Path(each.path) for each in _files_written_by(process))
    return any(path.name == "session.lock" and is_world_open(path.parent) for path in paths)


def listens_on(process: Process, port: int) -> bool:
    return any(each.laddr.port == port and not each.raddr for each in _sockets(process))


def clients_of(process: Process, port: int) -> frozenset[tuple[str, int]]:
    """The far ends of its open connections on this port."""
    sockets = (each for each in _sockets(process) if each.status == psutil.CONN_ESTABLISHED)
    return frozenset(each.raddr for each in sockets if each.laddr.port == port)


def oldest(processes: Iterable[Process]) -> Process | None:
    return min(processes, key=lambda each: (ask(each.create_time, 0.0), each.pid), default=None)


def with_descendants(roots: Collection[Process], parents: Mapping[Process, int]) -> set[Process]:
    """`parents` gives the id of each process's parent."""
    family, added = set(roots), set(roots)
    while added:
        pids = {each.pid for each in added}
        added = {each for each, parent in parents.items() if parent in pids} - family
        family |= added
    return family


def input_of(process: Process) -> str | None:
    """The path of its standard input. Only Linux tells."""
    return ask(lambda: str(Path(f"/proc/{process.pid}/fd/0").readlink()), None)


def _files_written_by(process: Process) -> list[Any]:
    files: list[Any] = ask(process.open_files, [])
    return [each for each in files if getattr(each, "mode", "w") != "r"]


def _sockets(process: Process) -> list[Any]:
    sockets: list[Any] = ask(process.net_connections, [])
    return [each for each in sockets if each.laddr]
