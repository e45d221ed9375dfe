"""What a responder's connections share: its answers, its callbacks and its limits."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any, TypeVar

from pingstone.responder.limiter import ConnectionLimiter
from pingstone.responder.listing import Listing
from pingstone.responder.logs import RateLimitedLog
from pingstone.responder.request import Request
from pingstone.text import Text

T = TypeVar("T")

ListingSource = Listing | Callable[[Request], Listing | Awaitable[Listing | None] | None]
JoinHook = Callable[[Request], str | Text | Awaitable[str | Text | None] | None]

_MOST_CALLS_IN_FLIGHT = 4096


class ResponderState:
    def __init__(
        self,
        listing: ListingSource,
        join_message: str | Text,
        on_join: JoinHook | None,
        proxy_protocol: bool,
        timeout: float,
        limiter: ConnectionLimiter,
    ) -> None:
        self.listing = listing
        self.join_message = join_message
        self.on_join = on_join
        self.proxy_protocol = proxy_protocol
        self.timeout = timeout
        self.limiter = limiter
        self.calls: set[asyncio.Task[None]] = set()
        self.log_join = RateLimitedLog(logging.INFO)
        self._log_failure = RateLimitedLog(logging.ERROR)

    def consult(
        self,
        callback: Callable[[Request], Any],
        request: Request,
        use: Callable[[Any], None],
        fail: Callable[[], None],
    ) -> None:
        """Hand a callback's answer to `use`, now or when it comes. A fault costs one request."""
        try:
            if len(self.calls) >= _MOST_CALLS_IN_FLIGHT:
                raise RuntimeError("too many callbacks are still running")
            answer = callback(request)
            if not isawaitable(answer):
                return use(answer)
        except Exception as error:
            return self._give_up(request, error, fail)
        call = asyncio.create_task(self._await(answer, request, use, fail))
        self.calls.add(call)
        return call.add_done_callback(self.calls.discard)

    async def _await(
        self,
        answer: Awaitable[Any],
        request: Request,
        use: Callable[[Any], None],
        fail: Callable[[], None],
    ) -> None:
        try:
            # A join hook may be starting a server, so it can outlast its connection.
            async with asyncio.timeout(None if request.via == "join" else self.timeout):
                use(await answer)
        except Exception as error:
            self._give_up(request, error, fail)

    def _give_up(self, request: Request, error: Exception, fail: Callable[[], None]) -> None:
        self._log_failure("the callback failed on a %s request", request.via, error=error)
        fail()


def plain_peer(peer: Any) -> tuple[str, int]:
    """A socket address, with an IPv4 address that came through an IPv6 socket made plain again."""
    ip: str = peer[0]
    return ip.removeprefix("::ffff:") if "." in ip else ip, peer[1]
