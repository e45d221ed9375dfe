"""The life cycle on a fake clock: its rules under any order of events, and its timing."""

from itertools import count, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pingstone.apps.supervisor import actions
from pingstone.apps.supervisor.actions import Reason
from pingstone.apps.supervisor.lifecycle import Lifecycle, Mode, Phase

IDLE, MAX_HELD = 600, 3


class World:
    """Plays the service, the game and the players, and checks each action against its own books."""

    def __init__(self, **options):
        self.now = 0.0
        self.lifecycle = Lifecycle(lambda: self.now, idle=IDLE, max_held=MAX_HELD, **options)
        self.has_game = self.has_hook = self.game_is_ready = self.game_was_asked = False
        self.game_has_console = True
        self.held, self.connected, self.strangers = [], [], []
        self.turned_away, self.log = {}, []
        self.last_not_idle = 0.0
        self._numbers = count()

    def settle(self, *, may_stop=False):
        for action in self.lifecycle.take_actions():
            self.log.append(action)
            match action:
                case actions.RunStartHook() | actions.RunStopHook():
                    assert not (self.has_game or self.has_hook), "a hook ran beside the game"
                    self.has_hook = True
                case actions.StartGame():
                    assert not self.has_game, "two games"
                    assert not self.has_hook and self.lifecycle.mode is not Mode.KEEP_DOWN
                    self.has_game = self.game_has_console = True
                case actions.AskGameToStop():
                    assert may_stop or self.lifecycle.shutting_down, "a stop with a player on"
                    assert self.has_game and self.game_has_console
                    self.game_was_asked = True
                case actions.Admit(player):
                    assert self.game_is_ready and not self.game_was_asked
                    self.held.remove(player)
                    self.connected.append(player)
                    self.last_not_idle = self.now
                case actions.TurnAway(player, reason):
                    self.held.remove(player)
                    self.turned_away[player] = reason
        assert len(self.held) <= MAX_HELD
        if self.lifecycle.phase is Phase.EXITED:
            assert not self.held and not (self.has_game and self.game_has_console)

    def count(self, kind):
        return sum(isinstance(action, kind) for action in self.log)

    def wait(self, seconds):
        self.now += seconds
        self.settle()

    def join(self):
        self.held.append(player := next(self._numbers))
        self.lifecycle.player_joined(player, f"player_{player}")
        self.settle()
        return player

    def stranger(self):
        if self.lifecycle.stranger_joined(player := next(self._numbers)):
            self.strangers.append(player)

    def bedrock_join(self):
        self.lifecycle.wake_requested()
        self.settle()

    def leave(self, group):
        if players := getattr(self, group):
            self.lifecycle.player_left(players.pop(0), stranger=group == "strangers")
            if group == "connected":
                self.last_not_idle = self.now
            self.settle()

    def not_delivered(self):
        if self.connected:
            self.held.append(self.connected.pop())
            self.lifecycle.player_not_delivered(self.held[-1])
            self.settle()

    def status(self, online=0):
        if not self.has_game:
            return
        if online != 0 or not self.game_is_ready:
            self.last_not_idle = self.now
        self.game_is_ready = True
        mode = self.lifecycle.mode
        is_due = mode is Mode.AUTO and self.now - self.last_not_idle >= IDLE
        is_wanted = is_due or mode is Mode.KEEP_DOWN or self.game_was_asked
        is_empty = online == 0 and not (self.connected or self.strangers)
        self.lifecycle.status_received(online)
        self.settle(may_stop=is_empty and is_wanted)

    def silence(self):
        self.last_not_idle = self.now
        self.lifecycle.status_failed()
        self.settle()

    def end_hook(self):
        if self.has_hook:
            self.has_hook = False
            self.lifecycle.hook_ended()
            self.settle()

    def end_game(self):
        if self.has_game and self.lifecycle.phase is not Phase.EXITED:
            self.has_game = self.game_is_ready = self.game_was_asked = False
            self.lifecycle.game_ended()
            self.settle()

    def find_game(self, can_stop, was_stopping):
        if self.lifecycle.phase is Phase.ASLEEP:
            self.has_game, self.game_has_console = True, can_stop
            self.game_was_asked = was_stopping and can_stop
            self.lifecycle.game_found(can_stop=can_stop, was_stopping=was_stopping)
            self.settle()

    def operator(self, method, *arguments):
        getattr(self.lifecycle, method)(*arguments)
        self.settle(may_stop=method == "operator_stopped_game")

    def advance(self):
        """Whatever is under way makes one step."""
        if self.has_hook:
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
    [("end_game",)],
    *([("find_game", *flags)] for flags in product((True, False), repeat=2)),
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
def test_never_two_games_never_a_stop_with_a_player_on_and_nobody_forgotten(story):
    world = play(story)
    # With no help from anyone new, each player who is held gets into the game.
    waiting = list(world.held)
    for _ in range(8):
        world.wait(30)
        world.advance()
    assert not world.held
    assert set(waiting) <= set(world.connected)
    assert not world.count(actions.KillGame)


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
