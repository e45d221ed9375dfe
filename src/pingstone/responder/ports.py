"""Binds a responder's ports, and connects each to the code that answers on it."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pingstone.errors import LocalError
from pingstone.net.binding import bind, resolve
from pingstone.protocol.query import HANDSHAKE_START
from pingstone.responder.bedrock import NetherNetConnection, RakNetHandler, SharedPortConnection
from pingstone.responder.connection import JavaConnection
from pingstone.responder.query import QueryHandler
from pingstone.responder.state import ResponderState
from pingstone.responder.tcp import Listener, ProtocolFactory, listen_tcp
from pingstone.responder.udp import DatagramAnswer, DatagramHandler, listen_udp

_TCP, _UDP = socket.SOCK_STREAM, socket.SOCK_DGRAM
_TRIES_FOR_A_FREE_PORT = 20


class OpenPorts:
    """The listening sockets of one `Responder`.

    There are two groups: Java's TCP port, and the side ports, which are Query's and Bedrock's. The
    supervisor has a responder for each, since they go to the game at different times.

    Port 0 becomes a free port at the first opening, and keeps that number from then on.
    """

    def __init__(
        self,
        state: ResponderState,
        host: str,
        port: int,
        query: bool,
        query_port: int | None,
        bedrock_port: int | None,
    ) -> None:
        self.port = port
        self._state = state
        self._host = host
        self._query = query
        # None in either of these two means that the number is Java's.
        self._query_port = query_port
        self._bedrock_port = None if bedrock_port == port else bedrock_port
        self._bedrock = bedrock_port is not None
        self._ip = ""
        self._java_listener: Listener | None = None
        self._side_listeners: list[Listener] = []

    @property
    def query_port(self) -> int | None:
        return (self._query_port or self.port) if self._query else None

    @property
    def bedrock_port(self) -> int | None:
        if not self._bedrock:
            return None
        return self.port if self._bedrock_port is None else self._bedrock_port

    async def open(self, java: bool, side_ports: bool) -> None:
        """Open either group, or both. On `LocalError` nothing stays open."""
        self._host = await asyncio.to_thread(resolve, self._host, self.port)
        with _binder(self._host) as binder:
            if java:
                shares_number = side_ports and self.port in (self.query_port, self.bedrock_port)
                self.port = binder.claim(self.port, *((_TCP, _UDP) if shares_number else (_TCP,)))
            if side_ports:
                self._claim_side_ports(binder)
            self._ip = next(iter(binder.sockets.values())).getsockname()[0]
            if java:
                sock = binder.sockets[_TCP, self.port]
                self._java_listener = await listen_tcp(sock, self._java_port_protocol())
                del binder.sockets[_TCP, self.port]
            try:
                await self._listen_on_side_ports(binder)
            except BaseException:
                await self.close_java_port()
                raise

    async def close_java_port(self) -> None:
        listener, self._java_listener = self._java_listener, None
        if listener:
            await listener.close()

    async def close_side_ports(self) -> None:
        listeners, self._side_listeners = self._side_listeners, []
        # Shielded, so that a caller who is cancelled still frees every port.
        await asyncio.shield(asyncio.gather(*(listener.close() for listener in listeners)))

    def _java_port_protocol(self) -> ProtocolFactory:
        if self.bedrock_port == self.port:
            return partial(SharedPortConnection, self._state)
        return partial(JavaConnection, self._state)

    def _claim_side_ports(self, binder: "_Binder") -> None:
        if self._query and self._query_port is None:
            binder.claim(self.port, _UDP)
        elif self._query_port is not None:
            self._query_port = binder.claim(self._query_port, _UDP)
        if self._bedrock and self._bedrock_port is None:
            binder.claim(self.port, _UDP)
        elif self._bedrock_port is not None:
            self._bedrock_port = binder.claim(self._bedrock_port, _TCP, _UDP)

    async def _listen_on_side_ports(self, binder: "_Binder") -> None:
        try:
            for (kind, port), sock in list(binder.sockets.items()):
                if kind == _UDP:
                    listener = listen_udp(sock, self._datagram_handler(port))
                else:
                    factory = partial(NetherNetConnection, self._state)
                    listener = await listen_tcp(sock, factory)
                self._side_listeners.append(listener)
                del binder.sockets[kind, port]
        except BaseException:
            await self.close_side_ports()
            raise

    def _datagram_handler(self, port: int) -> DatagramHandler:
        # Query has no way to say "every address" but IPv4's.
        game = ("0.0.0.0" if self._ip == "::" else self._ip), self.port
        query = QueryHandler(self._state, game).handle
        if port != self.bedrock_port:
            return query
        raknet = RakNetHandler(self._state, port).handle
        if port != self.query_port:
            return raknet

        def query_or_raknet(data: bytes, peer: Any) -> DatagramAnswer:
            # All of Query's requests start with the same byte, and none of RakNet's with that.
            handle = query if data[:1] == HANDSHAKE_START[:1] else raknet
            return handle(data, peer)

        return query_or_raknet


class _Binder:
    """Holds sockets that are bound but not yet listened on, by their kind and port."""

    def __init__(self, host: str) -> None:
        self._host = host
        self.sockets: dict[tuple[socket.SocketKind, int], socket.socket] = {}

    def claim(self, port: int, *kinds: socket.SocketKind) -> int:
        """Bind a port for each kind, unless we have already. For 0, find one free for them all."""
        for _ in range(_TRIES_FOR_A_FREE_PORT if port == 0 else 0):
            try:
                return self._claim_or_release(port, kinds)
            except LocalError:
                continue
        return self._claim_or_release(port, kinds)

    def _claim_or_release(self, port: int, kinds: tuple[socket.SocketKind, ...]) -> int:
        bound = []
        try:
            for kind in kinds:
                if (kind, port) not in self.sockets:
                    sock = bind(self._host, port, kind)
                    port = sock.getsockname()[1]
                    self.sockets[kind, port] = sock
                    bound.append((kind, port))
        except LocalError:
            for key in bound:
                self.sockets.pop(key).close()
            raise
        return port


@contextmanager
def _binder(host: str) -> Iterator[_Binder]:
    """A binder whose sockets are closed at the end, except those that were taken out of it."""
    binder = _Binder(host)
    try:
        yield binder
    finally:
        for sock in binder.sockets.values():
            sock.close()
