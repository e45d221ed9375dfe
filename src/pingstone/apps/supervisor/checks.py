"""Finds what would make a start fail.

The game exits with status 0 after most of these, so its exit would tell the operator nothing.
"""

import os
import shutil
import socket
import sys
from pathlib import Path

from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.layout import Layout
from pingstone.errors import LocalError
from pingstone.net.binding import bind
from pingstone.responder.files import read_file
from pingstone.responder.properties import parse_properties

_LARGEST_EULA = 2**20
# Spigot and Paper take this in place of eula.txt.
_EULA_ARGUMENT = "-Dcom.mojang.eula.agree=true"


def find_command(config: Config) -> list[str]:
    """The command, with the full path of its program. Raises `ValueError` if there is none.

    A relative path starts from the server's folder, because that is where the command runs.
    """
    name, *arguments = config.command
    in_folder = config.working_directory.absolute() / name
    is_path = os.sep in name or "/" in name
    program = shutil.which(in_folder if is_path else name)
    if program is None and sys.platform == "win32":
        program = shutil.which(in_folder)
    if program:
        return [str(Path(program).absolute()), *arguments]
    if not in_folder.is_file():
        where = f"there is no {in_folder}" if is_path else "it is not on the PATH"
        raise ValueError(f"command not found: {name}; {where}")
    if not is_path:
        raise ValueError(f"command not found: {name}; for the one in the folder, write ./{name}")
    raise ValueError(f"{in_folder} is not executable; run chmod +x on it")


def eula_problem(config: Config) -> str | None:
    """What to tell the operator if eula.txt is unsigned. Proxies have no such file."""
    path = config.working_directory / "eula.txt"
    if _EULA_ARGUMENT in config.command:
        return None
    try:
        answer = parse_properties(read_file(path, _LARGEST_EULA)).values.get("eula", "")
    except ValueError:
        return None
    if answer.strip().lower() == "true":
        return None
    return f"the EULA is not signed; read it, and if you agree, set eula=true in {path}"


def check_game_can_start(config: Config, layout: Layout) -> list[str]:
    """The command to run. Raises `ValueError` or `LocalError` with the reason not to."""
    command = find_command(config)
    problem = eula_problem(config)
    if problem:
        raise ValueError(problem)
    kind = socket.SOCK_DGRAM if layout.edition == "bedrock" else socket.SOCK_STREAM
    try:
        bind(layout.server_ip, layout.server_port, kind).close()
    except LocalError as error:
        # What holds the port may be an older game on this very world, which takes no lock.
        raise LocalError(f"the game {error}", "listen") from None
    return command
