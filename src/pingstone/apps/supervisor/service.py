"""The running supervisor: it tells the life cycle what happens, and does what that decides."""

import asyncio
import os
from contextlib import suppress
from time import monotonic
from typing import assert_never, cast

from pingstone.address import join_address
from pingstone.apps.supervisor import actions, checks
from pingstone.apps.supervisor.clients import Clients
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.controls import CONTROL_WORDS, WAKE
from pingstone.apps.supervisor.folder import SavedState, StateFolder
from pingstone.apps.supervisor.hooks import run_hook, wait_for_earlier_hook
from pingstone.apps.supervisor.layout import read_layout
from pingstone.apps.supervisor.lifecycle import Lifecycle, Mode, Phase
from pingstone.apps.supervisor.listeners import Listeners
from pingstone.apps.supervisor.messages import Messages
from pingstone.apps.supervisor.players import HeldPlayer
from pingstone.apps.supervisor.processes import Children
from pingstone.apps.supervisor.runner import GameRunner
from pingstone.errors import LocalError
from pingstone.responder.logs import logger
from pingstone.text import one_line

# How often to look at the clock, the ports and the lines from `--send`. The fast tick is for a
# stopping game, whose port we take back as soon as it is free.
SLOW_TICK, FAST_TICK = 0.5, 0.05


class Supervisor:
    """One `pingstone supervise`. Raises `ValueError` for a folder that cannot be supervised."""

    def __init__(self, config: Config) -> None:
        layout = read_layout(config)
        folder = StateFolder(config.directory)
        self._saved = folder.load_state()
        lifecycle = Lifecycle(
            monotonic,
            idle=config.idle,
            max_held=config.max_held,
            kill_after=config.kill_after,
            mode=self._saved.mode,
        )
        messages = Messages(config, lifecycle, layout.listing)
        messages.last_status = folder.load_status()
        messages.start_seconds = self._saved.start_seconds
        self._config = config
        self._lifecycle = lifecycle
        self._context = Context(config, folder, layout, lifecycle, messages, Children(), self._act)
        self._clients = Clients(self._context)
        self._listeners = Listeners(self._context, self._clients)
        self._runner = GameRunner(self._context, self._listeners)
        self._tasks = asyncio.TaskGroup()
        self._is_acting = False
        self._tick_now = asyncio.Event()
        self._port_failure: str | None = None

    async def run(self) -> None:
        """Supervise until `shut_down` has taken effect.

        Raises `ValueError` or `OSError` at the outset, if the game could never start. Any other
        end of this call leaves the game running, for the next supervisor to find.
        """
        with self._context.folder.claimed():
            try:
                await self._open()
                async with self._tasks:
                    self._is_acting = True
                    if self._runner.game:
                        self._tasks.create_task(self._runner.watch())
                    await self._tick_until_exit()
            finally:
                self._is_acting = False
                await self._listeners.close()
                await self._clients.close()

    def shut_down(self) -> None:
        """Stop the game, and then let `run` return."""
        if self._lifecycle.shutting_down:
            waits_for_game = self._runner.game is not None
            awaited = "the game to save its world" if waits_for_game else "your command to end"
            logger.info("still waiting for %s", awaited)
        self._lifecycle.shut_down()
        self._act()

    def obey(self, line: bytes) -> None:
        """Act on a line from the operator, which is a control word or else for the game."""
        lifecycle, game = self._lifecycle, self._runner.game
        text = os.fsdecode(line).strip()
        is_stop_command = text.removeprefix("/") == self._config.stop_command
        if text == WAKE:
            lifecycle.operator_woke()
        elif text in CONTROL_WORDS:
            lifecycle.operator_set_mode(Mode(text))
            logger.info("the mode is now %s", text)
            if lifecycle.mode is Mode.KEEP_DOWN and game:
                if game.has_console:
                    logger.info("the game will stop once nobody is on")
                else:
                    logger.warning("this game's console is out of our reach; stop it yourself")
        elif game is None:
            logger.info("the game is not running; type wake to start it")
        elif not game.has_console:
            logger.warning("this game's console is out of our reach")
        elif is_stop_command and lifecycle.phase is not Phase.STOPPING:
            lifecycle.operator_stopped_game()
        else:
            game.send(line)
        self._act()

    async def _open(self) -> None:
        """Check the set-up, look for a game that is already running, and open our ports."""
        layout = self._context.layout
        for warning in layout.warnings:
            logger.warning("%s", one_line(warning))
        if not self._runner.adopt(was_stopping=self._saved.phase is Phase.STOPPING):
            checks.check_game_can_start(self._config, layout)
        await self._listeners.adjust()
        if layout.relays:
            way = f"relaying to {join_address(layout.game_host, layout.server_port)}"
        else:
            way = "handing over"
        logger.info("listening on %s; %s while the game runs", self._listeners.describe(), way)
        if self._lifecycle.mode is not Mode.AUTO:
            logger.info("the mode is still %s; type auto to end that", self._lifecycle.mode)

    async def _tick_until_exit(self) -> None:
        while self._lifecycle.phase is not Phase.EXITED:
            self._tick_now.clear()
            self._context.children.reap()
            if self._lifecycle.phase is Phase.ASLEEP:
                self._notice_game_started_by_hand()
            for line in self._context.folder.take_sent_lines():
                self.obey(line)
            self._act()
            await self._adjust_ports()
            tick = FAST_TICK if self._lifecycle.phase is Phase.STOPPING else SLOW_TICK
            with suppress(TimeoutError):
                async with asyncio.timeout(tick):
                    await self._tick_now.wait()
        self._act()

    def _notice_game_started_by_hand(self) -> None:
        with suppress(OSError):  # A start looks again, and reports the failure.
            if self._runner.adopt():
                self._tasks.create_task(self._runner.watch())

    async def _adjust_ports(self) -> None:
        try:
            await self._listeners.adjust()
        except LocalError as error:
            is_expected = self._lifecycle.phase is Phase.STOPPING
            if not is_expected and error.message != self._port_failure:
                self._port_failure = error.message
                logger.error("%s; trying again until it is free", error)
        else:
            self._port_failure = None

    def _act(self) -> None:
        if not self._is_acting:
            return
        lifecycle = self._lifecycle
        for action in lifecycle.take_actions():
            self._carry_out(action)
        state = SavedState(lifecycle.mode, lifecycle.phase, self._context.messages.start_seconds)
        if state != self._saved:
            if state.phase is Phase.ASLEEP and self._saved.phase is Phase.FINISHING:
                logger.info("asleep")
            self._saved = state
            self._context.folder.save_state(state)
            self._tick_now.set()

    def _carry_out(self, action: actions.Action) -> None:
        game = self._runner.game
        match action:
            case actions.RunStartHook(woken_by):
                self._start_hook("--on-start", self._config.on_start, PINGSTONE_WOKEN_BY=woken_by)
            case actions.StartGame():
                self._tasks.create_task(self._runner.start_and_watch())
            case actions.AskGameToStop(why):
                logger.info("stopping the game: %s", why)
                if game:  # If not, it was about to be started, and now will not be.
                    game.send(os.fsencode(self._config.stop_command))
            case actions.KillGame():
                if game and game.kill():
                    logger.error("killed the game, as --kill-after demands")
                elif game:
                    logger.warning("--kill-after does not apply to a game that we did not start")
            case actions.RunStopHook(failed):
                outcome = "failed" if failed else "stopped"
                self._start_hook("--on-stop", self._config.on_stop, PINGSTONE_OUTCOME=outcome)
            case actions.Admit(player):
                cast(HeldPlayer, player).admit()
            case actions.TurnAway(player, why_not):
                cast(HeldPlayer, player).turn_away(self._context.messages.refusal(why_not))
            case actions.ReportDelay(seconds):
                logger.warning("after %.0f s, %s", seconds, self._describe_delay())
            case _:
                assert_never(action)

    def _start_hook(self, flag: str, command: str | None, **variables: str) -> None:
        async def run() -> None:
            await wait_for_earlier_hook(self._context.folder)
            if command:
                await run_hook(flag, command, variables, self._context)
            self._lifecycle.hook_ended()
            self._act()

        self._tasks.create_task(run())

    def _describe_delay(self) -> str:
        phase, failure = self._lifecycle.phase, self._runner.poll_failure
        if phase is Phase.STARTING:
            return f"the game is not ready yet: {failure}"
        if phase is Phase.STOPPING:
            return (
                f"the game has not stopped yet; it may be saving, not know the command "
                f"{self._config.stop_command!r}, or be in a script that restarts it or waits"
            )
        return "an --on-start or --on-stop command has not ended yet, and the game waits for it"
