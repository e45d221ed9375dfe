"""What all the ports and connections of one responder share."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import msgspec

from pingstone._common.connections import ConnectionLimiter, LimitedConnection
from pingstone.protocol.requests import MAX_FRAME
from pingstone.responder.callbacks import CallbackRunner
from pingstone.responder.joins import Detach, JoinAttempt, Refuse
from pingstone.responder.listing import Listing
from pingstone.responder.logs import RateLimitedLog
from pingstone.responder.request import Request
from pingstone.text import Text, one_line

ListingSource = Listing | Callable[[Request], Listing | Awaitable[Listing | None] | None]
JoinHook = Callable[[Request], str | Text | Awaitable[str | Text | None] | None]


class TimedConnection(LimitedConnection, Protocol):
    """A connection that `Responder` ends when it has been open for too long."""

    opened_at: float


class ResponderState:
    """Holds a responder's answers and limits, and asks its callbacks.

    `Responder` makes one and gives it to each connection and UDP port.
    """

    def __init__(
        self,
        listing: ListingSource,
        join_message: str | Text,
        on_join: JoinHook | None,
        proxy_protocol: bool,
        timeout: float,
        limiter: ConnectionLimiter[TimedConnection],
    ) -> None:
        self.listing = listing
        self.join_message = join_message
        self.proxy_protocol = proxy_protocol
        self.timeout = timeout
        self.limiter = limiter
        self.max_frame = MAX_FRAME
        self.decide_join: Callable[[JoinAttempt], Any] = self._log_and_ask_on_join
        self._on_join = on_join
        self._log_join = RateLimitedLog(logging.INFO)
        log_failure = RateLimitedLog(logging.ERROR)
        self.listing_calls = CallbackRunner(timeout, log_failure)
        # A join hook has no timeout: it may be starting a server, and outlast its connection.
        self.join_calls = CallbackRunner(None, log_failure)

    def ask_listing(
        self, request: Request, use: Callable[[Any], None], fail: Callable[[], None]
    ) -> None:
        """Pass the listing for this request to `use`, now or later. None means no answer."""
        source = self.listing
        if isinstance(source, Listing):
            use(source)
        else:
            self.listing_calls.run(source, request, request.via, use, fail)

    def ask_about_join(self, attempt: JoinAttempt, use: Callable[[Refuse | Detach], None]) -> None:
        """Pass the decision to `use`, now or later. If the hook fails, it is a plain refusal."""

        def use_answer(answer: Any) -> None:
            # The public `on_join` answers with the bare message of a refusal.
            use(answer if isinstance(answer, Refuse | Detach) else Refuse(answer))

        self.join_calls.run(self.decide_join, attempt, "join", use_answer, lambda: use(Refuse()))

    def message_of(self, refusal: Refuse) -> str | Text:
        return self.join_message if refusal.message is None else refusal.message

    def _log_and_ask_on_join(self, attempt: JoinAttempt) -> Any:
        request = attempt.request
        self._log_join("%s tried to join from %s", who_joins(request), request.peer[0])
        if self._on_join is None:
            return None
        if attempt.handshake is None:
            # `on_join` is promised a player only from 1.7 on, together with a host and a protocol.
            request = msgspec.structs.replace(request, player=None)
        return self._on_join(request)


def who_joins(request: Request) -> str:
    """The player of a join, in words that are safe in a log."""
    if request.edition == "bedrock":
        return "a Bedrock player"
    return one_line(request.player or "someone")
