"""Games that cannot start, that die, or that someone else started."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

import pingstone
from pingstone.cli import pingstone as cli
from pingstone.errors import LocalError
from tests.support import wire
from tests.support.ports import unused_port
from tests.support.servers import eventually
from tests.support.supervised import GAME


def test_a_death_is_reported_and_the_next_join_starts_it_again(folder, supervise):
    supervisor = supervise(folder)
    player = folder.join().expect_play()
    supervisor.type("crash")
    assert player.read_frame() == b""
    supervisor.wait_for_log("asleep")
    assert "ended without being asked to (exit status 0)" in supervisor.log
    assert "| Done!" in supervisor.log and "| java.lang.OutOfMemoryError" in supervisor.log
    assert all(wire.is_harmless(message) for message in supervisor.messages)
    folder.status_when("sleeping")
    assert len(folder.events("started")) == 1
    folder.join().expect_play()


def test_held_players_are_told_of_a_failed_start(folder, supervise):
    folder.set_game(fail=True)
    supervisor = supervise(folder, pace={"first_back_off": 60})
    assert "failed to start" in folder.join().outcome()
    assert "ended before it was ready" in supervisor.log
    assert "| Failed to load the mod" in supervisor.log
    assert "keeps failing" in folder.status_when("stopped").motd.plain()
    assert "Try again in about" in folder.join().outcome()

    folder.set_game()
    supervisor.type("wake")
    folder.status_when("running")


def test_a_eula_that_the_first_start_leaves_unsigned(hand_over, supervise):
    hand_over.set_game(first_run=True)
    supervisor = supervise(hand_over)
    assert "failed to start" in hand_over.join().outcome()
    assert "set eula=true in" in supervisor.log
    supervisor.stop()
    with pytest.raises(ValueError, match="the EULA is not signed"):
        supervise(hand_over)

    hand_over.set_game()
    (hand_over.path / "eula.txt").write_bytes(b"#By changing this\r\neula=TRUE\r\n")
    supervise(hand_over)
    hand_over.join().expect_play()


def test_a_taken_port_is_named_at_the_outset(folder, supervise):
    for port in {folder.port, folder.game_port}:
        message = f"127.0.0.1:{port}: the port is already in use"
        with socket.create_server(("127.0.0.1", port)), pytest.raises(LocalError, match=message):
            supervise(folder)


def test_a_port_that_is_taken_later_prevents_the_start(relay, supervise):
    supervisor = supervise(relay)
    with socket.create_server(("127.0.0.1", relay.game_port)):
        assert "failed to start" in relay.join().outcome()
    assert "cannot start the game: the game cannot listen on TCP" in supervisor.log
    assert not relay.events()
    relay.join().expect_play()


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions")
def test_a_command_that_cannot_be_run(hand_over, supervise):
    script = hand_over.path / "start.sh"
    for command, message in [("no-java", "not on the PATH"), ("./start.sh", "there is no")]:
        with pytest.raises(ValueError, match=f"command not found: .*{message}"):
            supervise(hand_over, (command,))
    script.write_bytes(b"#!/bin/sh\r\njava -jar server.jar\r\n")
    for command, message in [("start.sh", "write ./start.sh"), ("./start.sh", "chmod")]:
        with pytest.raises(ValueError, match=message):
            supervise(hand_over, (command,))
    script.chmod(0o755)
    supervisor = supervise(hand_over, ("./start.sh",))
    assert "failed to start" in hand_over.join().outcome()
    assert "first line" in supervisor.log


def test_a_game_without_a_status_cannot_be_supervised(hand_over, supervise):
    hand_over.set_properties("enable-status=false")
    with pytest.raises(ValueError, match="set enable-status=true"):
        supervise(hand_over)


def test_a_second_supervisor_is_refused(relay, supervise):
    supervise(relay)
    with pytest.raises(LocalError, match="another supervisor is already running"):
        supervise(relay)


def test_a_game_started_by_hand_outlasts_our_shutdown(folder, supervise):
    with subprocess.Popen(GAME, cwd=folder.path, stdin=subprocess.PIPE) as game:
        try:
            folder.wait_for("bound")
            supervisor = supervise(folder)
            supervisor.wait_for_log("the game is ready")
            folder.join().expect_play().close()
            supervisor.stop()
            assert "leaving the game running" in supervisor.log
            supervise(folder)
            assert game.poll() is None
        finally:
            game.communicate(b"stop\n")
    folder.status_when("sleeping")
    assert len(folder.events("started")) == 1
    folder.join().expect_play()


def test_a_game_started_by_hand_later_gets_its_port_and_is_not_mistaken_for_us(
    hand_over, supervise
):
    supervisor = supervise(hand_over)
    with ExitStack() as stack:
        with hand_over.holding("loading"):
            with hand_over.holding("before-bind"):
                game = stack.enter_context(
                    subprocess.Popen(GAME, cwd=hand_over.path, stdin=subprocess.PIPE)
                )
                stack.callback(game.communicate, b"stop\n")
                supervisor.wait_for_log("already running")
                eventually(lambda: not pingstone.check(hand_over.address, edition="java").motd)
            hand_over.wait_for_polls(2)
            assert "the game is ready" not in supervisor.log
        supervisor.wait_for_log("the game is ready")
    assert hand_over.status_when("sleeping").motd.plain().startswith("Maple Hollow")


@pytest.mark.parametrize("argument", ["--port {}", "--port={}", "-p {}", "--server-port {}"])
def test_the_games_own_port_argument_overrides_its_properties(hand_over, supervise, argument):
    port = unused_port()
    command = (*GAME, *argument.format(port).split())
    supervisor = supervise(hand_over, command, host="127.0.0.1", port=hand_over.port)
    assert f"relaying to 127.0.0.1:{port}" in supervisor.log
    hand_over.join().expect_play()


def test_an_edited_port_applies_from_the_next_start(hand_over, supervise):
    supervisor = supervise(hand_over)
    hand_over.game_port = unused_port()
    hand_over.set_properties()
    hand_over.join().expect_play().close()
    supervisor.type("stop")
    hand_over.address = f"127.0.0.1:{hand_over.game_port}"
    hand_over.status_when("sleeping")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either"),
        (["--send", "wake", "--", "java"], "give either"),
        (["--send", "wake", "--while-down", "true"], "give either"),
        (["--config", "a.toml", "--", "java"], "go in the file"),
        (["--server", "a", "--send", "wake"], "goes with --config"),
        (["--idle", "nan", "--", "java"], "not a number"),
        (["--idle", "0", "--", "java"], "--idle"),
        (["java", "server.jar"], "unexpected extra argument"),
    ],
)
def test_wrong_usage(arguments, message):
    result = CliRunner().invoke(cli, ["supervise", *arguments])
    assert result.exit_code == 2
    assert message in result.output
