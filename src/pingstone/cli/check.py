"""`pingstone check`."""

import sys
from itertools import chain
from typing import Any

import click

from pingstone.cli import flags, output
from pingstone.cli.run_list import check_list, count_lines
from pingstone.conversations.check import check as check_one
from pingstone.lists import read_list
from pingstone.net.blocking import run
from pingstone.report import FIELDS
from pingstone.server import Server


@click.command()
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@flags.option("--file", "-f", metavar="FILE", help="A list: lines, CSV, TSV or JSON; - for stdin.")
@flags.option(
    "--format",
    type=click.Choice(["table", "jsonl", "csv"]),
    help="For a list: a table on a terminal, and otherwise JSON lines.",
)
@flags.option("--fields", metavar="A,B,...", help="The fields to write, or `all`.")
@flags.json
@flags.shared()
def check(
    addresses: tuple[str, ...],
    file: str | None,
    format: str | None,
    fields: str | None,
    json: bool,
    **given: Any,
) -> None:
    """Check one server or a million, of any edition."""
    (options, limits), chosen = flags.options_and_limits(given), _parse_fields(fields)
    if not addresses and file is None:
        raise click.UsageError("give an ADDRESS, or a list with --file")
    if json and format not in (None, "jsonl"):
        raise click.UsageError(f"--json and --format {format} exclude each other")
    if len(addresses) == 1 and file is format is fields is None:
        output.show(run(check_one(addresses[0], options)), json)
        return
    servers = chain[str | Server](addresses, () if file is None else read_list(file))
    format = "jsonl" if json else format
    sys.exit(check_list(servers, options, limits, format, chosen, count_lines(file)))


def _parse_fields(text: str | None) -> tuple[str, ...] | None:
    if text is None or text == "all":
        return FIELDS if text else None
    fields = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in fields:
        if name not in FIELDS:
            raise click.UsageError(f"there is no field {name!r}; choose from {', '.join(FIELDS)}")
    return fields
