"""`supervise` with flying-squid as the game and minecraft-protocol as the player."""

import json
import os
import select
import shlex
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.commands import PINGSTONE, Daemon
from tests.support.servers import eventually
from tests.support.supervised import ServerFolder, ServersFile

pytestmark = pytest.mark.interop

PEERS = Path(__file__).with_name("game")
# Each start of flying-squid takes two seconds of a core. `SUPERVISE_CYCLES=50` is the full test,
# and tests/supervisor always runs that many with a lighter game.
CYCLES = int(os.environ.get("SUPERVISE_CYCLES", "10"))
PLAYER_ONE = {"name": "player_one", "uuid": "2464a131-7756-30c3-b336-d7ff23997903"}
LOOP = "while true; do\n  SQUID\n  sleep 3\ndone"


class Setup(ExitStack):
    """A folder, and the supervisors and players that a test starts for it."""

    def __init__(self, node, folder, version=None):
        super().__init__()
        self.folder = folder
        self._node = node
        self._version = version
        self._logs = []

    def supervise(self, version, *flags, delay=0, script=None):
        self._version = version
        game = [self._node, PEERS / "server.cjs", version, delay]
        if script:
            game = self.folder.script(script.replace("SQUID", shlex.join(map(str, game))))
        arguments = ["supervise", self.folder.path, *self.folder.flags, *flags, "--", *game]
        log = self.folder.path / f"supervisor{len(self._logs)}.log"
        self._logs.append(log)
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        supervisor = Daemon(log, arguments, PINGSTONE, **quiet)
        self.callback(supervisor.stop)
        return supervisor.ready()

    def supervise_file(self, file, version):
        self._version = version
        file.save()
        self._logs.append(file.path.with_suffix(".log"))
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        supervisor = Daemon(self._logs[-1], ["supervise", "--config", file.path], **quiet)
        self.callback(supervisor.stop)
        return supervisor.ready()

    def player(self, host="127.0.0.1"):
        command = [self._node, PEERS / "player.cjs", str(self.folder.port), self._version, host]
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
def node(program):
    if not (PEERS / "node_modules").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make interop` first")
    return program("node")


@pytest.fixture
def both_ways(node, tmp_path):
    """Runs a story for the hand-over and for the relay, side by side."""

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


def test_under_a_looping_script_a_players_change_outlasts_its_sleep(both_ways):
    def story(setup):
        setup.folder.set_properties("white-list=true")
        setup.folder.write("whitelist.json", [PLAYER_ONE])
        supervisor = setup.supervise("1.16.5", "--idle", 1, script=LOOP)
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


@pytest.fixture
def container(program, tmp_path_factory):
    """Makes a real container, whose programs are this machine's. Gives Podman's command."""
    home = tmp_path_factory.mktemp("podman")
    # Podman refuses a long path for its running state.
    with TemporaryDirectory() as state:
        podman = [program("podman"), "--root", str(home / "root"), "--runroot", state]
        podman += ["--runtime", program("runc"), "--storage-driver", "vfs"]
        podman += ["--cgroup-manager", "cgroupfs", "--events-backend", "file"]

        def container(name, folder, command):
            with tarfile.open(home / "image.tar", "w") as image:
                image.add(home, "data", recursive=False)
            subprocess.run([*podman, "import", home / "image.tar", "empty"], check=True)
            shared = {
                "/usr",
                "/lib",
                "/lib64",
                "/etc/ssl",
                PEERS,
                (PEERS / "node_modules").resolve(),
            }
            options = [f"--volume={each}:{each}:ro" for each in shared if Path(each).exists()]
            options += [f"--volume={Path(command[0]).resolve()}:/program:ro"]
            options += [f"--volume={folder}:/data", "--workdir=/data", "--network=host"]
            options += ["--pull=never", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
            create = ["create", "--name", name, *options, "empty", "/program", *command[1:]]
            subprocess.run([*podman, *create], check=True)
            return podman

        yield container
        subprocess.run([*podman, "rm", "--all", "--force", "--time=0"], check=True)


def test_two_worlds_behind_one_port_and_one_in_a_slow_container(node, container, tmp_path):
    def state():
        inspect = [*podman, "inspect", "--format={{.State.Status}}", "boxed"]
        return subprocess.run(inspect, capture_output=True, text=True).stdout.strip()

    file, squid = ServersFile(tmp_path), [node, str(PEERS / "server.cjs"), "1.16.5"]
    plain, boxed = file.add("plain", command=squid, idle=1), file.add_external("boxed", idle=1)
    podman = container("boxed", boxed.path, [*squid, "32"])
    file.tables["boxed"]["start"] = shlex.join([*podman, "start", "boxed"])
    file.tables["boxed"]["stop"] = shlex.join([*podman, "stop", "--time=60", "boxed"])
    with Setup(node, plain) as setup:
        supervisor = setup.supervise_file(file, "1.16.5")
        setup.callback(lambda: print(setup.logs()))
        to_plain, to_boxed = setup.player(plain.host), setup.player(boxed.host)
        assert to_plain.visit("player_one dig")["block"] == "grass_block"
        assert state() == "created"
        to_boxed.begin("player_two look")
        eventually(lambda: "[plain] asleep" in supervisor.log, 60)
        visit = to_boxed.result()
        assert visit["played"] and visit["waited"] > 30 > visit["longestSilence"], visit
        assert visit["block"] == "grass_block" and len(plain.events("started")) == 1

        eventually(lambda: "[boxed] asleep" in supervisor.log, 60)
        assert state() == "exited"
        assert to_plain.visit("player_one look")["block"] == "air"
        assert boxed.status_when("sleeping").version == "1.16.5"
        assert len(boxed.events("started")) == 1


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
        eventually(lambda: usage(supervisor.process.pid)["children"] == 0)
        late = usage(supervisor.process.pid)
        print(early, late)
        # asyncio's own pool of threads may have grown a little.
        assert late["threads"] <= early["threads"] + 2
        assert late["kilobytes"] < early["kilobytes"] + 2500

    both_ways(story)
