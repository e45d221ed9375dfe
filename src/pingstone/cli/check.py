"""`pingstone check`."""

from itertools import chain
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from pingstone.cli import flags, output
from pingstone.conversations.check import check as check_one
from pingstone.net.blocking import run
from pingstone.net.pacing import Pace
from pingstone.options import DEFAULT_TIMEOUT
from pingstone.report import FIELDS
from pingstone.server import Server


def check(
    context: typer.Context,
    addresses: Annotated[list[str] | None, Argument(metavar="[ADDRESS]...")] = None,
    file: Annotated[
        str | None,
        Option(
            "--file", "-f", metavar="FILE", help="A list: lines, CSV, TSV or JSON; - for stdin."
        ),
    ] = None,
    format: Annotated[
        Literal["table", "jsonl", "csv"] | None,
        Option(help="For a list: a table on a terminal, and otherwise JSON lines."),
    ] = None,
    fields: Annotated[
        str | None, Option(metavar="A,B,...", help="The fields to write, or `all`.")
    ] = None,
    json: flags.Json = False,
    edition: flags.Edition = "auto",
    timeout: flags.Timeout = DEFAULT_TIMEOUT,
    wait: flags.Wait = 0.0,
    query: flags.Query = False,
    query_port: flags.QueryPort = None,
    ping: flags.Ping = True,
    protocol: flags.Protocol = None,
    virtual_host: flags.VirtualHost = None,
    dns: flags.Dns = None,
    proxy_protocol: flags.ProxyProtocol = None,
    socks: flags.Socks = None,
    public_only: flags.PublicOnly = False,
    concurrency: flags.Concurrency = None,
    per_server: flags.PerServer = None,
    rate: flags.Rate = None,
) -> None:
    """Check one server or a million, of any edition."""
    options, addresses = flags.options_from(context), addresses or []
    with flags.usage_errors():
        pace, chosen = Pace(concurrency, per_server, rate), _parse_fields(fields)
    if not addresses and file is None:
        raise typer.BadParameter("give an ADDRESS, or a list with --file")
    if json and format not in (None, "jsonl"):
        raise typer.BadParameter(f"--json and --format {format} exclude each other")
    if len(addresses) == 1 and not (file or format or fields):
        output.show(run(check_one(addresses[0], options)), json)
        return

    from pingstone.cli.run_list import check_list, count_lines
    from pingstone.lists import read_list

    servers = chain[str | Server](addresses, read_list(file) if file is not None else ())
    format = "jsonl" if json else format
    raise typer.Exit(check_list(servers, options, pace, format, chosen, count_lines(file)))


def _parse_fields(text: str | None) -> tuple[str, ...] | None:
    if text is None or text == "all":
        return FIELDS if text else None
    fields = tuple(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in fields:
        if name not in FIELDS:
            raise ValueError(f"there is no field {name!r}; choose from {', '.join(FIELDS)}")
    return fields
