"""`pingstone query`: one request through the Query protocol."""

from typing import Any

import click

import pingstone
from pingstone.cli import flags, output


@click.command()
@click.argument("address")
@flags.switch("--basic", help="Ask for the basic stat only.")
@flags.json
@flags.shared("timeout", "dns", "socks", "public_only")
def query(address: str, basic: bool, json: bool, **options: Any) -> None:
    """Ask through Query, for every player and plugin.

    A port in ADDRESS is the Query port.
    """
    output.show(output.ask(pingstone.query, address, full=not basic, **options), json)
