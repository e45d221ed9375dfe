"""A responder's UDP port."""

import asyncio
import secrets
from functools import partial
from time import monotonic
from typing import Any

from pingstone.protocol import query
from pingstone.protocol.tokens import Tokens
from pingstone.responder.listing import Listing
from pingstone.responder.request import Request
from pingstone.responder.state import ResponderState, plain_peer


class QueryPort(asyncio.DatagramProtocol):
    def __init__(self, state: ResponderState, game: tuple[str, int]) -> None:
        self._state = state
        self._game = game
        self._tokens = Tokens(secrets.token_bytes(32))
        self._congested = False

    def connection_made(self, transport: Any) -> None:
        self._send = transport.sendto

    def pause_writing(self) -> None:
        self._congested = True  # dropping datagrams is what UDP does; queueing them is a leak

    def resume_writing(self) -> None:
        self._congested = False

    def datagram_received(self, data: bytes, peer: Any) -> None:
        if self._congested:
            return
        start = data[:3]
        if start == query.HANDSHAKE_START and len(data) >= query.HANDSHAKE_SIZE:
            token = self._tokens.issue(peer, monotonic())
            self._send(query.encode_challenge(data[3:7], token), peer)
        elif (
            start == query.STAT_START
            and len(data) >= query.BASIC_REQUEST_SIZE
            and self._tokens.accepts(data[7:11], peer, monotonic())
        ):
            source = self._state.listing
            if isinstance(source, Listing):
                self._answer(data, peer, source)
            else:
                request = Request(via="query", peer=plain_peer(peer))
                self._state.consult(
                    source, request, partial(self._answer, data, peer), lambda: None
                )

    def _answer(self, request: bytes, peer: Any, listing: Listing | None) -> None:
        if listing is not None:
            basic, full = listing._replies.stats(self._game)
            # The type and the session id go back as they came.
            self._send(
                request[2:7] + (full if len(request) == query.FULL_REQUEST_SIZE else basic), peer
            )
