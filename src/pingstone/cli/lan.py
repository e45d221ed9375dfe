"""`pingstone lan`: prints each game that announces itself on the local network."""

import sys

import click

from pingstone._common.options import DEFAULT_TIMEOUT
from pingstone.address import join_address
from pingstone.cli import flags, output
from pingstone.conversations.lan import find_games
from pingstone.errors import Error
from pingstone.net.blocking import run
from pingstone.text import Text, one_line, safe_json

_ADDRESS_WIDTH = 23


@click.command()
@flags.json
@flags.seconds("--timeout", default=DEFAULT_TIMEOUT, help="How long to listen.")
@flags.option("--interface", metavar="IP", help="The IPv4 address of the interface to listen on.")
def lan(json: bool, timeout: float, interface: str | None) -> None:
    """List the games that are open to the local network."""
    flags.options_and_limits({"timeout": timeout})

    def show(ip: str, port: int, motd: Text) -> None:
        address = join_address(ip, port)
        if json:
            line = safe_json({"address": address, "ip": ip, "port": port, "motd": motd.plain()})
        elif sys.stdout.isatty():
            line = address.ljust(_ADDRESS_WIDTH) + motd.ansi().replace("\n", " ")
        else:
            line = address.ljust(_ADDRESS_WIDTH) + one_line(motd.plain())
        print(line, flush=True)

    try:
        found = run(find_games(timeout, interface or "0.0.0.0", show))
    except Error as error:
        output.fail(error)
    if not found:
        output.fail(f"no game was announced in {timeout:g} s; is one open to LAN, on this network?")
