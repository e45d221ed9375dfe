"""Runs the monitor: the web server on the loop, the recorder beside it, and the list's edits."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette

from pingstone.address import join_address, parse_address
from pingstone.lists import ListError, read_list
from pingstone.monitor.checking.recorder import Recorder
from pingstone.monitor.site.app import HEADERS
from pingstone.monitor.storage.schema import DatabaseError
from pingstone.server import BadRow, Server
from pingstone.text import one_line

logger = logging.getLogger("pingstone")


class _WebServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the command's to handle


def load_servers(path: str) -> list[Server]:
    servers, skipped = [], False
    for server in read_list(path):
        try:
            if isinstance(server, BadRow):
                raise ValueError(server.problem)
            parse_address(server.address)
        except ValueError as problem:
            skipped = True
            logger.warning("skipping line %s of %s: %s", server.line, path, one_line(str(problem)))
        else:
            servers.append(server)
    if skipped and not servers:
        raise ListError(f"no row of {path} names a server")
    return servers


async def follow_list(path: str, edits: AsyncIterator[None], recorder: Recorder) -> None:
    async for _ in edits:
        try:
            await asyncio.to_thread(lambda: recorder.set_list(load_servers(path)))
        except (ListError, DatabaseError) as error:
            logger.warning("keeping the last good list: %s", one_line(str(error)))
        else:
            logger.info("reloaded %s: %d servers", path, len(recorder.schedule.watched))


async def serve(
    app: Starlette, sock: socket.socket, recorder: Recorder | None, stop: asyncio.Event
) -> None:
    loop = asyncio.get_running_loop()
    config = uvicorn.Config(
        app,
        headers=HEADERS,
        log_level="error",
        server_header=False,
        lifespan="off",
        timeout_graceful_shutdown=2,
    )
    web = _WebServer(config)
    if recorder:
        recorder.start(on_end=lambda: loop.call_soon_threadsafe(stop.set))
    logger.info("listening on http://%s/", join_address(*sock.getsockname()[:2]))
    serving = asyncio.create_task(web.serve([sock]))
    serving.add_done_callback(lambda _: stop.set())
    try:
        await stop.wait()
    finally:
        web.should_exit = True
        if recorder:
            await asyncio.to_thread(recorder.stop)
        await serving
