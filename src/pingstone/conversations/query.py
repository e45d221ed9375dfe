"""Query: fetch a token, then ask for the stat. Datagrams get lost, doubled and delayed."""

import random

from msgspec.structs import replace

from pingstone.conversations.datagrams import FIRST_RESEND, Datagrams, back_off, open_datagrams
from pingstone.conversations.route import Route, on_any_address
from pingstone.conversations.status import milliseconds
from pingstone.conversations.steps import NOW, Conversation
from pingstone.errors import Error, ProtocolError, TimedOutError
from pingstone.protocol import query as wire
from pingstone.protocol.query_reply import decode_stat
from pingstone.results import Status

ADVICE = (
    "check enable-query=true and query.port in server.properties, and that no firewall blocks UDP"
)


class QuerySession:
    """A socket and the token that is bound to it."""

    __slots__ = ("challenge", "id", "peer")

    def __init__(self, peer: Datagrams) -> None:
        self.peer = peer
        # One id for good: vanilla puts the handshake's id on every later reply.
        self.id = wire.session_id(random.getrandbits(32))
        self.challenge: tuple[bytes, bytes] | None = None

    def stat(self, full: bool, deadline: float, round_trip: float = 0) -> Conversation[Status]:
        peer = self.peer
        now = asked_at = yield NOW
        # A handshake that is resent too soon replaces the token that is on its way.
        interval = max(min(FIRST_RESEND, (deadline - now) / 4), 1.5 * round_trip)
        failure: Error | None = None
        while now < deadline:
            if self.challenge is None:
                yield from peer.send(wire.encode_handshake(self.id))
            else:
                token, padding = self.challenge
                asked_at = now
                yield from peer.send(wire.encode_stat_request(self.id, token, padding * full))
            try:
                reply = yield from self._listen(min(deadline, now + interval))
            except ProtocolError as error:
                reply, failure = None, error
            now = yield NOW
            if isinstance(reply, Status):
                latency = milliseconds(now - asked_at)
                return replace(reply, ip=peer.ip, port=peer.port, latency_ms=latency)
            # A lapsed token and a lost datagram look alike, and a handshake mends both.
            self.challenge = reply
            if reply is None:
                interval = back_off(interval)
        raise failure or TimedOutError(f"no answer to Query on {peer.where}; {ADVICE}", "query")

    def _listen(self, until: float) -> Conversation[Status | tuple[bytes, bytes] | None]:
        """The stat or a new challenge, whichever comes first."""
        malformed = None
        while (datagram := (yield from self.peer.receive(until))) is not None:
            if datagram[1 : wire.HEADER_SIZE] != self.id:
                continue
            body = datagram[wire.HEADER_SIZE :]
            if datagram[0] == wire.STAT:
                try:
                    return decode_stat(body)
                except ProtocolError as error:
                    malformed = error
            elif datagram[0] == wire.HANDSHAKE:
                if (challenge := wire.decode_challenge(body)) is None:
                    malformed = ProtocolError(
                        "the token in Query's handshake is malformed", "query"
                    )
                elif challenge != self.challenge:
                    return challenge
        if malformed:
            raise malformed
        return None


def open_session(
    route: Route, full: bool, deadline: float, round_trip: float = 0
) -> Conversation[tuple[Status, QuerySession]]:
    """The first stat, and the session on the address that gave it."""

    def attempt(ip: str) -> Conversation[tuple[Status, QuerySession]]:
        session = QuerySession((yield from open_datagrams(route, ip, "query", ADVICE)))
        return (yield from session.stat(full, deadline, round_trip)), session

    return on_any_address(route, attempt, deadline)
