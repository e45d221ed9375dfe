"""`Responder`, which owns the ports."""

import asyncio
import socket
from contextlib import closing
from functools import partial
from math import inf
from time import monotonic
from typing import Self

from pingstone._common.options import DEFAULT_TIMEOUT
from pingstone.address import JAVA_PORT
from pingstone.errors import LocalError
from pingstone.net.sockets import descriptor_limit
from pingstone.responder.binding import bind
from pingstone.responder.connection import Connection
from pingstone.responder.limiter import ConnectionLimiter
from pingstone.responder.query_port import QueryPort
from pingstone.responder.replies import encode_disconnect
from pingstone.responder.state import JoinHook, ListingSource, ResponderState
from pingstone.text import Text

JOIN_MESSAGE = "This server is not open right now."
MAX_CONNECTIONS = 10_000
MAX_PER_ADDRESS = 32

# asyncio accepts a whole backlog before we see any of it, so that must fit in the spare.
_ACCEPT_BATCH, _SPARE_DESCRIPTORS = 8, 96
_CLOSING_GRACE = 0.25


class Responder:
    """Answers for a server, on the running asyncio loop. Use it with `async with`.

    `listing` is a `Listing`, or a function, plain or async, from a `Request` to one; None from it
    means no answer. A player who joins is told `join_message`, or whatever `on_join` returns.
    An empty `host` is every address, and port 0 a free one. `timeout` bounds each connection.
    """

    def __init__(
        self,
        listing: ListingSource,
        *,
        host: str = "",
        port: int = JAVA_PORT,
        query: bool = False,
        query_port: int | None = None,
        join_message: str | Text = JOIN_MESSAGE,
        on_join: JoinHook | None = None,
        proxy_protocol: bool = False,
        timeout: float = DEFAULT_TIMEOUT,
        max_connections: int = MAX_CONNECTIONS,
        max_per_address: int = MAX_PER_ADDRESS,
    ) -> None:
        if not (timeout > 0 and max_connections > 0 and max_per_address > 0):
            raise ValueError("timeout, max_connections and max_per_address must be above 0")
        if not (0 <= port <= 0xFFFF and 0 <= (query_port or 0) <= 0xFFFF):
            raise ValueError("a port must be from 0 to 65535")
        encode_disconnect(join_message, old_client=False)  # refuse it now, not at the first join
        limit = descriptor_limit()
        affordable = max(limit - _SPARE_DESCRIPTORS, limit // 4)
        limiter = ConnectionLimiter(min(max_connections, affordable), max_per_address)
        self._state = ResponderState(
            listing, join_message, on_join, proxy_protocol, timeout, limiter
        )
        self._host = host
        self._port = port
        self._query = query or query_port is not None
        self._query_port = query_port
        self._server: asyncio.Server | None = None
        self._datagrams: asyncio.BaseTransport | None = None

    @property
    def listing(self) -> ListingSource:
        """What it answers. Assign to it to change that."""
        return self._state.listing

    @listing.setter
    def listing(self, listing: ListingSource) -> None:
        self._state.listing = listing

    @property
    def port(self) -> int:
        return self._port

    @property
    def query_port(self) -> int | None:
        """None while Query is off."""
        return (self._query_port or self._port) if self._query else None

    async def start(self) -> None:
        """Open the ports. Raises `LocalError` if one is in use."""
        if self._server:
            raise RuntimeError("the responder is already started")
        loop = asyncio.get_running_loop()
        tcp, udp = await asyncio.to_thread(self._bind)
        ip, self._port = tcp.getsockname()[:2]
        with tcp.dup() as same_socket:
            self._server = await loop.create_server(
                partial(Connection, self._state), sock=tcp, backlog=_ACCEPT_BATCH
            )
            same_socket.listen(socket.SOMAXCONN)  # the kernel's queue need not be as short
        if udp:
            self._query_port = udp.getsockname()[1]
            game = ("0.0.0.0" if ip == "::" else ip), self._port
            self._datagrams, _ = await loop.create_datagram_endpoint(
                partial(QueryPort, self._state, game), sock=udp
            )
        self._sweep()

    def _bind(self, tries: int = 20) -> tuple[socket.socket, socket.socket | None]:
        tcp = bind(self._host, self._port, socket.SOCK_STREAM)
        if not self._query:
            return tcp, None
        port = tcp.getsockname()[1] if self._query_port is None else self._query_port
        try:
            return tcp, bind(self._host, port, socket.SOCK_DGRAM)
        except LocalError:
            tcp.close()
            if self._port or self._query_port or not tries:
                raise
        return self._bind(tries - 1)  # that number was free for TCP alone

    def _sweep(self) -> None:
        """One timer for every connection's deadline: one each would cost more than the reply."""
        state = self._state
        state.limiter.evict_opened_before(monotonic() - state.timeout)
        self._sweeper = asyncio.get_running_loop().call_later(
            min(state.timeout / 10, 0.5), self._sweep
        )

    async def close(self) -> None:
        """Free the ports, and give replies that are on their way a moment to arrive."""
        server, self._server = self._server, None
        if server is None:
            return
        self._sweeper.cancel()
        give_up_at = monotonic() + _CLOSING_GRACE
        try:
            with closing(server):
                # asyncio leaks a socket that it has accepted but not yet given a transport. After a
                # timer there is none: those of the last turn are set up, and this turn's not taken.
                await asyncio.sleep(0.001)
            await asyncio.sleep(0.005)  # connections that were just accepted reach the limiter
            while self._state.limiter and monotonic() < give_up_at:
                await asyncio.sleep(0.005)
        finally:
            self._state.limiter.evict_opened_before(inf)
            for call in self._state.calls:
                call.cancel()
            if self._datagrams:
                self._datagrams.close()
        await asyncio.gather(*self._state.calls, asyncio.sleep(0.001), return_exceptions=True)

    async def serve_forever(self) -> None:
        """Start if need be, and answer until cancelled."""
        if self._server is None:
            await self.start()
        try:
            await asyncio.Event().wait()
        finally:
            await self.close()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
