"""`pingstone demo --monitor`: the real monitor, on responders of our own and a made-up past."""

import asyncio
import socket
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

from pingstone._common.options import Options
from pingstone.apps.monitor import service
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.cli import output
from pingstone.cli.demo_past import Story, write_past
from pingstone.cli.demo_servers import COLUMNS, DOWN, LISTINGS, SLEEPING
from pingstone.cli.running import run_until_stopped
from pingstone.errors import Error
from pingstone.responder import Responder
from pingstone.server import ListedServer

_HOST = "127.0.0.1"
_INTERVAL = 5


def run_demo(port: int) -> None:
    async def main(stop: asyncio.Event) -> None:
        story = Story(began=time())
        async with AsyncExitStack() as stack:
            servers = []
            for name, columns in COLUMNS.items():
                server_port = await _start_server(name, story, stack)
                servers.append(ListedServer(f"{_HOST}:{server_port}", name, **columns))
            path = Path(stack.enter_context(TemporaryDirectory())) / "demo.db"
            await asyncio.to_thread(write_past, path, servers, story, _INTERVAL)
            config = MonitorConfig(
                db=path,
                port=port,
                public_port=_free_port(),
                interval=_INTERVAL,
                title="Demo network",
                options=Options(query=True),
                is_demo=True,
            )
            await service.run(config, stop, servers)

    try:
        run_until_stopped(main)
    except Error as error:
        output.fail(error)


def _free_port() -> int:
    """The private site links to the public one, so it must know that port before both start."""
    with socket.create_server((_HOST, 0)) as sock:
        return int(sock.getsockname()[1])


async def _start_server(name: str, story: Story, stack: AsyncExitStack) -> int:
    """Start one of the demo's servers, which ends with `stack`, and return its port."""
    if name == DOWN:
        # A socket that is bound but not listening refuses connections, and keeps others off it.
        sock = stack.enter_context(socket.socket())
        sock.bind((_HOST, 0))
        return int(sock.getsockname()[1])
    responder = Responder(LISTINGS[name], host=_HOST, port=0, query=True)
    await stack.enter_async_context(responder)
    if name != SLEEPING:
        stack.callback(asyncio.create_task(_come_and_go(name, story, responder)).cancel)
    return responder.port


async def _come_and_go(name: str, story: Story, responder: Responder) -> None:
    while True:
        players = [f"player_{number + 1}" for number in range(story.players(name, time()))]
        responder.listing = replace(LISTINGS[name], players=players)
        await asyncio.sleep(1)
