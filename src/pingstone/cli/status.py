"""`pingstone status`."""

from pathlib import Path
from typing import Any

import click

import pingstone
from pingstone._common.favicon import to_png
from pingstone.cli import flags, output


@click.command()
@click.argument("address")
@flags.switch("--legacy", help="Use the pings from before 1.7.")
@flags.switch("--bedrock", help="Ask a Bedrock Edition server.")
@flags.json
@flags.option("--save-icon", type=Path, metavar="FILE", help="Save the icon's PNG.")
@flags.shared("timeout", "ping", "protocol", "virtual_host", "dns")
@flags.shared("proxy_protocol", "socks", "public_only")
def status(address: str, json: bool, save_icon: Path | None, **options: Any) -> None:
    """Ping a server, as the game's server list does.

    ADDRESS is HOST, HOST:PORT or [IPV6]:PORT.
    """
    report = output.ask(pingstone.status, address, **options)
    output.show(report, json)
    if save_icon:
        if not report.favicon:
            output.fail(f"the server has no icon, so {save_icon} was not written")
        try:
            save_icon.write_bytes(to_png(report.favicon))
        except OSError as error:
            output.fail(f"cannot write {save_icon}: {error.strerror}")
