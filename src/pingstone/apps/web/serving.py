"""Serves a web application within limits, for the monitor and the look-up service.

uvicorn speaks HTTP for us, but it guards little. It accepts connections until the process is out
of descriptors. Its one timeout starts after a response and is cancelled by the next byte, so a
client that sends nothing, trickles a request or never reads is kept for ever. We therefore accept
connections ourselves, and put each under a `ConnectionLimiter`.
"""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_network
from time import monotonic
from typing import Any

import uvicorn
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from pingstone._common.connections import ConnectionLimiter, most_busy
from pingstone.address import join_address
from pingstone.conversations.failures import is_shortage
from pingstone.net.sockets import descriptor_limit

logger = logging.getLogger("pingstone")

HEADERS = (
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
)
"""The headers that every response carries."""

REQUEST_TIMEOUT = 10.0
"""The seconds that a client has to send a whole request, from connecting or our last answer."""

SEND_TIMEOUT = 60.0
"""The seconds that a client has to read an answer."""

_SECONDS_TO_FINISH = 2
_ACCEPTED_AT_ONCE = 2
_ACCEPT_RETRY_SECONDS = 0.1
_BUSY = PlainTextResponse(
    "Too many requests are in progress. Try again in a moment.\n",
    status_code=503,
    headers={"Retry-After": "1", "Cache-Control": "no-store", "Connection": "close"},
)


def default_connection_limit() -> int:
    """An eighth of the process's descriptors, up to 512, which leaves the rest to the checks."""
    return max(8, min(512, descriptor_limit() // 8))


async def serve(
    app: ASGIApp,
    listener: socket.socket,
    stop: asyncio.Event,
    *,
    headers: Sequence[tuple[str, str]] = HEADERS,
    connection_limit: int | None = None,
    trusted_proxies: Sequence[str] = (),
) -> None:
    """Serve `app` on a listening socket until `stop` is set. The caller closes the socket.

    `X-Forwarded-For` and `X-Forwarded-Proto` count only from `trusted_proxies`, which are IP
    addresses or networks.
    """
    config = uvicorn.Config(
        app,
        headers=list(headers),
        proxy_headers=bool(trusted_proxies),
        forwarded_allow_ips=_in_both_families(trusted_proxies),
        interface="asgi3",
        lifespan="off",
        ws="none",
        workers=1,
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
    )
    server = _Server(config)
    limit = connection_limit or default_connection_limit()
    limiter = ConnectionLimiter[_LimitedConnection](limit)

    def new_connection() -> _LimitedConnection:
        return _LimitedConnection(server, limiter)

    logger.info("listening on http://%s/", join_address(*listener.getsockname()[:2]))
    async with asyncio.TaskGroup() as tasks:
        # Given no sockets, uvicorn only keeps the Date header current and ends requests at a stop.
        running = tasks.create_task(server.serve(sockets=[]))
        accepting = tasks.create_task(_accept(listener, new_connection, limit))
        timing = tasks.create_task(_close_overdue(limiter))
        try:
            await stop.wait()
            accepting.cancel()
            timing.cancel()
            server.should_exit = True
            await asyncio.wait([running], timeout=_SECONDS_TO_FINISH)
        finally:
            limiter.evict(limiter)
            for request in server.server_state.tasks:
                request.cancel()


def _in_both_families(networks: Sequence[str]) -> list[str]:
    """A socket that listens on both families shows an IPv4 proxy as ::ffff:a.b.c.d."""
    ipv4 = [network for network in map(ip_network, networks) if network.version == 4]
    mapped = [f"::ffff:{each.network_address}/{96 + each.prefixlen}" for each in ipv4]
    return [*networks, *mapped]


class _Server(uvicorn.Server):
    """uvicorn's server, which leaves signals to the command that runs it."""

    requests_in_progress = 0

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class _LimitedConnection(H11Protocol):
    """uvicorn's HTTP connection, which tells the limiter whose turn it is."""

    def __init__(self, server: _Server, limiter: "ConnectionLimiter[_LimitedConnection]") -> None:
        super().__init__(server.config, server.server_state, app_state={})
        self.busy = False
        self._idle_since = monotonic()
        self._server = server
        self.app = self._handle_request
        self._limiter = limiter

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._limiter.add(self)
        if self.client:
            self._limiter.count_address(self, self.client[0])

    def connection_lost(self, exc: Exception | None) -> None:
        self._limiter.remove(self)
        super().connection_lost(exc)
        # This bound method is a reference cycle, which would keep the last request in memory.
        self.app = self.config.loaded_app

    def is_overdue(self, now: float) -> bool:
        """Whether the client's time is up. Bytes that trickle in or out do not add to it."""
        timeout = SEND_TIMEOUT if self.transport.get_write_buffer_size() else REQUEST_TIMEOUT
        return not self.busy and now - self._idle_since >= timeout

    def abort(self) -> None:
        # Unlike close(), this does not wait for the client to read what is unsent.
        if self.cycle:
            self.cycle.disconnected = True
        self.transport.abort()

    async def _handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Some connections are kept free of work, so that a newcomer can be told that we are busy.
        if self._server.requests_in_progress >= most_busy(self._limiter.limit):
            await _BUSY(scope, receive, send)
            return
        self._server.requests_in_progress += 1
        self.busy = is_working = True

        def end_work() -> None:
            nonlocal is_working
            if is_working:
                self._server.requests_in_progress -= 1
                self.busy = is_working = False
                self._idle_since = monotonic()

        async def send_answer(message: Message) -> None:
            # Sending blocks while the client does not read, and that time is not our work.
            end_work()
            await send(message)

        try:
            # Only a stop cancels a request, and uvicorn would log that as the application's fault.
            with suppress(asyncio.CancelledError):
                await self.config.loaded_app(scope, receive, send_answer)
        finally:
            end_work()


async def _accept(
    listener: socket.socket, new_connection: Callable[[], _LimitedConnection], limit: int
) -> None:
    """Accept a few connections at a time, so that a flood never holds many beyond the limit."""
    loop = asyncio.get_running_loop()
    listener.setblocking(False)
    batch_size = max(1, min(_ACCEPTED_AT_ONCE, limit // 8))

    async def start(sock: socket.socket) -> None:
        try:
            await loop.connect_accepted_socket(new_connection, sock)
        except OSError:
            sock.close()

    with closing(_SpareDescriptor()) as spare:
        while True:
            spare.take()
            accepted = []
            try:
                accepted.append((await loop.sock_accept(listener))[0])
            except OSError as error:
                if not is_shortage(error):
                    await asyncio.sleep(0)
                    continue  # The client left while it was in the system's queue.
                spare.close()
            with suppress(OSError):
                while len(accepted) < batch_size:
                    accepted.append(listener.accept()[0])
            if accepted:
                # A stop must not interrupt this, or a socket would have no owner to close it.
                await asyncio.shield(asyncio.gather(*map(start, accepted)))
            else:
                spare.take()
                await asyncio.sleep(_ACCEPT_RETRY_SECONDS)


class _SpareDescriptor:
    """Is given up when the process has no other, so that `/health` can still say what is wrong."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None

    def take(self) -> None:
        if self._socket is None:
            with suppress(OSError):
                self._socket = socket.socket()

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None


async def _close_overdue(limiter: ConnectionLimiter[_LimitedConnection]) -> None:
    while True:
        await asyncio.sleep(REQUEST_TIMEOUT / 10)
        now = monotonic()
        limiter.evict(each for each in limiter if each.is_overdue(now))
