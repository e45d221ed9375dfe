"""Start scripts as people really write them, and games that someone else started."""

import gc
import shutil
import signal
import socket
import subprocess
from collections import Counter
from contextlib import contextmanager

import psutil
import pytest

from pingstone.apps.supervisor import controls, processes
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.script_text import is_last_pause_of_loop, port_in_script
from tests.support.ports import unused_port
from tests.support.servers import eventually
from tests.support.supervised import GAME, kill, type_line

pytestmark = pytest.mark.linux

COPY = "sleep 0.05; echo copied >> events.log"
HELPER = "sh -c 'while [ -e hold-helper ]; do sleep 0.1; done' &"
SCRIPTS = {
    "plain": "exec GAME",
    "loop": 'while true; do\n  GAME\n  echo "Again in 3 s"\n  sleep 3\ndone',
    "trap": "GAME &\npid=$!\ntrap 'kill -TERM $pid' TERM INT\nwait $pid\nwait $pid",
    "leaves": "GAME &",
    "key": "GAME\nread key",
    "copy": f"GAME\n{COPY}",
}
MORE_SCRIPTS = {
    "loop that copies": "while :; do GAME; echo copied >> events.log; sleep 3; done",
    "key, then copy": f"GAME\nread key\n{COPY}",
    "copy in the background": f"GAME\n({COPY}) &",
    "helper": f"{HELPER}\nGAME\n{COPY}",
    "pipe": f"GAME | cat\n{COPY}",
    "new session": "setsid GAME </dev/null >/dev/null 2>&1 &",
}


def cycle(folder, supervisor, times):
    folder.join().expect_play().close()
    supervisor.wait_for_log("asleep", times)
    folder.status_when("sleeping")


def processes_in(folder):
    found = (each for each in processes.everyone() if processes.works_in(each, folder.path))
    return [processes.command_line(each) for each in found]


@pytest.mark.parametrize("kind", SCRIPTS | MORE_SCRIPTS)
def test_it_saves_sleeps_and_wakes(hand_over, supervise, kind):
    text = (SCRIPTS | MORE_SCRIPTS)[kind]
    supervisor = supervise(hand_over, hand_over.script(text), idle=0.01)
    with hand_over.holding("helper"):
        for times in (1, 2):
            cycle(hand_over, supervisor, times)
    steps = [step for step in hand_over.steps() if step in ("started", "saved", "copied")]
    assert steps == ["started", "saved", *["copied"] * ("copied" in text)] * 2
    assert "ERROR" not in supervisor.log
    eventually(lambda: not processes_in(hand_over))


@pytest.mark.interop
@pytest.mark.parametrize("kind", SCRIPTS)
def test_fifty_cycles_leak_nothing(hand_over, supervise, kind):
    def usage():
        gc.collect()
        kinds = Counter(type(each).__name__ for each in gc.get_objects())
        objects = [kinds[name] for name in ("Task", "LocalGame", "HeldPlayer", "Relay", "Popen")]
        files = len(list((hand_over.path / ".pingstone").iterdir()))
        return [psutil.Process().num_fds(), files, *objects]

    supervisor = supervise(hand_over, hand_over.script(SCRIPTS[kind]), idle=0.01)
    for times in range(1, 51):
        cycle(hand_over, supervisor, times)
        if times == 2:
            early = usage()
    assert len(hand_over.events("started")) == len(hand_over.events("saved")) == 50
    assert "ERROR" not in supervisor.log
    eventually(lambda: not processes_in(hand_over))
    # The last game may still be referred to. A leak would have added one for each cycle.
    late = usage()
    assert all(after <= before + 10 for before, after in zip(early, late, strict=True)), (
        early,
        late,
    )


@pytest.mark.parametrize(
    "text", ["while true; do GAME; done", "while [ ! -e never ]; do GAME; sleep 0.1; done"]
)
def test_a_loop_that_we_cannot_read_is_ended_and_its_game_asked_to_stop(relay, supervise, text):
    supervisor = supervise(relay, relay.script(text), idle=0.01)
    cycle(relay, supervisor, 1)
    assert len(relay.events("started")) == len(relay.events("saved")) == 2
    eventually(lambda: not processes_in(relay))


def test_sigterm_ends_us_and_a_loop(hand_over, command):
    supervisor = command(hand_over, game=hand_over.script(SCRIPTS["loop"]))
    hand_over.join().expect_play()
    assert supervisor.stop() == 0
    assert hand_over.steps()[-2:] == ["typed", "saved"]
    eventually(lambda: not processes_in(hand_over))


@pytest.mark.parametrize("kind", ["loop", "key"])
def test_a_script_does_not_hide_a_game_that_cannot_start(hand_over, supervise, kind):
    hand_over.set_game(fail=True, lock=False)
    supervise(hand_over, hand_over.script(SCRIPTS[kind]))
    assert "failed to start" in hand_over.join().outcome()
    assert len(hand_over.events("started")) == 1


def test_a_game_that_is_still_starting_is_not_signalled(hand_over, supervise):
    supervisor = supervise(hand_over, hand_over.script(SCRIPTS["trap"]))
    with hand_over.holding("loading"):
        supervisor.type("wake")
        hand_over.wait_for("bound")
        supervisor.shut_down()
        supervisor.wait_for_log("we wait until it is ready")
        hand_over.wait_for_polls()
    supervisor.wait_for_exit()
    assert hand_over.steps()[-2:] == ["signalled", "saved"] and supervisor.has_ended_well


def test_a_game_that_does_not_read_its_console_is_signalled(hand_over, supervise):
    hand_over.set_game(console=False)
    cycle(hand_over, supervise(hand_over, idle=0.01, pace={"repeat_stop": 0.2}), 1)
    assert hand_over.steps()[-2:] == ["signalled", "saved"]


def test_a_game_that_restarts_itself_is_still_ours(folder, supervise):
    supervisor = supervise(folder, folder.script("GAME"), on_stop="echo hook >> events.log")
    folder.join().expect_play().close()
    supervisor.type("an-op-restarts-it")
    supervisor.wait_for_log("the game is ready", 2)
    folder.join().expect_play().close()
    supervisor.stop()
    assert [step for step in folder.steps()[4:] if step != "end"] == [
        "saved",
        "started",
        "bound",
        "login",
        "signalled",
        "saved",
        "hook",
    ]


def test_a_leftover_does_not_pass_for_the_game_after_a_take_over(hand_over, command):
    script = hand_over.script(f"{HELPER}\nGAME")
    with hand_over.holding("helper"):
        first = command(hand_over, game=script)
        hand_over.join().expect_play().close()
        type_line(first, b"say bye")
        hand_over.wait_for("typed")
        kill(first)
        hand_over.kill_game()
        eventually(
            lambda: not any("start.sh" in each[-1] for each in processes_in(hand_over) if each)
        )
        second = command(hand_over, game=script)
        assert "ended while no supervisor ran" in second.log
        hand_over.join().expect_play()
        assert any("hold-helper" in each[-1] for each in processes_in(hand_over) if each)


@contextmanager
def by_hand(folder, *arguments):
    with subprocess.Popen([*GAME, *arguments], cwd=folder.path, stdin=subprocess.PIPE) as game:
        try:
            yield game
        finally:
            game.kill()


@pytest.mark.parametrize(
    ("lock", "arguments"), [(False, []), (True, ["--world", "a"]), (True, ["--universe", "b"])]
)
def test_keep_down_waits_for_a_game_that_was_started_by_hand(relay, supervise, lock, arguments):
    relay.set_game(lock=lock)
    supervise(relay, pace={"slow_poll": 1})
    config = Config(directory=relay.path)
    with by_hand(relay, *arguments) as game:
        relay.wait_for("bound")
        relay.port = relay.game_port
        player = relay.join().expect_play()
        with pytest.raises(controls.NotDoneError, match="gave up"):
            controls.send(config, "keep-down", give_up_after=0.5)
        assert not relay.events("sig")
        player.close()
        controls.send(config, "keep-down")
        assert game.wait(20) == 128 + signal.SIGTERM
    assert relay.steps() == ["started", "bound", "login", "signalled", "saved"]


@pytest.mark.parametrize("installer", ["true", "./java 0.3"])
def test_a_game_that_another_program_starts_late_is_waited_for(hand_over, supervise, installer):
    """A running tmux does this for `tmux new-window`, which itself ends at once."""
    (hand_over.path / "java").symlink_to(shutil.which("sleep"))
    text = f"{installer}; echo asked >> events.log; until [ -e has-window ]; do sleep 0.02; done"
    supervisor = supervise(hand_over, hand_over.script(text))
    player = hand_over.join()
    hand_over.wait_for("asked")
    window = ["sh", "-c", 'touch has-window; read line; exec "$@"', "sh", *GAME]
    with subprocess.Popen(window, cwd=hand_over.path, stdin=subprocess.PIPE) as game:
        for _ in range(20):
            player.expect_hold()
        game.stdin.write(b"go on\n")
        game.stdin.flush()
        player.expect_play()
        assert "ERROR" not in supervisor.log
        supervisor.stop()


def is_closed(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) != 0


def test_no_second_game_joins_one_that_has_neither_port_nor_lock_yet(folder, supervise):
    folder.set_game(lock=False)
    supervisor = supervise(folder, on_start="echo hook >> events.log")
    (folder.path / "hold-before-bind").touch()
    with by_hand(folder):
        folder.wait_for("started")
        player = folder.join()
        supervisor.wait_for_log("already running")
        eventually(lambda: player.expect_hold() and is_closed(folder.game_port))
        (folder.path / "hold-before-bind").unlink()
        player.expect_play()
        assert folder.steps() == ["started", "bound", "login"]
        supervisor.type("exit")
        supervisor.wait_for_exit()


def test_a_port_that_only_the_running_game_reveals(hand_over, supervise):
    port = unused_port()
    supervisor = supervise(hand_over, hand_over.script(f"PORT={port}\nGAME -p $PORT"), idle=0.01)
    hand_over.join().expect_play().close()
    supervisor.wait_for_log("asleep")
    hand_over.address = f"127.0.0.1:{port}"
    hand_over.status_when("sleeping")


def test_a_port_is_read_only_from_the_line_that_runs_java():
    assert port_in_script("ssh -p 22 a\njava -jar paper.jar nogui -p 25570; nc -p 9") == 25570
    assert port_in_script("java @user_jvm_args.txt --server-port=25571") == 25571
    assert port_in_script("mkdir -p 2026\njava -jar paper.jar\nmcrcon --port 25575") is None


@pytest.mark.parametrize(
    ("text", "is_last"),
    [
        ('while true\ndo\n"${J:-java}" @a.txt\necho "Soon (Ctrl + C)"\nsleep 3\ndone\n', True),
        ("while :; do java; for i in 1 2; do echo $i; sleep $T; done; done", True),
        ("while true; do run_server; sleep 3; done", True),
        ("java; sleep 3; cp -r world backup", False),
        ("while true; do java; sleep 3; cp -r world backup; sleep 3; done", False),
        ("while true; do java; sleep 3; echo $(cp -r world backup); done", False),
        ("java; while true; do rsync world there: && break; sleep 3; done", False),
        ("java; for world in a b; do cp -r $world backup; sleep 3; done", False),
        ("while true; do java -jar bot.jar; sleep 3; done &\njava; sleep 3; cp a b", False),
    ],
)
def test_a_script_is_ended_in_a_pause_only_if_it_has_nothing_else_to_do(text, is_last):
    assert is_last_pause_of_loop(text, "3", ["java", "-jar", "server.jar"]) is is_last


@pytest.mark.parametrize("transport", ["raknet", "nethernet"])
def test_bedrock_dedicated_server(hand_over, supervise, transport):
    def status_when(condition):
        return hand_over.status_when(condition, bedrock=True)

    (hand_over.path / "bedrock_server").touch()
    hand_over.set_properties("server-name=Reef", f"transport={transport}")
    hand_over.set_game(bedrock=transport, lock=False)
    supervisor = supervise(hand_over, idle=0.5)
    assert status_when("sleeping").motd.plain() == "Reef Sleeping. Join to wake it up."
    supervisor.type("keep-up")
    supervisor.wait_for_log("the game is ready")
    supervisor.type("visitors 1")
    eventually(lambda: status_when("running").players.online)
    supervisor.type("visitors 0")
    supervisor.type("auto")
    supervisor.wait_for_log("asleep")
    supervisor.stop()

    supervise(hand_over)
    assert (status_when("sleeping").version, status_when("sleeping").protocol) == ("1.21.124", 860)
    hand_over.join_from_bedrock(transport)
    status_when("running")
