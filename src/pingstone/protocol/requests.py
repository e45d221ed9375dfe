"""The server's side of a TCP connection: what does this client want?"""

from typing import Literal

import msgspec

from pingstone.protocol import legacy
from pingstone.protocol.framing import IncompleteError, MalformedError, frame_bounds
from pingstone.protocol.proxy_header import Endpoint, decode_header
from pingstone.protocol.status import (
    INTENT_STATUS,
    PING_ID,
    PING_SIZE,
    Handshake,
    decode_handshake,
    decode_login_name,
)

MAX_FRAME = 4096


class Proxied(msgspec.Struct, frozen=True):
    """A PROXY header named the real client."""

    peer: Endpoint


class StatusRequest(msgspec.Struct, frozen=True):
    handshake: Handshake


class Ping(msgspec.Struct, frozen=True):
    payload: bytes


class LegacyPing(msgspec.Struct, frozen=True):
    form: Literal["beta", "1.4"]
    host: str = ""
    protocol: int | None = None


class Join(msgspec.Struct, frozen=True):
    handshake: Handshake | None
    """None for a client from before 1.7."""
    player: str | None = None


Event = Proxied | StatusRequest | Ping | LegacyPing | Join


class RequestParser:
    """Feed it bytes, and take events until there is none. Only a status has another after it."""

    __slots__ = ("_answered", "_buffer", "_expects_header", "_handshake")

    def __init__(self, proxy_protocol: bool = False) -> None:
        self._buffer = b""
        self._expects_header = proxy_protocol
        self._handshake: Handshake | None = None
        self._answered = False

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_event(self) -> Event | None:
        """Raises `MalformedError` if the connection is to be closed."""
        if not self._buffer:
            return None
        handshake = self._handshake
        if handshake is None:
            if self._expects_header:
                return self._read_header()
            if self._buffer[0] == legacy.LOGIN:
                return self._read_old_login()
            if self._buffer[0] == legacy.PING and self._may_be_legacy():
                details = legacy.decode_request_1_6(self._buffer)
                return LegacyPing("1.4", *details) if details else None
            if (packet := self._next_packet()) is None:
                return None
            handshake = self._handshake = decode_handshake(packet)
        if (packet := self._next_packet()) is None:
            return None
        if handshake.intent != INTENT_STATUS:
            return Join(handshake, decode_login_name(packet))
        if packet == b"\0" and not self._answered:
            self._answered = True
            return StatusRequest(handshake)
        if packet[0] == PING_ID and len(packet) == PING_SIZE:
            return Ping(packet[1:])
        raise MalformedError("neither a first status request nor a ping")

    def event_if_quiet(self) -> Event | None:
        """What the client meant, supposing that it sends no more.

        Each legacy ping is the start of the next, and `FE 01` also starts a 254-byte handshake:
        only a pause tells them apart. Likewise a join whose first packet never comes.
        """
        if self._handshake:
            return None if self._handshake.intent == INTENT_STATUS else Join(self._handshake)
        if not self._buffer or self._expects_header:
            return None
        if self._buffer[0] == legacy.LOGIN:
            return Join(None)
        if self._may_be_legacy():
            return LegacyPing("beta" if self._buffer == legacy.BETA_REQUEST else "1.4")
        return None

    def _read_old_login(self) -> Event | None:
        """The length of a name follows, after a protocol number from 1.3 on. Noise lacks it."""
        if 0 in self._buffer[1:3]:
            return Join(None)
        if len(self._buffer) < 3:
            return None
        raise MalformedError("not a login")

    def _may_be_legacy(self) -> bool:
        return legacy.START_1_6.startswith(self._buffer[:3]) and len(self._buffer) <= MAX_FRAME

    def _read_header(self) -> Event | None:
        try:
            peer, size = decode_header(self._buffer)
        except IncompleteError:
            return None
        self._buffer, self._expects_header = self._buffer[size:], False
        return Proxied(peer) if peer else self.next_event()

    def _next_packet(self) -> bytes | None:
        buffer = self._buffer
        bounds = frame_bounds(buffer, 0, MAX_FRAME)
        if bounds is None or len(buffer) < bounds[1]:
            return None
        self._buffer = buffer[bounds[1] :]
        return buffer[bounds[0] : bounds[1]]
