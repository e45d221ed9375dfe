"""How every command prints a result, a warning or a failure, and which exit status it gives."""

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from msgspec.structs import replace

from pingstone.cli.flags import usage_errors
from pingstone.errors import Error
from pingstone.net.task import unix_time
from pingstone.report import Failure, Report, report_of, report_of_failure
from pingstone.results import Status
from pingstone.text import one_line

if TYPE_CHECKING:
    from rich.console import Console

NOT_ONLINE, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def console(*, stderr: bool = False) -> "Console":
    """A rich console. rich is imported late, because JSON output does not need it."""
    from rich.console import Console

    # Markup is off, so that `[/bold]` from a server is just text.
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        no_color=False,  # rich before 14 would take an empty NO_COLOR for a set one
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )


def fail(message: object, status: int = NOT_ONLINE) -> NoReturn:
    """End the command with one line on standard error."""
    print(f"pingstone: {one_line(str(message))}", file=sys.stderr)
    sys.exit(status)


def warn(message: str) -> None:
    """Print a warning on standard error, over a list's progress bar if there is one."""
    erase_line = "\r\x1b[K" if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else ""
    sys.stderr.write(f"{erase_line}pingstone: warning: {one_line(message)}\n")


def ask(call: Callable[..., Status], address: str, **options: Any) -> Report:
    """Make a library call that raises on failure, and give its outcome as a report."""
    try:
        with usage_errors():
            report = report_of(address, call(address, **options))
    except Error as error:
        report = report_of_failure(address, error)
    return replace(report, checked_at=unix_time())


def show(report: Report, as_json: bool) -> None:
    """Print one server's report, and end with status 1 unless it is online."""
    print_report(report, as_json)
    if not report.online:
        sys.exit(NOT_ONLINE)


def print_report(report: Report, as_json: bool) -> None:
    """What answered goes to standard output, and why it is not online to standard error."""
    if as_json:
        print(report.to_json())
        return
    if report.via:
        from pingstone.cli.card import print_card

        print_card(console(), report)
    if report.error:
        _print_failure(report, report.error)


def _print_failure(report: Report, error: Failure) -> None:
    cause, advice = error.cause, error.advice
    if report.evidence and not report.via:
        advice = f"the server is {report.condition}"
    print(f"pingstone: {cause} ({error.kind})", file=sys.stderr)
    if advice:
        print(f"{advice[0].upper()}{advice[1:]}.", file=sys.stderr)


def write_file(path: Path, content: bytes, status: int = NOT_ONLINE) -> None:
    """Write a file that the user asked for, or end with `status` and the reason."""
    try:
        path.write_bytes(content)
    except OSError as error:
        fail(f"cannot write {path}: {error.strerror}", status)


def require_extra(extra: str, *modules: str) -> None:
    """End with the command that installs `extra`, unless all of its `modules` are there."""
    missing = [name for name in modules if find_spec(name) is None]
    if missing:
        fail(
            f"this needs the extra `{extra}`, and {missing[0]} is not installed; run: "
            f'pip install "pingstone[{extra}]", or in a clone: pip install ".[{extra}]"',
            WRONG_USAGE,
        )
