"""`pingstone doctor`: prints each step as it ends, and then the findings."""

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
from pingstone.doctor.findings import readable
from pingstone.doctor.run import Progress
from pingstone.net.blocking import run

_MARKS = {"ok": ("✓", "green"), "failed": ("✗", "red"), "note": ("·", "dim")}
_COLORS = {"error": "red", "warning": "yellow", "info": "cyan"}
_WIDEST = 100
# What a user of the command can try as well, by the finding's code.
_FLAG_ADVICE = {
    "local-failure": " Or try --dns.",
    "query-off": " If it is on another port, give --query-port.",
    "srv-failed": " Try --dns.",
}

# The last line goes by the server's condition or, if it is running, by the worst finding.
_VERDICTS = {
    "maintenance": "is online, but closed for maintenance",
    "sleeping": "is sleeping, and a join will start it",
    "starting": "is starting",
    "stopped": "is stopped",
    "down": "shows as offline",
    None: "could not be checked from here",
}
_RUNNING_VERDICTS = {
    "error": "is up, but players may not see it",
    "warning": "is online, with warnings",
    "info": "is online and healthy",
}


@click.command()
@click.argument("address")
@flags.switch("--conformance", help="Also try the protocols' rules, on a server of your own.")
@flags.json
@flags.bedrock
@flags.shared("timeout", "edition", "query_port", "dns", "public_only")
def doctor(address: str, conformance: bool, json: bool, **given: Any) -> None:
    """Say why a server shows offline, and what to do.

    --timeout bounds each probe, and ten times that the whole run. The exit status is 1 if a
    finding is an error.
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
    row.add_row(Text(*_MARKS[step.outcome]), step.name, took, readable(step.detail))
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
        body.add_row("Fix", finding.fix + _FLAG_ADVICE.get(finding.code, ""))
        console.print(body, width=min(console.width, _WIDEST))
        console.print()
    worst = diagnosis.findings[0].severity if diagnosis.findings else "info"
    color = "green" if worst == "info" else _COLORS[worst]
    edition = " (Bedrock)" if diagnosis.edition == "bedrock" else ""
    verdict = _VERDICTS.get(diagnosis.condition) or _RUNNING_VERDICTS[worst]
    console.print(Text(f"{readable(diagnosis.address)}{edition} {verdict}.", f"bold {color}"))
