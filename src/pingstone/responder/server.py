"""`Responder`, the public class that answers for a server, and its internal variant."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from itertools import takewhile
from time import monotonic
from typing import Any, Self

from pingstone._common.connections import ConnectionLimiter
from pingstone._common.options import DEFAULT_TIMEOUT
from pingstone.address import BEDROCK_PORT, JAVA_PORT
from pingstone.net.sockets import descriptor_limit
from pingstone.protocol.requests import MAX_FORWARDED_FRAME
from pingstone.responder.joins import Forward, JoinDecider
from pingstone.responder.listing import Listing
from pingstone.responder.ports import OpenPorts
from pingstone.responder.replies import encode_disconnect
from pingstone.responder.request import Request
from pingstone.responder.state import JoinHook, ListingSource, ResponderState, TimedConnection
from pingstone.text import Text

JOIN_MESSAGE = "This server is not open right now."
MAX_CONNECTIONS = 10_000
MAX_PER_ADDRESS = 32

# Descriptors that connections may not use: they are for the rest of the program.
_SPARE_DESCRIPTORS = 96
# Windows' `select` raises past 512 sockets, which ends the loop. Half are left to the program.
_MOST_ON_WINDOWS_SELECTOR = 256
# How long `close` waits for open connections to finish.
_CLOSING_GRACE = 0.25
_CLOSING_POLL = 0.005


class Responder:
    """Answers Status, legacy pings, joins, Query and Bedrock's list, on the running asyncio loop.

    Use it with `async with`, or call `serve_forever`, or `start` and `close`. An exception in a
    callback costs that one request, and is logged to the logger `pingstone`.

    Args:
        listing: A `Listing`; or a function, plain or async, from a `Request` to one, or to None
            for no answer.
        host: The address to listen on. Empty is every address, IPv4 and IPv6.
        port: Java's TCP port. 0 takes a free one.
        query: Whether to answer Query, by default on the UDP port with Java's number.
        query_port: Query's UDP port. Giving it turns Query on.
        join_message: What a player who joins is told.
        on_join: A function, plain or async, that gets the `Request` of each join. It may return
            a message to show in place of `join_message`.
        proxy_protocol: Require a PROXY header, v1 or v2, on each Java connection, and trust the
            address in it.
        timeout: The seconds for which a connection may stay open.
        max_connections: Past this many, or what the descriptors allow, an idle one is dropped.
        max_per_address: The same for each IPv4 address or IPv6 /64. Loopback is exempt.
        bedrock: Whether to answer RakNet and NetherNet, by default on port 19132.
        bedrock_port: Bedrock's UDP and TCP port, which may be Java's too. Giving it turns
            Bedrock on.

    Raises:
        ValueError: If a port or a limit is out of range, or `join_message` is too long.

    Example:
        ```python
        listing = pingstone.Listing("§6Maintenance", condition="stopped")
        async with pingstone.Responder(listing, host="127.0.0.1", port=0) as responder:
            report = await pingstone.aio.check(f"127.0.0.1:{responder.port}")
            assert report.condition == "stopped"
        ```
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
        bedrock: bool = False,
        bedrock_port: int | None = None,
    ) -> None:
        if not (timeout > 0 and max_connections > 0 and max_per_address > 0):
            raise ValueError("timeout, max_connections and max_per_address must be above 0")
        if not all(0 <= number <= 0xFFFF for number in (port, query_port or 0, bedrock_port or 0)):
            raise ValueError("a port must be from 0 to 65535")
        # A message that is too long raises here, and not at the first join.
        encode_disconnect(join_message, old_client=False)
        if bedrock and bedrock_port is None:
            bedrock_port = BEDROCK_PORT
        query = query or query_port is not None
        limiter = ConnectionLimiter[TimedConnection](
            min(max_connections, _affordable_connections()), max_per_address
        )
        self._state = ResponderState(
            listing, join_message, on_join, proxy_protocol, timeout, limiter
        )
        self._ports = OpenPorts(self._state, host, port, query, query_port, bedrock_port)
        self._has_java_port = self._has_side_ports = True
        # This is set for as long as the responder is started.
        self._sweeper: asyncio.TimerHandle | None = None

    @property
    def listing(self) -> ListingSource:
        """What it answers. Assign to it to change that."""
        return self._state.listing

    @listing.setter
    def listing(self, listing: ListingSource) -> None:
        self._state.listing = listing

    @property
    def port(self) -> int:
        """Java's port. If 0 was asked for, this is the one that `start` took."""
        return self._ports.port

    @property
    def query_port(self) -> int | None:
        """Query's port, or None if Query is off."""
        return self._ports.query_port

    @property
    def bedrock_port(self) -> int | None:
        """Bedrock's port, or None if Bedrock is off."""
        return self._ports.bedrock_port

    async def start(self) -> None:
        """Open the ports.

        Raises:
            LocalError: If one cannot be opened, as when it is in use. None is left open.
            RuntimeError: If it is started already.
        """
        if self._sweeper:
            raise RuntimeError("the responder is already started")
        is_selector_loop = isinstance(asyncio.get_running_loop(), asyncio.SelectorEventLoop)
        if sys.platform == "win32" and is_selector_loop:
            limiter = self._state.limiter
            limiter.limit = min(limiter.limit, _MOST_ON_WINDOWS_SELECTOR)
        await self._ports.open(self._has_java_port, self._has_side_ports)
        self._sweep()

    def _sweep(self) -> None:
        """End the connections that are past their deadline, and do so again shortly."""
        timeout, limiter, now = self._state.timeout, self._state.limiter, monotonic()
        limiter.evict(takewhile(lambda each: now - each.opened_at > timeout, limiter))
        # With none open, none can be past its deadline before a whole timeout has gone by.
        pause = min(timeout / 10, 0.5) if limiter else min(timeout, 60)
        self._sweeper = asyncio.get_running_loop().call_later(pause, self._sweep)

    async def close(self) -> None:
        """Free the ports, and give replies that are on their way a moment to arrive."""
        if self._sweeper is None:
            return
        self._sweeper.cancel()
        self._sweeper = None
        state = self._state
        give_up_at = monotonic() + _CLOSING_GRACE
        try:
            try:
                await self._ports.close_java_port()
            finally:
                await self._ports.close_side_ports()
            # Connections that were only just accepted reach the limiter during this first pause.
            await asyncio.sleep(_CLOSING_POLL)
            while state.limiter and monotonic() < give_up_at:
                await asyncio.sleep(_CLOSING_POLL)
        finally:
            state.limiter.evict(state.limiter)
            calls = state.listing_calls.cancel() + state.join_calls.cancel()
        # The event loop closes the sockets of aborted connections on a later turn.
        await asyncio.gather(*calls, asyncio.sleep(0.001), return_exceptions=True)

    async def serve_forever(self) -> None:
        """Start if need be, and answer until cancelled."""
        if self._sweeper is None:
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


ListingOrForward = Listing | Forward | None
ForwardingSource = Listing | Callable[[Request], ListingOrForward | Awaitable[ListingOrForward]]


class DecidingResponder(Responder):
    """The responder of `serve --exit-on-join` and the supervisor. It is not public.

    `decide_join` answers each join with `Refuse`, `Hold` or `Forward`, and does its own logging.
    A listing function may answer Status and legacy pings with `Forward` too. Without `java` it
    leaves Java's TCP port alone, and without `side_ports` those of Query and Bedrock.
    """

    def __init__(
        self,
        listing: ForwardingSource,
        *,
        decide_join: JoinDecider,
        java: bool = True,
        side_ports: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(listing, **options)  # type: ignore[arg-type]
        self._state.decide_join = decide_join
        self._state.max_frame = MAX_FORWARDED_FRAME
        self._has_java_port, self._has_side_ports = java, side_ports


def _affordable_connections() -> int:
    descriptors = descriptor_limit()
    return max(descriptors - _SPARE_DESCRIPTORS, descriptors // 4)
