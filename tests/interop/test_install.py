"""What a user installs works away from the checkout: every command does its main job."""

import json
import re
import socket
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from select import select

import pytest
from PIL import Image

import pingstone
from tests.support import minetrack, servers
from tests.support.supervised import GAME, ServerFolder

pytestmark = pytest.mark.interop

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# These come from the large font file, and not from the small one.
MOTD = "Maple 楓の谷"


class Installation:
    """A fresh environment with pingstone in it, and a note of the commands that have been run."""

    def __init__(self, folder, daemon):
        self.folder, self._daemon, self.used = folder, daemon, set()
        self.command = folder / "env/bin/pingstone"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)

    def install(self, *requirements, is_pinned=True):
        target = ["--python", self.folder / "env/bin/python"]
        pinned = ["--constraint", ROOT / "requirements-dev.txt"] if is_pinned else []
        subprocess.run(
            [*PIP, *target, "install", "--no-compile", *pinned, *requirements], check=True
        )

    def megabytes(self):
        """The size of what is installed, without bytecode."""
        files = (path for path in (self.folder / "env/lib").rglob("*") if path.is_file())
        return sum(path.stat().st_size for path in files if path.suffix != ".pyc") / 1e6

    def run(self, *arguments, status=0):
        self.used.add(arguments[0])
        command = [self.command, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=90
        )
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    def start(self, *arguments):
        self.used.add(arguments[0])
        return self._daemon(
            *arguments, program=[self.command], cwd=self.folder, stdin=subprocess.DEVNULL
        )

    def first_line(self, *arguments, meanwhile=lambda: None):
        """The first line of JSON from a command that would go on."""
        self.used.add(arguments[0])
        with subprocess.Popen([self.command, *arguments], stdout=subprocess.PIPE) as process:
            try:
                for _ in range(300):
                    meanwhile()
                    if select([process.stdout], [], [], 0.1)[0]:
                        return json.loads(process.stdout.readline())
                pytest.fail(f"{arguments[0]} printed nothing")
            finally:
                process.terminate()

    def add_extra(self, extra, *arguments):
        """Run a command that lacks `extra`, and install what its message says to."""
        advice = re.search(r'pip install "([^"]+)"', self.run(*arguments, status=2))
        assert advice[1] == f"pingstone[{extra}]"
        self.install(advice[1])


def wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    return f"git+{ROOT.as_uri()}"


def announce_a_game():
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
        sock.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
        sock.sendto(b"[MOTD]My world[/MOTD][AD]4321[/AD]", ("224.0.2.60", 4445))


def left_of_the_bars(card):
    """A card's pixels, without those that depend on the latency."""
    return Image.open(BytesIO(card)).crop((0, 0, 500, 72)).tobytes()


def use_without_extras(installed, address):
    assert "Maple Hollow" in installed.run("demo")
    for name in ("status", "query"):
        assert json.loads(installed.run(name, address, "--json"))["motd"] == MOTD
    assert json.loads(installed.run("doctor", address, "--json"))["online"]
    assert installed.first_line("watch", address, "--json")["kind"] == "first"
    (installed.folder / "servers.txt").write_text(address)
    assert json.loads(installed.run("check", "--file", "servers.txt"))["online"]
    listen = "lan", "--interface", "127.0.0.1", "--json", "--timeout", "60"
    assert installed.first_line(*listen, meanwhile=announce_a_game)["motd"] == "My world"

    installed.run("check", address, "--card", "card.png")
    drawn = (installed.folder / "card.png").read_bytes()
    assert left_of_the_bars(drawn) == left_of_the_bars(pingstone.card(pingstone.check(address)))

    pings, listed = minetrack.write_minetrack(installed.folder, servers=1, days=2)
    installed.run("history", "import", pings, "--list", listed, "--db", "imported.db")
    installed.run("history", "backup", "copy.db", "--db", "imported.db")
    assert "Maple Hollow" in installed.run("history", "export", "--db", "copy.db")

    world = ServerFolder(installed.folder / "world", relays=True)
    supervisor = installed.start("supervise", world.path, *world.flags, "--", *GAME)
    try:
        world.join().expect_play()
    finally:
        world.disconnect_players()
    assert supervisor.stop() == 0


def assert_page_is_whole(site, path, words):
    page = site.text(path)
    assert words in page
    assets = re.findall(r'(?:href|src)="[./]*(static/[^"]+)"', page)
    assert len(assets) > 3
    assert {site.get(f"/{asset}")[0] for asset in assets} == {200}


def use_api(installed, address):
    installed.add_extra("api", "api", "--port", 0)
    api = installed.start("api", "--port", 0, "--allow-private")
    assert api.json(f"/v2/status/java/{address}")["motd"]["clean"] == MOTD
    assert_page_is_whole(api, f"/?address={address}", MOTD)
    for route in ("/v1/card/", "/v2/widget/java/", "/icon/"):
        assert api.get(route + address)[1].startswith(b"\x89PNG")


def use_monitor(installed, _address):
    installed.add_extra("monitor", "monitor", "servers.txt", "--port", 0)
    monitor = installed.start("monitor", "servers.txt", "--port", 0, "--interval", 0.2)
    servers.eventually(lambda: monitor.json("/api/servers")["servers"][0]["online"])
    server_id = monitor.json("/api/servers")["servers"][0]["id"]
    for path in ("/", f"/servers/{server_id}"):
        assert_page_is_whole(monitor, path, MOTD)
    assert_page_is_whole(monitor, "/compare", "uplot")
    assert "MIT" in monitor.text("/static/uplot/LICENSE")
    assert monitor.stop() == 0


# The two orders show that each extra is enough by itself.
@pytest.mark.parametrize(
    ("source", "extras"),
    [(wheel, (use_api, use_monitor)), (git_url, (use_monitor, use_api))],
    ids=["wheel", "git"],
)
def test_every_command(source, extras, tmp_path, daemon, monkeypatch):
    # Only what is imported gets compiled, and only once.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    installed = Installation(tmp_path, daemon)
    installed.install(source(tmp_path))
    commands = re.findall(r"^  (\w+)  ", installed.run("--help"), re.MULTILINE)
    flags = "--host", "127.0.0.1", "--port", 0, "--query", "--motd", MOTD
    address = installed.start("serve", *flags).address

    assert installed.megabytes() <= 40
    use_without_extras(installed, address)
    for use in extras:
        use(installed, address)
    socks = "check", address, f"--socks=socks5://{address}"
    assert 'pip install "pingstone[socks]"' in installed.run(*socks, status=2)

    assert set(commands) == installed.used - {"--help"}


# What each program pins, of the packages that we need, directly or not, or use if they are there.
PINS = {
    "Red 3.5.24": "click==8.1.8 markdown-it-py==3.0.0 mdurl==0.1.2 psutil==7.2.2 pygments==2.19.2 "
    "rich==14.3.3 typing-extensions==4.13.2 uvloop==0.21.0",
    "Home Assistant 2026.12": "aiodns==4.0.4 cffi==2.0.0 h11==0.16.0 pillow==13.0.0 "
    "psutil-home-assistant==0.0.1 pycares>=5.2.1",
}


@pytest.mark.parametrize("program", PINS)
def test_beside_the_pins_of_another_program(program, tmp_path, daemon):
    installed = Installation(tmp_path, daemon)
    installed.install(wheel(tmp_path), *PINS[program].split(), is_pinned=False)
    flags = "--host", "127.0.0.1", "--port", 0, "--motd", MOTD
    address = installed.start("serve", *flags).address
    report = installed.run("check", address, "--json", "--card", "card.png")
    assert json.loads(report)["motd"] == MOTD
    with Image.open(tmp_path / "card.png") as card:
        assert card.size == (610, 72)
