"""Sees one game at a time through: starts or finds it, polls it, and reports how it ended."""

import asyncio
from contextlib import suppress
from functools import partial

from pingstone.apps.supervisor import checks
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.game import Game
from pingstone.apps.supervisor.layout import read_layout
from pingstone.apps.supervisor.lifecycle import Phase
from pingstone.apps.supervisor.listeners import Listeners
from pingstone.apps.supervisor.probe import ask_game, players_online
from pingstone.errors import Error, LocalError
from pingstone.responder.logs import logger
from pingstone.results import Status
from pingstone.text import one_line

PROCESS_POLL = 0.1
# How often to ask for the status. The game itself brings it up to date every five seconds.
FASTEST_POLL, _SLOWEST_POLL = 0.25, 5.0
_POLLS_PER_IDLE_TIME = 20


class GameRunner:
    """Tells the life cycle what the game does. `game` is None while there is none."""

    def __init__(self, context: Context, listeners: Listeners) -> None:
        self._context = context
        self._lifecycle = context.lifecycle
        self._listeners = listeners
        self.game: Game | None = None
        self.poll_failure: str | None = None
        """Why the last poll gave no status."""

    def adopt(self, *, was_stopping: bool = False) -> bool:
        """Look for a game that is already running on this world. If so, `watch` must follow."""
        game = self.game = Game.find(self._context.folder, self._context.layout.world)
        if game is None:
            return False
        self._lifecycle.game_found(can_stop=game.has_console, was_stopping=was_stopping)
        if game.has_console:
            logger.info("found the game already running, and took over its console")
        else:
            logger.warning(
                "found a game already running on this world; its console is out of our reach, "
                "so it is left alone until it ends"
            )
        return True

    async def start_and_watch(self) -> None:
        try:
            await self._start()
        except (OSError, ValueError) as error:
            logger.error("cannot start the game: %s", one_line(checks.explain(error)))
        if self.game:
            await self.watch()
        else:
            self._lifecycle.game_ended()
            self._context.act()

    async def watch(self) -> None:
        """Follow the game until it ends, or until we exit and leave it alone."""
        game = self.game
        assert game is not None
        async with asyncio.TaskGroup() as group:
            polling = group.create_task(self._poll(game))
            while game.is_running() and self._lifecycle.phase is not Phase.EXITED:
                await asyncio.sleep(PROCESS_POLL)
            polling.cancel()
        if self._lifecycle.phase is not Phase.EXITED:
            await game.close()
        if self._lifecycle.phase is Phase.EXITED:
            logger.info("leaving the game running")
            return
        self.game = None
        self._report_end(game)
        self._save_status()
        with suppress(ValueError):  # The next start reads it again, and reports the failure.
            self._read_layout()
        self._lifecycle.game_ended()
        self._context.act()

    async def _start(self) -> None:
        context = self._context
        self._read_layout()
        with suppress(LocalError):  # A port that we cannot take is no reason to keep the game down.
            await self._listeners.adjust()
        # From here on nothing waits, so no other event can come between the checks and the start.
        if self._lifecycle.phase is not Phase.STARTING or self.adopt():
            return
        command = checks.check_game_can_start(context.config, context.layout)
        self.game = Game.start(
            command,
            context.config.directory,
            context.folder,
            context.layout.world,
            context.children,
        )
        logger.info("started the game, as process %s", self.game.pid)

    def _read_layout(self) -> None:
        layout = self._context.layout = read_layout(self._context.config)
        self._context.messages.from_folder = layout.listing

    async def _poll(self, game: Game) -> None:
        self.poll_failure = None
        while True:
            # The port is ours until we have freed it for a game that was started by hand, and
            # again once a stopping game has closed it. Our own answer must not pass for the game's.
            if not self._listeners.has_game_port:
                await self._poll_once(game)
            await asyncio.sleep(self._poll_interval())

    async def _poll_once(self, game: Game) -> None:
        context = self._context
        ask = partial(ask_game, context.layout, context.config.proxy_protocol)
        try:
            status = await ask()
            if self._lifecycle.phase is Phase.STARTING:
                # Some games give a status a moment before they take logins, and kick a player
                # who comes in between. So only a second status shows that one is ready.
                await asyncio.sleep(FASTEST_POLL)
                status = await ask()
        except Error as error:
            self._poll_failed(error)
        else:
            self._poll_succeeded(game, status)
        context.act()

    def _poll_interval(self) -> float:
        if self._lifecycle.phase is Phase.STARTING or self._lifecycle.is_holding:
            return FASTEST_POLL
        share_of_idle_time = self._context.config.idle / _POLLS_PER_IDLE_TIME
        return min(max(share_of_idle_time, FASTEST_POLL), _SLOWEST_POLL)

    def _poll_failed(self, error: Error) -> None:
        if self._lifecycle.phase is Phase.RUNNING and self.poll_failure is None:
            logger.warning("the game gives no status, so it does not count as idle: %s", error)
        self.poll_failure = error.message
        self._lifecycle.status_failed()

    def _poll_succeeded(self, game: Game, status: Status) -> None:
        lifecycle, messages = self._lifecycle, self._context.messages
        if lifecycle.phase is Phase.STARTING:
            if game.pid is None:
                logger.info("the game is ready")
            else:
                messages.start_seconds = round(lifecycle.seconds_in_phase, 1)
                logger.info("the game is ready, after %.1f s", messages.start_seconds)
            messages.last_status = status
            self._save_status()
        elif lifecycle.phase is Phase.RUNNING:
            if self.poll_failure:
                logger.info("the game gives its status again")
            messages.last_status = status
        self.poll_failure = None
        lifecycle.status_received(players_online(status))

    def _save_status(self) -> None:
        status = self._context.messages.last_status
        if status:
            self._context.folder.save_status(status)

    def _report_end(self, game: Game) -> None:
        if self._lifecycle.phase is Phase.STOPPING:
            logger.info("the game has stopped")
            return
        if not game.has_console:
            logger.info("the game that we left alone has ended")
            return
        when = "without being asked to" if self._lifecycle.was_ready else "before it was ready"
        lines = "".join(f"\n  | {one_line(line)}" for line in game.last_lines())
        output = f"its last lines were:{lines}" if lines else "we saw no output from it"
        logger.error("the game ended %s (%s); %s", when, game.describe_end(), output)
        # At its very first start the game writes eula.txt, so no check could find that earlier.
        problem = checks.eula_problem(self._context.config)
        if problem:
            logger.error("%s", problem)
