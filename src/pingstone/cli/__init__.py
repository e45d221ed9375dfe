"""The `pingstone` command.

Each command imports what it needs when it runs, so that none pays for another's start-up.
"""

import io
import os
import sys
from typing import Annotated

import typer

from pingstone import __version__
from pingstone.cli import ask, check, demo, doctor, lan, monitor, serve

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    *(ask.status, ask.query, check.check, doctor.doctor),
    *(serve.serve, monitor.monitor, lan.lan, demo.demo),
):
    app.command()(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pingstone {__version__}")
        raise typer.Exit


@app.callback()
def _pingstone(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Is that Minecraft server up, who is on it, and why is it down?"""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # JSON and CSV are UTF-8 whatever the locale; a terminal keeps its own encoding.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        app(prog_name="pingstone")
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            # The reader has gone. Python would complain of that again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
