"""`pingstone monitor`."""

from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from socket import SOCK_STREAM
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pingstone.cli import flags, output
from pingstone.errors import Error
from pingstone.net.pacing import Pace
from pingstone.options import DEFAULT_TIMEOUT, MONITOR_PORT

if TYPE_CHECKING:
    from asyncio import Event


def require_extra() -> None:
    if not all(map(find_spec, ("apprise", "jinja2", "prometheus_client", "starlette", "uvicorn"))):
        message = (
            'the monitor needs an extra; in a clone of pingstone, run: pip install ".[monitor]"'
        )
        output.fail(message, output.WRONG_USAGE)


def monitor(
    context: typer.Context,
    file: Annotated[
        str | None, Argument(metavar="[FILE]", help="A list of servers, as for check.")
    ] = None,
    db: Annotated[Path, Option(metavar="FILE", help="The history.")] = Path("pingstone.db"),
    host: Annotated[str, Option(metavar="IP", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, Option("--port", min=0, max=65535, metavar="PORT", help="The dashboard's port.")
    ] = MONITOR_PORT,
    interval: Annotated[
        float, Option(min=0.1, max=86_400, metavar="SECONDS", help="Between checks of a server.")
    ] = 30.0,
    title: Annotated[
        str, Option(metavar="TEXT", help="The dashboard's heading.")
    ] = "Server status",
    notify: Annotated[
        list[str] | None,
        Option(metavar="URL", envvar="PINGSTONE_NOTIFY", help="An apprise URL; repeatable."),
    ] = None,
    notify_after: Annotated[
        int, Option(min=1, metavar="N", help="Failed checks in a row before an alert.")
    ] = 3,
    notify_players: Annotated[
        bool, Option("--notify-players", help="Also alert on joins and leaves.")
    ] = False,
    probe: Annotated[bool, Option("--probe", help="Offer /probe?target= to Prometheus.")] = False,
    probe_private: Annotated[
        bool, Option("--probe-private", help="Let /probe reach addresses that are not public.")
    ] = False,
    edition: flags.Edition = "auto",
    timeout: flags.Timeout = DEFAULT_TIMEOUT,
    wait: flags.Wait = 0.0,
    query: flags.Query = False,
    query_port: flags.QueryPort = None,
    ping: flags.Ping = True,
    protocol: flags.Protocol = None,
    virtual_host: flags.VirtualHost = None,
    dns: flags.Dns = None,
    proxy_protocol: flags.ProxyProtocol = None,
    socks: flags.Socks = None,
    public_only: flags.PublicOnly = False,
    concurrency: flags.Concurrency = None,
    per_server: flags.PerServer = None,
    rate: flags.Rate = None,
) -> None:
    """Keep history, and serve a dashboard, metrics and alerts."""
    options = flags.options_from(context)
    with flags.usage_errors():
        pace = Pace(concurrency, per_server, rate)
    if file is None and not probe:
        raise typer.BadParameter("give a FILE that lists servers, or --probe")
    if probe_private and (public_only or not probe):
        raise typer.BadParameter("--probe-private needs --probe, and excludes --public-only")
    require_extra()

    import asyncio

    from pingstone.cli.running import run_until_stopped
    from pingstone.lists import ListError
    from pingstone.monitor import service
    from pingstone.monitor.alerts import AlertRules
    from pingstone.monitor.app import build_app
    from pingstone.monitor.notifier import Notifier
    from pingstone.monitor.probe import Prober
    from pingstone.monitor.recorder import Recorder
    from pingstone.monitor.schema import DatabaseError
    from pingstone.responder.binding import bind
    from pingstone.watch import edits

    async def main(stop: "Event") -> None:
        with ExitStack() as stack:
            sock, recorder = stack.enter_context(bind(host, port, SOCK_STREAM)), None
            if file is not None:
                list_edits = edits([Path(file)])
                servers, notifier = service.load_servers(file), Notifier(notify or ())
                rules = AlertRules(notify_after, notify_players)
                recorder = Recorder(db, servers, interval, options, pace, rules, notifier)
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
