"""Asks through Query: fetches a token, and then asks for the stat with it.

Datagrams get lost, doubled and delayed, and a server answers a bad token with silence. So whenever
a reply does not come, we start again from the handshake.

Proxies keep only one token for each client IP address, so Queries that run at the same time replace
each other's. The sessions in this process therefore tell each other the newest token that they
have seen, and each waits a random time before it starts again, for the sake of other processes.
"""

import random

import msgspec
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

Challenge = tuple[bytes, bytes]
"""A token, and the padding that asks this server for a full stat."""

# A proxy's token lasts for 30 seconds.
_TOKEN_REUSE = 20.0
_MOST_REMEMBERED = 4096
_PROBE_PATIENCE = 0.5


class _NewestToken(msgspec.Struct, frozen=True, gc=False):
    """The last token that any session in this process received from one server."""

    challenge: Challenge
    received_at: float
    is_shared: bool
    """Whether this server has accepted one session's token from another."""


_newest_tokens: dict[tuple[str, int], _NewestToken] = {}


class QuerySession:
    """A socket, and the token that the server gave for it."""

    __slots__ = ("_server", "challenge", "id", "peer", "was_challenged")

    def __init__(self, peer: Datagrams) -> None:
        self.peer = peer
        # The id never changes, because vanilla puts the handshake's id on every later reply.
        self.id = wire.session_id(random.getrandbits(32))
        self.challenge: Challenge | None = None
        self.was_challenged = False
        self._server = peer.ip, peer.port

    def stat(self, full: bool, deadline: float, round_trip: float = 0) -> Conversation[Status]:
        peer = self.peer
        now = asked_at = yield NOW
        # A handshake that is resent too soon replaces the token that is on its way.
        interval = max(min(FIRST_RESEND, (deadline - now) / 4), 1.5 * round_trip)
        failure: Error | None = None
        newest = _newest_tokens.get(self._server)
        if newest and newest.is_shared and now - newest.received_at < _TOKEN_REUSE:
            self.challenge = newest.challenge  # A handshake would spoil it for the others.
        is_borrowed = False
        while now < deadline:
            if self.challenge is None:
                yield from peer.send(wire.encode_handshake(self.id))
            else:
                token, padding = self.challenge
                yield from peer.send(wire.encode_stat_request(self.id, token, padding * full))
                asked_at = yield NOW
            try:
                reply = yield from self._listen(min(deadline, now + interval))
            except ProtocolError as error:
                reply, failure = None, error
            now = yield NOW
            if isinstance(reply, Status):
                if is_borrowed:
                    self._note_that_tokens_are_shared()
                latency = milliseconds(now - asked_at)
                return replace(reply, ip=peer.ip, port=peer.port, latency_ms=latency)
            if reply is not None:
                self._accept(reply, now)
                is_borrowed = False
            elif not is_borrowed and self._borrow_newer_token():
                is_borrowed = True
            else:
                self.challenge, is_borrowed = None, False
                interval = back_off(interval * random.uniform(0.7, 1.1))
        raise failure or TimedOutError(f"no answer to Query on {peer.where}; {ADVICE}", "query")

    def _accept(self, challenge: Challenge, now: float) -> None:
        self.challenge, self.was_challenged = challenge, True
        previous = _newest_tokens.get(self._server)
        if len(_newest_tokens) >= _MOST_REMEMBERED:
            _newest_tokens.clear()
        is_shared = previous is not None and previous.is_shared
        _newest_tokens[self._server] = _NewestToken(challenge, now, is_shared)

    def _borrow_newer_token(self) -> bool:
        """Take up the token that another session has received since ours, if there is one."""
        newest = _newest_tokens.get(self._server)
        if newest is None or self.challenge in (None, newest.challenge):
            return False
        self.challenge = newest.challenge
        return True

    def _note_that_tokens_are_shared(self) -> None:
        newest = _newest_tokens.get(self._server)
        if newest:
            _newest_tokens[self._server] = replace(newest, is_shared=True)

    def _listen(self, until: float) -> Conversation[Status | Challenge | None]:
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
                challenge = wire.decode_challenge(body)
                if challenge is None:
                    problem = "the token in Query's handshake is malformed"
                    malformed = ProtocolError(problem, "query")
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


def is_java_query_port(route: Route, ip: str, deadline: float) -> Conversation[bool]:
    """Whether a Java server's Query answers here. A Bedrock server's shares the game's port."""
    session = QuerySession((yield from open_datagrams(route, ip, "raknet", ADVICE)))
    now = yield NOW
    try:
        stat = yield from session.stat(True, now + min(_PROBE_PATIENCE, (deadline - now) / 3))
    except Error:
        return session.was_challenged or session.challenge is not None
    return stat.edition == "java"
