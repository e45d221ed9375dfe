"""The little that we read from the text of a start script. When in doubt, each says nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pingstone.responder.files import read_file

_LARGEST_SCRIPT = 2**20
_SCRIPT_SUFFIXES = ("", ".sh", ".bash", ".command", ".bat", ".cmd", ".ps1")
_COMMENT = re.compile(r"(?im)(^|\s)#.*|^\s*(@?rem\b|::).*")
_ENDLESS_LOOP = re.compile(
    r"\bwhile\s+(true|:|\[+ (true|1) \]+)\s*[;\n]|\bfor\s*\(\(\s*;\s*;|\buntil\s+false\b"
)
_HARMLESS_STEP = re.compile(r"(do\s+)?(((echo|printf|sleep)\b([^$`|&>]|\$\w)*)|done|fi|)")
_JAVA_ARGUMENTS = re.compile(r"(?:\.jar|_args\.txt)\b([^;&|\n]*)")
_PORT_OPTION = re.compile(r" (?:-p|--port|--server-port)[ =]?(\d{1,5})(?![^\s;])")


def read_script(command: Sequence[str], folder: Path) -> str:
    """What a command has a shell run, without comments: the text after `-c`, or else a file's."""
    if "-c" in command[:-1]:
        return _COMMENT.sub("", command[command.index("-c") + 1])
    for path in (folder / each for each in command):
        with suppress(OSError, ValueError):
            if path.suffix.lower() in _SCRIPT_SUFFIXES and path.is_file():
                text = read_file(path, _LARGEST_SCRIPT).decode(errors="replace")
                if "\0" not in text:  # Otherwise it is a program, such as the shell itself.
                    return _COMMENT.sub("", text).replace("\\\n", " ")
    return ""


def port_in_arguments(arguments: Sequence[str]) -> int | None:
    """The port that the game's own options name, which overrides server.properties."""
    words = [each for each in arguments if not re.search(r"\s", each)]
    ports = [int(each) for each in _PORT_OPTION.findall(" ".join(["", *words]))]
    return ports[-1] if ports and 0 < ports[-1] <= 0xFFFF else None


def port_in_script(text: str) -> int | None:
    """The same, from the line that runs Java. Other lines have ports too, as for `ssh -p`."""
    return port_in_arguments(" ".join(_JAVA_ARGUMENTS.findall(text)).split())


def is_last_pause_of_loop(text: str, seconds: str, game: Sequence[str] | None) -> bool:
    """Whether a script that is running `sleep SECONDS` has nothing to do but start the game again.

    `game` is the command line of the game that has ended, if there was one.
    """
    loop = _ENDLESS_LOOP.search(text)
    # The first `sleep` that could be this one, so that no step between two of them is missed.
    pause = re.search(rf"\bsleep\s+[\"']?({re.escape(seconds)}\b|\$)", text)
    if not (loop and pause and loop.start() < pause.start()):
        return False
    body = text[loop.end() : pause.start()].lower()
    names = ("java", "$@", *(Path(each).name.lower() for each in game or () if "." in each))
    runs_game = game is None or any(name in body for name in names)
    # A loop that has a way out and does not run the game may be retrying a copy.
    has_way_out = re.search(r"\b(break|exit|return)\b", body)
    _, *rest = re.split(r"[;\n]", text[pause.start() :])
    return (runs_game or not has_way_out) and all(
        _HARMLESS_STEP.fullmatch(step.strip()) for step in rest
    )
