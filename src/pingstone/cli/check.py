"""`pingstone check`: one server as a card, or a list of them as rows."""

import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import click

from pingstone._common.options import Options
from pingstone.cli import flags, output
from pingstone.conversations.check import check as check_one
from pingstone.net.blocking import run
from pingstone.report import FIELDS, check_fields
from pingstone.server import Server


@click.command()
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@flags.list_file
@flags.encoding
@flags.switch("--unique", help="Skip a server that the list has already named.")
@flags.switch("--keep-columns", help="Carry the list's other columns into the field `data`.")
@flags.option(
    "--format",
    type=click.Choice(["table", "jsonl", "csv"]),
    help="For a list: a table on a terminal, and otherwise JSON lines.",
)
@flags.option("--fields", metavar="A,B,...", help="The fields to write, or `all`.")
@flags.json
@flags.switch("--quiet", "-q", help="Print no results, as for a health check.")
@flags.option(
    "--card",
    type=flags.FILE_TO_WRITE,
    metavar="FILE",
    help="Draw it as the game lists it, in a PNG.",
)
@flags.bedrock
@flags.shared()
def check(
    addresses: tuple[str, ...],
    file: str | None,
    encoding: str | None,
    unique: bool,
    keep_columns: bool,
    format: str | None,
    fields: str | None,
    json: bool,
    quiet: bool,
    card: Path | None,
    **given: Any,
) -> None:
    """Check one server or a million, of any edition.

    ADDRESS is HOST, HOST:PORT or [IPV6]:PORT. The exit status is 0 only if every server is online.
    """
    options, limits = flags.options_and_limits(given)
    chosen_fields = _parse_fields(fields)
    if not addresses and file is None:
        raise click.UsageError("give an ADDRESS, or a list with --file")
    if json and format not in (None, "jsonl"):
        raise click.UsageError(f"--json and --format {format} exclude each other")
    if len(addresses) == 1 and file is None and format is None and fields is None:
        _check_one(addresses[0], options, json, quiet, card)
        return
    if card:
        raise click.UsageError("--card takes one ADDRESS, and no --file, --format or --fields")

    # These load the engine and the list reader, which would slow the check of one server.
    from pingstone.cli.list_input import read_servers
    from pingstone.cli.run_list import check_list, count_lines
    from pingstone.lists import RepeatFilter

    servers: Iterable[Server] = map(Server, addresses)
    if file is not None:
        servers = chain(servers, read_servers(file, encoding, options, keep_columns=keep_columns))
    repeats = RepeatFilter(options)
    if unique:
        servers = repeats.first_of_each(servers)
    format = "jsonl" if json else format
    status = check_list(servers, options, limits, format, chosen_fields, count_lines(file), quiet)
    if repeats.skipped and not quiet:
        print(f"Repeats skipped: {repeats.skipped:,}", file=sys.stderr)
    sys.exit(status)


def _check_one(address: str, options: Options, json: bool, quiet: bool, card: Path | None) -> None:
    report = run(check_one(address, options))
    if not quiet:
        output.print_report(report, json)
    if card:
        # Drawing loads Pillow and the fonts, which no other check needs.
        from pingstone import drawing

        output.write_file(card, drawing.card(report), output.WRONG_USAGE)
    if not report.online:
        sys.exit(output.NOT_ONLINE)


def _parse_fields(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    if text == "all":
        return FIELDS
    fields = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    with flags.usage_errors():
        check_fields(fields)
    return fields
