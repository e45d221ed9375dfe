"""One TCP client of a responder."""

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from pingstone.protocol.framing import MalformedError
from pingstone.protocol.requests import Event, Join, LegacyPing, Ping, RequestParser, StatusRequest
from pingstone.protocol.status import encode_ping, virtual_host
from pingstone.responder.listing import Listing
from pingstone.responder.replies import encode_disconnect
from pingstone.responder.request import Request
from pingstone.responder.state import ResponderState, plain_peer
from pingstone.text import Text, one_line

# How long a client must be silent before we take it that it has said all it will.
_PAUSE = 0.2


class Connection(asyncio.Protocol):
    __slots__ = ("_done", "_parser", "_pause", "_peer", "_state", "_transport", "busy", "opened_at")

    def __init__(self, state: ResponderState) -> None:
        self._state = state
        self._parser = RequestParser(state.proxy_protocol)
        self._pause: asyncio.TimerHandle | None = None
        self._done = False
        self.busy = False
        self.opened_at = monotonic()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        if not (peer := transport.get_extra_info("peername")):
            return self.abort()  # it has gone already
        self._peer = plain_peer(peer)
        self._state.limiter.add(self)
        if not self._state.proxy_protocol:
            self._state.limiter.count_address(self, self._peer[0])
        return None

    def connection_lost(self, error: Exception | None) -> None:
        self._done = True
        self._state.limiter.remove(self)
        if self._pause:
            self._pause.cancel()

    def abort(self) -> None:
        self._done = True
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._pause:
            self._pause.cancel()
            self._pause = None
        if not self._done:
            self._parser.feed(data)
            self._serve()

    def eof_received(self) -> bool:
        self._settle()
        return self.busy  # stay open for an answer that is on its way

    def _serve(self) -> None:
        while not (self._done or self.busy):
            try:
                event = self._parser.next_event()
            except MalformedError:
                return self._hang_up()
            if event is None:
                if self._parser.event_if_quiet():
                    self._pause = asyncio.get_running_loop().call_later(_PAUSE, self._settle)
                break
            self._handle(event)
        return None

    def _settle(self) -> None:
        if not (self._done or self.busy) and (event := self._parser.event_if_quiet()):
            self._handle(event)

    def _handle(self, event: Event) -> None:
        source = self._state.listing
        if isinstance(event, StatusRequest):
            protocol = event.handshake.protocol
            if isinstance(source, Listing):
                self._transport.write(source._replies.status(protocol))
            else:
                request = self._request("status", event.handshake.host, protocol)
                self._consult(source, request, partial(self._send_status, protocol))
        elif isinstance(event, Ping):
            self._transport.write(encode_ping(event.payload))
            self._hang_up()
        elif isinstance(event, LegacyPing):
            request = self._request("legacy", event.host, event.protocol)
            ask = (lambda _: source) if isinstance(source, Listing) else source
            self._consult(ask, request, partial(self._send_legacy, event))
        elif isinstance(event, Join):
            self._refuse(event)
        else:
            self._peer = event.peer
            self._state.limiter.count_address(self, self._peer[0])

    def _request(
        self, via: Any, host: str, protocol: int | None, player: str | None = None
    ) -> Request:
        return Request(
            via=via,
            peer=self._peer,
            virtual_host=virtual_host(host),
            protocol=protocol,
            player=player,
        )

    def _consult(
        self,
        callback: Callable[[Request], Any],
        request: Request,
        use: Callable[[Any], None],
        fail: Callable[[], None] | None = None,
    ) -> None:
        """Ask a callback. Whatever the client pipelined waits until the answer has gone out."""
        waited = False

        def resume(answer: Any) -> None:
            if not self._done:
                use(answer)
            self.busy = False
            if waited and not self._done:
                self._transport.resume_reading()
                self._serve()

        self.busy = True
        self._state.consult(callback, request, resume, fail or self._hang_up)
        if self.busy and not self._done:
            waited = True
            self._transport.pause_reading()

    def _send_status(self, protocol: int, listing: Listing | None) -> None:
        if listing is None:
            self._hang_up()
        else:
            self._transport.write(listing._replies.status(protocol))

    def _send_legacy(self, ping: LegacyPing, listing: Listing | None) -> None:
        if listing is not None:
            self._transport.write(listing._replies.legacy(ping.form))
        self._hang_up()

    def _refuse(self, join: Join) -> None:
        handshake = join.handshake
        host, protocol = (handshake.host, handshake.protocol) if handshake else ("", None)
        request = self._request("join", host, protocol, join.player)
        self._state.log_join(
            "%s tried to join from %s", one_line(join.player or "someone"), self._peer[0]
        )

        def send(message: str | Text | None = None) -> None:
            if not self._done:
                message = self._state.join_message if message is None else message
                self._transport.write(encode_disconnect(message, old_client=handshake is None))
                # Closing on unread input would reset the connection, and lose the message.
                self._done, self.busy = True, False
                self._transport.write_eof()
                self._transport.resume_reading()
                asyncio.get_running_loop().call_later(_PAUSE, self._transport.close)

        self._consult(self._state.on_join or (lambda _: None), request, send, fail=send)

    def _hang_up(self) -> None:
        self._done, self.busy = True, False
        self._transport.close()
