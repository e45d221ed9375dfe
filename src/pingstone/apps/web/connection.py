"""Keeps a site's clients within their limits: of connections, of time, and of unread answers."""

import asyncio
from collections import Counter
from contextlib import suppress
from time import monotonic
from typing import Any

import msgspec
import uvicorn
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pingstone._common.callers import caller_of
from pingstone._common.connections import ConnectionLimiter, most_busy

_BUSY = PlainTextResponse(
    "Too many requests are in progress. Try again in a second.\n",
    status_code=503,
    headers={"Retry-After": "1", "Cache-Control": "no-store", "Connection": "close"},
)


class ClientLimits(msgspec.Struct, frozen=True):
    """What a slow client may cost."""

    request_timeout: float = 10.0
    """The seconds to send a whole request, from connecting or from our last answer."""
    send_timeout: float = 60.0
    """The seconds to read an answer."""
    most_unread: int = 128 * 2**20
    """The bytes of all answers that wait to be read. One answer alone may be larger."""


class Connection(asyncio.Protocol):
    """One client. It passes every event on to uvicorn's protocol, which speaks HTTP."""

    def __init__(self, server: uvicorn.Server, limiter: "ConnectionLimiter[Connection]") -> None:
        self.busy = False
        self.is_answering = False
        """True until the application has sent all of its answer, which may be a long stream."""
        self.idle_since = monotonic()
        self._limiter = limiter
        # ASGI hands the state to each request as `scope["state"]`.
        new_protocol: Any = server.config.http_protocol_class
        self._http: asyncio.Protocol = new_protocol(
            config=server.config, server_state=server.server_state, app_state={"connection": self}
        )

    @property
    def unread(self) -> int:
        return self._transport.get_write_buffer_size()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._http.connection_made(transport)
        # There is no peer if the client has already reset the connection.
        ip = (transport.get_extra_info("peername") or ("",))[0]
        self.caller = caller_of(ip)
        self._limiter.add(self)
        self._limiter.count_address(self, ip)

    def data_received(self, data: bytes) -> None:
        self._http.data_received(data)

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._limiter.remove(self)
        self._http.connection_lost(exc)
        # The two protocols refer to each other, which would keep the last request in memory.
        self._http = asyncio.Protocol()

    def abort(self) -> None:
        # Unlike close(), this does not wait for the client to read what is unsent.
        self._transport.abort()
        # The loop reports the loss only in its next round, and nothing may be written until then.
        self.connection_lost(None)


class LimitedSite:
    """An application with its connections. It notes whose turn it is on each of them."""

    def __init__(self, app: ASGIApp, most_connections: int, limits: ClientLimits) -> None:
        self.connections = ConnectionLimiter[Connection](most_connections)
        self._app = app
        self._limits = limits
        self._requests_in_progress = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Some connections are kept free of work, so that a newcomer can be told that we are busy.
        if self._requests_in_progress >= most_busy(self.connections.limit):
            await _BUSY(scope, receive, send)
            return
        connection: Connection = scope["state"].pop("connection")
        self._requests_in_progress += 1
        connection.busy = is_working = True

        def end_work() -> None:
            nonlocal is_working
            if is_working:
                self._requests_in_progress -= 1
                connection.busy = is_working = False
                connection.idle_since = monotonic()

        async def send_answer(message: Message) -> None:
            # Sending blocks while the client does not read, and that time is not our work.
            end_work()
            connection.is_answering = message.get("more_body", False)
            await send(message)

        try:
            # Only a stop cancels a request, and uvicorn would log that as the application's fault.
            with suppress(asyncio.CancelledError):
                await self._app(scope, receive, send_answer)
        finally:
            end_work()

    async def close_slow_clients(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(min(1, self._limits.request_timeout / 10))
            now = monotonic()
            self.connections.evict(each for each in self.connections if self._is_overdue(each, now))
            self.limit_unread()

    def _is_overdue(self, connection: Connection, now: float) -> bool:
        """Whether the client's time is up. Bytes that trickle in or out do not add to it."""
        is_sending = connection.is_answering or connection.unread
        timeout = self._limits.send_timeout if is_sending else self._limits.request_timeout
        return not connection.busy and now - connection.idle_since >= timeout

    def limit_unread(self) -> None:
        """The caller who leaves the most unread loses connections, oldest first."""
        waiting = [each for each in self.connections if each.unread]
        unread: Counter[str] = Counter()
        for each in waiting:
            unread[each.caller] += each.unread
        excess = unread.total() - self._limits.most_unread
        for each in sorted(waiting, key=lambda each: -unread[each.caller])[:-1]:
            if excess > 0:
                excess -= each.unread
                self.connections.evict([each])
