"""`pingstone lan`."""

import sys
from typing import Annotated

from typer import Option

from pingstone.address import join_address
from pingstone.cli import flags, output
from pingstone.errors import Error
from pingstone.net.blocking import run
from pingstone.options import DEFAULT_TIMEOUT, Options
from pingstone.text import Text, one_line, safe_json


def lan(
    json: flags.Json = False,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="How long to listen.")
    ] = DEFAULT_TIMEOUT,
    interface: Annotated[
        str | None, Option(metavar="IP", help="The IPv4 address of the interface to listen on.")
    ] = None,
) -> None:
    """List the games that are open to the local network."""
    from pingstone.conversations.lan import find_games

    with flags.usage_errors():
        Options(timeout=timeout)

    def show(ip: str, port: int, motd: Text) -> None:
        address = join_address(ip, port)
        if json:
            line = safe_json({"address": address, "ip": ip, "port": port, "motd": motd.plain()})
        else:
            shown = (
                motd.ansi().replace("\n", " ") if sys.stdout.isatty() else one_line(motd.plain())
            )
            line = f"{address:<23}{shown}"
        print(line, flush=True)

    try:
        found = run(find_games(timeout, interface or "0.0.0.0", show))
    except Error as error:
        output.fail(error)
    if not found:
        output.fail(f"no game was announced in {timeout:g} s; is one open to LAN, on this network?")
