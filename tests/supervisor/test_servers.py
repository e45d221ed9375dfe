"""Several servers behind one port."""

import subprocess
from contextlib import suppress

import pytest

import pingstone
from pingstone.apps.supervisor import controls
from pingstone.apps.supervisor.config_file import read_setup
from pingstone.apps.supervisor.routing import clean_pattern, route
from tests.support.commands import run
from tests.support.ports import unused_port
from tests.support.servers import eventually
from tests.support.supervised import GAME, ServersFile

pytestmark = pytest.mark.linux


@pytest.fixture
def file(tmp_path):
    file = ServersFile(tmp_path)
    yield file
    for folder in file.folders:
        folder.disconnect_players()


@pytest.fixture
def by_hand():
    games = []

    def by_hand(folder):
        games.append(subprocess.Popen(GAME, cwd=folder.path, stdin=subprocess.PIPE))
        folder.wait_for("bound", len(games))
        return games[-1]

    yield by_hand
    for game in games:
        with game:
            game.kill()


@pytest.mark.parametrize(
    ("host", "chosen"),
    [
        ("a.example.org", "A.Example.org."),
        ("b.example.org", "*.example.org"),
        ("c.b.example.org", "*.b.example.org"),
        ("xn--bcher-kva.org", "bücher.org"),
        *((host, "*") for host in ("example.org", "badexample.org", "", "é" * 300)),
    ],
    ids=range(8),
)
def test_an_exact_name_wins_and_then_the_longest_wildcard(host, chosen):
    patterns = "*", "*.example.org", "*.b.example.org", "A.Example.org.", "bücher.org"
    assert route({clean_pattern(each): each for each in patterns}, host) == chosen


def test_each_name_wakes_its_own_server_and_an_unknown_one_nothing(file, supervise_file, capfd):
    red, blue = file.add("red", idle=0.01), file.add("blue")
    blue.set_properties("motd=Blue", "white-list=true")
    supervisor = supervise_file(file)
    legacy = pingstone.status(blue.address, legacy=True, virtual_host=blue.host)
    assert legacy.motd.plain().startswith("Blue")
    assert "not white-listed" in blue.join().outcome()
    unknown = pingstone.status(red.address, virtual_host="green.test")
    told = red.join(host="green.test").outcome()
    assert unknown.condition == "stopped" and "No server has this address" in told
    assert not any(name in f"{unknown.raw}{told}" for name in ("red.test", "blue", "Blue"))

    player = red.join(host="RED.test.\0FML3\0").expect_play()
    assert player.handshake.endswith(red.logins()["player_one"][1])
    supervisor.type("say lost")
    supervisor.type("red say hello")
    red.wait_for("typed say hello")
    player.close()
    supervisor.wait_for_log("[red] asleep")
    assert not blue.events() and "begin the line with a server's name: red, blue" in supervisor.log
    assert "[red] Done!\n[red] [Server] hello\n" in capfd.readouterr().out


def test_one_table_can_hand_its_port_over(file, supervise_file):
    only = file.add("only", hosts=["*"])
    only.game_port = file.port
    only.set_properties()
    assert "handing over" in supervise_file(file).log
    only.join().expect_play()


def test_one_servers_trouble_is_its_own(file, supervise_file):
    broken = file.add("broken", command=["no-such-java"])
    crashing, hung = file.add("crashing"), file.add("hung")
    file.tables["hung"]["on_start"] = "while [ -e hold-hook ]; do sleep 0.05; done"
    good = file.add("good")
    crashing.set_game(fail=True)
    supervisor = supervise_file(file)
    supervisor.type("crashing keep-up")
    with hung.holding("hook"):
        for _ in range(20):
            hung.join().expect_hold()
        good.join().expect_play()
        for each in (broken, crashing):
            each.status_when("stopped")
    assert "[broken] command not found" in supervisor.log


def test_an_external_game_is_started_held_for_and_stopped(file, supervise_file):
    box = file.add_external("box", idle=0.01, on_start="echo $PINGSTONE_WOKEN_BY > name")
    supervisor = supervise_file(file)
    assert box.status_when("sleeping").motd.plain().startswith("box")
    for times in (1, 2):
        with box.holding("before-bind"):
            player = box.join("$(>x)").expect_hold()
            box.status_when("starting")
        player.expect_play().close()
        supervisor.wait_for_log("[box] asleep", times)
    assert box.steps().count("saved") == 2 and "ERROR" not in supervisor.log
    assert file.path.with_name("name").read_text() == "___x_\n"


def test_the_next_start_waits_for_an_external_games_save(file, supervise_file):
    box = file.add_external("box", idle=0.01, directory="box")
    for key in ("start", "stop"):
        file.tables["box"][key] = "cd ..; " + file.tables["box"][key]
    supervise_file(file)
    with box.holding("saving"):
        box.join().expect_play().close()
        box.wait_until_saving()
        player = box.join()
        for _ in range(10):
            player.expect_hold()
        assert len(box.events("started")) == 1
    player.expect_play()


@pytest.mark.parametrize("start", ["true", "false", "sleep 5"])
def test_a_start_command_is_not_taken_at_its_word(file, supervise_file, by_hand, start):
    box = file.add_external("box", start=start, start_grace=0.5)
    supervise_file(file)
    assert "failed to start" in box.join().outcome()
    box.status_when("stopped")
    by_hand(box)
    box.status_when("running")


def test_nor_is_a_stop_command(file, supervise_file, by_hand):
    box = file.add_external("box", stop="true", idle=0.01)
    by_hand(box)
    supervisor = supervise_file(file, patience=0.3)
    supervisor.wait_for_log("stopping the game")
    box.join().expect_play()
    supervisor.stop()
    assert "the game still answers" in supervisor.log and not supervisor.has_ended_well
    assert len(box.events("started")) == 1


def test_what_someone_else_starts_or_stops_is_noticed(file, supervise_file, by_hand):
    box = file.add_external("box")
    game = by_hand(box)
    supervise_file(file)
    box.status_when("running")
    game.terminate()
    box.status_when("sleeping")
    by_hand(box)
    box.status_when("running")


def test_an_always_on_server_is_passed_through_and_shown_as_stopped_when_away(
    file, supervise_file, by_hand
):
    lobby = file.folder("lobby")
    file.tables["lobby"] = {"hosts": ["*"], "address": f"127.0.0.1:{lobby.game_port}"}
    game = by_hand(lobby)
    supervisor = supervise_file(file)
    lobby.join().expect_play().close()
    game.kill()
    supervisor.wait_for_log("[lobby] it is listed as stopped")
    assert lobby.status_when("stopped").motd.plain().startswith("Maple Hollow")
    assert "does not answer" in lobby.join().outcome()
    game = by_hand(lobby)
    lobby.wait_for_polls(1)
    lobby.join().expect_play()
    supervisor.stop()
    assert game.poll() is None and supervisor.has_ended_well


def test_max_running(file, supervise_file):
    file.top["max_running"] = 1
    red, blue = file.add("red"), file.add("blue")
    supervise_file(file, slow_poll=5)
    player = red.join().expect_play()
    assert "no room" in blue.join().outcome()
    with red.holding("saving"):
        player.close()
        eventually(lambda: not red.status_when("running").players.online)
        waiting = blue.join()
        red.wait_until_saving()
        for _ in range(5):
            waiting.expect_hold()
        assert not blue.events()
    waiting.expect_play()


def test_edits_apply_and_disturb_nobody(file, supervise_file):
    red, blue = file.add("red"), file.add("blue")
    supervisor = supervise_file(file)
    players = [red.join().expect_play(), blue.join().expect_play()]
    file.path.write_text("[servers.red")
    supervisor.wait_for_log("keeping the last good settings")
    blue.join("second").expect_play().close()

    green = file.add("green")
    file.tables["red"] |= {"hosts": ["crimson.test"], "idle": 0.01}
    del file.tables["blue"]
    file.save()
    supervisor.wait_for_log("[green] added")
    green.join().expect_play()
    red.join(host="crimson.test").expect_play().close()
    for gone in (red, blue):
        assert "No server" in gone.join().outcome()
    blue.wait_for_polls()
    for player in players:
        player.sock.sendall(b"\2hi")
        assert player.read_frame() == b"hi"
        player.close()
    supervisor.wait_for_log("[blue] removed")
    for each in (red, blue):
        each.wait_for("saved")


def test_a_renamed_server_is_still_one_game(file, supervise_file):
    red = file.add("red")
    supervisor = supervise_file(file)
    player = red.join().expect_play()
    file.tables["ruby"] = file.tables.pop("red")
    file.top["port"] = red.port = unused_port()
    file.save()
    supervisor.wait_for_log("applied the edit")
    red.address = f"127.0.0.1:{red.port}"
    red.status_when("running")
    red.join("second").expect_play().close()
    player.close()
    supervisor.wait_for_log("[ruby] added")
    red.join().expect_play()
    assert [step for step in red.steps() if step[0] == "s"] == ["started", "saved", "started"]


def test_send_and_while_down_name_their_server(file, supervise_file):
    red, box = file.add("red"), file.add_external("box")
    supervisor = supervise_file(file)
    assert "one of red, box" in run("supervise", "--config", file.path, "--send", "wake").stderr
    controls.send(read_setup(file.path, {}).servers[1], "wake")
    box.status_when("running")
    player = red.join().expect_play()
    backup = run("supervise", "--config", file.path, "--server", "box", "--while-down", "exit 3")
    assert backup.returncode == 3 and box.events("saved") and not red.events("saved")
    supervisor.type("exit")
    supervisor.wait_for_exit()
    with suppress(ConnectionError):
        assert player.read_frame() in (b"", b"goodbye")
    assert red.events("saved")


def test_each_bedrock_port_belongs_to_one_server(file, supervise_file):
    port = unused_port()
    red, reef = file.add("red", bedrock_port=port), file.add("reef", hosts=[])
    (reef.path / "bedrock_server").touch()
    reef.set_game(bedrock="raknet", lock=False)
    supervisor = supervise_file(file)
    reef.port = reef.game_port
    reef.join_from_bedrock("raknet")
    supervisor.wait_for_log("[reef] the game is ready")
    assert not red.events()
    red.port = port
    red.join_from_bedrock("nethernet")
    red.status_when("running")


def test_an_external_bedrock_server_gets_its_port_handed_over(file, supervise_file):
    reef = file.add_external("reef", hosts=[], directory="reef", idle=0.01)
    for key in ("start", "stop"):
        file.tables["reef"][key] = "cd ..; " + file.tables["reef"][key]
    (reef.path / "bedrock_server").touch()
    reef.set_game(bedrock="nethernet", lock=False)
    supervisor = supervise_file(file)
    reef.port, reef.address = reef.game_port, f"127.0.0.1:{reef.game_port}"
    reef.join_from_bedrock("nethernet")
    supervisor.wait_for_log("[reef] asleep")
    assert reef.status_when("sleeping", bedrock=True).protocol == 860 and reef.events("saved")
