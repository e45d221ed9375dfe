"""`pingstone monitor`: turns the flags into a `MonitorConfig`, and runs the service."""

from functools import partial
from typing import Any

import click

from pingstone.address import parse_service_address
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.cli import flags, output
from pingstone.cli.flags import POSITIVE, option, switch
from pingstone.cli.running import run_until_stopped
from pingstone.cli.watch import canary_flag, interval_flag, start_grace_flag
from pingstone.errors import Error
from pingstone.lists import ListError


def require_extra() -> None:
    modules = "apprise", "jinja2", "prometheus_client", "starlette", "uvicorn"
    output.require_extra("monitor", *modules)


@click.command()
@click.argument("file", type=click.Path(readable=False), required=False)
@flags.encoding
@option(
    "--db",
    type=flags.FILE_TO_WRITE,
    metavar="FILE",
    default="pingstone.db",
    help="The SQLite file that keeps the history.",
)
@option("--host", metavar="IP", default="127.0.0.1", help="The address to listen on.")
@flags.dashboard_port
@option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A host name under which the private site may be reached on loopback; repeatable.",
)
@option(
    "--public-port",
    type=flags.PORT,
    metavar="PORT",
    help="Serve the public site on this port, beside the private one.",
)
@option(
    "--public-host", metavar="IP", default="127.0.0.1", help="The address that --public-port is on."
)
@interval_flag
@canary_flag
@option(
    "--second-opinion",
    "second_opinions",
    multiple=True,
    metavar="URL",
    help="A pingstone api elsewhere, asked before a silent server is called down; repeatable.",
)
@start_grace_flag
@option("--title", metavar="TEXT", default="Server status", help="The dashboard's heading.")
@option(
    "--notify",
    multiple=True,
    metavar="[TAG=]URL",
    help="An apprise URL for all alerts, or for those of the rows with TAG in their column notify; "
    "repeatable.",
)
@option(
    "--notify-after",
    type=POSITIVE,
    metavar="N",
    default=3,
    help="Failed checks in a row before a server is announced as down.",
)
@switch("--notify-players", help="Also alert on joins and leaves.")
@flags.seconds(
    "--remind",
    type=flags.ABOVE_ZERO_SECONDS,
    help="While a server stays down, repeat its alert this often.",
)
@option(
    "--discord-status",
    metavar="URL",
    help="A Discord webhook, for one live message that shows what the public site does.",
)
@switch("--public", help="Serve the public site in place of the private one.")
@switch("--probe", help="Offer /probe?target= to Prometheus.")
@switch("--probe-private", help="Let /probe reach addresses that are not public.")
@flags.bedrock
@flags.shared()
def monitor(file: str | None, canary: tuple[str, ...], **given: Any) -> None:
    """Keep history, and serve a dashboard, metrics and alerts.

    FILE lists the servers, as for check, and edits to it apply at once. Its rows may also have the
    columns group, color, behind, join, note, hidden, notify, muted, maintenance and start_grace.
    """
    own = {name: given.pop(name) for name in MonitorConfig.__struct_fields__ if name in given}
    options, limits = flags.options_and_limits(given)
    config = MonitorConfig(list_file=file, canaries=canary, options=options, limits=limits, **own)
    _check_usage(config)
    require_extra()

    from pingstone.apps.monitor import service
    from pingstone.apps.monitor.storage.schema import DatabaseError

    try:
        run_until_stopped(partial(service.run, config))
    except (ListError, DatabaseError, ValueError) as error:
        output.fail(error, output.WRONG_USAGE)
    except Error as error:
        output.fail(error)


def _check_usage(config: MonitorConfig) -> None:
    if config.list_file is None and not config.probe:
        raise click.UsageError("give a FILE that lists servers, or --probe")
    needs_list = config.discord_status or config.second_opinions or config.public_port is not None
    if config.list_file is None and needs_list:
        raise click.UsageError("--discord-status, --public-port and --second-opinion need a FILE")
    if config.probe_private and (config.options.public_only or not config.probe):
        raise click.UsageError("--probe-private needs --probe, and excludes --public-only")
    if config.public and config.public_port is not None:
        raise click.UsageError(
            "--public-port adds the public site to the private one; drop --public"
        )
    for address in config.canaries:
        try:
            parse_service_address(address)
        except ValueError as error:
            raise click.UsageError(f"--canary: {error}") from None
