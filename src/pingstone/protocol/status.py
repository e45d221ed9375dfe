"""The packets of a server list ping, and the one that refuses a join. Both roles use them."""

import msgspec

from pingstone.protocol.framing import (
    Buffer,
    MalformedError,
    encode_string,
    encode_varint,
    prefixed,
    read_string,
    read_varint,
)

CURRENT_PROTOCOL = 777  # 26.3
FALLBACK_PROTOCOL = 47  # 1.8. Servers that hang up on an unknown number usually know this one.

INTENT_STATUS, INTENT_TRANSFER = 1, 3  # 2 is a login. A transfer is a kind of login.
STATUS_ID, PING_ID = 0, 1
PING_SIZE = 9

STATUS_REQUEST = b"\x01\x00"


class Handshake(msgspec.Struct, frozen=True, gc=False):
    """The first packet of every connection, which says what the client wants."""

    protocol: int
    host: str
    port: int
    intent: int


def encode_handshake(protocol: int, host: str, port: int, intent: int = INTENT_STATUS) -> bytes:
    fields = encode_varint(protocol), encode_string(host), port.to_bytes(2), intent
    return prefixed(b"\x00%b%b%b%c" % fields)


def decode_handshake(packet: Buffer) -> Handshake:
    packet_id, position = read_varint(packet)
    protocol, position = read_varint(packet, position)
    host, position = read_string(packet, position)
    intent, end = read_varint(packet, position + 2)
    if packet_id != 0 or end != len(packet) or not INTENT_STATUS <= intent <= INTENT_TRANSFER:
        raise MalformedError("not a handshake")
    return Handshake(protocol, host, packet[position] << 8 | packet[position + 1], intent)


def encode_ping(payload: bytes) -> bytes:
    """A ping, or the pong that answers it: they are the same bytes."""
    return b"\x09\x01" + payload


def encode_json_packet(document: bytes) -> bytes:
    """A status response, or a login's disconnect: both are packet 0 with one string of JSON."""
    return prefixed(b"\x00" + prefixed(document))


def decode_json_packet(body: Buffer, warnings: list[str]) -> Buffer:
    """The JSON in what follows the packet id."""
    size, start = read_varint(body)
    spare = len(body) - start - size
    if spare:
        # Some servers pad the packet, or count characters. The JSON itself shows where it ends.
        warnings.append(f"the reply's length is off by {abs(spare):,} bytes")
    return body[start:]
