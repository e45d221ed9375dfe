"""`pingstone serve`: its flags and exit status. `responder.service` does the work."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from pingstone._common.options import DEFAULT_TIMEOUT
from pingstone.address import parse_address
from pingstone.cli import flags, output
from pingstone.cli.flags import PORT, POSITIVE, option, seconds, switch
from pingstone.cli.running import run_until_stopped
from pingstone.conditions import DECLARABLE
from pingstone.errors import Error
from pingstone.responder.server import JOIN_MESSAGE, MAX_CONNECTIONS, MAX_PER_ADDRESS
from pingstone.responder.service import Mirror, Service, WakeOnJoin
from pingstone.responder.settings import Source

SOMEONE_JOINED = 10

_STARTING = "The server is starting. Try again in a minute."
# These go straight to `Responder`. The other flags override the server's folder.
_RESPONDER_FLAGS = (
    *("bedrock", "bedrock_port", "proxy_protocol"),
    *("timeout", "max_connections", "max_per_address"),
)


def _text(value: str) -> str:
    return value.replace("\\n", "\n")


@click.command()
@click.argument("directory", type=Path, required=False)
@option("--host", metavar="IP", help="The address to listen on.  [default: all]")
@option("--port", type=PORT, metavar="PORT", help="The port to listen on.  [default: 25565]")
@option("--query/--no-query", default=None, help="Answer Query.  [default: no]")
@option("--query-port", type=PORT, metavar="PORT", help="Answer Query on this UDP port.")
@switch("--bedrock", help="Answer Bedrock's list too.")
@option(
    "--bedrock-port",
    type=PORT,
    metavar="PORT",
    help="Answer Bedrock on this UDP and TCP port.  [default: 19132]",
)
@option("--status/--no-status", default=None, help="Answer Status.  [default: yes]")
@option("--motd", type=_text, metavar="TEXT", help="The MOTD. § codes work; \\n ends a line.")
@option("--icon", type=Path, metavar="FILE", help="The icon, as an image of any size.")
@option("--player", "players", multiple=True, metavar="NAME", help="List a player; repeatable.")
@option("--players-online", type=int, metavar="N", help="The player count.")
@option("--players-max", type=int, metavar="N", help="The player limit.")
@option("--version", metavar="NAME", help="The version's name.")
@option("--protocol", type=int, metavar="N", help="The protocol number.  [default: each client's]")
@option("--map", metavar="NAME", help="The map that Query names.")
@option(
    "--condition",
    type=click.Choice(DECLARABLE),
    metavar="NAME",
    help=f"Declare that the server is {', '.join(DECLARABLE[:-1])} or {DECLARABLE[-1]}.",
)
@option("--join-message", type=_text, metavar="TEXT", help="What a player who joins is told.")
@switch(
    "--exit-on-join",
    help=f"When someone whom the game would admit joins, exit with status {SOMEONE_JOINED}.",
)
@option("--mirror", metavar="ADDRESS", help="Repeat this server's status.")
@seconds(
    "--mirror-interval",
    type=flags.Seconds(min=0.1),
    default=5.0,
    help="How often to ask the mirrored server.",
)
@flags.shared("dns")
@switch("--proxy-protocol", help="Require a PROXY header, v1 or v2.")
@seconds("--timeout", default=DEFAULT_TIMEOUT, help="The deadline of each connection.")
@option(
    "--max-connections",
    type=POSITIVE,
    metavar="N",
    default=MAX_CONNECTIONS,
    help="The most connections to keep open.",
)
@option(
    "--max-per-address",
    type=POSITIVE,
    metavar="N",
    default=MAX_PER_ADDRESS,
    help="The most connections from one IP address.",
)
def serve(
    directory: Path | None,
    join_message: str | None,
    exit_on_join: bool,
    mirror: str | None,
    mirror_interval: float,
    dns: str | None,
    **given: Any,
) -> None:
    """Answer for a server that is away.

    DIRECTORY holds server.properties and server-icon.png. Flags override them.
    """
    options, _ = flags.options_and_limits({"timeout": given["timeout"], "dns": dns})
    responder_options = {name: given.pop(name) for name in _RESPONDER_FLAGS}
    overrides = {name: value for name, value in given.items() if value not in (None, ())}
    if exit_on_join:
        overrides.setdefault("condition", "sleeping")
    default_message = _STARTING if exit_on_join else JOIN_MESSAGE
    joined = False

    async def main(stop: asyncio.Event) -> None:
        def wake() -> None:
            nonlocal joined
            joined = True
            stop.set()

        if mirror:
            parse_address(mirror)
        service = Service(
            Source(directory, overrides),
            Mirror(mirror, mirror_interval, options.timeout, dns) if mirror else None,
            WakeOnJoin(directory, wake) if exit_on_join else None,
            join_message=join_message or default_message,
            **responder_options,
        )
        await service.run(stop)

    try:
        run_until_stopped(main)
    except ValueError as error:
        output.fail(error, output.WRONG_USAGE)
    except Error as error:
        output.fail(error)
    if joined:
        sys.exit(SOMEONE_JOINED)
