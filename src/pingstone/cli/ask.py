"""`pingstone status` and `pingstone query`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

import pingstone
from pingstone.cli import flags, output
from pingstone.favicon import to_png
from pingstone.options import DEFAULT_TIMEOUT
from pingstone.report import Report, report_of, report_of_failure


def status(
    address: flags.Address,
    legacy: Annotated[bool, Option("--legacy", help="Use the pings from before 1.7.")] = False,
    bedrock: Annotated[bool, Option("--bedrock", help="Ask a Bedrock Edition server.")] = False,
    json: flags.Json = False,
    save_icon: Annotated[Path | None, Option(metavar="FILE", help="Save the icon's PNG.")] = None,
    timeout: flags.Timeout = DEFAULT_TIMEOUT,
    ping: flags.Ping = True,
    protocol: flags.Protocol = None,
    virtual_host: flags.VirtualHost = None,
    dns: flags.Dns = None,
    proxy_protocol: flags.ProxyProtocol = None,
    socks: flags.Socks = None,
    public_only: flags.PublicOnly = False,
) -> None:
    """Ping a server, as the game's server list does."""
    report = _report(
        address,
        lambda: pingstone.status(
            address,
            timeout=timeout,
            legacy=legacy,
            bedrock=bedrock,
            ping=ping,
            protocol=protocol,
            virtual_host=virtual_host,
            dns=dns,
            proxy_protocol=proxy_protocol,
            socks=socks,
            public_only=public_only,
        ),
    )
    output.show(report, json)
    if save_icon:
        if not report.favicon:
            output.fail(f"the server has no icon, so {save_icon} was not written")
        try:
            save_icon.write_bytes(to_png(report.favicon))
        except OSError as error:
            output.fail(f"cannot write {save_icon}: {error.strerror}")


def query(
    address: flags.Address,
    basic: Annotated[bool, Option("--basic", help="Ask for the basic stat only.")] = False,
    json: flags.Json = False,
    timeout: flags.Timeout = DEFAULT_TIMEOUT,
    dns: flags.Dns = None,
    socks: flags.Socks = None,
    public_only: flags.PublicOnly = False,
) -> None:
    """Ask through Query, for every player and plugin.

    A port in the address is the Query port.
    """
    report = _report(
        address,
        lambda: pingstone.query(
            address, timeout=timeout, full=not basic, dns=dns, socks=socks, public_only=public_only
        ),
    )
    output.show(report, json)


def _report(address: str, ask: Callable[[], pingstone.Status]) -> Report:
    try:
        with flags.usage_errors():
            return report_of(address, ask())
    except pingstone.Error as error:
        return report_of_failure(address, error)
