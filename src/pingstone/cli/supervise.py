"""`pingstone supervise`."""

import asyncio
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import click

from pingstone.address import BEDROCK_PORT
from pingstone.apps.supervisor import config, config_file, controls
from pingstone.apps.supervisor.console import log_without_blocking, read_typed_lines
from pingstone.apps.supervisor.service import Supervisor
from pingstone.cli import output
from pingstone.cli.flags import ABOVE_ZERO_SECONDS, PORT, POSITIVE, option, seconds, switch
from pingstone.cli.running import on_termination, run_until_stopped

_GAME_COMMAND = "pingstone.game_command"


class _SplitsAtDashes(click.Command):
    """Takes what follows `--` as the game's command.

    click itself would take its first word for the optional DIRECTORY.
    """

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        context.meta[_GAME_COMMAND] = tuple(args[end + 1 :])
        return super().parse_args(context, args[:end])

    def collect_usage_pieces(self, context: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(context), "-- COMMAND..."]


@click.command(cls=_SplitsAtDashes)
@click.argument("directory", type=Path, default=".")
@option(
    "--config",
    "file",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Run the servers of this TOML file behind one port. Flags become their defaults.",
)
@seconds(
    "--idle",
    type=ABOVE_ZERO_SECONDS,
    default=config.DEFAULT_IDLE,
    help="Stop the game when it has been empty this long.",
)
@option("--host", metavar="IP", help="The address to listen on.  [default: server-ip, or all]")
@option("--port", type=PORT, metavar="PORT", help="Stay on this port, and relay to the game's.")
@option(
    "--server-port",
    type=click.IntRange(1, 0xFFFF),
    metavar="PORT",
    help="The game's own port.  [default: its -p, --port or --server-port, or server-port]",
)
@option(
    "--proxy-protocol",
    type=click.IntRange(1, 2),
    metavar="1|2",
    help="Send the game a PROXY header first.",
)
@switch("--require-proxy-protocol", help="Require a PROXY header from clients, v1 or v2.")
@switch("--bedrock", help="Answer Bedrock's list too, and wake for its players.")
@option(
    "--bedrock-port",
    type=PORT,
    metavar="PORT",
    help=f"Answer Bedrock on this port.  [default: {BEDROCK_PORT}]",
)
@option(
    "--max-held",
    type=POSITIVE,
    metavar="N",
    default=config.DEFAULT_MAX_HELD,
    help="How many joining players to hold during a start.",
)
@option(
    "--stop-command",
    metavar="TEXT",
    default="stop",
    help="The console line that stops the game. BungeeCord's is end.",
)
@seconds(
    "--kill-after",
    type=ABOVE_ZERO_SECONDS,
    help="Kill a game that is slow to stop.  [default: never]",
)
@option(
    "--on-start",
    metavar="COMMAND",
    help="A shell command to run before each start. If it fails, the game stays down.",
)
@option("--on-stop", metavar="COMMAND", help="A shell command to run after each end.")
@option(
    "--sleeping-message",
    metavar="TEXT",
    default=config.SLEEPING_MESSAGE,
    help="The MOTD's second line while asleep.",
)
@option(
    "--starting-message",
    metavar="TEXT",
    default=config.STARTING_MESSAGE,
    help="The MOTD's second line while the game starts.",
)
@option("--send", metavar="LINE", help="Type this on a running supervisor's console, and exit.")
@option(
    "--while-down",
    metavar="COMMAND",
    help="Have a running supervisor stop the game once it is empty, and run this shell command.",
)
@seconds(
    "--give-up-after",
    type=ABOVE_ZERO_SECONDS,
    help="How long --while-down and --send wait for the game to end.  [default: for ever]",
)
@option("--server", metavar="NAME", help="The table of --config for --send or --while-down.")
@click.pass_context
def supervise(
    context: click.Context,
    /,
    directory: Path,
    file: Path | None,
    send: str | None,
    while_down: str | None,
    give_up_after: float | None,
    server: str | None,
    **given: Any,
) -> None:
    """Run a game server only while people play.

    COMMAND starts the game, in DIRECTORY. What you type goes to the game's console, except for
    the words wake, keep-up, keep-down, auto, restart and exit.
    """
    command = context.meta[_GAME_COMMAND]
    requests = (send is not None) + (while_down is not None)
    if file and (directory != Path() or command):
        raise click.UsageError("with --config, the folder and the command go in the file")
    if requests + bool(command) > 1 or not (requests or command or file):
        raise click.UsageError(
            "give either the game's command, after --, or --config, --send or --while-down"
        )
    if server and not (file and requests):
        raise click.UsageError("--server goes with --config, and --send or --while-down")
    single = config.Config(directory=directory, command=command, **given)
    try:
        if send is not None:
            is_exit = send.strip() == controls.EXIT
            if is_exit and server:
                raise click.UsageError("exit ends every server, so leave out --server")
            controls.send(_choose(file, server, is_exit) if file else single, send, give_up_after)
        elif while_down is not None:
            chosen = _choose(file, server, False) if file else single
            sys.exit(controls.run_while_down(chosen, while_down, give_up_after))
        elif file:
            _run(*config_file.follow(file, given))
        else:
            _run(config.Setup((single,)))
    except ValueError as error:
        output.fail(error, output.WRONG_USAGE)
    except (OSError, controls.NotDoneError) as error:
        output.fail(error)


def _choose(file: Path, name: str | None, any_will_do: bool) -> config.Config:
    servers = {each.name: each for each in config_file.read_setup(file, {}).servers}
    if name is None and (any_will_do or len(servers) == 1):
        name = next(iter(servers))
    if name not in servers:
        raise click.UsageError(f"give --server with one of {', '.join(servers)}")
    return servers[name]


def _run(setup: config.Setup, edits: AsyncIterator[config.Setup] | None = None) -> None:
    has_ended_well = True

    async def main(_: asyncio.Event) -> None:
        nonlocal has_ended_well
        supervisor = Supervisor(setup, edits)
        on_termination(supervisor.shut_down)
        read_typed_lines(supervisor.obey)
        with log_without_blocking():
            has_ended_well = await supervisor.run()

    run_until_stopped(main)
    if not has_ended_well:
        sys.exit(1)
