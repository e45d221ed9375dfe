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
from pingstone.responder.udp import Reply


class QueryHandler:
    """Gives a token to whoever asks, and the listing to whoever sends theirs back.

    `game` is the IP address and port that the replies name as the game's.
    """

    def __init__(self, state: ResponderState, game: tuple[str, int]) -> None:
        self._state = state
        self._game = game
        self._tokens = Tokens(secrets.token_bytes(32))

    def handle(self, data: bytes, peer: Any, reply: Reply) -> None:
        start = data[:3]
        if start == query.HANDSHAKE_START and len(data) >= query.HANDSHAKE_SIZE:
            token = self._tokens.issue(peer, monotonic())
            reply(query.encode_challenge(data[3:7], token))
        elif (
            start == query.STAT_START
            and len(data) >= query.BASIC_REQUEST_SIZE
            and self._tokens.accepts(data[7:11], peer, monotonic())
        ):
            source = self._state.listing
            if isinstance(source, Listing):
                self._send_stat(data, reply, source)
            else:
                request = Request(via="query", peer=plain_endpoint(peer))
                send = partial(self._send_stat, data, reply)
                self._state.ask_listing(request, send, fail=lambda: None)

    def _send_stat(self, request: bytes, reply: Reply, listing: Listing | None) -> None:
        if listing is None:
            return
        basic, full = listing._replies.stats(self._game)
        body = full if len(request) == query.FULL_REQUEST_SIZE else basic
        # The type and the session id go back as they came.
        reply(request[2:7] + body)
