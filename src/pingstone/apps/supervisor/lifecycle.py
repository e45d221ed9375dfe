"""When one server's game starts and stops, and what becomes of each player who joins.

This is a state machine without I/O. The server reports what happens by calling a method, saves
`memory`, and then carries out whatever `take_actions` returned. The phases form a ring:

    ASLEEP      There is no game. A join, or the operator, ends this phase.
    PREPARING   The start hook runs.
    STARTING    The game was started, but has not yet given a status with `players`.
    RUNNING     Players are admitted. The idle time, or the operator, ends this phase.
    STOPPING    The game was asked to stop, and we wait for it and its script to end.
    FINISHING   The game has ended, and the stop hook runs. ASLEEP is next.

There are short cuts. A game that dies goes straight to FINISHING, and so does a start that is
called off during its hook. If that hook fails, ASLEEP is next. A game that someone else started, or
that its script started again, enters at STARTING. A shutdown takes a STARTING game to STOPPING, and
goes round the rest of the ring to EXITED. A new supervisor resumes where the last one was killed.

These rules always hold, and the property tests check them:

1. There are never two games. Only PREPARING starts one, and the only way back to PREPARING is
   through `game_ended`.
2. The game is never stopped with a player on, unless the operator demands it. Any other stop is the
   direct answer to a status, when `Occupancy` finds nobody.
3. No held player is forgotten. Each is admitted or turned away, unless they leave first.
4. No game starts until its start hook has succeeded, and the last game's stop hook too. Only the
   operator can waive the second.
5. No game starts, and no failed hook is run again, while the server is kept down or paused.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Set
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
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.memory import WITH_GAME, Memory, Mode, Phase, Setback
from pingstone.apps.supervisor.occupancy import Occupancy

# After a failure the next start waits, and twice as long after each further one, up to this.
_LONGEST_BACK_OFF = 300.0
# A game that ran for this long before it died was no part of a series of failures.
_STABLE_RUN = 300.0
# A held player sees no text of ours, so they are told about a longer back-off instead.
_LONGEST_HELD_BACK_OFF = 30.0
# For the same reason they are told about a game that has been stopping for this long.
_LONGEST_HELD_STOP = 120.0


class Lifecycle:
    """The state machine. A player is any hashable object that stands for one connection."""

    def __init__(self, clock: Callable[[], float], config: Config, memory: Memory) -> None:
        self._clock = clock
        self.config = config
        self.memory = memory
        self.occupancy = Occupancy(clock, config.pace.login)
        self.shutting_down = False
        self.has_ended_badly = False
        """Whether the game or the hook that a shutdown waited for has failed."""
        self.is_retiring = False
        """Whether to exit as soon as nobody is on, because the server has left the file."""
        self.has_room = True
        self.must_make_way = False
        self.wanted_since = inf
        self.game_has_bound_ports = False

        self._actions: list[Action] = []
        self._held: dict[Hashable, str] = {}
        """The held players in the order of their coming, each with the address that they have."""
        self._woken_by: str | None = None
        """Not None while a start is owed to someone."""
        self._can_stop = self._is_ours = True
        self._stop_sent_at = -inf
        self._kill_at = self._saving_since = inf
        self._back_off = 0.0
        self._no_start_before = -inf
        self._phase_began = clock()
        self._report_delay_after = config.pace.patience

    @property
    def phase(self) -> Phase:
        return self.memory.phase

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
        is_kept_up = self.memory.mode is Mode.KEEP_UP and self.has_room
        is_wanted = self._woken_by is not None or self.is_holding or is_kept_up
        return is_wanted or self.phase in (Phase.PREPARING, Phase.STARTING)

    @property
    def trouble(self) -> Setback | None:
        """Why the server must not be shown as merely asleep."""
        if self._clock() - self._saving_since >= self.config.pace.patience:
            return Setback.SLOW_STOP
        return self.memory.trouble

    @property
    def reason_to_refuse(self) -> Reason | None:
        """Why anyone who joined now would be turned away."""
        if self.shutting_down:
            return Reason.SHUTTING_DOWN
        if self.memory.mode is Mode.KEEP_DOWN:
            return Reason.KEPT_DOWN
        if self.memory.is_paused:
            return Reason.PAUSED
        if self._clock() - self._saving_since >= _LONGEST_HELD_STOP:
            return Reason.HUNG
        if self.phase in (Phase.ASLEEP, Phase.FINISHING):
            if self.config.is_always_on:
                return Reason.AWAY
            if self.back_off_left > _LONGEST_HELD_BACK_OFF:
                return Reason.BACKING_OFF
        return None

    def take_actions(self) -> list[Action]:
        """What is to be done now, in order. Call it after each event, and as time passes."""
        if self.phase is Phase.ASLEEP:
            self._leave_sleep_if_due()
        elif self.phase not in (Phase.RUNNING, Phase.EXITED):
            self._watch_for_delay()
        actions, self._actions = self._actions, []
        return actions

    # What `capacity` asks.

    @property
    def takes_room(self) -> bool:
        return self.phase is Phase.PREPARING or self.phase in WITH_GAME

    @property
    def needs_room(self) -> bool:
        """Whether nothing but room is lacking for a start."""
        is_wanted = self._woken_by is not None or self._held or self.memory.mode is Mode.KEEP_UP
        is_held_back = self.back_off_left or self.memory.trouble is Setback.STOP_HOOK_FAILED
        is_barred = is_held_back or self.reason_to_refuse or self.is_retiring
        return self.phase is Phase.ASLEEP and bool(is_wanted) and not is_barred

    @property
    def is_leaving(self) -> bool:
        return self.phase is Phase.STOPPING and self.reason_to_refuse is not Reason.HUNG

    @property
    def could_make_way(self) -> bool:
        if self._held or not self._can_stop or self.memory.mode is Mode.KEEP_UP:
            return False
        if self.phase is Phase.RUNNING:
            return self.occupancy.may_be_empty
        return self.phase in (Phase.PREPARING, Phase.STARTING)

    def room_refused(self) -> None:
        self._turn_held_away(Reason.NO_ROOM)

    # What players do.

    def player_joined(self, player: Hashable, name: str, caller: str = "") -> None:
        """Someone who may wake the server waits to be admitted. `caller` is their address."""
        if self.phase is Phase.RUNNING and self.reason_to_refuse is None:
            self._admit(player)
        else:
            self._hold(player, name, caller)

    def stranger_joined(self, player: Hashable) -> bool:
        """Someone who may not wake the server has joined. May they go on to the game?

        Their connection counts like any other that may not be a player's; see `occupancy`.
        """
        may_pass = self.phase is Phase.RUNNING and self.reason_to_refuse is None
        if may_pass:
            self.occupancy.strangers.add(player)
        return may_pass

    def wake_requested(self, name: str = "") -> None:
        """Someone wants to play, whether or not they can be held."""
        if self.reason_to_refuse is None:
            self._owe_start(name)

    def player_not_delivered(self, player: Hashable, caller: str = "") -> None:
        """The game's port refused an admitted player, who is held again."""
        self.player_left(player)
        self._hold(player, "", caller)

    def player_left(self, player: Hashable) -> None:
        self._held.pop(player, None)
        self.occupancy.strangers.discard(player)
        if player in self.occupancy.relayed:
            self.occupancy.relayed.remove(player)
            self.occupancy.player_came_or_went()

    # What the game and the hooks do.

    def resume(self) -> None:
        """Go on from the remembered phase. If that has a game, call `game_found` in its place."""
        if self.phase is Phase.PREPARING:
            self._actions.append(RunStartHook(""))
        elif self.phase is Phase.FINISHING:
            self._actions.append(RunStopHook(self.memory.has_failed))
        else:
            self._enter(Phase.ASLEEP)

    def game_found(self, *, can_stop: bool, is_ours: bool) -> None:
        """There is a game that this supervisor did not start. An earlier one's `is_ours`."""
        self._can_stop, self._is_ours = can_stop, is_ours
        self._woken_by = None
        if self.phase is Phase.STOPPING and can_stop:
            # We may have been killed just before asking, so its next status has it asked again.
            self.game_has_bound_ports = self.memory.was_ready
            self._begin_stop()
        elif self.phase is not Phase.STARTING:
            self._enter(Phase.STARTING)
        if self.shutting_down:
            self.shut_down(even_if_not_ours=False)

    def game_relaunched(self) -> None:
        """The game has ended, and its script or its own `/restart` has started another."""
        self.game_has_bound_ports = False
        self._stop_sent_at = -inf
        self._saving_since = inf
        if self.phase is Phase.RUNNING:
            self._enter(Phase.STARTING)

    def status_received(self, online: int | None, connections: Set[Hashable] = frozenset()) -> None:
        """The game gave a status with `players`. `online` is None if its count is unusable."""
        if self.phase not in WITH_GAME:
            return
        self.memory.was_ready = self.game_has_bound_ports = True
        self.memory.trouble = None
        if self.phase is Phase.STARTING:
            self._enter(Phase.RUNNING)
        if self.phase is Phase.RUNNING:
            for player in list(self._held):
                self._admit(player)
        self.occupancy.counted(online, connections)
        if self.phase is Phase.RUNNING:
            self._stop_if_unwanted()
        else:
            self._repeat_stop()

    def status_failed(self) -> None:
        """The game gave no usable status. It may be lagging under a crowd, so that is not idle."""
        self.occupancy.counted(None)

    def stop_not_delivered(self) -> None:
        """The game is still starting, and cannot be asked safely. Its next status is the time."""
        self._stop_sent_at = -inf

    def stop_ignored(self) -> None:
        """The command that should stop the game has long ended, and the game still answers."""
        if self.phase is Phase.STOPPING:
            self.memory.has_failed = True
            self.has_ended_badly = self.shutting_down
            self._enter(Phase.EXITED if self.shutting_down else Phase.RUNNING)

    def only_script_left(self) -> None:
        """The game itself has ended. Its script may take any time, as for a backup."""
        self._saving_since = inf

    def game_ended(self, *, is_clean: bool = True, was_watched: bool = True) -> None:
        """The game and its script have ended, or could not be started.

        It `is_clean` unless there is a sign that it did not finish saving. It `was_watched` unless
        it ended while no supervisor lived, which says nothing about whether it can start.
        """
        assert self.phase in WITH_GAME
        memory = self.memory
        was_asked = self.phase is Phase.STOPPING
        if memory.was_ready:
            memory.is_unsaved = not is_clean
        if was_asked or (self.phase is Phase.RUNNING and self.seconds_in_phase >= _STABLE_RUN):
            self._back_off = 0.0
        if self.config.is_always_on:
            self._turn_held_away(Reason.AWAY)
        elif was_watched and not was_asked:
            self._delay_next_start()
            if not memory.was_ready:
                memory.trouble = Setback.START_FAILED
            # Whoever is held by a game that was ready came while it was closing, as after a /stop
            # in the game. That is a join like any other, so it waits for the next start.
            if not memory.was_ready or self._back_off > _LONGEST_HELD_BACK_OFF:
                self._turn_held_away(Reason.GAME_FAILED)
        self._finish(failed=not (was_asked and is_clean))

    def hook_ended(self, *, succeeded: bool = True) -> None:
        assert self.phase in (Phase.PREPARING, Phase.FINISHING)
        is_start_hook = self.phase is Phase.PREPARING
        if succeeded and is_start_hook:
            if self.reason_to_refuse or self.is_retiring or not self.has_room:
                self._finish(failed=False)
            else:
                self._enter(Phase.STARTING)
                self._actions.append(StartGame())
            return
        if not succeeded:
            # No stop hook follows a failed start hook: it might copy half a world over a whole one.
            trouble = Setback.START_HOOK_FAILED if is_start_hook else Setback.STOP_HOOK_FAILED
            self.memory.trouble = trouble
            self._delay_next_start()
            self._turn_held_away(Reason.GAME_FAILED if is_start_hook else Reason.STOP_HOOK_FAILED)
        elif self.memory.trouble is Setback.STOP_HOOK_FAILED:
            self.memory.trouble = None
        self.has_ended_badly = self.shutting_down and (self.memory.has_failed or not succeeded)
        self._enter(Phase.EXITED if self.shutting_down else Phase.ASLEEP)

    # What the operator does.

    def operator_woke(self) -> None:
        """Start the game now, in spite of a back-off, a failed stop hook or `keep-down`."""
        if self.memory.mode is Mode.KEEP_DOWN:
            self.memory.mode = Mode.AUTO
        if self.memory.trouble is Setback.STOP_HOOK_FAILED:
            self.memory.trouble = None
        self._no_start_before = -inf
        self.occupancy.restart_idle_time()
        self._owe_start("")

    def operator_set_mode(self, mode: Mode) -> None:
        self.memory.mode = mode
        self.occupancy.restart_idle_time()
        if mode is Mode.KEEP_DOWN:
            self._turn_held_away(Reason.KEPT_DOWN)

    def operator_paused(self, is_paused: bool) -> None:
        """A pause is like `keep-down`, but leaves the mode as it is, and no word can end it."""
        if is_paused and not self.memory.is_paused:
            self._turn_held_away(Reason.PAUSED)
        self.memory.is_paused = is_paused

    def operator_stopped_game(self) -> None:
        """The operator typed the stop command, so the game's end will be no failure."""
        if self.phase in (Phase.STARTING, Phase.RUNNING) and self._can_stop:
            self._stop("the operator said so")

    def shut_down(self, *, even_if_not_ours: bool = False) -> None:
        """Stop the game, whoever is on, and then reach EXITED."""
        self.shutting_down = True
        self._turn_held_away(Reason.SHUTTING_DOWN)
        if self.phase is Phase.ASLEEP:
            self._enter(Phase.EXITED)
        elif self.phase in (Phase.STARTING, Phase.RUNNING):
            if self._can_stop and (self._is_ours or even_if_not_ours):
                self._stop("pingstone is shutting down")
            else:
                self._enter(Phase.EXITED)

    # The steps that the events share.

    def _enter(self, phase: Phase) -> None:
        self.memory.phase = phase
        self.memory.step += 1
        self._phase_began = self._clock()
        self._report_delay_after = self.config.pace.patience
        self._kill_at = self._saving_since = inf
        self.occupancy.restart_idle_time()

    def _owe_start(self, name: str) -> None:
        start_is_needed = self.phase in (Phase.ASLEEP, Phase.STOPPING, Phase.FINISHING)
        if start_is_needed and self._woken_by is None:
            self._woken_by = name
            self.wanted_since = self._clock()

    def _hold(self, player: Hashable, name: str, caller: str) -> None:
        reason = self.reason_to_refuse
        if reason:
            self._actions.append(TurnAway(player, reason))
            return
        self._owe_start(name)
        self._held[player] = caller
        if len(self._held) > self.config.max_held:
            # The address with the most places loses its newest, so that a flood shuts nobody out.
            places = Counter(self._held.values())
            loser = max(reversed(self._held), key=lambda each: places[self._held[each]])
            del self._held[loser]
            self._actions.append(TurnAway(loser, Reason.TOO_MANY_HELD))

    def _admit(self, player: Hashable) -> None:
        self._held.pop(player, None)
        self._woken_by = None
        self.occupancy.relayed.add(player)
        self.occupancy.player_came_or_went()
        self._actions.append(Admit(player))

    def _turn_held_away(self, reason: Reason) -> None:
        self._actions += [TurnAway(player, reason) for player in self._held]
        self._held.clear()
        self._woken_by = None

    def _delay_next_start(self) -> None:
        first = self.config.pace.first_back_off
        self._back_off = min(max(2 * self._back_off, first), _LONGEST_BACK_OFF)
        self._no_start_before = self._clock() + self._back_off

    def _leave_sleep_if_due(self) -> None:
        if self.is_retiring:
            self.shut_down()
        elif self.memory.trouble is Setback.STOP_HOOK_FAILED:
            if not (self.back_off_left or self.reason_to_refuse):
                self._finish(self.memory.has_failed)
        elif self.has_room and self.needs_room:
            self._enter(Phase.PREPARING)
            self._actions.append(RunStartHook(self._woken_by or ""))
            self._woken_by = None

    def _stop_if_unwanted(self) -> None:
        if self.is_retiring and not self._can_stop:
            self.shut_down()
            return
        why = self._why_unwanted()
        if why and self._can_stop and not self.occupancy.wait_for_logins():
            self._stop(why)

    def _why_unwanted(self) -> str | None:
        seconds_empty, memory = self.occupancy.seconds_empty, self.memory
        if seconds_empty is None:
            return None
        if memory.mode is Mode.KEEP_DOWN or memory.is_paused:
            return "it is to be kept down"
        if self.is_retiring:
            return "its table was removed or replaced"
        if self.must_make_way:
            return "another server needs its place"
        if memory.mode is Mode.AUTO and seconds_empty >= self.config.idle:
            return f"nobody has played for {self.config.idle:g} s"
        return None

    def _stop(self, why: str) -> None:
        self._enter(Phase.STOPPING)
        self._begin_stop()
        self._send_stop(why)

    def _begin_stop(self) -> None:
        self._kill_at = self._clock() + (self.config.kill_after or inf)
        self._saving_since = self._clock() if self.game_has_bound_ports else inf

    def _repeat_stop(self) -> None:
        """A stopping game closes its port first, so one that answers may have lost the command."""
        self._saving_since = min(self._saving_since, self._clock())
        is_empty = self.occupancy.seconds_empty is not None
        is_due = self._clock() - self._stop_sent_at >= self.config.pace.repeat_stop
        if is_due and (self.shutting_down or (is_empty and not self.occupancy.wait_for_logins())):
            self._send_stop("it still answers")

    def _send_stop(self, why: str) -> None:
        self._stop_sent_at = self._clock()
        self._actions.append(AskGameToStop(why))

    def _finish(self, failed: bool) -> None:
        self.memory.was_ready = self.game_has_bound_ports = False
        self.memory.has_failed = failed
        self._can_stop = self._is_ours = True
        self._stop_sent_at = -inf
        self.occupancy.counted(None)
        self._enter(Phase.FINISHING)
        self._actions.append(RunStopHook(failed))

    def _watch_for_delay(self) -> None:
        seconds = self.seconds_in_phase
        if seconds >= self._report_delay_after:
            self._report_delay_after = 2 * seconds
            self._actions.append(ReportDelay(seconds))
        if self.reason_to_refuse is Reason.HUNG:
            self._turn_held_away(Reason.HUNG)
        if self._clock() >= self._kill_at:
            self._kill_at = inf
            self._actions.append(KillGame())
