"""One TCP connection from a Java client.

`RequestParser` turns the client's bytes into events, and `JavaConnection` answers each:

    Proxied         count the connection against the address in the PROXY header
    StatusRequest   send the listing, and go on reading, since a Ping may follow
    Ping            send it back, and close
    LegacyPing      send the listing as a kick packet, and close
    Join            refuse it with a message, or detach it for the supervisor

A connection is always in one of three states:

                  a callback is asked
        READING  -------------------->  BUSY
           |     <--------------------   |
           |         it has answered     |
           +---------->  DONE  <---------+

READING: bytes are parsed as they come. Some requests have no certain end, such as a legacy ping,
or a login whose name never arrives. For those a timer runs, and when it fires, or the client's
input ends, the parser says what the client must have meant.

BUSY: a listing function or a join hook has not answered yet. Reading is paused, so that answers
keep the order of their requests and a client cannot fill our memory meanwhile. A plain function
answers at once, and a fixed `Listing` needs no call, so most connections never wait here.

DONE: nothing more is answered. There are four ways in:

    close     after the last answer, or after bytes that make no sense
    refuse    we send the message and an end of file, and wait for the client to close
    detach    the socket, and the bytes read from it, now belong to someone else
    abort     the limiter ends the connection, at a cap or at its deadline

A connection has no deadline timer of its own, which would cost more than its reply. `Responder`
sweeps them all through the limiter.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from pingstone.protocol.framing import MalformedError
from pingstone.protocol.handshake_host import virtual_host
from pingstone.protocol.requests import (
    JavaEvent,
    Join,
    LegacyPing,
    Ping,
    RequestParser,
    StatusRequest,
)
from pingstone.protocol.status import encode_ping
from pingstone.responder.accepted import AcceptedConnection
from pingstone.responder.joins import Detach, DetachedConnection, JoinAttempt, Refuse
from pingstone.responder.listing import Listing
from pingstone.responder.replies import encode_disconnect
from pingstone.responder.request import Request, RequestKind, plain_endpoint
from pingstone.responder.state import ResponderState

# Old clients write a ping in one piece, so this much silence shows that it is whole.
_LEGACY_PAUSE = 0.2
# A player's name is a packet of its own, which a slow machine or a lost segment can delay for
# seconds. We wait for it for this share of the deadline, and keep the rest for the answer.
_SHARE_OF_DEADLINE_FOR_NAME = 0.8
# Long enough for uvloop, which counts in milliseconds, to read its sockets first.
_ONE_MORE_TURN = 0.002


class JavaConnection(AcceptedConnection):
    """Answers one client. `busy` and `_done` hold the state that is described above."""

    __slots__ = ("_parser", "_quiet_timer")

    def __init__(self, state: ResponderState) -> None:
        super().__init__(state, state.proxy_protocol)
        self._parser = RequestParser(state.proxy_protocol, state.max_frame)
        self._quiet_timer: asyncio.TimerHandle | None = None

    # Called by the event loop.

    def data_received(self, data: bytes) -> None:
        if self._quiet_timer:
            self._quiet_timer.cancel()
            self._quiet_timer = None
        if not self._done:
            self._parser.feed(data)
            self._answer_events()

    def eof_received(self) -> bool:
        self._input_ended = True
        self._answer_quiet_client()
        # True keeps the transport open: for an answer on its way, or for a new owner.
        return self.busy or self._transport.get_protocol() is not self

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        if self._quiet_timer:
            self._quiet_timer.cancel()

    # READING

    def _answer_events(self) -> None:
        while not (self._done or self.busy):
            try:
                event = self._parser.next_event()
            except MalformedError:
                self._close()
                return
            if event is None:
                self._start_quiet_timer()
                return
            self._answer(event)

    def _start_quiet_timer(self) -> None:
        event = self._parser.event_if_quiet()
        if event is None:
            return
        if isinstance(event, Join):
            give_up_at = self.opened_at + self._state.timeout * _SHARE_OF_DEADLINE_FOR_NAME
            delay = max(0, give_up_at - monotonic())
        else:
            delay = _LEGACY_PAUSE
        self._quiet_timer = asyncio.get_running_loop().call_later(delay, self._on_quiet_timer)

    def _on_quiet_timer(self) -> None:
        # If our own process was held up, the client's bytes may be waiting unread, and uvloop runs
        # timers first. One more turn of the loop reads them, which cancels this second timer.
        loop = asyncio.get_running_loop()
        self._quiet_timer = loop.call_later(_ONE_MORE_TURN, self._answer_quiet_client)

    def _answer_quiet_client(self) -> None:
        if self._done or self.busy:
            return
        event = self._parser.event_if_quiet()
        if event:
            self._answer(event)

    def _answer(self, event: JavaEvent) -> None:
        if isinstance(event, StatusRequest):
            self._answer_status(event)
        elif isinstance(event, Ping):
            self._transport.write(encode_ping(event.payload))
            self._close()
        elif isinstance(event, LegacyPing):
            self._answer_legacy_ping(event)
        elif isinstance(event, Join):
            self._answer_join(event)
        else:  # Proxied
            self._peer = event.peer
            self._state.limiter.count_address(self, self._peer[0])

    def _answer_status(self, event: StatusRequest) -> None:
        protocol = event.handshake.protocol
        source = self._state.listing
        if isinstance(source, Listing):
            self._transport.write(source._replies.status(protocol))
            return

        def send(listing: Listing) -> None:
            self._transport.write(listing._replies.status(protocol))

        self._ask_listing(self._request("status", event.handshake.host, protocol), send)

    def _answer_legacy_ping(self, ping: LegacyPing) -> None:
        def send(listing: Listing) -> None:
            self._transport.write(listing._replies.legacy(ping.form))
            self._close()

        self._ask_listing(self._request("legacy", ping.host, ping.protocol), send)

    def _answer_join(self, join: Join) -> None:
        handshake = join.handshake
        if handshake:
            request = self._request("join", handshake.host, handshake.protocol, join.player)
        else:
            request = self._request("join", "", None, join.player)
        attempt = JoinAttempt(request, handshake, join.player_id, self._parser.parsed)

        def carry_out(decision: Refuse | Detach) -> None:
            if isinstance(decision, Detach):
                self._detach(decision, request, attempt)
            else:
                self._refuse(decision, old_client=handshake is None)

        self._wait_for(partial(self._state.ask_about_join, attempt), carry_out)

    def _request(
        self, via: RequestKind, host: str, protocol: int | None, player: str | None = None
    ) -> Request:
        return Request(
            via=via,
            peer=self._peer,
            virtual_host=virtual_host(host),
            protocol=protocol,
            player=player,
        )

    # BUSY

    def _ask_listing(self, request: Request, send: Callable[[Listing], None]) -> None:
        def use(answer: Listing | Detach | None) -> None:
            if answer is None:
                self._close()
            elif isinstance(answer, Detach):
                self._detach(answer, request)
            else:
                send(answer)

        self._wait_for(partial(self._state.ask_listing, request, fail=self._close), use)

    def _wait_for(
        self, ask: Callable[[Callable[[Any], None]], None], use: Callable[[Any], None]
    ) -> None:
        """Call `ask`, and stay busy until it gives the answer, which goes to `use`.

        `ask` takes a callback, and calls it either before it returns or on a later turn of the
        loop. Only in the second case is reading paused, and parsing taken up again afterwards.
        """
        paused = False

        def on_answer(answer: Any) -> None:
            if not self._done:
                use(answer)
            self.busy = False
            if paused and not self._done:
                self._transport.resume_reading()
                self._answer_events()

        self.busy = True
        ask(on_answer)
        if self.busy and not self._done:
            paused = True
            self._transport.pause_reading()

    # Two of the ways into DONE. `AcceptedConnection` has the others.

    def _refuse(self, refusal: Refuse, old_client: bool) -> None:
        self._send_last(encode_disconnect(self._state.message_of(refusal), old_client))

    def _detach(self, to: Detach, request: Request, attempt: JoinAttempt | None = None) -> None:
        self._done = True
        self._transport.pause_reading()
        self._state.limiter.remove(self)
        try:
            connection = DetachedConnection(
                transport=self._transport,
                request=request,
                opening=self._parser.parsed,
                unread=self._parser.unparsed,
                local=plain_endpoint(self._transport.get_extra_info("sockname")),
                input_ended=self._input_ended,
                attempt=attempt,
            )
            to.take(connection)
        except Exception:
            # Nobody owns the connection now, so nobody else would ever close it.
            self._transport.abort()
            raise
