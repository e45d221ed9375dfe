"""Runs the examples in the manual, with a fake server in place of mc.example.org."""

import re
import shlex
from pathlib import Path

import pytest

from pingstone import Listing, cli
from pingstone.testing import FakeServer
from tests.support import commands, wire

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)

PROGRAMS = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
SHELL = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
COMMANDS = re.findall(r"^pingstone (.*)", SHELL, re.MULTILINE)


@pytest.fixture(scope="module")
def address():
    with FakeServer(Listing(players=["player_one"], icon=wire.image())) as server:
        yield server.address


def test_the_examples_were_found():
    assert len(PROGRAMS) > 5 and len(COMMANDS) > 5


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_program(program, address, capsys):
    exec(program.replace("mc.example.org", address), {})
    assert capsys.readouterr().out or "assert" in program


@pytest.mark.parametrize("line", COMMANDS)
def test_command(line, address, tmp_path):
    name, *arguments = shlex.split(line.replace("mc.example.org", address), comments=True)
    if name in ("serve", "supervise", "monitor", "api", "watch", "demo"):
        # These would take a default port and keep running, so only their flags are tried.
        assert cli.pingstone.get_command(None, name).make_context(name, arguments).args == []
        return
    (tmp_path / "servers.txt").write_text(address)
    result = commands.run(name, *arguments, cwd=tmp_path)
    assert result.returncode == 0 and address in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
