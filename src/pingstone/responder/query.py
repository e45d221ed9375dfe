"""Answers Query's datagrams."""

import secrets
from functools import partial
from time import monotonic
from typing import Any

from pingstone.protocol import query
from pingstone.protocol.tokens import Tokens
from pingstone.responder.listing import Listing
from pingstone.responder.request import Request, plain_endpoint
from pingstone.responder.state import ResponderState
from pingstone.responder.udp import DatagramAnswer, SendReply


class QueryHandler:
    """Gives a token to whoever asks, and the listing to whoever sends theirs back.

    `game` is the IP address and port that the replies name as the game's.
    """

    def __init__(self, state: ResponderState, game: tuple[str, int]) -> None:
        self._state = state
        self._game = game
        self._tokens = Tokens(secrets.token_bytes(32))

    def handle(self, data: bytes, peer: Any) -> DatagramAnswer:
        start = data[:3]
        if start == query.HANDSHAKE_START and len(data) >= query.HANDSHAKE_SIZE:
            return query.encode_challenge(data[3:7], self._tokens.issue(peer, monotonic()))
        if (
            start == query.STAT_START
            and len(data) >= query.BASIC_REQUEST_SIZE
            and self._tokens.accepts(data[7:11], peer, monotonic())
        ):
            source = self._state.listing
            if isinstance(source, Listing):
                return self._encode_stat(data, source)
            return partial(self._ask_listing, data, peer)
        return None

    def _ask_listing(self, data: bytes, peer: Any, send: SendReply) -> None:
        def use(listing: Listing | None) -> None:
            if listing is not None:
                send(self._encode_stat(data, listing))

        request = Request(via="query", peer=plain_endpoint(peer))
        self._state.ask_listing(request, use, fail=lambda: None)

    def _encode_stat(self, request: bytes, listing: Listing) -> bytes:
        basic, full = listing._replies.stats(self._game)
        # The type and the session id go back as they came.
        return request[2:7] + (full if len(request) == query.FULL_REQUEST_SIZE else basic)
