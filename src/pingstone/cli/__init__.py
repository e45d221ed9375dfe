"""The `pingstone` command. Subcommand NAME is the function NAME in the module `cli.NAME`."""

import gc
import io
import os
import sys
from importlib import import_module

import click

from pingstone._common.version import __version__
from pingstone.cli.variables import read_flags_from_variables

_COMMANDS = (
    *("status", "query", "check", "doctor", "watch", "serve", "supervise"),
    *("monitor", "history", "api", "lan", "demo"),
)
_LONG_RUNNING = ("watch", "serve", "supervise", "monitor", "api", "demo")
_OTHER_NAMES = {"ping": "status", "diagnose": "doctor", "server": "serve", "card": "check"}


class _Commands(click.Group):
    """Imports a command's module only to run it, so that none pays for another's start-up."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"pingstone.cli.{name}"), name)
        if name in _LONG_RUNNING:
            read_flags_from_variables(command)
        return command

    def resolve_command(
        self, context: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests only among the commands that it has loaded, and we load none in advance.
        name = args[0]
        if name not in _COMMANDS and not name.startswith("-") and not context.resilient_parsing:
            context.fail(f"No such command {name!r}.{_suggestion(name)}")
        resolved = super().resolve_command(context, args)
        # The modules last as long as we do. Searching them for garbage, as the collector does at
        # exit, would add a tenth to the time of one check.
        gc.freeze()
        return resolved

    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except KeyboardInterrupt:
            sys.exit(130)  # click would say 1, which here means "not online"


def _suggestion(typed: str) -> str:
    if "." in typed or ":" in typed:
        return f" Did you mean {'check ' + typed!r}?"
    from difflib import get_close_matches  # Only a mistake needs this, so start-up is spared it.

    matches = get_close_matches(typed.lower(), [*_COMMANDS, *_OTHER_NAMES], n=1)
    return f" Did you mean {_OTHER_NAMES.get(matches[0], matches[0])!r}?" if matches else ""


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="pingstone %(version)s")
def pingstone() -> None:
    """Is that Minecraft server up, who is on it, and why is it down?"""


def main() -> None:
    """The entry point of the installed command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # JSON and CSV are UTF-8 whatever the locale; a terminal keeps its own encoding.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        pingstone(prog_name="pingstone")
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            # The reader has gone. Python would complain of that again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
