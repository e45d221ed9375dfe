"""`pingstone supervise`."""

import asyncio
from pathlib import Path
from typing import Any

import click

from pingstone.address import BEDROCK_PORT
from pingstone.apps.supervisor import config, controls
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
    help="The game's own port.  [default: its --port, or server-port]",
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
@option("--on-start", metavar="COMMAND", help="A shell command to run before each start.")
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
@click.pass_context
def supervise(context: click.Context, /, directory: Path, send: str | None, **given: Any) -> None:
    """Run a game server only while people play.

    COMMAND starts the game, in DIRECTORY. What you type goes to the game's console, except for
    the words wake, keep-up, keep-down and auto.
    """
    command = context.meta[_GAME_COMMAND]
    if (send is None) == (not command):
        raise click.UsageError("give either the game's command, after --, or --send")
    try:
        if send is None:
            _run(config.Config(directory=directory, command=command, **given))
        else:
            controls.send(directory, send)
    except ValueError as error:
        output.fail(error, output.WRONG_USAGE)
    except (OSError, controls.NotSentError) as error:
        output.fail(error)


def _run(settings: config.Config) -> None:
    async def main(_: asyncio.Event) -> None:
        supervisor = Supervisor(settings)
        on_termination(supervisor.shut_down)
        read_typed_lines(supervisor.obey)
        with log_without_blocking():
            await supervisor.run()

    run_until_stopped(main)
