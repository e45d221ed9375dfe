"""Serves a web application within limits, for the monitor and the look-up service.

uvicorn speaks HTTP for us, but it guards little. It accepts connections until the process is out
of descriptors. Its one timeout starts after a response and is cancelled by the next byte, so a
client that sends nothing, trickles a request or never reads is kept for ever. We therefore accept
connections ourselves, and `connection` keeps each within the limits.

That needs three names that uvicorn exports but does not document: `Config.http_protocol_class`,
`Server.server_state` and `Server.capture_signals`. So its version is bounded, and tests use each.
"""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_network

import uvicorn
from starlette.types import ASGIApp

from pingstone.address import join_address
from pingstone.apps.web.connection import ClientLimits, Connection, LimitedSite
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

_SECONDS_TO_FINISH = 2
_ACCEPTED_AT_ONCE = 2
_ACCEPT_RETRY_SECONDS = 0.1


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
    client_limits: ClientLimits | None = None,
    trusted_proxies: Sequence[str] = (),
    remark: str = "",
) -> None:
    """Serve `app` on a listening socket until `stop` is set. The caller closes the socket.

    `X-Forwarded-For` and `X-Forwarded-Proto` count only from `trusted_proxies`, which are IP
    addresses or networks. `remark` follows the site's address in the log.
    """
    limit = connection_limit or default_connection_limit()
    site = LimitedSite(app, limit, client_limits or ClientLimits())
    config = uvicorn.Config(
        site,
        headers=list(headers),
        proxy_headers=bool(trusted_proxies),
        forwarded_allow_ips=_in_both_families(trusted_proxies),
        interface="asgi3",
        http="h11",
        lifespan="off",
        ws="none",
        workers=1,
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
    )
    config.load()
    server = _SignalFreeServer(config)

    def new_connection() -> Connection:
        return Connection(server, site.connections)

    logger.info("listening on http://%s/%s", join_address(*listener.getsockname()[:2]), remark)
    async with asyncio.TaskGroup() as tasks:
        # Given no sockets, uvicorn only keeps the Date header current and ends requests at a stop.
        running = tasks.create_task(server.serve(sockets=[]))
        accepting = tasks.create_task(_accept(listener, new_connection, limit))
        timing = tasks.create_task(site.close_slow_clients())
        try:
            await stop.wait()
            accepting.cancel()
            timing.cancel()
            server.should_exit = True
            await asyncio.wait([running], timeout=_SECONDS_TO_FINISH)
        finally:
            site.connections.evict(site.connections)
            for request in server.server_state.tasks:
                request.cancel()


def _in_both_families(networks: Sequence[str]) -> list[str]:
    """A socket that listens on both families shows an IPv4 proxy as ::ffff:a.b.c.d."""
    ipv4 = [network for network in map(ip_network, networks) if network.version == 4]
    mapped = [f"::ffff:{each.network_address}/{96 + each.prefixlen}" for each in ipv4]
    return [*networks, *mapped]


class _SignalFreeServer(uvicorn.Server):
    """uvicorn's server, which leaves signals to the command that runs it."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


async def _accept(
    listener: socket.socket, new_connection: Callable[[], Connection], limit: int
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
