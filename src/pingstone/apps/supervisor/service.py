"""The running supervisor: its servers, the port that they share, and the edits to its file."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Coroutine
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from pingstone.address import join_address
from pingstone.apps.supervisor.capacity import share_room
from pingstone.apps.supervisor.clients import Places
from pingstone.apps.supervisor.config import Config, Setup
from pingstone.apps.supervisor.config_file import LISTENING_KEYS, claims
from pingstone.apps.supervisor.controls import EXIT
from pingstone.apps.supervisor.layout import read_layout
from pingstone.apps.supervisor.listeners import PortGroup, PortOptions
from pingstone.apps.supervisor.memory import Phase
from pingstone.apps.supervisor.processes import reap_children
from pingstone.apps.supervisor.routing import route
from pingstone.apps.supervisor.server import SupervisedServer
from pingstone.responder.joins import Decision, Forward, JoinAttempt, Refuse
from pingstone.responder.listing import Listing
from pingstone.responder.logs import RateLimitedLog, logger
from pingstone.responder.request import Request
from pingstone.responder.state import who_joins
from pingstone.text import one_line

_NO_SUCH_SERVER = "No server has this address."
_UNKNOWN = Listing(f"§c{_NO_SUCH_SERVER}", players_max=0, condition="stopped")
# We take a stopping game's port back as soon as it is free, so that no join is refused.
_TICK_WHILE_STOPPING = 0.05


class Supervisor:
    """One `pingstone supervise`. `edits` gives each later setup, as its file is edited."""

    def __init__(self, setup: Setup, edits: AsyncIterator[Setup] | None = None) -> None:
        self._setup = setup
        self._edits = edits
        self._servers: list[SupervisedServer] = []
        self._routes: dict[str, SupervisedServer] = {}
        self.places = Places()
        self.java_port = PortGroup(self._answer_ping, self._decide_join, logger)
        self._tasks = asyncio.TaskGroup()
        self._is_acting = False
        self._early_lines: list[bytes] = []
        self._is_shutting_down = self._stops_every_game = self._has_failed = False
        self._has_edit_to_apply = False
        self._tick_now = asyncio.Event()
        self._log_unknown = RateLimitedLog(logging.INFO)

    async def run(self) -> bool:
        """Supervise until `shut_down` has taken effect. Did every game and hook then end well?

        Raises `ValueError` or `OSError` at the outset, if there could be nothing to supervise. Any
        other end of this call leaves the games running, for the next supervisor to find.
        """
        try:
            await self._open()
            async with self._tasks:
                self._begin()
                following = self.spawn(self._follow_edits())
                await self._tick_until_exit()
                following.cancel()
        finally:
            self._is_acting = False
            await self.java_port.hold(None)
            await asyncio.gather(*map(self._close, list(self._servers)))
        return not self._has_failed

    def shut_down(self) -> None:
        """Stop the games, and then let `run` return."""
        self._is_shutting_down = True
        if self._is_acting:
            for server in self._servers:
                server.shut_down(even_if_not_ours=self._stops_every_game)

    def obey(self, line: bytes) -> None:
        """Act on a typed line. With a file, its first word names the server."""
        if not self._is_acting:
            self._early_lines.append(line)
            return
        name, _, rest = line.strip().partition(b" ")
        names = {os.fsencode(each.config.name): each for each in self._servers}
        server = names.get(name.removesuffix(b":")) if name else None
        if os.fsdecode(line).strip() == EXIT:
            self.exit()
        elif server and os.fsdecode(rest).strip() == EXIT:
            logger.warning("exit ends every server, so type it without a name")
        elif server:
            server.obey(rest)
        elif len(self._servers) == 1:
            self._servers[0].obey(line)
        elif name:
            known = ", ".join(each.config.name for each in self._servers)
            logger.warning("begin the line with a server's name: %s", known)

    # What the servers call.

    def exit(self) -> None:
        """Like `shut_down`, but a game that was started by hand is stopped too."""
        self._stops_every_game = True
        self.shut_down()

    def act(self, server: SupervisedServer | None = None) -> None:
        """Carry out one server's actions, or all servers'."""
        if not self._is_acting:
            return
        servers = [server] if server else self._servers
        if self._setup.max_running is not None:
            servers = self._servers  # One server's event can give another its room.
            sleepers = [each.lifecycle for each in servers if not each.config.is_always_on]
            share_room(sleepers, self._setup.max_running)
        for each in servers:
            each.carry_out_actions()
        if server and server.lifecycle.phase is not Phase.RUNNING:
            self._tick_now.set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return self._tasks.create_task(work)

    async def adjust_java_port(self) -> None:
        wanted = self._wanted_java_port()
        if not self.java_port.matches(wanted):
            await self.java_port.try_to_hold(wanted, may_be_taken=self._is_a_port_closing())

    # The shared port.

    def _wanted_java_port(self) -> PortOptions | None:
        servers = [each for each in self._servers if each.context.layout.edition == "java"]
        if not servers:
            return None
        if any(each.game_needs_its_ports and not each.context.layout.relays for each in servers):
            return None
        ports = servers[0].context.layout.our_ports
        is_shared = any(each.context.layout.shares_port for each in servers)
        return {
            "side_ports": False,
            "host": ports.host,
            "port": ports.port,
            "bedrock_port": ports.port if is_shared else None,
            "proxy_protocol": servers[0].config.require_proxy_protocol,
        }

    def _is_a_port_closing(self) -> bool:
        stopping = (each for each in self._servers if each.lifecycle.phase is Phase.STOPPING)
        return any(not each.context.layout.relays for each in stopping)

    def _route(self, request: Request) -> SupervisedServer | None:
        if request.edition == "java":
            return route(self._routes, request.virtual_host)
        return next((each for each in self._servers if each.context.layout.shares_port), None)

    def _answer_ping(self, request: Request) -> Listing | Forward:
        server = self._route(request)
        return server.clients.answer_ping(request) if server else _UNKNOWN

    def _decide_join(self, attempt: JoinAttempt) -> Decision | Awaitable[Decision]:
        request = attempt.request
        if server := self._route(request):
            return server.clients.decide_join(attempt)
        who, host = who_joins(request), one_line(request.virtual_host[:100])
        self._log_unknown("refused %s (%s): no server has the host %r", who, request.peer[0], host)
        return Refuse(_NO_SUCH_SERVER)

    # From the outset to the exit.

    async def _open(self) -> None:
        """Every game that runs already is found before any other may start."""
        for config in self._setup.servers:
            self._servers.append(SupervisedServer(config, self))
        await asyncio.gather(*(each.open() for each in self._servers))
        self._update_routes()
        for server in self._servers:
            await server.check()
        if not self._is_a_port_closing():
            await self.java_port.hold(self._wanted_java_port())

        first, java = self._servers[0], self.java_port.responder
        layout = first.context.layout
        port = java.port if java else layout.our_ports.port if layout.relays else layout.server_port
        where = join_address(layout.our_ports.host or "*", port)
        if first.config.file:
            for server in self._servers:
                server.log.info("%s", server.describe())
            logger.info("listening on %s", where)
        else:
            logger.info("listening on %s; %s", where, first.describe())

    def _begin(self) -> None:
        self._is_acting = True
        for server in self._servers:
            server.begin()
        if self._is_shutting_down:
            self.shut_down()
        while self._early_lines:
            self.obey(self._early_lines.pop(0))

    async def _tick_until_exit(self) -> None:
        while not (self._is_shutting_down and all(each.has_ended for each in self._servers)):
            self._tick_now.clear()
            reap_children()
            await self._add_and_remove_servers()
            for server in self._servers:
                server.tick()
            self.act()
            await self.adjust_java_port()
            is_awaiting = self._is_shutting_down or self._is_a_port_closing()
            tick = _TICK_WHILE_STOPPING if is_awaiting else self._setup.servers[0].pace.tick
            with suppress(TimeoutError):
                async with asyncio.timeout(tick):
                    await self._tick_now.wait()

    async def _close(self, server: SupervisedServer) -> None:
        self._has_failed |= server.lifecycle.has_ended_badly
        await server.clients.close()
        await server.close()

    # Edits.

    async def _follow_edits(self) -> None:
        if self._edits:
            async for setup in self._edits:
                self._apply(setup)
                logger.info("applied the edit")

    def _apply(self, setup: Setup) -> None:
        """A server keeps running through an edit, unless that makes it another game."""
        self._setup = setup
        configs = {_identity(each): each for each in setup.servers}
        for server in self._servers:
            config = configs.get(_identity(server.config))
            server.lifecycle.is_retiring = config is None
            server.lifecycle.has_room, server.lifecycle.must_make_way = True, False
            if config is None:
                server.log.info("its table was removed or replaced; it stops once nobody is on")
                shared = {key: getattr(setup.servers[0], key) for key in LISTENING_KEYS}
                config = replace(server.config, **shared)
            if config != server.config:
                server.reconfigure(config)
        self._has_edit_to_apply = True
        self._update_routes()
        self._tick_now.set()

    async def _add_and_remove_servers(self) -> None:
        if not self._has_edit_to_apply or self._is_shutting_down:
            return
        setup = self._setup
        for server in [each for each in self._servers if each.has_ended]:
            self._servers.remove(server)
            await server.close()  # Whoever is relayed to a game that it left running plays on.
            server.log.info("removed")
        present = {_identity(each.config) for each in self._servers}
        missing = [each for each in self._setup.servers if _identity(each) not in present]
        for config in missing:
            await self._add(config)
        self._update_routes()
        lifecycles = [each.lifecycle for each in self._servers]
        self._has_edit_to_apply = any(each.is_retiring or each.shutting_down for each in lifecycles)
        if self._setup is not setup:
            self._apply(self._setup)  # That edit came while a server was half added.

    async def _add(self, config: Config) -> None:
        try:
            if self._predecessor_of(config):
                return
            server = SupervisedServer(config, self)
        except (OSError, ValueError) as error:
            logger.error("[%s] cannot be added: %s", config.name, one_line(str(error)))
            return
        await server.open()
        await server.check()
        self._servers.append(server)
        server.begin()
        server.log.info("added; %s", server.describe())
        if self._is_shutting_down:
            server.shut_down(even_if_not_ours=self._stops_every_game)

    def _predecessor_of(self, config: Config) -> SupervisedServer | None:
        """The retiring server that still has this one's name, folder or port."""
        needs = {claim for key, claim in claims(config, read_layout(config)) if key != "hosts"}
        for server in self._servers:
            has = {claim for _, claim in claims(server.config, server.context.layout)}
            if server.lifecycle.is_retiring and (server.config.name == config.name or needs & has):
                return server
        return None

    def _update_routes(self) -> None:
        """Until a server can be added, its players go to the game that it is to replace."""
        present = {_identity(each.config): each for each in self._servers}
        self._routes = {}
        for config in self._setup.servers:
            with suppress(ValueError):
                if server := present.get(_identity(config)) or self._predecessor_of(config):
                    self._routes |= dict.fromkeys(config.hosts, server)


def _identity(config: Config) -> object:
    return config.name, config.directory, config.address, config.is_always_on
