"""Asks through Query: fetches a token, and then asks for the stat with it.

Datagrams get lost, doubled and delayed, and a server answers a bad token with silence. So whenever
a reply does not come, we start again from the handshake. Proxies keep only one token for each
client IP address, which `query_tokens.py` deals with.
"""

from __future__ import annotations

import random
from math import inf

from msgspec.structs import replace

from pingstone.conversations import query_tokens
from pingstone.conversations.datagrams import FIRST_RESEND, Datagrams, back_off, open_datagrams
from pingstone.conversations.query_tokens import Challenge
from pingstone.conversations.route import Route, on_any_address
from pingstone.conversations.status import milliseconds
from pingstone.conversations.steps import NOW, Conversation, Wait
from pingstone.errors import Error, ProtocolError, TimedOutError
from pingstone.protocol import query as wire
from pingstone.protocol.query_reply import decode_stat
from pingstone.results import Status

ADVICE = (
    "check enable-query=true and query.port in server.properties, and that no firewall blocks UDP"
)

_PROBE_PATIENCE = 0.5
# How often a session looks whether another has renewed the token.
_RENEWAL_POLL = 0.01
# After this many tokens from other sessions have failed, a session fetches its own.
_MOST_BORROWED = 2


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

    def stat(
        self, full: bool, deadline: float, round_trip: float = 0, answer_by: float = inf
    ) -> Conversation[Status]:
        """Gives up at `deadline`, or at `answer_by` if the server has said nothing at all."""
        now = asked_at = yield NOW
        # A handshake that is resent too soon replaces the token that is on its way.
        interval = max(min(FIRST_RESEND, (deadline - now) / 4), 1.5 * round_trip)
        failure: Error | None = None
        shared = query_tokens.find(self._server)
        borrowed: list[Challenge] = []
        has_failed = is_renewing = False
        until = min(deadline, answer_by)
        while now < until:
            if self.challenge is None and shared and not is_renewing:
                if len(borrowed) < _MOST_BORROWED:
                    self.challenge = yield from _borrow(shared, asked_at, until)
                    now = yield NOW
                if self.challenge:
                    borrowed.append(self.challenge)
                    until = deadline
                elif has_failed or shared.works_for_all:
                    is_renewing, shared.renewing_until = True, now + 2 * interval

            yield from self.peer.send(self._request(full))
            if self.challenge:
                asked_at = yield NOW
            try:
                reply = yield from self._listen(min(until, now + interval))
            except ProtocolError as error:
                reply, failure = None, error
            now = yield NOW

            if shared and self.challenge in borrowed:
                shared.works_for_all = isinstance(reply, Status)
            if isinstance(reply, Status):
                latency = milliseconds(now - asked_at)
                return replace(reply, ip=self.peer.ip, port=self.peer.port, latency_ms=latency)
            if reply:
                self.was_challenged, until = True, deadline
                if shared and is_renewing:
                    shared.renew(reply, now)
                is_renewing = False
            else:
                if self.challenge:
                    shared, has_failed = query_tokens.start_sharing(self._server), True
                # The pause is random, so that other processes do not keep in step with us.
                interval = back_off(interval * random.uniform(0.7, 1.1))
            self.challenge = reply
        raise failure or TimedOutError(f"no answer to Query on {self.peer.where}", "query", ADVICE)

    def _request(self, full: bool) -> bytes:
        if self.challenge is None:
            return wire.encode_handshake(self.id)
        token, padding = self.challenge
        return wire.encode_stat_request(self.id, token, padding if full else b"")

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


def _borrow(
    shared: query_tokens.SharedToken, needed_since: float, deadline: float
) -> Conversation[Challenge | None]:
    """Another session's token that is worth a try. If one is being fetched, this waits for it."""
    now = yield NOW
    while now < min(shared.renewing_until, deadline):
        yield Wait((), min(now + _RENEWAL_POLL, deadline))
        now = yield NOW
    return shared.worth_trying(needed_since, now)


def open_session(
    route: Route, full: bool, deadline: float, round_trip: float = 0, answer_by: float = inf
) -> Conversation[tuple[Status, QuerySession]]:
    """The first stat, and the session on the address that gave it."""

    def attempt(ip: str) -> Conversation[tuple[Status, QuerySession]]:
        session = QuerySession((yield from open_datagrams(route, ip, "query", ADVICE)))
        return (yield from session.stat(full, deadline, round_trip, answer_by)), session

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
