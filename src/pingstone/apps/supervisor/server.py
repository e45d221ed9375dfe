"""One server: it tells its life cycle what happens, and does what that decides."""

import asyncio
import logging
import os
import socket
from collections.abc import Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any, Protocol, assert_never, cast

from pingstone.address import join_address
from pingstone.apps.supervisor import actions, checks, hooks
from pingstone.apps.supervisor.clients import Clients, Places
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.controls import EXIT, RESTART, WAKE
from pingstone.apps.supervisor.folder import StateFolder
from pingstone.apps.supervisor.layout import read_layout
from pingstone.apps.supervisor.lifecycle import Lifecycle
from pingstone.apps.supervisor.listeners import PortGroup, PortOptions
from pingstone.apps.supervisor.memory import WITH_GAME, Mode, Phase, Setback
from pingstone.apps.supervisor.players import HeldPlayer
from pingstone.apps.supervisor.runner import GameRunner
from pingstone.responder.logs import logger
from pingstone.text import one_line


class Host(Protocol):
    """What a server needs of the supervisor that it is part of."""

    places: Places
    java_port: PortGroup

    def act(self, server: "SupervisedServer") -> None: ...
    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]: ...
    def exit(self) -> None: ...
    async def adjust_java_port(self) -> None: ...


class SupervisedServer:
    """Raises `ValueError` for a folder that cannot be supervised, and `LocalError` if it is."""

    def __init__(self, config: Config, host: Host) -> None:
        self._host = host
        self.log = _log_for(config.name)
        folder = StateFolder(config.state_path, self.log)
        read_layout(config)  # An unfit folder is refused before anything is written to it.
        folder.claim()
        memory = folder.load_memory()
        self.lifecycle = Lifecycle(monotonic, config, memory)
        self.context = Context(
            self.lifecycle,
            folder,
            read_layout(config, memory.game_command),
            folder.load_status(),
            self.log,
            act=lambda: host.act(self),
            adjust_ports=self._adjust_all_ports,
            has_game_port=self._has_game_port,
        )
        self._runner = GameRunner(self.context)
        self.clients = Clients(self.context, host.places, self._runner.poll_soon, self.look)
        self._side_ports = PortGroup(self.clients.answer_ping, self.clients.decide_join, self.log)
        self._ipv6_port = PortGroup(self.clients.answer_ping, self.clients.decide_join, self.log)
        self._tasks: set[asyncio.Task[None]] = set()
        self._chores: asyncio.Task[None] | None = None
        self._looking: asyncio.Task[None] | None = None
        self._next_look_at = 0.0
        self._logged_phase = memory.phase

    @property
    def config(self) -> Config:
        return self.context.config

    @property
    def has_ended(self) -> bool:
        return self.lifecycle.phase is Phase.EXITED and not self._tasks

    @property
    def game_needs_its_ports(self) -> bool:
        """A game that is told to stop before it is ready may not even have bound them yet."""
        if self.lifecycle.phase is Phase.STOPPING:
            return not self.lifecycle.game_has_bound_ports
        return self.lifecycle.phase in (Phase.STARTING, Phase.RUNNING, Phase.EXITED)

    async def open(self) -> None:
        """Take over what an earlier supervisor left. Nothing starts until the first `act`."""
        context, lifecycle = self.context, self.lifecycle
        for warning in context.layout.warnings:
            self.log.warning("%s", one_line(warning))
        await self.clients.read_rules()
        hooks.forget_earlier_steps(context)
        lifecycle.operator_paused(context.folder.is_paused())
        if not await self._runner.adopt():
            if lifecycle.phase in WITH_GAME:
                await self._runner.report_missed_end()
            else:
                lifecycle.resume()
        if lifecycle.memory.mode is not Mode.AUTO:
            self.log.info("the mode is still %s; type auto to end that", lifecycle.memory.mode)

    async def check(self) -> None:
        """Raises `ValueError` or `OSError` if the game could not start, or a side port is taken.

        With a file, one server's trouble is its own, so that is only logged.
        """
        lifecycle = self.lifecycle
        try:
            if self.config.command and lifecycle.phase is Phase.ASLEEP:
                checks.check_game_can_start(self.config, self.context.layout)
        except (OSError, ValueError) as error:
            if self.config.file is None:
                raise
            self.log.error("%s", one_line(str(error)))
            lifecycle.memory.trouble = lifecycle.trouble or Setback.START_FAILED
        if self.config.file is None and lifecycle.phase is not Phase.STOPPING:
            await self._side_ports.hold(self._wanted_side_ports())
        await self._adjust_side_ports()

    def begin(self) -> None:
        if self._runner.game:
            self._spawn(self._runner.watch())

    def describe(self) -> str:
        layout, side = self.context.layout, self._side_ports.responder
        parts = [f"Query on UDP {side.query_port}"] if side and side.query_port else []
        if layout.bedrock_port is not None:
            parts.append(f"Bedrock on {side.bedrock_port if side else layout.bedrock_port}")
        game = join_address(layout.game_host, layout.server_port)
        way = f"relaying to {game}" if layout.relays else "handing over"
        return "; ".join([*parts, f"{way} while the game runs"])

    def reconfigure(self, config: Config) -> None:
        """Apply an edit. A running game keeps its port, whatever its files say by now."""
        port = self.context.layout.server_port
        self.lifecycle.config = config
        with suppress(ValueError):  # The next start reads it again, and reports the failure.
            self._runner.read_layout()
        if self._runner.game:
            self.context.layout = self.context.layout.with_game_on(port)

    def shut_down(self, *, even_if_not_ours: bool) -> None:
        if self.lifecycle.shutting_down and self.lifecycle.phase is not Phase.EXITED:
            awaited = "the game to save its world" if self._runner.game else "your command to end"
            self.log.info("still waiting for %s", awaited)
        self.lifecycle.shut_down(even_if_not_ours=even_if_not_ours)
        self.context.act()

    async def close(self) -> None:
        await self._side_ports.hold(None)
        await self._ipv6_port.hold(None)
        self.context.folder.release()

    def obey(self, line: bytes) -> None:
        """Act on a line from the operator, which is a control word or else for the game."""
        lifecycle, game = self.lifecycle, self._runner.game
        text = os.fsdecode(line).strip()
        is_stop_command = text.removeprefix("/") == self.config.stop_command
        if text == EXIT:
            self._host.exit()
        elif self.config.is_always_on:
            self.log.warning("it is always on, so we can neither control it nor type to it")
        elif text in (WAKE, RESTART):
            if text == RESTART:
                lifecycle.operator_stopped_game()
            lifecycle.operator_woke()
        elif text in tuple(Mode):
            lifecycle.operator_set_mode(Mode(text))
            self.log.info("the mode is now %s", text)
            if text == Mode.KEEP_DOWN:
                self._say_when_it_stops()
        elif game is None:
            self.log.info("the game is not running; type wake to start it")
        elif is_stop_command and game.can_stop and lifecycle.phase is not Phase.STOPPING:
            lifecycle.operator_stopped_game()
        elif not game.send(line):
            self.log.warning("this game's console is out of our reach")
        self.context.act()

    def tick(self) -> None:
        """Start whatever chores are due. Twenty sleeping servers each do this twice a second."""
        context, lifecycle = self.context, self.lifecycle
        if lifecycle.phase is Phase.EXITED or (self._chores and not self._chores.done()):
            return
        if lifecycle.memory.is_paused and not context.folder.is_paused():
            self.log.info("the pause has ended")
            lifecycle.operator_paused(False)
        if lifecycle.phase is Phase.ASLEEP and monotonic() >= self._next_look_at:
            # In a hand-over, a game that is started by hand needs our port soon.
            pause = self.config.pace.slow_poll if context.layout.relays else 0
            self._next_look_at = monotonic() + pause
            if self._runner.new_game().may_exist():
                self._begin_look()
        has_bans_to_read = lifecycle.phase is Phase.RUNNING and self.clients.have_bans_changed()
        has_ports = self._side_ports.matches(self._wanted_side_ports())
        if has_bans_to_read or not has_ports or context.folder.has_sent_lines():
            self._chores = self._spawn(self._do_chores(has_bans_to_read))

    async def look(self) -> None:
        """See whether someone else has started the game of a server that we take to be asleep."""
        if self.lifecycle.phase is Phase.ASLEEP:
            await asyncio.shield(self._begin_look())

    def carry_out_actions(self) -> None:
        """The state is saved first, so that a supervisor that is killed has done nothing unsaid."""
        due = self.lifecycle.take_actions()
        self.context.folder.save_memory(self.lifecycle.memory)
        if self.lifecycle.phase is Phase.ASLEEP and self._logged_phase is Phase.FINISHING:
            is_stopped = self.config.is_always_on or self.lifecycle.trouble
            self.log.info("it is listed as stopped" if is_stopped else "asleep")
        self._logged_phase = self.lifecycle.phase
        if self.lifecycle.must_make_way:
            self._runner.poll_soon()
        for action in due:
            self._carry_out(action)

    def _carry_out(self, action: actions.Action) -> None:
        config, game = self.config, self._runner.game
        match action:
            case actions.RunStartHook(name):
                self._spawn(self._run_hook("on-start", config.on_start, PINGSTONE_WOKEN_BY=name))
            case actions.StartGame():
                self._spawn(self._runner.start_and_watch())
            case actions.AskGameToStop(why):
                self.log.info("stopping the game: %s", why)
                self._spawn(self._runner.ask_to_stop())
            case actions.KillGame():
                if game:
                    self.log.error("killing the game, as --kill-after demands")
                    self._spawn(game.kill())
            case actions.RunStopHook(failed):
                outcome = "failed" if failed else "stopped"
                self._spawn(self._run_hook("on-stop", config.on_stop, PINGSTONE_OUTCOME=outcome))
            case actions.Admit(player):
                self.clients.admit(cast(HeldPlayer, player))
            case actions.TurnAway(player, reason):
                self.clients.turn_away(cast(HeldPlayer, player), reason)
            case actions.ReportDelay(seconds):
                self.log.warning("after %.0f s, %s", seconds, self._describe_delay())
            case _:
                assert_never(action)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._host.spawn(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _begin_look(self) -> asyncio.Task[None]:
        async def look() -> None:
            if self.lifecycle.phase is Phase.ASLEEP and await self._runner.adopt():
                self.begin()

        if self._looking is None or self._looking.done():
            self._looking = self._spawn(look())
        return self._looking

    async def _do_chores(self, has_bans_to_read: bool) -> None:
        context = self.context
        await self._adjust_side_ports()
        if has_bans_to_read and self._runner.game:
            await self.clients.repeat_bans(self._runner.game.send)
        for line in context.folder.take_sent_lines():
            # The sender reads our state once its line is gone, so that must be up to date by then.
            await self.look()
            if context.folder.is_paused() and not self.lifecycle.memory.is_paused:
                lock = context.folder.pause_lock
                self.log.info("paused for --while-down, until it ends or %s is deleted", lock)
                self.lifecycle.operator_paused(True)
                self._say_when_it_stops()
            if line:
                self.obey(line)
            context.act()

    def _say_when_it_stops(self) -> None:
        game = self._runner.game
        if game and game.can_stop:
            self.log.info("the game will stop once nobody is on")
            self._runner.poll_soon()
        elif game:
            self.log.warning("we cannot reach this game; stop it yourself")

    async def _run_hook(self, flag: str, command: str | None, **details: str) -> None:
        """A hook may be copying or moving the world, so it never runs beside a game."""
        context, job = self.context, hooks.job_of_this_step(self.context)
        succeeded = True
        was_run = await hooks.wait_for_hook_of_1_1(context) and context.lifecycle.memory.step == 0
        if job.was_started or (command and not was_run):
            if not job.was_started and await self._runner.adopt():
                self.begin()
                return
            label = flag.replace("-", "_") if self.config.file else f"--{flag}"
            succeeded = await hooks.run_command(context, job, label, command or "", **details)
        if not succeeded and flag == "on-stop":
            self.log.error("the game will not start until that succeeds, or you type wake")
        self.lifecycle.hook_ended(succeeded=succeeded)
        context.act()
        job.close()

    def _describe_delay(self) -> str:
        phase, failure = self.lifecycle.phase, self._runner.poll_failure
        if phase is Phase.STARTING:
            return f"the game is not ready yet: {failure.cause if failure else 'it gave no status'}"
        if phase is Phase.STOPPING:
            return (
                "the game has not stopped yet; it may be saving, its script may be at work, "
                f"or it may not know the command {self.config.stop or self.config.stop_command!r}"
            )
        return "an --on-start or --on-stop command has not ended yet, and the game waits for it"

    # The ports.

    def _has_game_port(self) -> bool:
        layout = self.context.layout
        listener = self._side_ports if layout.edition == "bedrock" else self._host.java_port
        return listener.responder is not None and not layout.relays

    def _wanted_side_ports(self) -> PortOptions | None:
        layout = self.context.layout
        ports = layout.our_ports
        if self.game_needs_its_ports or not (ports.query or layout.bedrock_port is not None):
            return None
        java = self._host.java_port.responder
        return {
            "java": False,
            "host": ports.host,
            # Bedrock may share Java's TCP port, but only if there is one.
            "port": (java.port if java else ports.port) if layout.edition == "java" else 0,
            "query": ports.query,
            "query_port": ports.query_port,
            "bedrock_port": layout.bedrock_port,
        }

    async def _adjust_side_ports(self) -> None:
        is_stopping = self.lifecycle.phase is Phase.STOPPING
        await self._side_ports.try_to_hold(self._wanted_side_ports(), may_be_taken=is_stopping)
        await self._adjust_ipv6_port()

    async def _adjust_ipv6_port(self) -> None:
        wanted, port = self._wanted_side_ports(), self.context.layout.bedrock_ipv6_port
        is_wanted = wanted and port and not wanted["host"] and socket.has_dualstack_ipv6()
        ipv6 = {**wanted, "bedrock_port": port} if wanted and is_wanted else None
        # Two servers that keep the default would clash, and the game itself does without it then.
        await self._ipv6_port.try_to_hold(ipv6, may_be_taken=True)

    async def _adjust_all_ports(self) -> None:
        await self._host.adjust_java_port()
        await self._adjust_side_ports()


class _NamingFilter(logging.Filter):
    """Puts a server's name before each line of its logger."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg = f"[{record.name.rpartition('.')[2]}] {record.msg}"
        return True


def _log_for(name: str) -> logging.Logger:
    if not name:
        return logger
    log = logger.getChild(f"servers.{name}")
    log.filters = [_NamingFilter()]
    return log
