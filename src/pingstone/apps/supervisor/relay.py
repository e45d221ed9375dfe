"""Copies bytes between a client and the game, without looking at them.

Memory stays flat: while one side does not read what we write, we do not read from the other. When
one side ends its output, the other is told so and may go on sending.
"""

import asyncio
from contextlib import suppress
from typing import Any

_CONNECT_TIMEOUT = 10.0
# A connection through us keeps the server awake, so one that only a dead or hostile client holds
# open must end. This is how long it may go on after the game has finished with it.
_LINGER_TIMEOUT = 30.0


class Relay:
    """One client's connection to the game. The client's reading must be paused at first."""

    def __init__(
        self, client: asyncio.Transport, first_bytes: bytes, input_ended: bool, stall_timeout: float
    ) -> None:
        self.stall_timeout = stall_timeout
        self._client, self._game = _Side(self), _Side(self)
        self._client.other, self._game.other = self._game, self._client
        self._client.transport = client
        self._client.input_ended = input_ended
        self._first_bytes = first_bytes
        self._is_connected = False
        self._open_sides = 2
        self._closed = asyncio.Event()
        self._linger_timer: asyncio.TimerHandle | None = None

    async def run(self, host: str, port: int, source: str | None) -> bool:
        """Connect from the address `source`, and relay until both connections are closed.

        The result is False if the game could not be reached. The client is then untouched.
        """
        loop = asyncio.get_running_loop()
        try:
            with suppress(OSError):
                async with asyncio.timeout(_CONNECT_TIMEOUT):
                    local = (source, 0) if source else None
                    await loop.create_connection(lambda: self._game, host, port, local_addr=local)
            if self._is_connected:
                await self._closed.wait()
        except asyncio.CancelledError:
            self.abort()
            raise
        return self._is_connected

    def abort(self) -> None:
        if self._is_connected:
            self._client.transport.abort()
            self._game.transport.abort()

    def _game_connected(self) -> None:
        """Join the sides at once, since the game's first bytes may come before `run` goes on."""
        client, game = self._client, self._game
        if client.transport.is_closing():
            game.transport.abort()
            return
        self._is_connected = True
        client.transport.set_protocol(client)
        if not client.input_ended:
            client.transport.resume_reading()
        client.data_received(self._first_bytes)
        if client.input_ended:
            client.eof_received()

    def _input_ended(self, side: "_Side") -> None:
        if side.other.input_ended:
            side.transport.close()
            side.other.transport.close()
        if side is self._game:
            self._limit_lingering()

    def _side_closed(self, side: "_Side") -> None:
        if not self._is_connected:
            return
        self._open_sides -= 1
        if self._open_sides:
            side.other.transport.close()  # This first sends what is buffered, such as a kick.
            self._limit_lingering()
            return
        if self._linger_timer:
            self._linger_timer.cancel()
        self._closed.set()

    def _limit_lingering(self) -> None:
        if self._linger_timer is None:
            self._linger_timer = asyncio.get_running_loop().call_later(_LINGER_TIMEOUT, self.abort)


class _Side(asyncio.Protocol):
    """One of a relay's two connections. It writes what it reads to the other."""

    transport: asyncio.Transport
    other: "_Side"

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._stall_timer: asyncio.TimerHandle | None = None
        self.input_ended = False

    def connection_made(self, transport: Any) -> None:
        # Only the game's side gets this call. The client's connection was made long ago.
        self.transport = transport
        self._relay._game_connected()

    def data_received(self, data: bytes) -> None:
        destination = self.other.transport
        if not destination.is_closing():
            destination.write(data)

    def eof_received(self) -> bool:
        self.input_ended = True
        if not self.other.transport.is_closing():
            with suppress(OSError):  # The other side has been reset, and will be closed for that.
                self.other.transport.write_eof()
        self._relay._input_ended(self)
        return True

    def pause_writing(self) -> None:
        if self._is_source_open():
            self.other.transport.pause_reading()
        loop = asyncio.get_running_loop()
        self._stall_timer = loop.call_later(self._relay.stall_timeout, self._relay.abort)

    def resume_writing(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
        if self._is_source_open():
            self.other.transport.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
        self._relay._side_closed(self)

    def _is_source_open(self) -> bool:
        return not (self.other.input_ended or self.other.transport.is_closing())
