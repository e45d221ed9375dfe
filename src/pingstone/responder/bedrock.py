"""Answers Bedrock Edition: RakNet's datagrams, and NetherNet's HTTP connections.

Each gives the listing, and reports a join to the responder's hook. The join is then refused,
whatever the hook says: holding a Bedrock player would take a whole game session.
"""

import secrets
from functools import partial
from http import HTTPStatus
from time import monotonic
from typing import Any

from pingstone.protocol.handshake_host import virtual_host
from pingstone.protocol.nethernet_requests import (
    ListRequest,
    NetherNetParser,
    Offer,
    Unwanted,
    encode_response,
)
from pingstone.protocol.raknet import ListPing, ProvenJoin, RakNetServer, UnprovenJoin
from pingstone.protocol.tokens import Tokens
from pingstone.responder.accepted import AcceptedConnection
from pingstone.responder.connection import JavaConnection
from pingstone.responder.joins import Detach, JoinAttempt, Refuse
from pingstone.responder.listing import Listing
from pingstone.responder.replies import as_text
from pingstone.responder.request import Request, RequestKind, plain_endpoint
from pingstone.responder.state import ResponderState
from pingstone.responder.udp import DatagramAnswer, SendReply

_PLAIN_TEXT = "text/plain; charset=utf-8"
# No Java client starts like this: its second byte is a packet id of zero, or part of a length.
_HTTP_STARTS = (b"GE", b"PO")


class RakNetHandler:
    """Answers the datagrams of Bedrock's UDP port."""

    def __init__(self, state: ResponderState, port: int) -> None:
        self._state = state
        self._port = port
        self._server_id = secrets.randbits(63)
        self._raknet = RakNetServer(self._server_id, Tokens(secrets.token_bytes(32)))

    def handle(self, data: bytes, peer: Any) -> DatagramAnswer:
        event = self._raknet.read(data, peer, monotonic())
        if isinstance(event, ListPing):
            return partial(self._answer_ping, event, peer)
        if isinstance(event, ProvenJoin):
            return partial(self._answer_join, event, peer)
        return event.reply if isinstance(event, UnprovenJoin) else None

    def _answer_ping(self, ping: ListPing, peer: Any, send: SendReply) -> None:
        def use(listing: Listing | None) -> None:
            if listing is not None:
                text = listing._replies.raknet(self._server_id, self._port)
                send(self._raknet.encode_pong(ping, text))

        request = Request(via="raknet", peer=plain_endpoint(peer), edition="bedrock")
        self._state.ask_listing(request, use, fail=lambda: None)

    def _answer_join(self, join: ProvenJoin, peer: Any, send: SendReply) -> None:
        # RakNet's refusal carries no words, so it need not wait for the hook.
        send(join.refusal)
        request = Request(via="join", peer=plain_endpoint(peer), edition="bedrock")
        self._state.ask_about_join(JoinAttempt(request), lambda _: None)


class NetherNetConnection(AcceptedConnection):
    """Answers one HTTP request, within the same caps and deadline as a Java connection."""

    def __init__(self, state: ResponderState) -> None:
        super().__init__(state, expects_proxy_header=False)
        self._parser = NetherNetParser()

    def data_received(self, data: bytes) -> None:
        if self._done or self.busy:
            return
        event = self._parser.feed(data)
        if event is None:
            return
        self.busy = True
        if isinstance(event, ListRequest):
            request = self._request("nethernet", event.host)
            self._state.ask_listing(request, self._send_listing, fail=self._close)
        elif isinstance(event, Offer):
            self._state.ask_about_join(JoinAttempt(self._request("join", event.host)), self._refuse)
        elif isinstance(event, Unwanted):
            self._respond(event.status, _PLAIN_TEXT, b"")
        else:
            # Closing at once makes the game give up on TLS, and try plain HTTP.
            self._close()

    def eof_received(self) -> bool:
        self._input_ended = True
        return self.busy  # True keeps the transport open for an answer that is on its way.

    def _request(self, via: RequestKind, host: str) -> Request:
        return Request(via=via, peer=self._peer, virtual_host=virtual_host(host), edition="bedrock")

    def _send_listing(self, listing: Listing | None) -> None:
        if listing is None:
            self._close()
        else:
            self._respond(HTTPStatus.OK, "application/json", listing._replies.nethernet())

    def _refuse(self, decision: Refuse | Detach) -> None:
        message = self._state.message_of(decision if isinstance(decision, Refuse) else Refuse())
        words = as_text(message).plain().encode()
        self._respond(HTTPStatus.SERVICE_UNAVAILABLE, _PLAIN_TEXT, words)

    def _respond(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        self.busy = False
        if not self._transport.is_closing():
            self._send_last(encode_response(status, content_type, body))


class SharedPortConnection(JavaConnection):
    """A connection to a port that is both Java's and Bedrock's. Its first two bytes decide."""

    __slots__ = ("_start",)

    def __init__(self, state: ResponderState) -> None:
        super().__init__(state)
        self._start = b""

    def data_received(self, data: bytes) -> None:
        if len(self._start) < 2:
            self._start += data
            if self._start.startswith(_HTTP_STARTS):
                self._become_nethernet()
                return
        super().data_received(data)

    def _become_nethernet(self) -> None:
        self._state.limiter.remove(self)
        connection = NetherNetConnection(self._state)
        self._transport.set_protocol(connection)
        connection.connection_made(self._transport)
        connection.data_received(self._start)
