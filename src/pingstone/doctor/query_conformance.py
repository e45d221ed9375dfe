"""The rules of Query that `conformance` tries, for people who write servers.

Each rule is given the same answered handshake, and returns a finding if the server breaks it.
"""

import re
from collections.abc import Callable

import msgspec

from pingstone.conversations.datagrams import Datagrams
from pingstone.conversations.steps import NOW, Conversation, OpenDatagrams
from pingstone.doctor.findings import Finding, info, warning
from pingstone.errors import Error
from pingstone.protocol import query

# Each byte has bits that a server which masks the id would lose. Each is also below 0x80, because
# vanilla garbles the others.
SESSION = bytes.fromhex("1a2b3c4d")

_BASIC_LAYOUT = re.compile(rb".*\0[A-Z]+\0[^\0]*\0-?[0-9]+\0-?[0-9]+\0..[^\0]*\0", re.DOTALL)
_NAMES_LAYOUT = re.compile(rb"(?:[^\0]++\0)*+\0")
_REQUIRED_KEYS = (
    *("hostname", "gametype", "game_id", "version", "plugins"),
    *("map", "numplayers", "maxplayers", "hostport", "hostip"),
)


class QueryChallenge(msgspec.Struct, frozen=True):
    """A handshake that was answered: the socket, the reply, and the token that it gave."""

    peer: Datagrams
    reply: bytes
    token: bytes
    padding: bytes

    def full_request(self, token: bytes | None = None) -> bytes:
        return query.encode_stat_request(SESSION, token or self.token, self.padding)


QueryRule = Callable[[QueryChallenge, float], Conversation[Finding | None]]


def ask(peer: Datagrams, request: bytes, until: float) -> Conversation[bytes | None]:
    """The first reply of the request's type. It asks twice, since a datagram may be lost."""
    try:
        for give_up_at in (((yield NOW) + until) / 2, until):
            yield from peer.send(request)
            while (reply := (yield from peer.receive(give_up_at))) is not None:
                if reply[:1] == request[2:3]:
                    return reply
    except Error:
        pass
    return None


def shake_hands(peer: Datagrams, until: float) -> Conversation[QueryChallenge | None]:
    reply = yield from ask(peer, query.encode_handshake(SESSION), until)
    decoded = reply and query.decode_challenge(reply[query.HEADER_SIZE :])
    return QueryChallenge(peer, reply, *decoded) if reply and decoded else None


def session_echo(challenge: QueryChallenge, until: float) -> Conversation[Finding | None]:
    stat = yield from ask(challenge.peer, challenge.full_request(), until)
    for reply in filter(None, (challenge.reply, stat)):
        if reply[1:5] != SESSION:
            return warning(
                "conformance-session",
                f"The session id {SESSION.hex()} comes back as {reply[1:5].hex()}.",
                "Echo its four bytes unchanged. Masking is for clients to do.",
            )
    return None


def basic_layout(challenge: QueryChallenge, until: float) -> Conversation[Finding | None]:
    reply = yield from ask(
        challenge.peer, query.encode_stat_request(SESSION, challenge.token), until
    )
    body = reply and reply[query.HEADER_SIZE :]
    if body and not body.startswith(query.FULL_START) and _BASIC_LAYOUT.fullmatch(body[-512:]):
        return None
    fault = "laid out as it should be" if body else "answered"
    return warning(
        "conformance-basic-stat",
        f"The basic stat is not {fault}.",
        "Send MOTD, game type, map, online and max, each ending in NUL; then the port in two "
        "little-endian bytes, and the IP address with a NUL.",
    )


def full_layout(challenge: QueryChallenge, until: float) -> Conversation[Finding | None]:
    reply = yield from ask(challenge.peer, challenge.full_request(), until)
    pairs, found, names = (reply or b"")[query.HEADER_SIZE :].rpartition(query.PLAYERS_START)
    missing = [key for key in _REQUIRED_KEYS if b"\0%b\0" % key.encode() not in pairs]
    if reply is None:
        fault = "is not answered"
    elif not found:
        fault = "has no player section"
    elif not pairs.startswith(query.FULL_START):
        fault = "does not start with splitnum 00 80 00"
    elif missing:
        fault = f"lacks {', '.join(missing)}"
    elif not _NAMES_LAYOUT.fullmatch(names):
        fault = "does not end its player list with one more NUL"
    else:
        return None
    return warning(
        "conformance-full-stat",
        f"The full stat {fault}.",
        "Send splitnum 00 80 00, keys and values, 00 01 player_ 00 00, the names, and a last 00.",
    )


def _answers_other_socket(
    challenge: QueryChallenge, request: bytes, source: str | None, until: float
) -> Conversation[bool]:
    peer = challenge.peer
    try:
        link = yield OpenDatagrams(peer.ip, peer.port, source)
    except OSError:
        return False  # Not every system can send from all of 127.0.0.0/8.
    other = Datagrams(link, peer.ip, peer.port, peer.step, peer.advice)
    return (yield from ask(other, request, until)) is not None


def token_binding(challenge: QueryChallenge, until: float) -> Conversation[Finding | None]:
    """Who may use a token. The worst fault is tried first, since it implies the milder ones."""
    now = yield NOW
    third = (until - now) / 3
    wrong_token = bytes(byte ^ 0x55 for byte in challenge.token)
    danger = "Otherwise anyone can aim the server's replies at a third party."
    if (yield from ask(challenge.peer, challenge.full_request(wrong_token), now + third)):
        return warning(
            "conformance-bad-token", "A wrong token is answered.", f"Stay silent. {danger}"
        )
    request = challenge.full_request()
    # Only on loopback do we have a second address to send from.
    if challenge.peer.ip.startswith("127.") and (
        yield from _answers_other_socket(challenge, request, "127.0.0.77", now + 2 * third)
    ):
        return warning(
            "conformance-token-address",
            "A token is accepted from another IP address than the one it was given to.",
            f"Bind each token to its address. {danger}",
        )
    if (yield from _answers_other_socket(challenge, request, None, until)):
        return info(
            "conformance-token-port",
            "A token is accepted from another port. Vanilla refuses that; BungeeCord and Velocity "
            "allow it.",
            "Nothing, unless you want to match vanilla.",
        )
    return None


RULES: tuple[tuple[str, QueryRule], ...] = (
    ("Session id", session_echo),
    ("Basic stat", basic_layout),
    ("Full stat", full_layout),
    ("Tokens", token_binding),
)
