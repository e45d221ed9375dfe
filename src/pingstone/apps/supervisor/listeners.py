"""Opens and closes our ports as the game comes and goes.

There are two groups. The side ports, Query's and Bedrock's, always go to the game while it runs.
Java's port goes to it in a hand-over, and stays with us in a relay.
"""

import asyncio

from pingstone.address import join_address
from pingstone.apps.supervisor.clients import Clients
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.lifecycle import Phase
from pingstone.responder.server import DecidingResponder
from pingstone.responder.settings import Ports


class Listeners:
    """Our listening ports, on which a responder answers in place of the game."""

    def __init__(self, context: Context, clients: Clients) -> None:
        self._context = context
        self._clients = clients
        self._lock = asyncio.Lock()
        self._ports = context.layout.our_ports
        self._responder = self._make_responder(self._ports)
        self._has_java_port = False
        self._has_side_ports = False

    @property
    def has_game_port(self) -> bool:
        """Whether a connection to the game's own port would reach us."""
        return self._has_java_port and not self._context.layout.relays

    def describe(self) -> str:
        responder = self._responder
        parts = [join_address(self._ports.host or "*", responder.port)]
        if responder.query_port:
            parts.append(f"Query on UDP {responder.query_port}")
        if responder.bedrock_port:
            parts.append(f"Bedrock on {responder.bedrock_port}")
        return "; ".join(parts)

    async def adjust(self) -> None:
        """Hold the ports that the phase calls for, and no others.

        Raises `LocalError` if one is in use, as it is until a stopping game has closed it.
        """
        async with self._lock:
            layout = self._context.layout
            if layout.our_ports != self._ports:
                await self._close()
                self._ports = layout.our_ports
                self._responder = self._make_responder(self._ports)
            if self._game_needs_its_ports() and not layout.relays:
                await self._close()
                return
            if not self._has_java_port:
                await self._responder.start(side_ports=False)
                self._has_java_port = True
            if self._game_needs_its_ports():
                await self._close_side_ports()
            elif not self._has_side_ports:
                await self._responder.open_side_ports()
                self._has_side_ports = True

    async def close(self) -> None:
        async with self._lock:
            await self._close()

    def _game_needs_its_ports(self) -> bool:
        """A game that is told to stop before it is ready may not even have bound them yet."""
        lifecycle = self._context.lifecycle
        if lifecycle.phase is Phase.STOPPING:
            return not lifecycle.was_ready
        return lifecycle.phase in (Phase.STARTING, Phase.RUNNING, Phase.EXITED)

    async def _close(self) -> None:
        await self._responder.close()
        self._has_java_port = self._has_side_ports = False

    async def _close_side_ports(self) -> None:
        if self._has_side_ports:
            await self._responder.close_side_ports()
            self._has_side_ports = False

    def _make_responder(self, ports: Ports) -> DecidingResponder:
        config = self._context.config
        return DecidingResponder(
            self._clients.answer_ping,
            decide_join=self._clients.decide_join,
            host=ports.host,
            port=ports.port,
            query=ports.query,
            query_port=ports.query_port,
            bedrock=config.bedrock,
            bedrock_port=config.bedrock_port,
            proxy_protocol=config.require_proxy_protocol,
        )
