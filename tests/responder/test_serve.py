import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pingstone
from pingstone.responder.settings import Source
from pingstone.testing import FakeServer
from tests.support import client, commands, servers, wire
from tests.support.ports import unused_port
from tests.support.servers import eventually

LOOPBACK = ("--host", "127.0.0.1", "--port", 0)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "server").mkdir()
    return tmp_path / "server"


def write(folder, text, encoding="utf-8"):
    (folder / "server.properties").write_bytes(text.encode(encoding))


def test_a_folder_as_the_game_leaves_it(daemon, folder):
    lines = ["\ufeff#Minecraft server properties", "server-ip=127.0.0.1", "server-port=0"]
    lines += [r"motd=\u00A7aCafé \uD83C\uDF41\nTwo\: \\", "max-players = 7 ", "level-name=valley"]
    write(folder, "\r\n".join([*lines, "enable-query=TRUE", "enforce-secure-profile=true"]))
    (folder / "server-icon.png").write_bytes(wire.image((128, 128), "JPEG"))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    server = daemon("serve", folder, "--version", "Asleep")
    report = pingstone.check(server.address, query=True, protocol=340)
    assert (report.motd, report.players_max, report.map) == ("Café 🍁\nTwo: \\", 7, "valley")
    assert (report.version, report.protocol, report.enforces_secure_chat) == ("Asleep", 340, True)
    assert report.favicon and server.stop() == 0
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_settings(folder):
    def load(text, **flags):
        write(folder, text)
        return Source(folder, flags).load()

    assert load("motd=file\nserver-port=1", motd="flag").listing.motd == "flag"
    assert load("enable-query=true\nquery.port=7").ports.query_port == 7
    assert not load("enable-query=true\nquery.port=0").ports.query
    assert not load("enable-query=yes\nquery.port=7").ports.query_port
    assert not load("online-mode=false").listing.enforces_secure_chat
    assert load("status-contact-details=a@b.test").listing.extra == {"contact": "a@b.test"}


def test_hidden_players_are_still_counted_and_in_query(daemon, folder):
    write(folder, "hide-online-players=true\nenable-query=true")
    address = daemon("serve", folder, *LOOPBACK, "--player", "a").address
    assert pingstone.status(address).players == pingstone.Players(1, 20)
    assert pingstone.query(address).players.names == ("a",)


def test_status_can_be_off_while_query_is_on(daemon, folder):
    write(folder, "enable-status=false\nenable-query=true")
    server = daemon("serve", folder, *LOOPBACK)
    assert pingstone.check(server.address, edition="java").error.kind == "closed"
    assert pingstone.query(server.address).map == "world"


@pytest.mark.parametrize(
    ("text", "encoding", "motd", "warning"),
    [
        ("motd=§aCafé", "latin-1", "§aCafé", "Latin-1"),
        ("motd=Café", "utf-16", "Café", "the game cannot read"),
        ("motd=Café", "utf-16-le", "A Minecraft Server", "Latin-1"),
        ("motd=a", "utf-16-le", "A Minecraft Server", "the game cannot read"),
        ("motd=" + "a" * 40_000, "utf-8", "a" * 256, "too long"),
        ("", "utf-8", "A Minecraft Server", "no settings"),
    ],
    ids=range(6),
)
def test_a_file_that_the_game_starts_with_gives_a_warning(folder, text, encoding, motd, warning):
    write(folder, text, encoding)
    settings = Source(folder, {}).load()
    assert settings.listing.motd == motd
    assert warning in settings.warnings[0] and "server.properties" in settings.warnings[0]


@pytest.mark.parametrize("value", ["twenty", "7.0", "1_000", "0x10", "2147483648", "9" * 5000])
def test_a_bad_number_gives_the_default(folder, value):
    write(folder, f"max-players={value}\nserver-port={value}\nquery.port={value}")
    settings = Source(folder, {}).load()
    assert (settings.listing.players_max, settings.ports.port) == (20, 25565)
    assert len(settings.warnings) == 3 and "max-players" in settings.warnings[2]


ICON = wire.image()


@pytest.mark.parametrize(
    "icon", [b"", b"junk", ICON[:60], ICON[:50] + b"\xff" * 8 + ICON[58:]], ids=range(4)
)
def test_a_broken_icon_gives_none(folder, icon):
    write(folder, "motd=a")
    (folder / "server-icon.png").write_bytes(icon)
    settings = Source(folder, {}).load()
    assert settings.listing.icon is None and "server-icon.png" in settings.warnings[0]
    with pytest.raises(ValueError, match=r"server-icon\.png"):
        Source(folder, {"icon": folder / "server-icon.png"}).load()


def test_the_worlds_icon_stands_in_for_the_servers(folder):
    write(folder, "level-name=valley")
    (folder / "valley").mkdir()
    (folder / "valley" / "icon.png").write_bytes(ICON)
    assert Source(folder, {}).load().listing.icon == ICON


@pytest.mark.parametrize(
    ("text", "words"), [("motd=\\u12", "escape"), ("server-port=70000", "server-port")]
)
def test_what_stops_the_game_is_refused(folder, text, words):
    write(folder, text)
    with pytest.raises(ValueError, match=rf"server\.properties.*{words}"):
        Source(folder, {}).load()


def test_a_folder_without_the_file_is_wrong_usage(folder):
    result = commands.run("serve", folder, *LOOPBACK)
    assert result.returncode == 2 and "server.properties" in result.stderr


def test_exit_on_join_sleeps_until_someone_whom_the_game_admits_joins(daemon, folder):
    write(folder, "motd=Café\nmax-players=twenty\nwhite-list=true", "latin-1")
    (folder / "server-icon.png").touch()
    server = daemon("serve", folder, *LOOPBACK, "--exit-on-join", "--bedrock-port", 0)
    report = pingstone.check(server.address)
    assert (report.condition, report.motd, report.players_max) == ("sleeping", "Café", 20)
    assert server.log.count("warning") == 3
    nameless = client.exchange(server.port, wire.handshake(intent=2), half_close=True)
    assert client.document(nameless) == {"text": "Invalid player data"}
    assert "not white-listed" in client.join(server.port)["text"]
    assert pingstone.status(server.address, legacy=True).players.max == 20
    (folder / "ops.json").write_text(f'[{{"uuid": "{wire.UUID}", "name": "Player_One"}}]')
    assert "Try again" in client.join(server.port)["text"]
    assert server.process.wait(20) == 10


@pytest.mark.parametrize(
    ("flags", "condition"), [((), "running"), (("--condition", "starting"), "starting")]
)
def test_only_the_flag_changes_a_plain_serves_condition(daemon, flags, condition):
    server = daemon("serve", *LOOPBACK, "--motd", "Offline", "--version", "Offline", *flags)
    assert pingstone.check(server.address).condition == condition


def test_a_port_in_use(start):
    result = commands.run("serve", "--host", "127.0.0.1", "--port", start(servers.silent).port)
    assert result.returncode == 1 and "already in use" in result.stderr


def test_every_address_means_both_families(daemon):
    port = daemon("serve", "--port", 0, "--query").port
    for host in ("127.0.0.1", "[::1]"):
        assert pingstone.check(f"{host}:{port}", query=True).host_port == port


def test_edits_are_picked_up_and_broken_ones_are_not(daemon, folder, start):
    write(folder, "motd=One\nserver-port=0")
    server = daemon("serve", folder, "--host", "127.0.0.1")
    write(folder, "motd=Two\nserver-port=0")
    eventually(lambda: pingstone.check(server.address).motd == "Two")
    for broken, words in (
        ("server-port=0\nlevel-name=\\u12", "escape"),
        (f"server-port={start(servers.silent).port}", "in use"),
    ):
        write(folder, f"motd=Three\n{broken}")
        eventually(lambda words=words: words in server.log)
        assert pingstone.check(server.address).motd == "Two"
    write(folder, "")
    eventually(lambda: "no settings" in server.log)
    assert pingstone.check(server.address).motd == "Two"
    write(folder, f"motd=Four\nserver-port={(port := unused_port())}")
    eventually(lambda: pingstone.check(f"127.0.0.1:{port}").motd == "Four")


def test_a_mirror_keeps_the_last_status_with_no_players(daemon):
    extra = {"modinfo": {"modList": [{"modid": "a", "version": "1"}]}}
    listing = pingstone.Listing(
        "§aReal", players=["a"], icon=wire.image(), protocol=340, extra=extra
    )
    with FakeServer(listing) as real:
        mirror = daemon("serve", *LOOPBACK, "--mirror", real.address, "--mirror-interval", 0.1)
        eventually(lambda: "mirroring" in mirror.log)
        assert pingstone.status(mirror.address).raw == pingstone.status(real.address).raw
    eventually(lambda: "is away" in mirror.log)
    status = pingstone.status(mirror.address)
    assert (status.motd.legacy(), status.icon) == ("§aReal", listing.icon)
    assert (status.players, status.condition) == (pingstone.Players(0, 20), "stopped")


def test_a_mirror_leaves_out_what_the_game_would_refuse(daemon, start):
    real = start(servers.java(padding="x" * 50_000, favicon=wire.data_uri(wire.image((8, 8)))))
    mirror = daemon("serve", *LOOPBACK, "--mirror", real.address)
    eventually(lambda: "mirroring" in mirror.log)
    assert pingstone.status(mirror.address).motd.plain() == "Maple Hollow"
    assert {f.severity for f in pingstone.diagnose(mirror.address).findings} == {"info"}


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for a Unix shell")
def test_the_documented_recipe_wakes_the_real_server(folder, start):
    manual = Path(__file__).parents[2].joinpath("docs/responder.md").read_text()
    recipe = re.search(r"```sh\n(while pingstone serve.*?)```", manual, re.DOTALL)[1]
    write(folder, f"server-ip=127.0.0.1\nserver-port={(port := unused_port())}\nmotd=Asleep")
    # In place of the game: it must get the port, and then it stops the loop.
    listen = f'import socket; socket.create_server(("127.0.0.1", {port}))'
    java = f"#!/bin/sh\n{sys.executable} -c '{listen}'"
    (folder / "java").write_text(f'{java} && echo "java $*"\nkill $PPID\n')
    (folder / "java").chmod(0o755)
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = ["sh", "-c", recipe]
    with subprocess.Popen(shell, cwd=folder, env=os.environ | {"PATH": path}, stdout=-1) as loop:
        try:
            assert pingstone.check(f"127.0.0.1:{port}", wait=30).online
            assert "Try again" in client.join(port)["text"]
            assert loop.communicate(timeout=20)[0].startswith(b"java -jar")
        finally:
            loop.kill()
