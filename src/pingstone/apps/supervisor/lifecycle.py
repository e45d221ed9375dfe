"""When the game starts and stops, and what becomes of each player who joins.

This is a state machine without I/O. The service reports what happens by calling a method, and
then carries out whatever `take_actions` returns. The phases follow each other in a ring:

    ASLEEP      There is no game. A join, or the operator, ends this phase.
    PREPARING   The start hook runs.
    STARTING    The game's process exists, but has not yet given a status with `players`.
    RUNNING     Players are admitted. The idle time, or the operator, ends this phase.
    STOPPING    The game was asked to stop, and we wait for its process to end.
    FINISHING   The game has ended, and the stop hook runs. ASLEEP is next.

There are four short cuts. A game that dies goes straight to FINISHING, and so does a start that is
called off during its hook. A game that we find running enters at STARTING, or at STOPPING if an
earlier supervisor had asked it to stop. A shutdown takes a STARTING game to STOPPING, and goes
round the rest of the ring to EXITED.

Three rules always hold, and the property tests check them:

1. There are never two games. Only PREPARING starts one, and the only way back to PREPARING is
   through `game_ended`, which is about the process. A closed port or a silence proves nothing.
2. The game is never stopped with a player on, unless the operator demands it. Any other stop is the
   direct answer to a status that counts nobody, while no player is connected through us.
3. No held player is forgotten. Each is admitted or turned away, unless they leave first.
"""

from collections.abc import Callable, Hashable
from enum import StrEnum, auto
from math import inf

from pingstone.apps.supervisor.actions import (
    Action,
    Admit,
    AskGameToStop,
    KillGame,
    Reason,
    ReportDelay,
    RunStartHook,
    RunStopHook,
    StartGame,
    TurnAway,
)

# After a failure the next start waits this long, and twice as long after each further one.
_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 2.0, 300.0
# A game that ran for this long before it died was no part of a series of failures.
_STABLE_RUN = 300.0
# A held player sees no text of ours, so they are told about a longer back-off instead.
_LONGEST_HELD_BACK_OFF = 30.0
_REPEAT_STOP_AFTER = 10.0
_FIRST_DELAY_REPORT = 30.0


class Phase(StrEnum):
    """Where the game is in its cycle. The top of this file describes each phase."""

    ASLEEP = auto()
    PREPARING = auto()
    STARTING = auto()
    RUNNING = auto()
    STOPPING = auto()
    FINISHING = auto()
    EXITED = auto()


class Mode(StrEnum):
    """The operator's standing order. The values are the words that they type."""

    AUTO = "auto"
    KEEP_UP = "keep-up"
    KEEP_DOWN = "keep-down"


class Lifecycle:
    """The state machine. A player is any hashable object that stands for one connection."""

    def __init__(
        self,
        clock: Callable[[], float],
        *,
        idle: float,
        max_held: int,
        kill_after: float | None = None,
        mode: Mode = Mode.AUTO,
    ) -> None:
        self._clock = clock
        self._idle = idle
        self._max_held = max_held
        self._kill_after = kill_after
        self._actions: list[Action] = []

        self.mode = mode
        self.shutting_down = False
        self.was_ready = False
        """Whether the current game has ever given a status with `players`."""
        self._can_stop = True
        self._held: list[Hashable] = []
        self._connected: set[Hashable] = set()
        self._woken_by: str | None = None
        """Not None while a start is owed to someone."""
        self._empty_since: float | None = None
        self._stop_sent_at = -inf
        self._kill_at = inf
        self._back_off = 0.0
        self._no_start_before = -inf
        self._enter(Phase.ASLEEP)

    @property
    def seconds_in_phase(self) -> float:
        return self._clock() - self._phase_began

    @property
    def back_off_left(self) -> float:
        return max(self._no_start_before - self._clock(), 0.0)

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @property
    def is_waking(self) -> bool:
        """Whether a start is under way, or will come without any further join."""
        is_wanted = self._woken_by is not None or self.is_holding or self.mode is Mode.KEEP_UP
        return is_wanted or self.phase in (Phase.PREPARING, Phase.STARTING)

    @property
    def reason_to_refuse(self) -> Reason | None:
        """Why anyone who joined now would be turned away."""
        if self.shutting_down:
            return Reason.SHUTTING_DOWN
        if self.mode is Mode.KEEP_DOWN:
            return Reason.KEPT_DOWN
        has_no_game = self.phase in (Phase.ASLEEP, Phase.FINISHING)
        if has_no_game and self.back_off_left > _LONGEST_HELD_BACK_OFF:
            return Reason.BACKING_OFF
        return None

    def take_actions(self) -> list[Action]:
        """What is to be done now, in order. Call it after each event, and as time passes."""
        self._start_if_due()
        self._watch_for_delay()
        actions, self._actions = self._actions, []
        return actions

    # What players do.

    def player_joined(self, player: Hashable, name: str) -> None:
        """Someone who may wake the server has joined, and waits to be admitted."""
        reason = self.reason_to_refuse
        if reason is not None:
            self._actions.append(TurnAway(player, reason))
        elif self.phase is Phase.RUNNING:
            self._empty_since = None
            self._admit(player)
        else:
            self.wake_requested(name)
            self._hold(player)

    def stranger_joined(self, player: Hashable) -> bool:
        """Someone who may not wake the server has joined. May they go on to the game?

        Their connection prevents a stop while it lasts. It does not restart the idle time, or else
        scanners could keep the server up for ever.
        """
        may_pass = self.phase is Phase.RUNNING and self.reason_to_refuse is None
        if may_pass:
            self._connected.add(player)
        return may_pass

    def wake_requested(self, name: str = "") -> None:
        """Someone wants to play, whether or not they can be held."""
        start_is_needed = self.phase in (Phase.ASLEEP, Phase.STOPPING, Phase.FINISHING)
        if start_is_needed and self._woken_by is None and self.reason_to_refuse is None:
            self._woken_by = name

    def player_not_delivered(self, player: Hashable) -> None:
        """The game's port refused an admitted player, who is held again."""
        self._connected.discard(player)
        self._empty_since = None
        reason = self.reason_to_refuse
        if reason is None:
            self.wake_requested()
            self._hold(player)
        else:
            self._actions.append(TurnAway(player, reason))

    def player_left(self, player: Hashable, *, stranger: bool = False) -> None:
        if player in self._held:
            self._held.remove(player)
        elif player in self._connected:
            self._connected.remove(player)
            if not stranger:
                self._empty_since = None

    # What the game and the hooks do.

    def game_found(self, *, can_stop: bool, was_stopping: bool = False) -> None:
        """A game that we did not start is running on this world."""
        assert self.phase in (Phase.ASLEEP, Phase.STARTING)
        self._can_stop = can_stop
        self._woken_by = None
        self._enter(Phase.STOPPING if was_stopping and can_stop else Phase.STARTING)

    def status_received(self, online: int | None) -> None:
        """The game gave a status with `players`. `online` is None if its count is unusable."""
        if self.phase is Phase.STOPPING:
            self._repeat_stop(online)
        elif self.phase in (Phase.STARTING, Phase.RUNNING):
            self.was_ready = True
            if self.phase is Phase.STARTING:
                self._enter(Phase.RUNNING)
            while self._held:
                self._empty_since = None
                self._admit(self._held.pop(0))
            self._stop_if_idle(online)

    def status_failed(self) -> None:
        """The game gave no usable status. It may be lagging under a crowd, so that is not idle."""
        self._empty_since = None

    def game_ended(self) -> None:
        """The game's process has ended, or could not be started."""
        assert self.phase in (Phase.STARTING, Phase.RUNNING, Phase.STOPPING)
        failed = self.phase is not Phase.STOPPING
        was_stable = self.phase is Phase.RUNNING and self.seconds_in_phase >= _STABLE_RUN
        if was_stable or not failed:
            self._back_off = 0.0
        if failed:
            self._back_off = min(max(2 * self._back_off, _FIRST_BACK_OFF), _LONGEST_BACK_OFF)
            self._no_start_before = self._clock() + self._back_off
            # Whoever is held by a game that was ready came while it was closing, as after a /stop
            # in the game. That is a join like any other, so it waits for the next start.
            if not self.was_ready or self._back_off > _LONGEST_HELD_BACK_OFF:
                self._turn_held_away(Reason.GAME_FAILED)
        self._finish(failed)

    def hook_ended(self) -> None:
        assert self.phase in (Phase.PREPARING, Phase.FINISHING)
        if self.phase is Phase.FINISHING:
            self._enter(Phase.EXITED if self.shutting_down else Phase.ASLEEP)
        elif self.shutting_down or self.mode is Mode.KEEP_DOWN:
            self._finish(failed=False)
        else:
            self._enter(Phase.STARTING)
            self._actions.append(StartGame())

    # What the operator does.

    def operator_woke(self) -> None:
        """Start the game now, in spite of a back-off or an order to keep it down."""
        if self.mode is Mode.KEEP_DOWN:
            self.mode = Mode.AUTO
        self._no_start_before = -inf
        self._empty_since = None
        self.wake_requested()

    def operator_set_mode(self, mode: Mode) -> None:
        self.mode = mode
        self._empty_since = None
        if mode is Mode.KEEP_DOWN:
            self._turn_held_away(Reason.KEPT_DOWN)

    def operator_stopped_game(self) -> None:
        """The operator typed the stop command, so the game's end will be no failure."""
        if self.phase in (Phase.STARTING, Phase.RUNNING) and self._can_stop:
            self._stop("the operator said so")

    def shut_down(self) -> None:
        """Stop the game, whoever is on, and then reach EXITED."""
        self.shutting_down = True
        self._turn_held_away(Reason.SHUTTING_DOWN)
        if self.phase is Phase.ASLEEP:
            self._enter(Phase.EXITED)
        elif self.phase in (Phase.STARTING, Phase.RUNNING):
            if self._can_stop:
                self._stop("pingstone is shutting down")
            else:
                self._enter(Phase.EXITED)

    # The steps that the events share.

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self._phase_began = self._clock()
        self._report_delay_after = _FIRST_DELAY_REPORT

    def _hold(self, player: Hashable) -> None:
        if len(self._held) < self._max_held:
            self._held.append(player)
        else:
            self._actions.append(TurnAway(player, Reason.TOO_MANY_HELD))

    def _admit(self, player: Hashable) -> None:
        self._connected.add(player)
        self._actions.append(Admit(player))

    def _turn_held_away(self, reason: Reason) -> None:
        self._actions += [TurnAway(player, reason) for player in self._held]
        self._held.clear()
        self._woken_by = None

    def _start_if_due(self) -> None:
        if self.phase is Phase.ASLEEP and self.is_waking and not self.back_off_left:
            self._enter(Phase.PREPARING)
            self._actions.append(RunStartHook(self._woken_by or ""))
            self._woken_by = None

    def _stop_if_idle(self, online: int | None) -> None:
        if online != 0:
            self._empty_since = None
            return
        if self._connected or not self._can_stop:
            return
        now = self._clock()
        if self._empty_since is None:
            self._empty_since = now
        if self.mode is Mode.KEEP_DOWN:
            self._stop("it is to be kept down")
        elif self.mode is Mode.AUTO and now - self._empty_since >= self._idle:
            self._stop(f"nobody has played for {self._idle:g} s")

    def _stop(self, why: str) -> None:
        self._enter(Phase.STOPPING)
        self._kill_at = inf if self._kill_after is None else self._clock() + self._kill_after
        self._send_stop(why)

    def _repeat_stop(self, online: int | None) -> None:
        """A stopping game closes its port first, so one that answers may have lost the command."""
        is_empty = online == 0 and not self._connected
        is_due = self._clock() - self._stop_sent_at >= _REPEAT_STOP_AFTER
        if is_due and (is_empty or self.shutting_down):
            self._send_stop("it still answers")

    def _send_stop(self, why: str) -> None:
        self._stop_sent_at = self._clock()
        self._actions.append(AskGameToStop(why))

    def _finish(self, failed: bool) -> None:
        self.was_ready = False
        self._can_stop = True
        self._empty_since = None
        self._kill_at = inf
        self._enter(Phase.FINISHING)
        self._actions.append(RunStopHook(failed))

    def _watch_for_delay(self) -> None:
        if self.phase in (Phase.ASLEEP, Phase.RUNNING, Phase.EXITED):
            return
        seconds = self.seconds_in_phase
        if seconds >= self._report_delay_after:
            self._report_delay_after = 2 * seconds
            self._actions.append(ReportDelay(seconds))
        if self.phase is Phase.STOPPING and self._clock() >= self._kill_at:
            self._kill_at = inf
            self._actions.append(KillGame())
