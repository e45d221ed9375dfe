"""Where results, failures and logs go."""

import os
import sys
from typing import TYPE_CHECKING, NoReturn

import typer

from pingstone.report import Report
from pingstone.text import one_line

if TYPE_CHECKING:
    from rich.console import Console

NOT_ONLINE, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    # No markup, so that `[/bold]` from a server is just text.
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


def fail(message: object, status: int = NOT_ONLINE) -> NoReturn:
    print(f"pingstone: {one_line(str(message))}", file=sys.stderr)
    raise typer.Exit(status)


def show(report: Report, as_json: bool) -> None:
    """Print one server's report, and end with status 1 unless it is online."""
    if as_json:
        print(report.to_json())
    elif report.error:
        cause, _, advice = report.error.message.rpartition("; ")
        if not cause or report.error.kind == "rejected":
            cause, advice = report.error.message, ""
        print(f"{one_line(report.address[:300])}: {cause} ({report.error.kind})", file=sys.stderr)
        if advice:
            print(f"{advice[0].upper()}{advice[1:]}.", file=sys.stderr)
    else:
        from pingstone.cli.card import print_card

        print_card(console(), report)
    if not report.online:
        raise typer.Exit(NOT_ONLINE)
