"""Decides what each client that reaches our ports gets, and sees its connection through."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pingstone._common.callers import caller_of
from pingstone._common.connections import ConnectionLimiter
from pingstone.apps.supervisor.actions import Reason
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.memory import Phase
from pingstone.apps.supervisor.messages import Messages
from pingstone.apps.supervisor.players import CannotHoldError, HeldPlayer
from pingstone.apps.supervisor.relay import Relay
from pingstone.apps.supervisor.sources import Sources
from pingstone.net.sockets import descriptor_limit
from pingstone.protocol.proxy_header import encode_header
from pingstone.responder.admission import Admission, judge, judge_addresses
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


class Places:
    """Shares the descriptors that joins may use among all the servers.

    A player who has logged in keeps their place. When the rest run out, the address with the most
    unfinished logins loses one, so that a flood shuts nobody else out.
    """

    def __init__(self) -> None:
        # A relayed player takes two descriptors, and half of them are left for everything else.
        self._most = descriptor_limit() // 4
        self._logging_in = ConnectionLimiter[HeldPlayer](self._most)
        self._playing: set[HeldPlayer] = set()

    @property
    def are_all_taken(self) -> bool:
        return len(self._playing) >= self._most

    def take(self, player: HeldPlayer) -> None:
        self._logging_in.limit = max(self._most - len(self._playing), 1)
        self._logging_in.add(player)
        self._logging_in.count_address(player, player.connection.request.peer[0])

    def keep(self, player: HeldPlayer) -> None:
        self._logging_in.remove(player)
        self._playing.add(player)

    def free(self, player: HeldPlayer) -> None:
        self._logging_in.remove(player)
        self._playing.discard(player)


class Clients:
    """One server's two callbacks for a responder, and a task for each connection that they take."""

    def __init__(
        self,
        context: Context,
        places: Places,
        poll_soon: Callable[[], None],
        look_for_game: Callable[[], Awaitable[None]],
    ) -> None:
        self._context = context
        self._places = places
        self._poll_soon = poll_soon
        self._look_for_game = look_for_game
        self._lifecycle = context.lifecycle
        self._messages = Messages(context)
        self._sources = Sources(context)
        self._admission = Admission(context.config.directory, context.log)
        self._bans_changed_at: tuple[int, int] | None = None
        self._joins: set[asyncio.Task[None]] = set()
        self._pings: set[asyncio.Task[None]] = set()
        # Each has its own limit, so that strangers cannot crowd out who woke the server.
        self._log_join = RateLimitedLog(logging.INFO, context.log)
        self._log_refusal = RateLimitedLog(logging.INFO, context.log)

    def answer_ping(self, request: Request) -> Listing | Forward:
        is_java_ping = request.edition == "java" and request.via != "query"
        has_room = len(self._pings) < _MOST_RELAYED_PINGS
        if is_java_ping and has_room and self._lifecycle.phase is Phase.RUNNING:
            return Forward(self._take_ping)
        shows_one_line = request.via == "legacy" or request.edition == "bedrock"
        return self._messages.listing(one_line=shows_one_line)

    async def decide_join(self, attempt: JoinAttempt) -> Decision:
        if self._context.config.is_always_on:
            await self._look_for_game()  # It may be back since our last look.
        rules, now = await self._admission.read_rules(), datetime.now(UTC)
        ip = attempt.request.peer[0]
        # The game does not see the player's own address, so an IP ban is ours to apply.
        ip_refusal = judge_addresses([ip, *self._sources.of(ip)], rules, now)
        refusal = judge(attempt, rules, now) or ip_refusal
        if attempt.edition == "bedrock" and refusal is None:
            self._log_join("%s tried to join", _describe(attempt.request))
            self._lifecycle.wake_requested()
            self._context.act()
            return Refuse()
        if self._places.are_all_taken:
            return self._refuse(attempt, refusal or Text("The server is full!"))
        if refusal is None:
            return Hold(partial(self._take_join, None))
        # A running game judges everything else for itself, as its plugins may know better.
        if self._lifecycle.phase is Phase.RUNNING and ip_refusal is None:
            return Forward(partial(self._take_join, refusal))
        return self._refuse(attempt, refusal)

    def admit(self, player: HeldPlayer) -> None:
        ip = player.connection.request.peer[0]
        player.source, turn = self._sources.choose(ip, was_held=player.was_held)
        player.admit(turn)

    def turn_away(self, player: HeldPlayer, reason: Reason) -> None:
        message = self._messages.refusal(reason)
        self._log_refusal("refused %s: %s", _describe(player.connection.request), message)
        player.turn_away(message)

    async def read_rules(self) -> None:
        """Read the game's lists now, so that there are good ones to fall back on."""
        await self._admission.read_rules()

    def have_bans_changed(self) -> bool:
        before, self._bans_changed_at = self._bans_changed_at, None
        with suppress(OSError):
            stat = (self._context.config.working_directory / "banned-ips.json").stat()
            self._bans_changed_at = stat.st_mtime_ns, stat.st_size
        return self._bans_changed_at != before

    async def repeat_bans(self, send: Callable[[bytes], bool]) -> None:
        self._sources.repeat_bans((await self._admission.read_rules()).banned_ips, send)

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
        player = HeldPlayer(connection, self._context.config.pace)
        player.busy = refusal is None
        self._places.take(player)
        _start_task(self._joins, self._serve(player, refusal))

    async def _relay_ping(self, connection: DetachedConnection) -> None:
        request, sent = connection.request, connection.opening + connection.unread
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RELAYED_PING_TIMEOUT):
                    if await self._relay(connection, sent, connection.input_ended, None):
                        return
                    if request.via == "status" and not connection.transport.is_closing():
                        listing = self._messages.listing(one_line=False, is_unreachable=True)
                        connection.transport.write(listing._replies.status(request.protocol or -1))
        finally:
            connection.transport.close()

    async def _serve(self, player: HeldPlayer, refusal: Text | None) -> None:
        try:
            await (self._serve_stranger(player, refusal) if refusal else self._serve_player(player))
        except CannotHoldError:
            self.turn_away(player, Reason.CANNOT_BE_HELD)
        finally:
            self._lifecycle.player_left(player)
            await player.hang_up()
            self._places.free(player)

    async def _serve_player(self, player: HeldPlayer) -> None:
        request = player.connection.request
        caller = caller_of(request.peer[0])
        if self._lifecycle.phase is not Phase.RUNNING and not self._lifecycle.reason_to_refuse:
            self._log_join("%s wants to play", _describe(request))
        self._lifecycle.player_joined(player, request.player or "", caller)
        self._context.act()
        while await player.wait_for_admission() and not await self._relay_player(player):
            self._lifecycle.player_not_delivered(player, caller)
            self._context.act()

    async def _serve_stranger(self, player: HeldPlayer, refusal: Text) -> None:
        player.source, _ = self._sources.choose(player.connection.request.peer[0], was_held=False)
        if not (self._lifecycle.stranger_joined(player) and await self._relay_player(player)):
            player.turn_away(refusal)

    async def _relay_player(self, player: HeldPlayer) -> bool:
        login = self._context.config.pace.login
        logged_in = asyncio.get_running_loop().call_later(login, self._places.keep, player)
        try:
            sent = player.sent_so_far
            return await self._relay(player.connection, sent, player.input_ended, player.source)
        finally:
            logged_in.cancel()

    async def _relay(
        self, connection: DetachedConnection, sent: bytes, input_ended: bool, source: str | None
    ) -> bool:
        """Relay a client to its end. The result is False if the game could not take it."""
        if self._lifecycle.phase is not Phase.RUNNING:
            return False  # By now the game's port may be ours again.
        config, layout = self._context.config, self._context.layout
        if config.proxy_protocol:
            sent = _proxy_header(config.proxy_protocol, connection) + sent
        relay = Relay(connection.transport, sent, input_ended, config.pace.stall)
        was_reached = await relay.run(layout.game_host, layout.server_port, source)
        if not was_reached:
            self._poll_soon()
        return was_reached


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
