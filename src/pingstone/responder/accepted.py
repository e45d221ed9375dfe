"""What Java's and NetherNet's TCP connections have in common."""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Any

from pingstone.responder.request import plain_endpoint
from pingstone.responder.state import ResponderState


class AcceptedConnection(asyncio.Protocol):
    """A client's connection, which counts against the limiter's caps for as long as it is open.

    If it `expects_proxy_header`, the subclass counts it against the address that the header names.
    """

    __slots__ = (
        *("_state", "_expects_proxy_header", "_transport", "_peer"),
        *("_input_ended", "_done", "busy", "opened_at"),
    )

    def __init__(self, state: ResponderState, expects_proxy_header: bool) -> None:
        self._state = state
        self._expects_proxy_header = expects_proxy_header
        self._input_ended = False
        self._done = False
        self.busy = False
        self.opened_at = monotonic()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        peer = transport.get_extra_info("peername")
        if not peer:  # The client has already reset the connection.
            self.abort()
            return
        self._peer = plain_endpoint(peer)
        self._state.limiter.add(self)
        if not self._expects_proxy_header:
            self._state.limiter.count_address(self, self._peer[0])

    def connection_lost(self, error: Exception | None) -> None:
        self._done = True
        self._state.limiter.remove(self)

    def abort(self) -> None:
        self._done = True
        self._transport.abort()

    def _close(self) -> None:
        self._done = True
        self.busy = False
        self._transport.close()

    def _send_last(self, data: bytes) -> None:
        """Send `data` and an end of file, and go on reading until the client closes.

        Closing on unread input would reset the connection, and the client would lose `data`.
        """
        self._transport.write(data)
        if self._input_ended:
            self._close()
            return
        self._done = True
        with suppress(OSError):  # The client may have reset the connection meanwhile.
            self._transport.write_eof()
        self._transport.resume_reading()
