"""`pingstone doctor`."""

import sys
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pingstone._common.formatting import latency
from pingstone.cli import flags, output
from pingstone.doctor import Diagnosis
from pingstone.doctor.examination import examine
from pingstone.doctor.run import Progress
from pingstone.net.blocking import run
from pingstone.text import one_line

_MARKS = {"ok": ("✓", "green"), "failed": ("✗", "red"), "note": ("·", "dim")}
_COLORS = {"error": "red", "warning": "yellow", "info": "cyan"}
_WIDEST = 100


@click.command()
@click.argument("address")
@flags.switch("--conformance", help="Also try the protocols' rules, on a server of your own.")
@flags.json
@flags.shared("timeout", "query_port", "dns", "public_only")
def doctor(address: str, conformance: bool, json: bool, **given: Any) -> None:
    """Say why a server shows offline, and what to do.

    --timeout bounds each probe, and ten times that the whole run.
    """
    options, _ = flags.options_and_limits(given)
    if json:
        diagnosis = run(examine(address, options, conformance, lambda _: None))
        print(diagnosis.to_json())
    else:
        progress = output.console(stderr=True)
        diagnosis = run(examine(address, options, conformance, lambda step: _show(progress, step)))
        progress.print()
        _conclude(output.console(), diagnosis)
    if any(finding.severity == "error" for finding in diagnosis.findings):
        sys.exit(output.NOT_ONLINE)


def _show(console: Console, step: Progress) -> None:

    took = "" if step.milliseconds is None else latency(step.milliseconds)
    row = Table.grid(padding=(0, 2))
    row.add_column(width=1)
    row.add_column(width=14)
    row.add_column(width=9, justify="right", style="dim")
    row.add_column(overflow="fold", style="dim" if step.outcome == "note" else "")
    row.add_row(Text(*_MARKS[step.outcome]), step.name, took, one_line(step.detail))
    console.print(row, width=min(console.width, _WIDEST))


def _conclude(console: Console, diagnosis: Diagnosis) -> None:

    for finding in diagnosis.findings:
        color = _COLORS[finding.severity]
        console.print(
            Text.assemble((finding.severity, f"bold {color}"), "  ", (finding.code, "bold"))
        )
        body = Table.grid(padding=(0, 2))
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
