"""Sees one game at a time through: starts or finds it, polls it, and reports how it ended."""

import asyncio
from contextlib import suppress
from itertools import cycle
from time import monotonic

from pingstone.apps.supervisor import checks
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.external_game import ExternalGame
from pingstone.apps.supervisor.game import Ending, Game, Sighting
from pingstone.apps.supervisor.layout import read_layout
from pingstone.apps.supervisor.local_game import LocalGame
from pingstone.apps.supervisor.memory import WITH_GAME, Phase
from pingstone.apps.supervisor.probe import ask_game, is_port_closed, is_port_open, players_online
from pingstone.errors import Error, RefusedError
from pingstone.protocol.status import CURRENT_PROTOCOL, FALLBACK_PROTOCOL
from pingstone.results import Status
from pingstone.text import one_line

_POLLS_PER_IDLE_TIME = 20


class GameRunner:
    """Tells the life cycle what the game does. `game` is None while there is none."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lifecycle = context.lifecycle
        self._log = context.log
        self.game: Game | None = None
        self.poll_failure: Error | None = None
        """Why the last poll gave no status."""
        self._poll_now = asyncio.Event()
        self._started_at: float | None = None
        # Some servers hang up on a number that they do not know, and so does a loading game. Each
        # poll tries one number, so that a loading game sees one connection.
        self._protocols = cycle((CURRENT_PROTOCOL, FALLBACK_PROTOCOL))

    def new_game(self) -> Game:
        return (ExternalGame if self._context.config.address else LocalGame)(self._context)

    async def adopt(self) -> bool:
        """Look for a game that is already running. If there is one, `watch` must follow."""
        game, step = self.new_game(), self._lifecycle.memory.step
        # If the phase has moved on meanwhile, whatever moved it looks for itself.
        if not await game.find() or self._lifecycle.memory.step != step or self.game:
            return False
        game.attach()
        self.game, self._started_at = game, None
        self._lifecycle.game_found(can_stop=game.can_stop, is_ours=game.is_ours)
        if game.can_stop or self._context.config.is_always_on:
            self._log.info("found the game already running")
        else:
            self._log.warning("found the game already running; we cannot reach it to stop it")
        return True

    async def report_missed_end(self) -> None:
        """The game of an earlier supervisor has ended, and nobody was there to see it."""
        game = self.new_game()
        ending = await game.finish()
        self._log.info("the game ended while no supervisor ran (%s)", ending.description)
        self._lifecycle.game_ended(is_clean=ending.is_clean, was_watched=False)
        self._context.folder.save_memory(self._lifecycle.memory)
        game.close()

    async def start_and_watch(self) -> None:
        game = self.new_game()
        try:
            self.read_layout()
            await self._context.adjust_ports()
            if not await self.adopt() and self._lifecycle.phase is Phase.STARTING:
                await game.start()
                self.game, self._started_at = game, monotonic()
                self._log.info("started the game")
        except (OSError, ValueError) as error:
            self._log.error("cannot start the game: %s", one_line(str(error)))
            await game.finish()
        if self.game:
            await self.watch()
        elif self._lifecycle.phase in WITH_GAME:
            self._lifecycle.game_ended()
            self._context.act()

    async def watch(self) -> None:
        """Follow the game until it ends, or until we exit and leave it alone."""
        game = self.game
        assert game is not None
        self.poll_failure = None
        self._context.act()
        await self._context.adjust_ports()  # A game that we found may be about to need them.
        async with asyncio.TaskGroup() as group:
            polling = group.create_task(self._poll(game))
            await self._wait_for_end(game)
            polling.cancel()
        ending = await game.finish()
        if self._lifecycle.phase is Phase.EXITED:
            self._log.info("leaving the game running")
            return
        self.game = None
        self._report_end(ending)
        self._save_status()
        with suppress(ValueError):  # The next start reads it again, and reports the failure.
            self.read_layout()
        self._lifecycle.game_ended(is_clean=ending.is_clean)
        self._context.act()
        game.close()

    async def ask_to_stop(self) -> None:
        # Without a game, it was about to be started, and now will not be.
        game = self.game
        if game and not await game.ask_to_stop() and game is self.game:
            self._log.info("it is still starting and might not save, so we wait until it is ready")
            self._lifecycle.stop_not_delivered()
        self.poll_soon()

    def poll_soon(self) -> None:
        self._poll_now.set()

    def read_layout(self) -> None:
        context = self._context
        context.layout = read_layout(context.config, self._lifecycle.memory.game_command)

    async def _wait_for_end(self, game: Game) -> None:
        lifecycle, pace = self._lifecycle, self._context.config.pace
        while lifecycle.phase is not Phase.EXITED:
            began = monotonic()
            match await game.look():
                case Sighting.GONE:
                    return
                case Sighting.RELAUNCHED:
                    self._log.info("the game has ended, and was started again")
                    self._started_at = None
                    lifecycle.game_relaunched()
                    await self._context.adjust_ports()
                    self._context.act()
                case Sighting.ONLY_SCRIPT:
                    lifecycle.only_script_left()
                case Sighting.STOP_IGNORED:
                    lifecycle.stop_ignored()
                    self._context.act()
            # A look at every process is dear on a crowded machine, so it gets a share of our time.
            pause = pace.process_poll + min(4 * (monotonic() - began), pace.tick)
            await asyncio.sleep(pace.tick if lifecycle.phase is Phase.RUNNING else pause)

    async def _poll(self, game: Game) -> None:
        pace = self._context.config.pace
        while True:
            began = monotonic()
            self._poll_now.clear()
            # The port is ours until we have freed it for a game that was started by hand, and
            # again once a stopping game has closed it. Our own answer must not pass for the game's.
            if self._context.has_game_port():
                await game.polled(RefusedError("we have its port", "connect"))
            else:
                await self._poll_once(game)
            failure = self.poll_failure
            is_loading = failure is not None and is_port_open(failure)
            least = pace.loading_poll if is_loading else pace.quick_poll
            await asyncio.sleep(began + least - monotonic())
            with suppress(TimeoutError):
                async with asyncio.timeout(began + self._poll_interval() - monotonic()):
                    await self._poll_now.wait()

    async def _poll_once(self, game: Game) -> None:
        context, lifecycle = self._context, self._lifecycle
        try:
            if not lifecycle.game_has_bound_ports:
                await ask_game(context, protocol=next(self._protocols))
                # Some games give a status a moment before they take logins, and kick a player
                # who comes in between. So only a second status shows that one is ready.
                await asyncio.sleep(context.config.pace.quick_poll)
            status = await ask_game(context)
        except Error as error:
            await self._poll_failed(game, error)
        else:
            await game.polled(None)
            online = players_online(status)
            # Listing its connections is dear, and matters only if nothing else shows a player.
            seems_empty = online == 0 and not lifecycle.occupancy.relayed
            connections = await game.connections() if seems_empty else frozenset()
            self._remember(status)
            self.poll_failure = None
            lifecycle.status_received(online, connections)
        context.act()

    def _poll_interval(self) -> float:
        lifecycle, config = self._lifecycle, self._context.config
        is_awaited = lifecycle.is_holding or lifecycle.must_make_way
        is_closing = self.poll_failure is not None and is_port_closed(self.poll_failure)
        if lifecycle.phase is not Phase.RUNNING or is_awaited or is_closing:
            return 0.0
        return min(config.idle / _POLLS_PER_IDLE_TIME, config.pace.slow_poll)

    async def _poll_failed(self, game: Game, error: Error) -> None:
        if self._context.config.is_always_on and is_port_open(error):
            # It is only passed through, so it need not give a status.
            await game.polled(None)
            self._lifecycle.status_received(None)
            return
        if self._lifecycle.phase is Phase.RUNNING and self.poll_failure is None:
            self._log.warning("the game gives no status, so it is not idle: %s", error.cause)
        self.poll_failure = error
        await game.polled(error)
        self._lifecycle.status_failed()

    def _remember(self, status: Status) -> None:
        lifecycle = self._lifecycle
        if lifecycle.phase is Phase.STARTING:
            if self._started_at is None:
                self._log.info("the game is ready")
            else:
                lifecycle.memory.start_seconds = round(monotonic() - self._started_at, 1)
                self._log.info("the game is ready, after %.1f s", lifecycle.memory.start_seconds)
            self._context.last_status = status
            self._save_status()
        elif lifecycle.phase is Phase.RUNNING:
            if self.poll_failure:
                self._log.info("the game gives its status again")
            self._context.last_status = status

    def _save_status(self) -> None:
        if self._context.last_status:
            self._context.folder.save_status(self._context.last_status)

    def _report_end(self, ending: Ending) -> None:
        lifecycle = self._lifecycle
        if lifecycle.phase is Phase.STOPPING and ending.is_clean:
            self._log.info("the game has stopped")
            return
        if not lifecycle.memory.was_ready:
            when = "before it was ready"
        elif lifecycle.phase is Phase.STOPPING:
            when = "before it had saved its world"
        else:
            when = "without being asked to"
        self._log.error("the game ended %s (%s)", when, ending.description)
        for line in ending.last_lines:
            self._log.error("  | %s", one_line(line))
        # At its very first start the game writes eula.txt, so no check could find that earlier.
        problem = checks.eula_problem(self._context.config)
        if problem:
            self._log.error("%s", problem)
