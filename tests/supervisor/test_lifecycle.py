"""The life cycle on a fake clock: its rules under any order of events, and its timing."""

from itertools import count, product

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pingstone.apps.supervisor import actions
from pingstone.apps.supervisor.actions import Reason
from pingstone.apps.supervisor.capacity import share_room
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.lifecycle import Lifecycle
from pingstone.apps.supervisor.memory import WITH_GAME, Memory, Mode, Phase, Setback

IDLE, MAX_HELD, LOGIN = 600, 3, 35


class Machine:
    """The clock of some worlds, and the limit on how many of their games may run."""

    def __init__(self, max_running=None):
        self.now = 0.0
        self.max_running = max_running
        self.worlds = []

    def settle(self):
        if self.max_running:
            share_room([each.lifecycle for each in self.worlds], self.max_running)
        for each in self.worlds:
            each.carry_out_actions()


class World:
    """Plays the server, the game and the players, and checks each action against its own books."""

    def __init__(self, machine=None, **options):
        self.machine = machine or Machine()
        self.machine.worlds.append(self)
        self.config = Config(idle=IDLE, max_held=MAX_HELD, **options)
        self.lifecycle = Lifecycle(lambda: self.now, self.config, Memory())
        self.has_game = self.game_is_ready = self.game_was_asked = False
        self.game_can_be_stopped = True
        self.hook = None
        self.is_prepared = self.owes_stop_hook = self.is_paused = self.may_stop = False
        self.held, self.connected, self.strangers = [], [], []
        self.turned_away, self.log = {}, []
        self.last_not_idle = 0.0
        self.stranger_count = 0
        self._numbers = count()

    @property
    def now(self):
        return self.machine.now

    @property
    def is_kept_down(self):
        return self.is_paused or self.lifecycle.memory.mode is Mode.KEEP_DOWN

    def settle(self, *, may_stop=False):
        self.may_stop = may_stop
        self.machine.settle()
        self.may_stop = False

    def carry_out_actions(self):
        for action in self.lifecycle.take_actions():
            self.log.append(action)
            match action:
                case actions.RunStartHook() | actions.RunStopHook():
                    assert not (self.has_game or self.hook), "a hook ran beside the game"
                    self.hook = type(action)
                    assert not (self.hook is actions.RunStartHook and self.owes_stop_hook)
                case actions.StartGame():
                    assert not self.has_game, "two games"
                    assert self.is_prepared and not (self.hook or self.is_kept_down)
                    running = sum(each.has_game for each in self.machine.worlds)
                    assert running < (self.machine.max_running or 1)
                    self.has_game = self.game_can_be_stopped = True
                    self.is_prepared = False
                case actions.AskGameToStop():
                    assert self.may_stop or self.lifecycle.shutting_down, "a stop with a player on"
                    assert self.has_game and self.game_can_be_stopped
                    self.game_was_asked = True
                case actions.Admit(player):
                    assert self.game_is_ready and not (self.game_was_asked or self.is_kept_down)
                    self.held.remove(player)
                    self.connected.append(player)
                    self.last_not_idle = self.now
                case actions.TurnAway(player, reason):
                    self.held.remove(player)
                    self.turned_away[player] = reason
        assert len(self.held) <= MAX_HELD
        if self.lifecycle.phase is Phase.EXITED:
            assert not self.held and not (self.has_game and self.game_can_be_stopped)

    def count(self, kind):
        return sum(isinstance(action, kind) for action in self.log)

    def wait(self, seconds):
        self.machine.now += seconds
        self.settle()

    def join(self, caller=""):
        self.held.append(player := next(self._numbers))
        self.lifecycle.player_joined(player, f"player_{player}", caller)
        self.settle()
        return player

    def stranger(self):
        if self.lifecycle.stranger_joined(player := next(self._numbers)):
            self.strangers.append(player)
            self.stranger_count += 1

    def bedrock_join(self):
        self.lifecycle.wake_requested()
        self.settle()

    def leave(self, group):
        if players := getattr(self, group):
            self.lifecycle.player_left(players.pop(0))
            if group == "connected":
                self.last_not_idle = self.now
            self.settle()

    def not_delivered(self):
        if self.connected:
            self.held.append(self.connected.pop())
            self.lifecycle.player_not_delivered(self.held[-1])
            self.settle()

    def status(self, online=0, connections=frozenset()):
        if not self.has_game:
            return
        if online != 0 or not self.game_is_ready:
            self.last_not_idle = self.now
        self.game_is_ready = True
        is_due = self.lifecycle.memory.mode is Mode.AUTO and self.now - self.last_not_idle >= IDLE
        is_wanted = is_due or self.is_kept_down or self.lifecycle.must_make_way
        # Only an unbroken series of strangers is not waited for.
        is_empty = online == 0 and not (
            self.connected or (self.strangers and self.stranger_count <= 3)
        )
        self.lifecycle.status_received(online, connections)
        self.settle(may_stop=is_empty and (is_wanted or self.game_was_asked))

    def silence(self):
        self.last_not_idle = self.now
        self.lifecycle.status_failed()
        self.settle()

    def end_hook(self, succeeded=True):
        if self.hook:
            self.is_prepared = succeeded and self.hook is actions.RunStartHook
            self.owes_stop_hook = self.hook is actions.RunStopHook and not succeeded
            self.hook = None
            self.lifecycle.hook_ended(succeeded=succeeded)
            self.settle()

    def end_game(self, is_clean=True, was_watched=True):
        if self.has_game and self.lifecycle.phase is not Phase.EXITED:
            has_failed = not (is_clean and self.game_was_asked)
            self.has_game = self.game_is_ready = self.game_was_asked = False
            self.owes_stop_hook = True
            self.lifecycle.game_ended(is_clean=is_clean, was_watched=was_watched)
            self.settle()
            assert actions.RunStopHook(has_failed) in self.log[-2:]

    def find_game(self, can_stop):
        if self.lifecycle.phase is Phase.ASLEEP:
            self.has_game, self.game_can_be_stopped = True, can_stop
            self.lifecycle.game_found(can_stop=can_stop, is_ours=True)
            self.settle()

    def relaunch(self):
        if self.has_game and self.lifecycle.phase is not Phase.EXITED:
            self.game_is_ready = False
            self.lifecycle.game_relaunched()
            self.settle()

    def kill_supervisor(self, game_ends_meanwhile=False):
        """Every supervisor of the machine is replaced by one that knows only what was saved."""
        if self.lifecycle.shutting_down:
            return
        for each in self.machine.worlds:
            memory = msgspec.json.decode(msgspec.json.encode(each.lifecycle.memory), type=Memory)
            each.lifecycle = Lifecycle(lambda: self.now, each.config, memory)
            each.held, each.connected, each.strangers, each.hook = [], [], [], None
            if memory.phase not in WITH_GAME:
                each.lifecycle.resume()
            elif not (each is self and game_ends_meanwhile):
                each.lifecycle.game_found(can_stop=each.game_can_be_stopped, is_ours=True)
        if game_ends_meanwhile:
            self.end_game(was_watched=False)
        self.settle()

    def pause(self, is_paused):
        self.is_paused = is_paused
        self.operator("operator_paused", is_paused)

    def operator(self, method, *arguments):
        if method == "operator_woke" and self.lifecycle.trouble is Setback.STOP_HOOK_FAILED:
            self.owes_stop_hook = False
        getattr(self.lifecycle, method)(*arguments)
        self.settle(may_stop=method == "operator_stopped_game")

    def advance(self):
        """Whatever is under way makes one step."""
        if self.hook:
            self.end_hook()
        elif self.game_was_asked:
            self.end_game()
        else:
            self.status()

    def run_empty(self):
        """Bring it from asleep to running, with nobody on."""
        self.bedrock_join()
        self.end_hook()
        self.status()
        assert self.lifecycle.phase is Phase.RUNNING


# Each step is a short story, because single events at random would seldom get as far as a stop.
_STEPS = [
    *([("advance",)] * n for n in (1, 2, 4)),
    [("join",)],
    [("join",), ("advance",), ("advance",)],
    [("stranger",)],
    [("bedrock_join",), ("advance",), ("advance",)],
    *([("leave", group)] for group in ("held", "connected", "strangers")),
    [("not_delivered",)],
    *([("status", online)] for online in (0, 1, None, -1)),
    [("silence",)],
    *([("wait", seconds), ("status",)] for seconds in (1, IDLE - 1, IDLE)),
    *(
        [(name, flag)]
        for name, flag in product(("end_game", "find_game", "kill_supervisor"), (True, False))
    ),
    [("end_hook", False)],
    [("relaunch",)],
    *([("pause", is_paused)] for is_paused in (True, False, False)),
    [("operator", "operator_woke")],
    [("operator", "operator_stopped_game")],
    *([("operator", "operator_set_mode", mode)] for mode in (*Mode, Mode.AUTO)),
]
_stories = st.binary(min_size=60, max_size=60)


def play(story, **options):
    world = World(**options)
    for number in story:
        for name, *arguments in _STEPS[number % len(_STEPS)]:
            getattr(world, name)(*arguments)
    return world


@settings(max_examples=400)
@given(_stories)
def test_the_rules_hold_and_nobody_is_forgotten(story):
    world = play(story)
    # With no help from anyone new, each player who is held gets into the game.
    waiting = list(world.held)
    for _ in range(8):
        world.advance()
        world.wait(30)
    assert not world.held
    assert set(waiting) <= set(world.connected)
    assert not world.count(actions.KillGame)


@settings(max_examples=200)
@given(st.binary(min_size=120, max_size=120), st.integers(1, 2))
def test_never_more_than_max_running_and_nobody_waits_for_ever(story, max_running):
    machine = Machine(max_running)
    worlds = [World(machine) for _ in range(3)]
    for which, number in zip(story[::2], story[1::2], strict=True):
        for name, *arguments in _STEPS[number % len(_STEPS)]:
            getattr(worlds[which % 3], name)(*arguments)
    for world in worlds * 12:
        world.advance()
        world.wait(5)
    assert not any(world.held for world in worlds)


def test_an_empty_game_makes_way_and_an_occupied_one_does_not():
    machine = Machine(max_running=1)
    first, second = World(machine), World(machine)
    first.run_empty()
    player = second.join()
    first.status()
    assert (first.lifecycle.phase, second.lifecycle.phase) == (Phase.STOPPING, Phase.ASLEEP)
    first.end_game()
    for _ in range(2):
        second.advance()
    assert second.connected == [player] and first.hook  # The first's hook delays nobody.

    first.end_hook()
    assert first.turned_away[first.join()] is Reason.NO_ROOM
    second.leave("connected")
    second.status(online=1)  # The count lags behind.
    first.join()
    second.status()
    assert first.held and second.lifecycle.phase is Phase.STOPPING


def test_a_connection_that_the_count_leaves_out_keeps_the_game_up():
    world = World()
    world.run_empty()
    world.wait(IDLE)
    for _ in range(3 * IDLE // 5):
        world.status(0, {"vanished"})
        world.wait(5)
    assert world.lifecycle.phase is Phase.RUNNING


@pytest.mark.parametrize("polls_for_each", [1, 3, 6])
def test_pingers_whose_connections_overlap_do_not(polls_for_each):
    world = World()
    world.run_empty()
    for poll in range((IDLE + 3 * LOGIN) // 5):
        world.wait(5)
        world.status(0, set(range(poll, poll + polls_for_each)))
    assert world.lifecycle.phase is Phase.STOPPING


def test_one_address_cannot_take_every_place():
    world = World()
    flood = [world.join("flooder") for _ in range(MAX_HELD + 1)]
    assert world.join("friend") in world.held
    assert list(world.turned_away) == [flood[-1], flood[-2]]


def test_a_failed_stop_hook_is_run_again_but_never_beside_a_restore():
    world = World()
    world.run_empty()
    world.end_game()
    world.pause(True)
    world.end_hook(succeeded=False)
    world.wait(300)
    assert not world.hook and world.lifecycle.trouble is Setback.STOP_HOOK_FAILED
    world.pause(False)
    assert world.hook is actions.RunStopHook


def test_a_game_that_hangs_while_closing_is_trouble_and_a_slow_backup_is_not():
    world = World()
    world.run_empty()
    world.operator("operator_stopped_game")
    player = world.join()
    world.wait(30)
    assert world.lifecycle.trouble is Setback.SLOW_STOP and world.held
    world.wait(90)
    assert world.turned_away[player] is Reason.HUNG
    world.lifecycle.only_script_left()
    assert world.lifecycle.trouble is None and world.join() in world.held


@settings(max_examples=150)
@given(_stories, _stories)
def test_a_shutdown_ends_from_anywhere_and_starts_nothing(before, after):
    world = play(before)
    starts = world.count(actions.StartGame)
    world.operator("shut_down")
    for number in after[:5]:
        for name, *arguments in _STEPS[number % len(_STEPS)]:
            getattr(world, name)(*arguments)
    for _ in range(3):
        world.advance()
    assert world.lifecycle.phase is Phase.EXITED
    assert world.count(actions.StartGame) == starts


def test_it_stops_the_idle_time_after_it_became_ready():
    world = World()
    world.run_empty()
    for seconds, phase in [(IDLE - 1, Phase.RUNNING), (1, Phase.STOPPING)]:
        world.wait(seconds)
        world.status()
        assert world.lifecycle.phase is phase


@pytest.mark.parametrize(
    ("events", "restarts"),
    [
        ([("join",), ("leave", "connected")], True),
        ([("silence",)], True),
        ([("status", None)], True),
        ([("stranger",), ("leave", "strangers")], False),
    ],
)
def test_what_restarts_the_idle_time(events, restarts):
    world = World()
    world.run_empty()
    world.wait(IDLE - 1)
    for name, *arguments in events:
        getattr(world, name)(*arguments)
    world.wait(1)
    world.status()
    assert world.lifecycle.phase is (Phase.RUNNING if restarts else Phase.STOPPING)


def test_the_back_off_doubles_and_a_good_run_ends_it():
    world, waits = World(), []
    for _ in range(10):
        world.wait(world.lifecycle.back_off_left)
        player = world.join()
        world.end_hook()
        world.end_game()
        world.end_hook()
        assert world.turned_away[player] is Reason.GAME_FAILED
        waits.append(world.lifecycle.back_off_left)
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    assert world.turned_away[world.join()] is Reason.BACKING_OFF

    world.wait(280)
    world.join()
    assert world.lifecycle.phase is Phase.ASLEEP
    world.wait(20)
    world.end_hook()
    world.status()
    world.wait(300)
    world.end_game()
    assert world.lifecycle.back_off_left == 2


def test_a_stop_that_is_ignored_is_repeated_and_reported_but_never_forced():
    world = World()
    world.run_empty()
    world.operator("operator_stopped_game")
    for _ in range(24):
        world.wait(5)
        world.status()
    assert world.count(actions.AskGameToStop) == 13
    delays = [action.seconds for action in world.log if isinstance(action, actions.ReportDelay)]
    assert delays == [30, 60, 120]
    assert not world.count(actions.KillGame)


def test_a_kill_comes_once_and_only_at_its_time():
    world = World(kill_after=60)
    world.run_empty()
    world.operator("shut_down")
    for seconds, kills in [(59, 0), (1, 1), (60, 1)]:
        world.wait(seconds)
        assert world.count(actions.KillGame) == kills
