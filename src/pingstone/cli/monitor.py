"""`pingstone monitor`."""

import asyncio
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from socket import SOCK_STREAM
from typing import Any

import click

from pingstone._common.file_changes import edits
from pingstone.cli import flags, output
from pingstone.cli.flags import POSITIVE, option, seconds, switch
from pingstone.cli.running import run_until_stopped
from pingstone.errors import Error
from pingstone.lists import ListError
from pingstone.responder.binding import bind


def require_extra() -> None:
    if not all(map(find_spec, ("apprise", "jinja2", "prometheus_client", "starlette", "uvicorn"))):
        message = (
            'the monitor needs an extra; in a clone of pingstone, run: pip install ".[monitor]"'
        )
        output.fail(message, output.WRONG_USAGE)


@click.command()
@click.argument("file", required=False)
@option("--db", type=Path, metavar="FILE", default="pingstone.db", help="The history.")
@option("--host", metavar="IP", default="127.0.0.1", help="The address to listen on.")
@flags.dashboard_port
@seconds("--interval", type=click.FloatRange(0.1, 86_400), default=30.0, help="Between checks.")
@option("--title", metavar="TEXT", default="Server status", help="The dashboard's heading.")
@option(
    "--notify",
    multiple=True,
    metavar="URL",
    envvar="PINGSTONE_NOTIFY",
    show_envvar=True,
    help="An apprise URL for alerts; repeatable.",
)
@option("--notify-after", type=POSITIVE, metavar="N", default=3, help="Failures before an alert.")
@switch("--notify-players", help="Also alert on joins and leaves.")
@switch("--probe", help="Offer /probe?target= to Prometheus.")
@switch("--probe-private", help="Let /probe reach addresses that are not public.")
@flags.shared()
def monitor(
    file: str | None,
    db: Path,
    host: str,
    port: int,
    interval: float,
    title: str,
    notify: tuple[str, ...],
    notify_after: int,
    notify_players: bool,
    probe: bool,
    probe_private: bool,
    **given: Any,
) -> None:
    """Keep history, and serve a dashboard, metrics and alerts.

    FILE lists the servers, as for check.
    """
    options, limits = flags.options_and_limits(given)
    if file is None and not probe:
        raise click.UsageError("give a FILE that lists servers, or --probe")
    if probe_private and (options.public_only or not probe):
        raise click.UsageError("--probe-private needs --probe, and excludes --public-only")
    require_extra()

    from pingstone.monitor import service
    from pingstone.monitor.alerts.notifier import Notifier
    from pingstone.monitor.alerts.rules import AlertRules
    from pingstone.monitor.checking.recorder import Recorder
    from pingstone.monitor.site.app import build_app
    from pingstone.monitor.site.probe import Prober
    from pingstone.monitor.storage.schema import DatabaseError

    async def main(stop: asyncio.Event) -> None:
        with ExitStack() as stack:
            sock, recorder = stack.enter_context(bind(host, port, SOCK_STREAM)), None
            if file is not None:
                list_edits = edits([Path(file)])
                servers, notifier = service.load_servers(file), Notifier(notify)
                rules = AlertRules(notify_after, notify_players)
                recorder = Recorder(db, servers, interval, options, limits, rules, notifier)
                stack.enter_context(closing(recorder))
                stack.callback(
                    asyncio.create_task(service.follow_list(file, list_edits, recorder)).cancel
                )
            prober = Prober(options, probe_private) if probe else None
            await service.serve(
                build_app(recorder, prober, title, is_demo=False), sock, recorder, stop
            )

    try:
        run_until_stopped(main)
    except (ListError, DatabaseError, ValueError) as error:
        output.fail(error, output.WRONG_USAGE)
    except Error as error:
        output.fail(error)
