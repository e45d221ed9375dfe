"""The packet with which a player starts to log in, as a server reads it.

`RequestParser` uses this to learn who is joining. The name and the id are the client's own word:
only the later, encrypted part of a login proves them.
"""

from hashlib import md5
from uuid import UUID

import msgspec

from pingstone._common.player_names import LONGEST_NAME
from pingstone.protocol.framing import Buffer, MalformedError, read_string, read_varint

_LOGIN_START_ID = 0
_UUID_SIZE = 16
_KEY_EXPIRY_SIZE = 8
# The protocol numbers at which the fields after the name changed.
_SIGNED_KEY_AND_OPTIONAL_ID = 760  # 1.19.1
_OPTIONAL_ID = 761  # 1.19.3
_PLAIN_ID = 764  # 1.20.2


class LoginStart(msgspec.Struct, frozen=True, gc=False):
    """Who says that they are joining. What the packet lacks is None."""

    name: str | None = None
    id: UUID | None = None


def decode_login_start(packet: Buffer, protocol: int) -> LoginStart:
    """Read the packet after a login's handshake. A bad id costs the id and not the name."""
    try:
        packet_id, position = read_varint(packet)
        name, position = read_string(packet, position)
    except MalformedError:
        return LoginStart()
    if packet_id != _LOGIN_START_ID or not 0 < len(name) <= LONGEST_NAME:
        return LoginStart()
    try:
        return LoginStart(name, _read_id(packet[position:], protocol))
    except MalformedError:
        return LoginStart(name)


def decode_old_login(data: Buffer) -> LoginStart | None:
    """Read the first packet of a client from before 1.7, or return None if more is to come.

    After the packet id come a protocol number (from 1.3 on), a 16-bit length, and that many UTF-16
    units. No such text is 256 units long, so the length starts with a zero, which noise lacks.
    """
    if 0 not in data[1:3]:
        if len(data) < 3:
            return None
        raise MalformedError("not a login")
    start = 3 if data[1] == 0 else 4
    if len(data) < start:
        return None
    end = start + 2 * data[start - 1]
    if len(data) < end:
        return None
    # Before 1.3 the text is "name;host:port".
    name = data[start:end].decode("utf-16-be", "replace").partition(";")[0]
    return LoginStart(name if 0 < len(name) <= LONGEST_NAME else None)


def offline_id(name: str) -> UUID:
    """The id that a server in offline mode gives to this name. Letter case matters."""
    digest = md5(f"OfflinePlayer:{name}".encode(), usedforsecurity=False).digest()
    return UUID(bytes=digest, version=3)


def _read_id(rest: Buffer, protocol: int) -> UUID | None:
    if protocol < _SIGNED_KEY_AND_OPTIONAL_ID:
        return None
    if protocol < _OPTIONAL_ID:
        rest = _skip_signed_key(rest)
    if protocol < _PLAIN_ID:
        has_id = rest[:1] == b"\x01"
        rest = rest[1:] if has_id else b""
    return UUID(bytes=bytes(rest)) if len(rest) == _UUID_SIZE else None


def _skip_signed_key(rest: Buffer) -> Buffer:
    """Skip a flag and, if it is set, an expiry time, a public key and a signature."""
    if rest[:1] != b"\x01":
        return rest[1:]
    position = 1 + _KEY_EXPIRY_SIZE
    for _ in ("key", "signature"):
        size, start = read_varint(rest, position)
        if size < 0:
            raise MalformedError("a length is negative")
        position = start + size
    return rest[position:]
