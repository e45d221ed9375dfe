"""When the game is stopped and when it is not, and the operator's say in that."""

import sys
import threading

import pytest

from pingstone.apps.supervisor import controls
from pingstone.apps.supervisor.config import Config
from tests.support.servers import eventually
from tests.support.supervised import GAME

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


def send(folder, line):
    controls.send(Config(directory=folder.path), line)


@pytest.mark.parametrize(
    "line", ["visitors 1", "status silent", "status garbled", "status uncounted"]
)
def test_only_a_status_that_counts_nobody_is_idle(hand_over, supervise, line):
    supervisor = supervise(hand_over, idle=0.05)
    player = hand_over.join().expect_play()
    supervisor.type(line)
    hand_over.wait_for(f"typed {line}")
    player.close()
    hand_over.wait_for_polls()
    assert not hand_over.events("typed stop")
    supervisor.type("visitors 0")
    supervisor.type("status ready")
    hand_over.wait_for("saved")


def test_a_player_whom_the_status_hides_keeps_it_up(folder, supervise):
    folder.set_game(status={"players": {"online": 0, "max": 7}})
    supervise(folder, idle=0.05)
    player = folder.join().expect_play()
    folder.wait_for_polls()
    assert not folder.events("typed stop")
    player.close()
    folder.wait_for("saved")


def test_a_join_during_a_stop_is_held_for_the_next_start(folder, supervise):
    supervisor = supervise(folder, idle=0.05)
    with folder.holding("saving"):
        folder.join("first").expect_play().close()
        folder.status_when("sleeping")
        player = folder.join("second").expect_hold().expect_hold().expect_hold()
        assert len(folder.events("started")) == 1
    player.expect_play()
    events = [event.split()[0] for event in folder.events()]
    assert events == ["started", "bound", "login", "typed", "saved", "started", "bound", "login"]
    assert "ERROR" not in supervisor.log


def test_so_is_a_join_during_a_stop_that_we_did_not_ask_for(relay, supervise):
    supervisor = supervise(relay, idle=0.05)
    relay.join("op").expect_play()
    with relay.holding("saving"):
        supervisor.type("an-op-stops-it")
        supervisor.wait_for_log("gives no status")
        player = relay.join().expect_hold().expect_hold()
    player.expect_play()
    assert len(relay.events("started")) == 2


def test_a_slow_stop_is_logged_and_waited_for(hand_over, supervise):
    supervisor = supervise(hand_over, pace={"patience": 0.5})
    hand_over.join().expect_play()
    with hand_over.holding("saving"):
        supervisor.shut_down()
        supervisor.wait_for_log("has not stopped yet", 2)
        hand_over.status_when("stopped")
        assert "shutting down" in hand_over.join("late").outcome()
    supervisor.stop()
    assert hand_over.events("saved")


def test_kill_after_kills(hand_over, supervise):
    supervisor = supervise(hand_over, idle=0.05, kill_after=0.1)
    with hand_over.holding("saving"):
        hand_over.join().expect_play().close()
        supervisor.wait_for_log("asleep")
    assert "killing the game" in supervisor.log
    assert not hand_over.events("saved")


def test_a_proxy_needs_no_properties_and_has_its_own_stop_command(hand_over, supervise):
    (hand_over.path / "server.properties").unlink()
    hand_over.set_game(stop_command="end", port=hand_over.port, lock=False)
    options = {"host": "127.0.0.1", "server_port": hand_over.port, "stop_command": "end"}
    supervisor = supervise(hand_over, idle=0.05, **options)
    hand_over.join().expect_play().close()
    hand_over.wait_for("saved")
    assert "WARNING" not in supervisor.log


def test_a_shutdown_during_a_start_tells_the_held_and_stops_the_game(folder, supervise):
    supervisor = supervise(folder)
    with folder.holding("before-bind"):
        player = folder.join()
        folder.wait_for("started")
        supervisor.shut_down()
        assert "shutting down" in player.outcome()
    supervisor.stop()
    assert folder.events()[1:] == ["bound", "typed stop", "saved"]


def test_keep_up_and_auto(hand_over, supervise):
    supervise(hand_over, idle=0.05)
    send(hand_over, "keep-up")
    hand_over.status_when("running")
    send(hand_over, "say hello")
    hand_over.wait_for("typed")
    hand_over.wait_for_polls()
    assert hand_over.events("typed") == ["typed say hello"]
    send(hand_over, "auto")
    hand_over.wait_for("saved")


def test_keep_down_waits_for_players_and_the_save_and_survives_a_restart(relay, supervise):
    supervisor = supervise(relay, idle=1)
    player = relay.join().expect_play()
    backup = threading.Thread(target=send, args=[relay, "keep-down"])
    with relay.holding("saving"):
        backup.start()
        supervisor.wait_for_log("once nobody is on")
        assert "stopped by its operator" in relay.join("late").outcome()
        assert "refused late" in supervisor.log
        assert not relay.events("typed stop")
        player.close()
        relay.wait_for("typed stop")
        assert backup.is_alive()
    backup.join()
    assert relay.events("saved")

    supervisor.stop()
    supervise(relay)
    relay.status_when("stopped")
    assert "stopped by its operator" in relay.join().outcome()
    send(relay, "wake")
    relay.status_when("running")


def test_send_says_when_nobody_would_read_the_line(hand_over, supervise):
    with pytest.raises(controls.NotDoneError, match="no supervisor is running"):
        send(hand_over, "keep-down")
    supervise(hand_over)
    with pytest.raises(controls.NotDoneError, match="the game is not running"):
        send(hand_over, "save-all")


@posix_only
def test_hooks_surround_the_game_and_a_name_is_never_code(hand_over, supervise):
    on_start = 'eval "echo before $PINGSTONE_WOKEN_BY" >> events.log'
    on_stop = "sleep 0.2; echo after $PINGSTONE_OUTCOME >> events.log"
    supervise(hand_over, idle=0.05, on_start=on_start, on_stop=on_stop)
    hand_over.join("$(>x);`>y`&%a%").expect_play().close()
    hand_over.wait_for("saved")
    hand_over.status_when("sleeping")
    hand_over.join("second").expect_play()
    events = [event for event in hand_over.events() if event.startswith(("before", "after", "sav"))]
    assert events == ["before ___x____y___a_", "saved", "after stopped", "before second"]
    assert not list(hand_over.path.glob("[xy]"))


@posix_only
@pytest.mark.parametrize(
    "script",
    [
        '"$@"; true',
        'exec 9<&0; "$@" <&9 >/dev/null 2>&1 &',
        '"$@" | cat',
    ],
    ids=["waits", "leaves", "pipes"],
)
def test_it_is_the_game_that_is_watched_and_not_its_script(hand_over, supervise, script):
    hand_over.set_game(lock=False)
    supervisor = supervise(hand_over, ("sh", "-c", script, "sh", *GAME), idle=0.05)
    with hand_over.holding("saving"):
        hand_over.join().expect_play().close()
        hand_over.wait_for("typed stop")
        hand_over.status_when("sleeping")
        player = hand_over.join().expect_hold().expect_hold().expect_hold()
        assert "asleep" not in supervisor.log
    player.expect_play()
    supervisor.wait_for_log("the game has stopped")


@posix_only
def test_what_a_script_leaves_behind_is_not_taken_for_the_game(hand_over, supervise):
    script = 'while [ -e hold-helper ]; do sleep 0.1; done & "$@"'
    supervisor = supervise(hand_over, ("sh", "-c", script, "sh", *GAME), idle=0.05)
    with hand_over.holding("helper"):
        hand_over.join().expect_play().close()
        supervisor.wait_for_log("asleep")
        hand_over.status_when("sleeping")
        hand_over.join().expect_play()
    eventually(lambda: len(hand_over.events("started")) == 2)
