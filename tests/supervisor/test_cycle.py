"""The basic cycle through the real command. `make windows` runs this file too."""

import subprocess
import sys

import pytest

from tests.support.servers import eventually
from tests.support.supervised import GAME, kill, type_line


def test_it_wakes_holds_plays_and_sleeps(folder, command, tmp_path):
    supervisor = command(folder, "--idle", "0.3", "--on-stop", "echo done> hook.txt")
    folder.status_when("sleeping")
    with folder.holding("loading"):
        player = folder.join().expect_hold()
        folder.wait_for("bound")
    player.expect_play()

    type_line(supervisor, b"say hello")
    eventually(lambda: b"[Server] hello" in (tmp_path / "output").read_bytes())
    assert not folder.events("typed stop")
    player.close()

    folder.wait_for("saved")
    eventually((folder.path / "hook.txt").exists)
    assert folder.status_when("sleeping").version == "1.21.4"
    folder.join("player_two").expect_play().close()
    eventually(lambda: supervisor.log.count("the game has stopped") == 2)
    assert len(folder.events("started")) == len(folder.events("saved")) == 2


def test_a_script_that_ends_by_waiting_for_a_key(hand_over, command):
    if sys.platform == "win32":
        lines = ["@echo off", subprocess.list2cmdline(GAME), "pause", "echo copied>> events.log"]
        (hand_over.path / "run.bat").write_text("\n".join([*lines, ""]))
        script = ["run.bat"]
    else:
        script = hand_over.script("GAME\nread key\necho copied >> events.log")
    supervisor = command(hand_over, "--idle", "0.3", game=script)
    for cycle in (1, 2):
        hand_over.join().expect_play().close()
        eventually(lambda: supervisor.log.count("asleep") == cycle, 60)  # noqa: B023
        hand_over.status_when("sleeping")
    assert hand_over.steps() == ["started", "bound", "login", "typed", "saved", "copied"] * 2
    assert supervisor.log.count("the game has stopped") == 2


def test_a_game_outlives_a_killed_supervisor_and_is_not_started_twice(folder, command):
    folder.set_game(lock=False)
    first = command(folder)
    with folder.holding("before-bind"):
        type_line(first, b"wake")
        folder.wait_for("started")
        kill(first)
        # The game has neither a port nor a lock of its own yet, so only our claim shows it.
        second = command(folder, "--idle", "0.3")
        type_line(second, b"keep-up")
        assert "already running" in second.log
    eventually(lambda: "the game is ready" in second.log)
    folder.join().expect_play().close()
    type_line(second, b"auto")
    eventually(lambda: "the mode is now auto" in second.log)
    if sys.platform == "win32":
        folder.kill_game()  # Its console went with the first supervisor.
    else:
        folder.wait_for("saved")
        assert not folder.events("end of input")
    folder.status_when("sleeping")
    assert len(folder.events("started")) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot pass a console or a claim on")
def test_a_stop_and_its_hook_are_waited_for_even_if_we_are_killed_in_each(relay, command):
    backup = "echo backup >> events.log; while [ -e hold-backup ]; do sleep 0.05; done"
    flags = "--on-stop", f"{backup}; echo copied >> events.log"
    first = command(relay, *flags)
    relay.join().expect_play().close()
    with relay.holding("backup"):
        with relay.holding("saving"):
            type_line(first, b"stop")
            relay.wait_for("typed stop")
            eventually(lambda: "stopping" in (relay.path / ".pingstone/state.json").read_text())
            kill(first)
            second = command(relay, *flags)
        relay.wait_for("backup")
        eventually(lambda: "the game has stopped" in second.log)
        kill(second)
        third = command(relay, *flags)
        player = relay.join()
        eventually(lambda: "an earlier supervisor ran" in third.log)
    player.expect_play()
    events = [event.split()[0] for event in relay.events()]
    assert events[3:] == ["typed", "saved", "backup", "copied", "started", "bound", "login"]
