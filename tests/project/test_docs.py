"""Runs the examples in the manual, with a fake server in place of mc.example.org."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import click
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
    line = line.partition(" && ")[0].replace("mc.example.org", address)
    name, *arguments = shlex.split(line, comments=True)
    if name not in ("status", "query", "check", "doctor"):
        # The others would keep running, or need a user's files, so only their flags are tried.
        command = cli.pingstone.get_command(None, name)
        if isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        flags = list(takewhile(lambda argument: argument != "--", arguments))
        assert command.make_parser(click.Context(command)).parse_args(flags)[1] == []
        return
    (tmp_path / "servers.txt").write_text(address)
    result = commands.run(name, *arguments, cwd=tmp_path)
    assert result.returncode == 0 and (address in result.stdout) != ("--quiet" in arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
