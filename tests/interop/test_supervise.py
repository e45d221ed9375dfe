"""`supervise` with flying-squid as the game and minecraft-protocol as the player."""

import json
import os
import select
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.commands import PINGSTONE, Daemon
from tests.support.servers import eventually
from tests.support.supervised import ServerFolder

pytestmark = pytest.mark.interop

PEERS = Path(__file__).with_name("game")
# Each start of flying-squid takes two seconds of a core. `SUPERVISE_CYCLES=50` is the full test,
# and tests/supervisor always runs that many with a lighter game.
CYCLES = int(os.environ.get("SUPERVISE_CYCLES", "10"))
PLAYER_ONE = {"name": "player_one", "uuid": "2464a131-7756-30c3-b336-d7ff23997903"}


class Setup(ExitStack):
    """A folder, and the supervisors and players that a test starts for it."""

    def __init__(self, node, folder):
        super().__init__()
        self.folder = folder
        self._node = node
        self._logs = []

    def supervise(self, version, *flags, delay=0):
        self._version = version
        game = [self._node, PEERS / "server.cjs", version, delay]
        arguments = ["supervise", self.folder.path, *self.folder.flags, *flags, "--", *game]
        log = self.folder.path / f"supervisor{len(self._logs)}.log"
        self._logs.append(log)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        supervisor = Daemon(log, arguments, PINGSTONE, **quiet)
        self.callback(supervisor.stop)
        return supervisor.ready()

    def player(self):
        command = [self._node, PEERS / "player.cjs", str(self.folder.port), self._version]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        process = self.enter_context(subprocess.Popen(command, **pipes))
        self.callback(process.kill)
        return Player(process)

    def logs(self):
        return "".join(log.read_text() for log in self._logs)


class Player:
    def __init__(self, process):
        self._process = process

    def begin(self, line):
        self._process.stdin.write(line.encode() + b"\n")

    def result(self):
        assert select.select([self._process.stdout], [], [], 120)[0], "the player is stuck"
        return json.loads(self._process.stdout.readline())

    def visit(self, line="player_one"):
        self.begin(line)
        return self.result()


@pytest.fixture
def both_ways(program, tmp_path):
    """Runs a story for the hand-over and for the relay, side by side."""
    node = program("node")
    if not (PEERS / "node_modules").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make interop` first")

    def run(story, way):
        with Setup(node, ServerFolder(tmp_path / way, relays=way == "relay")) as setup:
            try:
                story(setup)
            finally:
                print(way, setup.logs(), sep="\n")
        assert "Traceback" not in setup.logs()

    def both_ways(story):
        with ThreadPoolExecutor() as pool:
            for outcome in [pool.submit(run, story, way) for way in ("hand-over", "relay")]:
                outcome.result()

    return both_ways


def wait_until_asleep(supervisor, times):
    eventually(lambda: supervisor.log.count("asleep") >= times, 60)


def test_a_player_waits_out_a_45_second_start_and_plays(both_ways):
    def story(setup):
        setup.supervise("1.21.4", delay=45)
        visit = setup.player().visit()
        assert visit["played"], visit
        assert visit["waited"] > 45
        assert visit["longestSilence"] < 30

    both_ways(story)


def test_a_stranger_cannot_wake_it_and_a_players_change_outlasts_its_sleep(both_ways):
    def story(setup):
        setup.folder.set_properties("white-list=true")
        setup.folder.write("whitelist.json", [PLAYER_ONE])
        supervisor = setup.supervise("1.16.5", "--idle", 1)
        player = setup.player()
        assert "not white-listed" in player.visit("stranger")["told"]
        assert setup.folder.status_when("sleeping") and not setup.folder.events()

        assert player.visit("player_one dig")["block"] == "grass_block"
        wait_until_asleep(supervisor, 1)
        assert setup.folder.status_when("sleeping").version == "1.16.5"
        assert player.visit("player_one look")["block"] == "air"
        assert len(setup.folder.events("started")) == 2

    both_ways(story)


def test_the_game_survives_our_death_and_its_own_and_sigterm_stops_it(both_ways):
    def story(setup):
        folder = setup.folder
        first = setup.supervise("1.8.8")
        player = setup.player()
        assert player.visit()["played"]
        first.process.kill()
        first.process.wait()

        second = setup.supervise("1.8.8")
        eventually(lambda: "the game is ready" in second.log)
        assert player.visit()["played"]
        assert len(folder.events("started")) == 1

        folder.kill_game()
        wait_until_asleep(second, 1)
        assert "ended without being asked to" in second.log
        player.begin("player_one stay")
        eventually(lambda: folder.status_when("running").players.online)
        assert second.stop() == 0
        assert "the game has stopped" in second.log
        assert player.result()

    both_ways(story)


def usage(pid):
    process = Path(f"/proc/{pid}")
    threads = list((process / "task").iterdir())
    return {
        "descriptors": len(list((process / "fd").iterdir())),
        "threads": len(threads),
        "children": len((process / f"task/{pid}/children").read_text().split()),
        "kilobytes": int((process / "statm").read_text().split()[1]) * 4,
    }


def test_cycles_leak_nothing(both_ways):
    def story(setup):
        supervisor = setup.supervise("1.8.8", "--idle", 0.01, "--on-stop", "true")
        player = setup.player()
        for cycle in range(1, CYCLES + 1):
            visit = player.visit()
            assert visit["played"], visit
            wait_until_asleep(supervisor, cycle)
            setup.folder.status_when("sleeping")
            if cycle == 3:
                early = usage(supervisor.process.pid)
        assert len(setup.folder.events("started")) == CYCLES
        assert supervisor.log.count("the game has stopped") == CYCLES
        eventually(lambda: usage(supervisor.process.pid)["descriptors"] <= early["descriptors"])
        late = usage(supervisor.process.pid)
        print(early, late)
        assert late["children"] == 0
        # asyncio's own pool of threads may have grown by one.
        assert late["threads"] <= early["threads"] + 1
        assert late["kilobytes"] < early["kilobytes"] + 1500

    both_ways(story)
