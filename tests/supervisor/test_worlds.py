"""No harm to a world: full disks, torn saves, hooks and backups, whenever we are killed."""

import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil
import pytest

import pingstone
from pingstone.apps.supervisor import controls, keeper
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.locks import is_claimed
from pingstone.apps.supervisor.processes import is_alive
from tests.support import release
from tests.support.commands import PINGSTONE, run
from tests.support.servers import eventually
from tests.support.supervised import kill, type_line

pytestmark = pytest.mark.linux

NOTE_OUTCOME = "echo $PINGSTONE_OUTCOME >> events.log"


def memory(folder):
    return json.loads((folder.path / ".pingstone/state.json").read_text())


def game_of(folder):
    return psutil.Process(int(folder.events("started")[-1].split()[1]))


@contextmanager
def while_down(folder, command):
    arguments = [*PINGSTONE, "supervise", folder.path, "--while-down", command]
    with subprocess.Popen(arguments) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("keeper_dies", [False, True])
def test_output_is_bounded_and_never_blocks_whatever_happens_to_us(relay, command, keeper_dies):
    relay.set_game(flood=10)
    supervisor = command(relay)
    with relay.holding("flood"):
        relay.join().expect_play().close()
        kill(supervisor)
        if keeper_dies:
            game_of(relay).parent().kill()
    output, sizes = relay.path / ".pingstone/game.out", []
    eventually(lambda: sizes.append(output.stat().st_size) or relay.events("flooded"))
    assert max(sizes) <= keeper.LARGEST_OUTPUT + 65_536
    assert command(relay).stop() == 0
    assert relay.steps()[-2:] == ["typed", "saved"]


@pytest.mark.parametrize(
    "text", ["exec GAME", "GAME; true", "GAME &", "GAME & wait", "while :; do GAME; done"]
)
def test_a_game_that_dies_in_mid_save_has_failed(relay, supervise, text):
    supervisor = supervise(relay, relay.script(text), on_stop=NOTE_OUTCOME)
    config = Config(directory=relay.path)
    relay.join().expect_play().close()
    with ThreadPoolExecutor() as pool, ExitStack() as hold:
        hold.enter_context(relay.holding("saving"))
        backup = pool.submit(controls.run_while_down, config, "touch backup")
        relay.wait_until_saving()
        game = game_of(relay)
        game.kill()
        eventually(lambda: not is_alive(game))
        hold.close()
        with pytest.raises(controls.NotDoneError, match="before it had saved"):
            backup.result()
    assert relay.steps()[-1] == "failed" and not (relay.path / "backup").exists()
    assert "before it had saved its world (signal 9)" in supervisor.log
    with pytest.raises(controls.NotDoneError, match="before it had saved"):
        controls.send(config, "keep-down")

    supervisor.type("wake")
    relay.status_when("running")
    assert controls.run_while_down(config, "true") == 0


def test_so_has_one_that_leaves_an_empty_level_dat(hand_over, supervise):
    supervisor = supervise(hand_over)
    hand_over.join().expect_play()
    (hand_over.path / "world/level.dat").touch()
    supervisor.stop()
    assert "empty level.dat" in supervisor.log and not supervisor.has_ended_well


def test_our_exit_status_says_so_too_even_after_a_take_over(relay, command):
    script = relay.script("GAME; echo copied >> events.log")
    first = command(relay, game=script)
    relay.join().expect_play().close()
    with relay.holding("saving"):
        type_line(first, b"stop")
        relay.wait_until_saving()
        kill(first)
        second = command(relay, "--on-stop", NOTE_OUTCOME, game=script)
        second.process.terminate()
        relay.status_when("stopped")
        relay.kill_game()
    assert second.process.wait(20) == 1
    assert relay.steps()[-2:] == ["copied", "failed"]


@pytest.mark.parametrize("thaw_is_killed", [False, True])
def test_a_scripts_copy_finishes_though_we_are_killed_during_the_save(
    relay, command, supervise, thaw_is_killed
):
    script = relay.script("GAME; echo copied >> events.log")
    first = command(relay, game=script)
    relay.join().expect_play().close()
    with relay.holding("saving"):
        type_line(first, b"stop")
        relay.wait_until_saving()
        for child in psutil.Process(first.process.pid).children():
            if thaw_is_killed and child.name() == "sh":
                child.kill()
        kill(first)
    if thaw_is_killed:
        supervise(relay, script, pace={"repeat_stop": 0.2})
    relay.wait_for("copied")


def test_a_join_is_held_after_a_take_over_during_a_save(hand_over, command):
    first = command(hand_over)
    hand_over.join().expect_play().close()
    with hand_over.holding("saving"):
        type_line(first, b"stop")
        hand_over.wait_until_saving()
        kill(first)
        command(hand_over)
        hand_over.status_when("sleeping")
        player = hand_over.join().expect_hold()
    player.expect_play()


def test_an_owed_hook_runs_first_and_may_print_when_nobody_reads(relay, command):
    hooks = "--on-start", "echo load >> events.log", "--on-stop", f"echo hi && {NOTE_OUTCOME}"
    first = command(relay, *hooks)
    relay.join().expect_play().close()
    with relay.holding("saving"):
        type_line(first, b"stop")
        relay.wait_until_saving()
        kill(first)
    eventually(lambda: not is_claimed(relay.path / ".pingstone/game.out"))
    closed_output = ["sh", "-c", '"$@" | true', "sh", *PINGSTONE]
    second = command(relay, *hooks, program=closed_output)
    relay.join().expect_play().close()
    type_line(second, b"exit")
    assert second.process.wait(20) == 0
    assert [step for step in relay.steps() if step in ("load", "stopped")] == [
        "load",
        "stopped",
    ] * 2


def test_a_failed_start_hook_calls_the_start_off(hand_over, supervise):
    supervise(hand_over, on_start="test -e mounted", on_stop=NOTE_OUTCOME)
    assert "failed to start" in hand_over.join().outcome()
    assert "start hook failed" in hand_over.status_when("stopped").motd.plain()
    assert not hand_over.events()
    (hand_over.path / "mounted").touch()
    hand_over.join().expect_play()


@pytest.mark.parametrize("remedy", ["it succeeds", "wake"])
def test_a_failed_stop_hook_holds_back_the_next_start(hand_over, supervise, remedy):
    first = supervise(hand_over, on_stop="test -e room")
    hand_over.join().expect_play()
    first.stop()
    assert not first.has_ended_well

    second = supervise(hand_over, on_stop="test -e room")
    assert "last stop did not finish" in hand_over.join().outcome()
    assert "stop hook failed" in hand_over.status_when("stopped").motd.plain()
    if remedy == "wake":
        second.type("wake")
        hand_over.status_when("running")
    else:
        (hand_over.path / "room").touch()
        hand_over.status_when("sleeping")
        assert len(hand_over.events("started")) == 1


def test_a_hook_that_would_wait_for_itself_is_told_so(hand_over, supervise):
    hook = f"{shlex.join(PINGSTONE)} supervise --send keep-down 2> told || true"
    supervisor = supervise(hand_over, idle=0.01, on_stop=hook)
    hand_over.join().expect_play().close()
    supervisor.wait_for_log("asleep")
    assert "a hook cannot wait" in (hand_over.path / "told").read_text()
    assert memory(hand_over)["mode"] == "keep-down"


def test_a_game_that_cannot_start_is_stopped_until_one_does(relay, supervise):
    relay.set_game(fail=True)
    first = supervise(relay)
    assert "failed to start" in relay.join().outcome()
    first.stop()
    second = supervise(relay, idle=0.01)
    assert "failed to start" in relay.status_when("stopped").motd.plain()
    assert run("check", "--edition", "java", relay.address).returncode == 1
    relay.set_game()
    relay.join().expect_play().close()
    second.wait_for_log("the game has stopped")
    relay.status_when("sleeping")


def test_a_game_that_hangs_after_saving_is_stopped(hand_over, supervise):
    supervise(hand_over, idle=0.01, pace={"patience": 0.3})
    with hand_over.holding("saving"):
        hand_over.join().expect_play().close()
        assert "hangs" in hand_over.status_when("stopped").motd.plain()
    hand_over.status_when("sleeping")


def test_a_loading_game_sees_one_connection_for_each_poll(relay, supervise):
    relay.set_game(hangs_up=True)
    supervisor = supervise(relay, pace={"loading_poll": 1000, "patience": 0.3})
    with relay.holding("loading"):
        relay.join().expect_hold()
        eventually(relay.polls)
        supervisor.wait_for_log("not ready yet", supervisor.log.count("not ready yet") + 1)
        assert relay.polls() == ["loading"]


def test_restart_and_exit(folder, command):
    supervisor = command(folder)
    folder.join().expect_play()
    type_line(supervisor, b"restart")
    eventually(lambda: supervisor.log.count("the game is ready") == 2)
    assert run("supervise", folder.path, "--send", "exit").returncode == 0
    assert len(folder.events("saved")) == 2 and supervisor.process.wait(20) == 0


def test_while_down_waits_for_players_and_gives_the_commands_status(relay, supervise):
    supervisor = supervise(relay)
    supervisor.type("keep-up")
    player = relay.join().expect_play()
    impatient = run("supervise", relay.path, "--while-down", "touch ran", "--give-up-after", 0.2)
    assert impatient.returncode == 1 and "gave up" in impatient.stderr
    supervisor.wait_for_log("the pause has ended")

    with while_down(relay, "echo backup >> events.log; exit 7") as backup:
        supervisor.wait_for_log("once nobody is on", 2)
        assert "maintenance" in relay.join("late").outcome()
        player.close()
        assert backup.wait(20) == 7
    relay.wait_for("started", 2)
    assert relay.steps()[3:7] == ["typed", "saved", "backup", "started"]
    assert not (relay.path / "ran").exists()


def test_while_down_keeps_a_keep_down(hand_over, supervise):
    supervise(hand_over).type("keep-down")
    hand_over.status_when("stopped")
    assert controls.run_while_down(Config(directory=hand_over.path), "true") == 0
    eventually(lambda: not memory(hand_over)["is_paused"])
    assert "stopped by its operator" in hand_over.join().outcome()


def test_the_pause_lasts_as_long_as_its_command_whoever_is_killed(hand_over, command):
    first = command(hand_over)
    slow = "echo backup >> events.log; while [ -e hold-backup ]; do sleep 0.05; done"
    with hand_over.holding("backup"):
        with while_down(hand_over, slow):
            hand_over.wait_for("backup")
        kill(first)
        type_line(command(hand_over), b"wake")
        assert "maintenance" in hand_over.join().outcome()
        assert not hand_over.events("started")
    hand_over.status_when("running")


@pytest.mark.interop
@pytest.mark.parametrize("moment", ["running", "saving", "hook", "kept down"])
def test_what_the_last_release_left_is_taken_over_whole(hand_over, command, tmp_path, moment):
    old_program = [*release.python(tmp_path.parent, release.LATEST), "-m", "pingstone"]
    hook = "--on-stop", f"{NOTE_OUTCOME}; while [ -e hold-hook ]; do sleep 0.05; done"
    script = hand_over.script("GAME; echo copied >> events.log")
    hand_over.set_game(flood=10)
    old = command(hand_over, *hook, game=script, program=old_program)
    holds = {name: hand_over.path / f"hold-{name}" for name in ("flood", moment)}
    for path in holds.values():
        path.touch()
    hand_over.join().expect_play().close()
    if moment != "running":
        type_line(old, b"keep-down" if moment == "kept down" else b"stop")
    phase = {"saving": "stopping", "hook": "finishing", "kept down": "asleep"}.get(moment, moment)
    eventually(lambda: memory(hand_over)["phase"] == phase)
    if moment in ("saving", "hook"):
        hand_over.wait_until_saving() if moment == "saving" else hand_over.wait_for("stopped")
    before = memory(hand_over)
    kill(old)

    new = command(hand_over, *hook, game=script)
    if moment == "running":
        holds["flood"].unlink()
        hand_over.wait_for("flooded")
        output = hand_over.path / ".pingstone/game.out"
        eventually(lambda: output.stat().st_size <= 2 * keeper.LARGEST_OUTPUT)
        type_line(new, b"stop")
    holds[moment].unlink()
    eventually(lambda: memory(hand_over)["phase"] == "asleep")
    assert hand_over.steps()[-4:] == ["typed", "saved", "copied", "stopped"]
    assert before.items() - {("phase", phase)} <= memory(hand_over).items()
    hand_over.status_when("stopped" if moment == "kept down" else "sleeping")
    assert pingstone.status(hand_over.address).motd.plain().startswith("Maple Hollow")
    type_line(new, b"wake")
    hand_over.status_when("running")
