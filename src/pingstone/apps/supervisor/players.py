"""Holds the connection of a player who has joined, until the game can take them."""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic

from pingstone.apps.supervisor.config import Pace
from pingstone.protocol.framing import MalformedError
from pingstone.protocol.keep_alive import FIRST_PROTOCOL, LoginKeepAlive
from pingstone.responder.joins import DetachedConnection
from pingstone.responder.replies import encode_disconnect
from pingstone.text import Text

# A real client answers at once. One that is this many seconds behind only takes up a place.
_LONGEST_LAG = 60.0
_TIME_TO_READ_A_REFUSAL = 1.0


class CannotHoldError(Exception):
    """The player has waited for as long as their client allows."""


class HeldPlayer(asyncio.Protocol):
    """One joining player. `Clients` has them wait, until it calls `admit` or `turn_away`."""

    def __init__(self, connection: DetachedConnection, pace: Pace) -> None:
        self.connection = connection
        self._pace = pace
        self.busy = False
        """Whether they may wake the server. When places run out, the others lose theirs first."""
        self.source: str | None = None
        """The address from which the game is to see them come."""
        self.was_held = False
        self.input_ended = connection.input_ended
        self._transport = connection.transport
        self._transport.set_protocol(self)
        handshake = connection.attempt.handshake if connection.attempt else None
        self._is_before_1_7 = handshake is None
        self._takes_requests = handshake is not None and handshake.protocol >= FIRST_PROTOCOL
        self._keep_alive = LoginKeepAlive()
        self._last_sent_at = monotonic()
        self._next_request_at = self._last_sent_at
        self._admitted_from = inf
        self._refusal: str | Text | None = None
        self._changed = asyncio.Event()
        self.data_received(connection.unread)

    @property
    def sent_so_far(self) -> bytes:
        """Everything that the game would have read, had the player reached it directly."""
        return self.connection.opening + self._keep_alive.unread

    def abort(self) -> None:
        self._transport.abort()

    def admit(self, not_before: float) -> None:
        self._admitted_from = not_before
        self._changed.set()

    def turn_away(self, message: str | Text) -> None:
        self._refusal = message
        self._changed.set()

    async def wait_for_admission(self) -> bool:
        """Keep the client alive until it can be passed on, and then pause its reading.

        The result is False if it has left or been turned away. Raises `CannotHoldError`.
        """
        while self._refusal is None and not self._transport.is_closing():
            if monotonic() >= self._admitted_from and not self._keep_alive.unanswered:
                self._admitted_from = inf
                self._transport.pause_reading()
                return True
            if self.input_ended:
                break
            self.was_held = True
            self._transport.resume_reading()
            await self._wait_for_change(self._prevent_timeout())
        return False

    async def hang_up(self) -> None:
        """Send the refusal, if there is one, and close the connection."""
        transport = self._transport
        try:
            if self._refusal is not None and not transport.is_closing():
                transport.write(encode_disconnect(self._refusal, self._is_before_1_7))
                # Closing while input is unread would reset the connection, and lose the message.
                with suppress(OSError):
                    transport.write_eof()
                await self._wait_for_client_to_close()
        finally:
            transport.close()

    def _prevent_timeout(self) -> float:
        """Send a request if one is due. The result is the time at which to call this again."""
        now = monotonic()
        give_up_at = self._last_sent_at + self._pace.longest_silence
        if now >= give_up_at or self._keep_alive.unanswered * self._pace.keep_alive > _LONGEST_LAG:
            raise CannotHoldError
        # Once the player is admitted, we only wait for the answers that are still to come.
        if now >= self._admitted_from:
            return give_up_at
        if not self._takes_requests:
            return min(give_up_at, self._admitted_from)
        if now >= self._next_request_at:
            self._transport.write(self._keep_alive.request())
            self._last_sent_at = now
            self._next_request_at = now + self._pace.keep_alive
        return min(self._next_request_at, self._admitted_from)

    async def _wait_for_client_to_close(self) -> None:
        deadline = monotonic() + _TIME_TO_READ_A_REFUSAL
        while not (self.input_ended or self._transport.is_closing()) and monotonic() < deadline:
            self._transport.resume_reading()
            await self._wait_for_change(deadline)

    async def _wait_for_change(self, until: float) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(until - monotonic()):
                await self._changed.wait()

    def data_received(self, data: bytes) -> None:
        try:
            self._keep_alive.feed(data)
        except MalformedError:
            self._transport.abort()
        self._changed.set()

    def eof_received(self) -> bool:
        self.input_ended = True
        self._changed.set()
        return True

    def connection_lost(self, error: Exception | None) -> None:
        self._changed.set()
