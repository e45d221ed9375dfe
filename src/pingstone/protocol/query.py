"""Query's datagrams, for both roles. Reading the two stat replies is left to `query_reply`."""

import re
from collections.abc import Iterable, Mapping

HANDSHAKE, STAT = 9, 0
HEADER_SIZE = 5
SESSION_MASK = 0x0F0F0F0F

HANDSHAKE_START, STAT_START = b"\xfe\xfd\x09", b"\xfe\xfd\x00"
HANDSHAKE_SIZE, BASIC_REQUEST_SIZE, FULL_REQUEST_SIZE = 7, 11, 15

FULL_START = b"splitnum\x00\x80\x00"
PLAYERS_START = b"\x00\x01player_\x00\x00"
# UDP cannot carry more than this over IPv4.
MAX_DATAGRAM = 65_507

_DECIMAL_TOKEN = re.compile(rb"\s*([-+]?[0-9]{1,20})\s*(?:\x00|\Z)")


def session_id(number: int) -> bytes:
    """Four bytes, masked as the wiki advises. Real servers need less, so this suits them all."""
    return (number & SESSION_MASK).to_bytes(4)


def encode_handshake(session: bytes) -> bytes:
    return HANDSHAKE_START + session


def encode_challenge(session: bytes, token: int) -> bytes:
    return b"\x09%b%d\x00" % (session, token)


def decode_challenge(body: bytes) -> tuple[bytes, bytes] | None:
    """The token to send back, and the padding that asks this server for the full stat."""
    match = _DECIMAL_TOKEN.match(body)
    if match and (len(body) != 4 or match.end() == 4):
        return (int(match[1]) & 0xFFFFFFFF).to_bytes(4), bytes(4)
    if len(body) in (4, 5):
        # Nukkit sends the token's own four bytes, and wants twice the padding.
        return body[:4], bytes(8)
    return None


def encode_stat_request(session: bytes, token: bytes, padding: bytes = b"") -> bytes:
    return STAT_START + session + token + padding


def encode_basic(values: Mapping[str, str]) -> bytes:
    """What follows the header in a basic reply, from the keys of a full one."""
    keys = ("hostname", "gametype", "map", "numplayers", "maxplayers")
    port = int(values["hostport"]).to_bytes(2, "little")
    return b"".join(_terminated(values[key]) for key in keys) + port + _terminated(values["hostip"])


def encode_full(values: Mapping[str, str], names: Iterable[str]) -> bytes:
    """What follows the header in a full reply, with as many names as a datagram holds."""
    pairs = b"".join(_terminated(key) + _terminated(value) for key, value in values.items())
    body = bytearray(FULL_START + pairs + PLAYERS_START)
    for name in map(_terminated, names):
        if HEADER_SIZE + len(body) + len(name) + 1 > MAX_DATAGRAM:
            break
        if len(name) > 1:  # An empty name would end the list.
            body += name
    return bytes(body + b"\x00")


def _terminated(text: str) -> bytes:
    return text.encode(errors="replace").replace(b"\x00", b"") + b"\x00"
