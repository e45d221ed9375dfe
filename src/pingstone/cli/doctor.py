"""`pingstone doctor`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from pingstone.cli import flags, output
from pingstone.net.blocking import run
from pingstone.options import DEFAULT_TIMEOUT
from pingstone.text import one_line

if TYPE_CHECKING:
    from rich.console import Console

    from pingstone.doctor import Diagnosis
    from pingstone.doctor.visit import Progress

_MARKS = {"ok": ("✓", "green"), "failed": ("✗", "red"), "note": ("·", "dim")}
_COLORS = {"error": "red", "warning": "yellow", "info": "cyan"}
_WIDEST = 100


def doctor(
    context: typer.Context,
    address: flags.Address,
    conformance: Annotated[
        bool, Option("--conformance", help="Also try the protocols' rules, on your own server.")
    ] = False,
    json: flags.Json = False,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="For each probe; a run takes ten times that at most.")
    ] = DEFAULT_TIMEOUT,
    query_port: flags.QueryPort = None,
    dns: flags.Dns = None,
    public_only: flags.PublicOnly = False,
) -> None:
    """Say why a server shows offline, and what to do."""
    from pingstone.doctor.examination import examine

    options = flags.options_from(context)
    if json:
        diagnosis = run(examine(address, options, conformance, lambda _: None))
        print(diagnosis.to_json())
    else:
        progress = output.console(stderr=True)
        diagnosis = run(examine(address, options, conformance, lambda step: _show(progress, step)))
        progress.print()
        _conclude(output.console(), diagnosis)
    if any(finding.severity == "error" for finding in diagnosis.findings):
        raise typer.Exit(output.NOT_ONLINE)


def _show(console: "Console", step: "Progress") -> None:
    from rich.table import Table
    from rich.text import Text

    from pingstone.cli.card import milliseconds

    took = "" if step.milliseconds is None else milliseconds(step.milliseconds)
    row = Table.grid(padding=(0, 1))
    row.add_column(width=1)
    row.add_column(width=14)
    row.add_column(width=9, justify="right", style="dim")
    row.add_column(overflow="fold", style="dim" if step.outcome == "note" else "")
    row.add_row(Text(*_MARKS[step.outcome]), step.name, took + " ", one_line(step.detail))
    console.print(row, width=min(console.width, _WIDEST))


def _conclude(console: "Console", diagnosis: "Diagnosis") -> None:
    from rich.table import Table
    from rich.text import Text

    for finding in diagnosis.findings:
        color = _COLORS[finding.severity]
        console.print(
            Text.assemble((finding.severity, f"bold {color}"), "  ", (finding.code, "bold"))
        )
        body = Table.grid(padding=(0, 1))
        body.add_column(style="dim", width=6, justify="right")
        body.add_column(overflow="fold")
        body.add_row("Seen", finding.message)
        body.add_row("Fix", finding.fix)
        console.print(body, width=min(console.width, _WIDEST))
        console.print()
    worst = diagnosis.findings[0].severity if diagnosis.findings else "info"
    if diagnosis.online is None:
        verdict = "could not be checked from here"
    elif worst == "error":
        verdict = "is up, but players may not see it" if diagnosis.online else "shows as offline"
    else:
        verdict = "is online, with warnings" if worst == "warning" else "is online and healthy"
    color = "green" if worst == "info" else _COLORS[worst]
    console.print(Text(f"{one_line(diagnosis.address)} {verdict}.", f"bold {color}"))
