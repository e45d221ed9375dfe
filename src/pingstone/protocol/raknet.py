"""The server's side of RakNet, as far as a responder needs it: the list, and the start of a join.

Anyone can forge the sender of a datagram. So a join counts only once the client has sent back a
cookie that we sent to its address:

    client  Open Connection Request 1
    server  Open Connection Reply 1, with the cookie
    client  Open Connection Request 2, with the cookie      <- a join
    server  No Free Incoming Connections

Some libraries ignore the cookie. They get it again, where RakNet has them repeat a timestamp:

    client  Open Connection Request 2, without the cookie
    server  Open Connection Reply 2
    client  Connection Request
    server  Connection Request Accepted, with the cookie as its timestamp
    client  New Incoming Connection, with that timestamp    <- a join
    server  Disconnect

The cookie is computed from the address, so nothing is remembered between datagrams.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from pingstone.protocol.bedrock import MAGIC
from pingstone.protocol.tokens import Tokens

# The ids of packets that are a datagram of their own.
_PINGS = (0x01, 0x02)
_REQUEST_1, _REPLY_1, _REQUEST_2, _REPLY_2 = 0x05, 0x06, 0x07, 0x08
_NO_FREE_CONNECTIONS, _PONG = 0x14, 0x1C
# The ids of packets that travel in frames.
_CONNECTION_REQUEST, _ACCEPTED, _NEW_CONNECTION, _DISCONNECT = 0x09, 0x10, 0x13, 0x15
_FRAME_SETS = range(0x80, 0x90)

_AFTER_MAGIC = 1 + len(MAGIC)
# A first request is padded to the size of datagram that the client hopes for. RakNet allows no less
# than 400, and this bound also keeps our reply smaller than a forged request.
_SHORTEST_REQUEST_1 = 100
_UDP_AND_IP_HEADERS = 28
_LARGEST_MTU = 1400
# Without a cookie, a second request has one of these sizes: for an IPv4 or an IPv6 server address.
_PLAIN_REQUEST_2_SIZES = (34, 56)
_UNSPECIFIED_ADDRESS = b"\x04\xff\xff\xff\xff\x00\x00"
# For each of a frame's eight kinds of reliability, the size of the counters after its length.
_COUNTER_SIZES = (0, 7, 3, 7, 10, 0, 3, 7)
_IS_FRAGMENT = 0x10


class ListPing(msgspec.Struct, frozen=True):
    """The client asks for the server's entry in its list."""

    time: bytes


class UnprovenJoin(msgspec.Struct, frozen=True):
    """A join has begun, but its sender is not proven yet. Send `reply`."""

    reply: bytes


class ProvenJoin(msgspec.Struct, frozen=True):
    """The client wants to join, and really is at its address. `refusal` turns it away."""

    refusal: bytes


class RakNetServer:
    """Says what each datagram means. The responder's `RakNetHandler` acts on that."""

    def __init__(self, server_id: int, cookies: Tokens) -> None:
        self._id = server_id.to_bytes(8)
        self._cookies = cookies

    def read(
        self, data: bytes, peer: Any, now: float
    ) -> ListPing | UnprovenJoin | ProvenJoin | None:
        """None means that the datagram is to be ignored."""
        if not data:
            return None
        if data[0] in _PINGS:
            return ListPing(data[1:9]) if data.startswith(MAGIC, 9) else None
        if data[0] in _FRAME_SETS:
            return self._read_frames(data, peer, now)
        if not data.startswith(MAGIC, 1):
            return None
        if data[0] == _REQUEST_1 and len(data) >= _SHORTEST_REQUEST_1:
            return UnprovenJoin(self._reply_1(data, peer, now))
        if data[0] == _REQUEST_2:
            return self._read_request_2(data, peer, now)
        return None

    def encode_pong(self, ping: ListPing, text: bytes) -> bytes:
        return bytes([_PONG]) + ping.time + self._id + MAGIC + len(text).to_bytes(2) + text

    def _reply_1(self, request: bytes, peer: Any, now: float) -> bytes:
        # We accept every version of RakNet, since we never get as far as where they differ.
        mtu = min(len(request) + _UDP_AND_IP_HEADERS, _LARGEST_MTU)
        cookie = self._cookies.issue(peer, now).to_bytes(4)
        return bytes([_REPLY_1]) + MAGIC + self._id + b"\x01" + cookie + mtu.to_bytes(2)

    def _read_request_2(
        self, data: bytes, peer: Any, now: float
    ) -> UnprovenJoin | ProvenJoin | None:
        if len(data) in _PLAIN_REQUEST_2_SIZES:
            details = _UNSPECIFIED_ADDRESS + _LARGEST_MTU.to_bytes(2) + b"\x00"
            return UnprovenJoin(bytes([_REPLY_2]) + MAGIC + self._id + details)
        cookie = data[_AFTER_MAGIC : _AFTER_MAGIC + 4]
        if len(data) > min(_PLAIN_REQUEST_2_SIZES) and self._cookies.accepts(cookie, peer, now):
            return ProvenJoin(bytes([_NO_FREE_CONNECTIONS]) + MAGIC + self._id)
        return None

    def _read_frames(self, data: bytes, peer: Any, now: float) -> UnprovenJoin | ProvenJoin | None:
        for packet in _framed_packets(data):
            if packet[0] == _CONNECTION_REQUEST and len(packet) >= 17:
                addresses = _UNSPECIFIED_ADDRESS + bytes(2) + _UNSPECIFIED_ADDRESS
                times = packet[9:17] + self._cookies.issue(peer, now).to_bytes(8)
                return UnprovenJoin(_frame_set(0, bytes([_ACCEPTED]) + addresses + times))
            if packet[0] == _NEW_CONNECTION:
                # The packet ends with two timestamps, and libraries differ on which one is ours.
                times_sent = packet[-16:-8], packet[-8:]
                if any(self._cookies.accepts(time, peer, now) for time in times_sent):
                    return ProvenJoin(_frame_set(1, bytes([_DISCONNECT])))
        return None


def _framed_packets(frame_set: bytes) -> Iterator[bytes]:
    """The packets in a datagram, up to the first that is empty, cut short or a fragment."""
    position = 4  # After the id and the datagram's sequence number.
    while position + 3 < len(frame_set):
        flags = frame_set[position]
        bits = int.from_bytes(frame_set[position + 1 : position + 3])
        start = position + 3 + _COUNTER_SIZES[flags >> 5]
        position = start + (bits + 7) // 8
        if flags & _IS_FRAGMENT or not start < position <= len(frame_set):
            return
        yield frame_set[start:position]


def _frame_set(sequence_number: int, packet: bytes) -> bytes:
    """A datagram with one packet, in a frame that asks for no acknowledgement."""
    frame = b"\x00" + (8 * len(packet)).to_bytes(2) + packet
    return b"\x84" + sequence_number.to_bytes(3, "little") + frame
