"""The commands of the guide to sleeping servers, with flying-squid as the game."""

import re
import shlex
import subprocess
import tarfile
from contextlib import ExitStack

import pytest
from PIL import Image

from tests.interop.test_supervise import PEERS, Setup, node  # noqa: F401
from tests.support.commands import Daemon, run
from tests.support.manual import Page
from tests.support.ports import unused_port
from tests.support.servers import eventually
from tests.support.supervised import ServerFolder

pytestmark = pytest.mark.interop


def test_the_guide(node, tmp_path):  # noqa: F811
    page = Page("docs/guides/sleeping-servers.md")
    survival, creative = (ServerFolder(tmp_path / name, False) for name in ("survival", "creative"))
    for folder in (survival, creative):
        folder.script(shlex.join([node, str(PEERS / "server.cjs"), "1.16.5"]))
    survival.set_properties("motd=§aMaple Hollow")
    port = str(survival.port)
    commands = [[word.replace("25565", port) for word in each] for each in page.commands()]
    single, check, backup, end, several, say = commands
    page.write_files(tmp_path, {"port = 25565": f'port = {port}\nhost = "127.0.0.1"'})

    def supervise(arguments):
        options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        supervisor = Daemon(tmp_path / f"{len(arguments)}.log", arguments, **options)
        stack.callback(supervisor.stop)
        return supervisor.ready()

    with Setup(node, survival, "1.16.5") as setup, ExitStack() as stack:
        first = supervise(single)
        assert "Sleeping" in run(*check, cwd=tmp_path).stdout
        with Image.open(tmp_path / "sleeping.png") as picture:
            assert picture.format == "PNG"
        assert setup.player().visit("player_one dig")["played"]
        eventually(lambda: "asleep" in first.log, 60)
        assert run(*backup, cwd=tmp_path).returncode == 0
        with tarfile.open(tmp_path / "survival.tar.gz") as archive:
            assert "world/level.dat" in archive.getnames()
        assert run(*end, cwd=tmp_path).returncode == 0 == first.process.wait(20)

        survival.game_port = unused_port()
        survival.set_properties()
        second = supervise(several)
        assert setup.player("survival.example.org").visit("player_one look")["block"] == "air"
        setup.player("creative.example.org").begin("player_two stay")
        eventually(lambda: "[creative] the game is ready" in second.log, 60)
        assert run(*say, cwd=tmp_path).returncode == 0
        logged = without_numbers(first.log + second.log)
    for block in page.blocks("text"):
        assert set(without_numbers(block.text)) <= set(logged)


def without_numbers(log):
    return re.sub(r"\d[\d.]*|\*", "N", log).splitlines()
