"""`pingstone serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pingstone.address import parse_address
from pingstone.cli import flags, output
from pingstone.errors import Error
from pingstone.options import DEFAULT_TIMEOUT, MAX_CONNECTIONS, MAX_PER_ADDRESS, Options

if TYPE_CHECKING:
    import asyncio

SOMEONE_JOINED = 10

_STARTING = "The server is starting. Try again in a minute."


def serve(
    directory: Annotated[
        Path | None,
        Argument(metavar="[DIRECTORY]", help="With server.properties and server-icon.png."),
    ] = None,
    host: Annotated[
        str | None, Option(metavar="IP", help="The address to listen on; by default, all.")
    ] = None,
    port: Annotated[
        int | None, Option("--port", min=0, max=65535, metavar="PORT", help="By default 25565.")
    ] = None,
    query: Annotated[bool | None, Option(help="Answer Query.", show_default=False)] = None,
    query_port: Annotated[
        int | None, Option(min=0, max=65535, metavar="PORT", help="Answer Query on this UDP port.")
    ] = None,
    status: Annotated[bool | None, Option(help="Answer Status.", show_default=False)] = None,
    motd: Annotated[
        str | None, Option(metavar="TEXT", help="With § codes; \\n ends a line.")
    ] = None,
    icon: Annotated[Path | None, Option(metavar="FILE", help="An image of any size.")] = None,
    players: Annotated[
        list[str] | None, Option("--player", metavar="NAME", help="A player to list; repeatable.")
    ] = None,
    players_online: Annotated[int | None, Option(metavar="N", help="The player count.")] = None,
    players_max: Annotated[
        int | None, Option("--players-max", "--max-players", metavar="N", help="The player limit.")
    ] = None,
    version: Annotated[str | None, Option(metavar="NAME", help="The version's name.")] = None,
    protocol: Annotated[
        int | None, Option(metavar="NUMBER", help="Report this, not each client's own.")
    ] = None,
    map: Annotated[str | None, Option(metavar="NAME", help="The map that Query names.")] = None,
    join_message: Annotated[
        str | None, Option(metavar="TEXT", help="What a player who joins is told.")
    ] = None,
    exit_on_join: Annotated[
        bool, Option("--exit-on-join", help=f"Exit with status {SOMEONE_JOINED} on a join.")
    ] = False,
    mirror: Annotated[
        str | None, Option(metavar="ADDRESS", help="Repeat this server's status.")
    ] = None,
    mirror_interval: Annotated[
        float, Option(min=0.1, metavar="SECONDS", help="How often to ask it.")
    ] = 5.0,
    dns: flags.Dns = None,
    proxy_protocol: Annotated[
        bool, Option("--proxy-protocol", help="Require a PROXY header, v1 or v2.")
    ] = False,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="The deadline of each connection.")
    ] = DEFAULT_TIMEOUT,
    max_connections: Annotated[
        int, Option(min=1, metavar="N", help="Open connections in all.")
    ] = MAX_CONNECTIONS,
    max_per_address: Annotated[
        int, Option(min=1, metavar="N", help="Open connections from one address.")
    ] = MAX_PER_ADDRESS,
) -> None:
    """Answer for a server that is away. Flags override its files."""
    from pingstone.cli.running import run_until_stopped
    from pingstone.responder.server import JOIN_MESSAGE
    from pingstone.responder.service import Mirror, Service
    from pingstone.responder.settings import Source

    with flags.usage_errors():
        Options(timeout=timeout, dns=dns)
    overrides = {
        "host": host,
        "port": port,
        "query": query,
        "query_port": query_port,
        "status": status,
        "motd": motd and motd.replace("\\n", "\n"),
        "icon": icon,
        "players": players or None,
        "players_online": players_online,
        "players_max": players_max,
        "version": version,
        "protocol": protocol,
        "map": map,
    }
    given = {name: value for name, value in overrides.items() if value is not None}
    message = join_message or (_STARTING if exit_on_join else JOIN_MESSAGE)
    joined = False

    async def main(stop: "asyncio.Event") -> None:
        def wake(_: object) -> None:
            nonlocal joined
            joined = True
            stop.set()

        if mirror:
            parse_address(mirror)
        service = Service(
            Source(directory, given),
            Mirror(mirror, mirror_interval, timeout, dns) if mirror else None,
            join_message=message.replace("\\n", "\n"),
            on_join=wake if exit_on_join else None,
            proxy_protocol=proxy_protocol,
            timeout=timeout,
            max_connections=max_connections,
            max_per_address=max_per_address,
        )
        await service.run(stop)

    try:
        run_until_stopped(main)
    except ValueError as error:
        output.fail(error, output.WRONG_USAGE)
    except Error as error:
        output.fail(error)
    if joined:
        raise typer.Exit(SOMEONE_JOINED)
