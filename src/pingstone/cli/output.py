"""Where results, failures and logs go."""

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NoReturn

from pingstone.cli.flags import usage_errors
from pingstone.errors import Error
from pingstone.report import Report, report_of, report_of_failure
from pingstone.results import Status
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
    sys.exit(status)


def ask(call: Callable[..., Status], address: str, **options: Any) -> Report:
    try:
        with usage_errors():
            return report_of(address, call(address, **options))
    except Error as error:
        return report_of_failure(address, error)


def show(report: Report, as_json: bool) -> None:
    """Print one server's report, and end with status 1 unless it is online."""
    if as_json:
        print(report.to_json())
    elif report.error:
        cause, _, advice = report.error.message.rpartition("; ")
        if not cause or report.error.kind == "rejected":
            cause, advice = report.error.message, ""
        print(f"pingstone: {cause} ({report.error.kind})", file=sys.stderr)
        if advice:
            print(f"{advice[0].upper()}{advice[1:]}.", file=sys.stderr)
    else:
        from pingstone.cli.card import print_card

        print_card(console(), report)
    if not report.online:
        sys.exit(NOT_ONLINE)


def require_extra(extra: str, *modules: str) -> None:
    """End with the command that installs `extra`, unless all of its `modules` are there."""
    missing = [name for name in modules if find_spec(name) is None]
    if missing:
        fail(
            f"this needs the extra `{extra}`, and {missing[0]} is not installed; run: "
            f'pip install "pingstone[{extra}]", or in a clone: pip install ".[{extra}]"',
            WRONG_USAGE,
        )
