"""`pingstone api`: the look-up service."""

import asyncio
import sys
from contextlib import suppress
from ipaddress import ip_network
from socket import SOCK_STREAM
from typing import Any

import click

from pingstone._common.options import Options
from pingstone.apps.lookup.config import LookupConfig
from pingstone.cli import flags, output
from pingstone.cli.flags import POSITIVE, option, seconds, switch
from pingstone.cli.running import run_until_stopped
from pingstone.errors import Error
from pingstone.net.binding import bind

_DEFAULTS = LookupConfig()
_COUNT = click.IntRange(min=0)
_DAY = 86_400
# More than the service can use, and low enough for every system to grant.
_WANTED_DESCRIPTORS = 65_536


def _read_networks(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> tuple[str, ...]:
    try:
        return tuple(str(ip_network(text, strict=False)) for text in texts)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@option("--host", metavar="IP", default="127.0.0.1", help="The address to listen on.")
@option("--port", type=flags.PORT, metavar="PORT", default=8766, help="The port to listen on.")
@seconds(
    "--cache",
    type=flags.Seconds(0, _DAY),
    default=_DEFAULTS.cache,
    help="How long an answer is reused; on the page, 5 s at most.",
)
@option(
    "--cache-size",
    type=POSITIVE,
    metavar="MB",
    default=_DEFAULTS.cache_size,
    help="The memory for kept answers.",
)
@option(
    "--rate-limit",
    type=_COUNT,
    metavar="N",
    default=_DEFAULTS.rate_limit,
    help="Requests a minute from one caller; 0 for no limit.",
)
@option(
    "--dial-limit",
    type=_COUNT,
    metavar="N",
    default=_DEFAULTS.dial_limit,
    help="Connections a minute to one IP address, half at most for one caller; 0 for no limit.",
)
@switch("--allow-private", help="Also check addresses that are not public.")
@option(
    "--trusted-proxy",
    multiple=True,
    metavar="IP[/BITS]",
    callback=_read_networks,
    help="A proxy whose X-Forwarded-For counts; repeatable.",
)
@option(
    "--concurrency",
    type=POSITIVE,
    metavar="N",
    default=_DEFAULTS.concurrency,
    help="Checks in flight, as far as the limit on open files allows.",
)
@flags.shared("timeout", "dns")
def api(host: str, port: int, trusted_proxy: tuple[str, ...], **given: Any) -> None:
    """Check servers for web pages and bots, over HTTP.

    It has a page, routes of its own, and those of mcstatus.io and mcsrvstat.us.
    """
    config = LookupConfig(trusted_proxies=trusted_proxy, **given)
    with flags.usage_errors():
        Options(timeout=config.timeout, dns=config.dns)
    output.require_extra("api", "cachetools", "jinja2", "prometheus_client", "starlette", "uvicorn")

    from pingstone.apps.lookup.app import run

    async def main(stop: asyncio.Event) -> None:
        with bind(host, port, SOCK_STREAM) as listener:
            await run(config, listener, stop)

    _raise_descriptor_limit()
    # After each system call, the web's thread may have to wait for the engine's to give the
    # interpreter up. With Python's default, that would cost a cached answer 5 ms each time.
    sys.setswitchinterval(0.0005)
    try:
        run_until_stopped(main)
    except Error as error:
        output.fail(error)


def _raise_descriptor_limit() -> None:
    """The usual soft limit of 1,024 would allow only 128 checks in flight."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        is_unlimited = hard == resource.RLIM_INFINITY
        wanted = _WANTED_DESCRIPTORS if is_unlimited else min(hard, _WANTED_DESCRIPTORS)
        if 0 <= soft < wanted:
            with suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
