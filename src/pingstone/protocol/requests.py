"""Turns the bytes that a Java client sends into events, for the responder's connection."""

from typing import Literal
from uuid import UUID

import msgspec

from pingstone.address import HostAndPort
from pingstone.protocol import legacy
from pingstone.protocol.framing import IncompleteError, MalformedError, frame_bounds
from pingstone.protocol.login import decode_login_start, decode_old_login
from pingstone.protocol.proxy_header import decode_header
from pingstone.protocol.status import INTENT_STATUS, PING_ID, PING_SIZE, Handshake, decode_handshake

# This holds the game's longest host, 1,024 characters of up to three bytes each.
MAX_FRAME = 4096
# A proxy that forwards a player's profile puts it in the host, for which Paper allows 32,767.
MAX_FORWARDED_FRAME = 33_000


class Proxied(msgspec.Struct, frozen=True):
    """A PROXY header named the real client."""

    peer: HostAndPort


class StatusRequest(msgspec.Struct, frozen=True):
    """The client asks for the server's entry in its list."""

    handshake: Handshake


class Ping(msgspec.Struct, frozen=True):
    """The client measures the round trip, and wants this payload back."""

    payload: bytes


class LegacyPing(msgspec.Struct, frozen=True):
    """A client from before 1.7 asks for the server's entry. Only 1.6 gives a host and a number."""

    form: Literal["beta", "1.4"]
    host: str = ""
    protocol: int | None = None


class Join(msgspec.Struct, frozen=True):
    """The client starts to log in."""

    handshake: Handshake | None
    """None for a client from before 1.7."""
    player: str | None = None
    player_id: UUID | None = None


JavaEvent = Proxied | StatusRequest | Ping | LegacyPing | Join


class RequestParser:
    """Reads one connection: `feed` it bytes, and call `next_event` until that returns None.

    A `Ping`, a `LegacyPing` or a `Join` is the last event. The parser keeps all that it was fed
    after the PROXY header, so that the connection can be passed on to a real server.
    """

    __slots__ = ("_answered", "_buffer", "_expects_header", "_handshake", "_max_frame", "_position")

    def __init__(self, proxy_protocol: bool = False, max_frame: int = MAX_FRAME) -> None:
        self._buffer = b""
        self._position = 0
        self._max_frame = max_frame
        self._expects_header = proxy_protocol
        self._handshake: Handshake | None = None
        self._answered = False

    @property
    def parsed(self) -> bytes:
        """The whole frames behind the events so far. A client from before 1.7 sends no frames."""
        return self._buffer[: self._position]

    @property
    def unparsed(self) -> bytes:
        """What followed `parsed`."""
        return self._buffer[self._position :]

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_event(self) -> JavaEvent | None:
        """Raises `MalformedError` if the connection is to be closed."""
        if self._position == len(self._buffer):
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
            packet = self._next_packet()
            if packet is None:
                return None
            handshake = self._handshake = decode_handshake(packet)
        packet = self._next_packet()
        if packet is None:
            return None
        if handshake.intent != INTENT_STATUS:
            login = decode_login_start(packet, handshake.protocol)
            return Join(handshake, login.name, login.id)
        if packet == b"\0" and not self._answered:
            self._answered = True
            return StatusRequest(handshake)
        if packet[0] == PING_ID and len(packet) == PING_SIZE:
            return Ping(packet[1:])
        raise MalformedError("neither a first status request nor a ping")

    def event_if_quiet(self) -> LegacyPing | Join | None:
        """What the client meant, supposing that it sends no more.

        Each legacy ping is the start of the next, and `FE 01` also starts a 254-byte handshake,
        so only a pause tells them apart. A login whose name never comes is a join without one.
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

    def _read_old_login(self) -> Join | None:
        login = decode_old_login(self._buffer)
        return None if login is None else Join(None, login.name)

    def _may_be_legacy(self) -> bool:
        return legacy.START_1_6.startswith(self._buffer[:3]) and len(self._buffer) <= MAX_FRAME

    def _read_header(self) -> JavaEvent | None:
        try:
            peer, size = decode_header(self._buffer)
        except IncompleteError:
            return None
        self._buffer = self._buffer[size:]
        self._expects_header = False
        return Proxied(peer) if peer else self.next_event()

    def _next_packet(self) -> bytes | None:
        bounds = frame_bounds(self._buffer, self._position, self._max_frame)
        if bounds is None:
            return None
        start, end = bounds
        if len(self._buffer) < end:
            return None
        self._position = end
        return self._buffer[start:end]
