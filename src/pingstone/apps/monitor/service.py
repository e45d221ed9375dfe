"""Runs the monitor for the command and the demo: the site on the loop, the recorder beside it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, closing
from ipaddress import ip_address
from pathlib import Path
from socket import SOCK_STREAM, socket

from starlette.types import ASGIApp

from pingstone._common.file_changes import edits
from pingstone.apps.monitor.checking.recorder import Recorder
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.site.app import build_app
from pingstone.apps.web.hosts import only_known_hosts
from pingstone.apps.web.serving import default_connection_limit, serve
from pingstone.net.binding import bind
from pingstone.server import Server

# A reverse proxy on this machine may say that the visitor used HTTPS.
_TRUSTED_PROXIES = ("127.0.0.1",)


async def run(
    config: MonitorConfig, stop: asyncio.Event, servers: Iterable[Server] | None = None
) -> None:
    """Check and serve until `stop` is set. `servers` takes the place of `config.list_file`."""
    async with AsyncExitStack() as stack:
        # Each site's socket, and whether it is public.
        sites = {stack.enter_context(bind(config.host, config.port, SOCK_STREAM)): config.public}
        if config.public_port is not None:
            public = stack.enter_context(bind(config.public_host, config.public_port, SOCK_STREAM))
            sites[public] = True
        recorder = None
        if config.list_file is not None or servers is not None:
            recorder = _start_recorder(config, servers, stop, stack)
        # Each site has its own share of connections, so visitors cannot crowd the staff out.
        limit = default_connection_limit() // len(sites)
        async with asyncio.TaskGroup() as tasks:
            for listener, is_public in sites.items():
                app: ASGIApp = build_app(config, recorder, public=is_public)
                if not is_public and (config.allowed_hosts or _is_on_loopback(listener)):
                    app = only_known_hosts(app, config.allowed_hosts)
                remark = " (the public site)" if is_public else ""
                tasks.create_task(
                    serve(
                        app,
                        listener,
                        stop,
                        connection_limit=limit,
                        trusted_proxies=_TRUSTED_PROXIES,
                        remark=remark,
                    )
                )


def _is_on_loopback(listener: socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def _start_recorder(
    config: MonitorConfig,
    servers: Iterable[Server] | None,
    stop: asyncio.Event,
    stack: AsyncExitStack,
) -> Recorder:
    loop = asyncio.get_running_loop()
    # Edits count from before the first reading, so that none can fall in between.
    list_edits = edits([Path(config.list_file)]) if config.list_file else None
    recorder = stack.enter_context(closing(Recorder(config, servers)))
    recorder.start(lambda: loop.call_soon_threadsafe(stop.set))
    stack.push_async_callback(asyncio.to_thread, recorder.stop)
    if list_edits:
        stack.callback(asyncio.create_task(_follow_list(list_edits, recorder)).cancel)
    return recorder


async def _follow_list(list_edits: AsyncIterator[None], recorder: Recorder) -> None:
    async for _ in list_edits:
        await asyncio.to_thread(recorder.reload_list)
