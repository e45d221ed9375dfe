"""`pingstone status`: one server-list ping, with no fallback to other protocols."""

import sys
from pathlib import Path
from typing import Any

import click

import pingstone
from pingstone._common.favicon import to_png
from pingstone._common.options import EDITIONS
from pingstone.cli import flags, output


@click.command()
@click.argument("address")
@flags.switch("--legacy", help="Use the pings from before 1.7.")
@flags.option(
    "--edition", type=click.Choice(EDITIONS), help="The edition to look for; by default, java."
)
@flags.bedrock
@flags.json
@flags.option("--save-icon", type=flags.FILE_TO_WRITE, metavar="FILE", help="Save the icon's PNG.")
@flags.shared("timeout", "ping", "protocol", "virtual_host", "dns")
@flags.shared("proxy_protocol", "socks", "public_only")
def status(
    address: str,
    edition: str | None,
    bedrock: bool,
    json: bool,
    save_icon: Path | None,
    **options: Any,
) -> None:
    """Ping a server, as the game's server list does.

    ADDRESS is HOST, HOST:PORT or [IPV6]:PORT.
    """
    chosen = flags.choose_edition(edition, bedrock)
    report = output.ask(pingstone.status, address, edition=chosen, **options)
    output.print_report(report, json)
    if save_icon and report.via:
        if not report.favicon:
            output.fail(f"the server has no icon, so {save_icon} was not written")
        output.write_file(save_icon, to_png(report.favicon))
    if not report.online:
        sys.exit(output.NOT_ONLINE)
