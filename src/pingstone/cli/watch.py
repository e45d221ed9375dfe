"""`pingstone watch`: a line for each event."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import click

from pingstone._common.options import Options
from pingstone.address import parse_address
from pingstone.cli import flags, output
from pingstone.cli.flags import POSITIVE, option, seconds
from pingstone.cli.list_input import read_servers
from pingstone.engine.events import Event
from pingstone.engine.events.wake import DEFAULT_START_GRACE
from pingstone.engine.watcher import watch as watch_servers
from pingstone.lists import ListError
from pingstone.report import LIST_FIELDS, Report, players_on
from pingstone.server import BadRow, Server
from pingstone.text import one_line, safe_json

interval_flag = seconds(
    "--interval",
    type=flags.Seconds(0.1, 86_400),
    default=30.0,
    help="The time between checks of one server.",
)
canary_flag = option(
    "--canary",
    multiple=True,
    metavar="ADDRESS",
    help="A TCP address that is always reachable, to tell our outage from theirs; repeatable.",
)

start_grace_flag = seconds(
    "--start-grace",
    default=DEFAULT_START_GRACE,
    help="How long a server that was asleep may be silent or starting before that is an outage.",
)

_TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


@click.command()
@click.argument("addresses", nargs=-1, metavar="[ADDRESS]...")
@flags.list_file
@flags.encoding
@interval_flag
@option("--confirm", type=POSITIVE, metavar="N", default=3, help="Failures in a row before down.")
@canary_flag
@start_grace_flag
@flags.switch("--reports", help="Also print a line of kind checked for every check.")
@flags.json
@flags.bedrock
@flags.shared()
def watch(
    addresses: tuple[str, ...],
    file: str | None,
    encoding: str | None,
    interval: float,
    confirm: int,
    canary: tuple[str, ...],
    start_grace: float,
    reports: bool,
    json: bool,
    bedrock: bool,
    query: bool,
    **given: Any,
) -> None:
    """Print a line whenever a server goes down or up, or players join or leave."""
    if not addresses and file is None:
        raise click.UsageError("give an ADDRESS or --file")
    given["edition"] = flags.choose_edition(given["edition"], bedrock)
    options, _ = flags.options_and_limits(dict(given))
    if query:
        # Left out, it means "where a sample is not everyone" rather than "never".
        given["query"] = True
    try:
        for address in addresses:
            parse_address(address)
        servers = [*addresses, *(_listed_servers(file, encoding, options) if file else ())]
        if not servers:
            raise ValueError("there is no server to watch")
        given |= {"canary": canary, "start_grace": start_grace, "reports": reports}
        events = watch_servers(servers, interval=interval, confirm=confirm, **given)
    except (ListError, ValueError) as error:
        output.fail(error, output.WRONG_USAGE)

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt=_TIME_FORMAT)
    logging.getLogger("pingstone").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt), events:
        for event in events:
            print(_as_json(event) if json else _as_line(event), flush=True)


def _listed_servers(path: str, encoding: str | None, options: Options) -> Iterator[Server]:
    for row in read_servers(path, encoding, options):
        if isinstance(row, BadRow):
            output.warn(f"skipping line {row.line}: {row.problem}")
        else:
            yield row


def _as_json(event: Event) -> str:
    return safe_json(
        {
            "kind": event.kind,
            "time": round(event.time, 3),
            "player": event.player,
            "report": event.report.to_dict(LIST_FIELDS),
            "previous": event.previous and event.previous.to_dict(LIST_FIELDS),
        }
    )


def _as_line(event: Event) -> str:
    report = event.report
    if event.player:
        detail = event.player
    elif event.kind == "players":
        detail = _count(report)
    else:
        detail = _state(report)
    moment = datetime.fromtimestamp(event.time).strftime(_TIME_FORMAT)
    title = one_line(report.name or report.address)
    return f"{moment}  {title}  {event.kind:<9}  {one_line(detail)}"


def _state(report: Report) -> str:
    if report.error:
        cause = f"{report.error.kind}: {report.error.message}"
        return cause if report.condition == "down" else f"{report.condition or 'unknown'} ({cause})"
    if report.condition == "sleeping" or report.players_online is None:
        return str(report.condition)
    return f"{report.condition}, {_count(report)}"


def _count(report: Report) -> str:
    limit = "" if report.players_max is None else f"/{report.players_max}"
    return f"{players_on(report)}{limit} online"
