"""Decides what each client that reaches our ports gets, and sees its connection through."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from pingstone.apps.supervisor.actions import Reason
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.lifecycle import Phase
from pingstone.apps.supervisor.players import CannotHoldError, HeldPlayer
from pingstone.apps.supervisor.relay import Relay
from pingstone.net.sockets import descriptor_limit
from pingstone.protocol.proxy_header import encode_header
from pingstone.responder.admission import Admission
from pingstone.responder.joins import (
    Decision,
    DetachedConnection,
    Forward,
    Hold,
    JoinAttempt,
    Refuse,
)
from pingstone.responder.listing import Listing
from pingstone.responder.logs import RateLimitedLog
from pingstone.responder.request import Request
from pingstone.responder.state import who_joins
from pingstone.text import Text, one_line

# Beyond this many at once, list pings get the game's last status instead of being relayed.
_MOST_RELAYED_PINGS = 64
_RELAYED_PING_TIMEOUT = 10.0
_LAST_WORDS_TIMEOUT = 1.5


class Clients:
    """The responder's two callbacks, and a task for each connection that they take from it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lifecycle = context.lifecycle
        self._messages = context.messages
        self._act = context.act
        self._admission = Admission(context.config.directory)
        self._joins: set[asyncio.Task[None]] = set()
        self._pings: set[asyncio.Task[None]] = set()
        # A relayed player takes two descriptors, and half of them are left for everything else.
        self._most_joins = descriptor_limit() // 4
        # Each has its own limit, so that strangers cannot crowd out who woke the server.
        self._log_join = RateLimitedLog(logging.INFO)
        self._log_refusal = RateLimitedLog(logging.INFO)

    def answer_ping(self, request: Request) -> Listing | Forward:
        is_java_ping = request.edition == "java" and request.via != "query"
        has_room = len(self._pings) < _MOST_RELAYED_PINGS
        if is_java_ping and has_room and self._lifecycle.phase is Phase.RUNNING:
            return Forward(self._take_ping)
        shows_one_line = request.via == "legacy" or request.edition == "bedrock"
        return self._messages.listing(one_line=shows_one_line)

    async def decide_join(self, attempt: JoinAttempt) -> Decision:
        refusal = await self._admission.refusal(attempt)
        if attempt.edition == "bedrock" and refusal is None:
            self._log_join("%s tried to join", _describe(attempt.request))
            self._lifecycle.wake_requested()
            self._act()
            return Refuse()
        if len(self._joins) >= self._most_joins:
            return self._refuse(attempt, refusal or Text("The server is full!"))
        if refusal is None:
            return Hold(partial(self._take_join, None))
        # A running game judges for itself, as its plugins may know better. But it sees our
        # address and not the player's, so an IP ban is ours to apply.
        is_running = self._lifecycle.phase is Phase.RUNNING
        if is_running and await self._admission.address_refusal(attempt) is None:
            return Forward(partial(self._take_join, refusal))
        return self._refuse(attempt, refusal)

    async def close(self) -> None:
        """Give refusals and the game's own goodbyes a moment to arrive, and then hang up."""
        tasks = self._joins | self._pings
        if tasks:
            await asyncio.wait(tasks, timeout=_LAST_WORDS_TIMEOUT)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _refuse(self, attempt: JoinAttempt, refusal: Text) -> Refuse:
        self._log_refusal("refused %s: %s", _describe(attempt.request), one_line(refusal.plain()))
        return Refuse(refusal)

    def _take_ping(self, connection: DetachedConnection) -> None:
        _start_task(self._pings, self._relay_ping(connection))

    def _take_join(self, refusal: Text | None, connection: DetachedConnection) -> None:
        player = HeldPlayer(connection)
        serve = self._serve_stranger(player, refusal) if refusal else self._serve_player(player)
        _start_task(self._joins, serve)

    async def _relay_ping(self, connection: DetachedConnection) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RELAYED_PING_TIMEOUT):
                    sent = connection.opening + connection.unread
                    await self._relay(connection, sent, connection.input_ended)
        finally:
            connection.transport.close()

    async def _serve_player(self, player: HeldPlayer) -> None:
        request = player.connection.request
        reason = self._lifecycle.reason_to_refuse
        if reason:
            self._log_refusal("refused %s: %s", _describe(request), self._messages.refusal(reason))
        elif self._lifecycle.phase is not Phase.RUNNING:
            self._log_join("%s wants to play", _describe(request))
        try:
            self._lifecycle.player_joined(player, request.player or "")
            self._act()
            while await player.wait_for_admission():
                if await self._relay(player.connection, player.sent_so_far, player.input_ended):
                    break
                self._lifecycle.player_not_delivered(player)
                self._act()
        except CannotHoldError:
            player.turn_away(self._messages.refusal(Reason.CANNOT_BE_HELD))
        finally:
            self._lifecycle.player_left(player)
            await player.hang_up()

    async def _serve_stranger(self, player: HeldPlayer, refusal: Text) -> None:
        try:
            may_pass = self._lifecycle.stranger_joined(player)
            sent = player.sent_so_far
            if not (may_pass and await self._relay(player.connection, sent, player.input_ended)):
                player.turn_away(refusal)
        finally:
            self._lifecycle.player_left(player, stranger=True)
            await player.hang_up()

    async def _relay(self, connection: DetachedConnection, sent: bytes, input_ended: bool) -> bool:
        """Relay a client to its end. The result is False if the game could not take it."""
        if self._lifecycle.phase is not Phase.RUNNING:
            return False  # By now the game's port may be ours again.
        config, layout = self._context.config, self._context.layout
        if config.proxy_protocol:
            sent = _proxy_header(config.proxy_protocol, connection) + sent
        relay = Relay(connection.transport, sent, input_ended)
        return await relay.run(layout.game_host, layout.server_port)


def _start_task(tasks: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)


def _describe(request: Request) -> str:
    return f"{who_joins(request)} ({request.peer[0]})"


def _proxy_header(version: int, connection: DetachedConnection) -> bytes:
    source, destination = connection.request.peer, connection.local
    # A header has one address family, but a proxy before us may have named a client of the other.
    if (":" in source[0]) != (":" in destination[0]):
        destination = ("::" if ":" in source[0] else "0.0.0.0"), destination[1]
    return encode_header(version, (source, destination))
