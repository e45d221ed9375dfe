"""Runs the examples in the pages and docstrings, with a fake server in place of mc.example.org."""

import ast
import asyncio
import inspect
import re
from itertools import takewhile

import click
import pytest

import pingstone
from pingstone import Listing, cli
from pingstone.testing import FakeServer
from tests.support import commands, wire
from tests.support.manual import ROOT, all_pages, blocks_in
from tools.manual.public import public_names

PAGES = all_pages()


def blocks_to_run(language):
    for page in PAGES:
        for number, block in enumerate(page.blocks(language), 1):
            if block.note != "tested elsewhere":
                yield page, block, f"{page.name}:{number}"


def docstring_examples():
    # The blocking and the asyncio form of a call may share their docstring.
    owners = {name.description: name.path for name in public_names()}
    for description, path in owners.items():
        for block in blocks_in(description):
            if block.language == "python":
                yield pytest.param(None, block, id=path)


PROGRAMS = [pytest.param(page, block, id=name) for page, block, name in blocks_to_run("python")]
COMMANDS = [
    pytest.param(page, command, id=f"{page.name}:{' '.join(command)}")
    for page, block, _ in blocks_to_run("sh")
    for command in block.commands()
]


@pytest.fixture(scope="module")
def address():
    with FakeServer(Listing(players=["player_one"], icon=wire.image()), bedrock=True) as server:
        yield server.address


def with_our_server(text, address):
    """Every example host becomes our own server, so that no test looks a name up."""
    return re.sub(r"(?<![\w./@-])(?:\w+\.)+example\.(?:org|com|net)(?::\d+)?", address, text)


def prepare(folder, page, address):
    (folder / "servers.txt").write_text(address)
    if page:
        page.write_files(folder)
    for path in folder.rglob("*.*"):
        path.write_text(with_our_server(path.read_text("utf-8"), address), "utf-8")


def test_the_examples_were_found():
    assert len(PROGRAMS) > 5 and len(COMMANDS) > 5 and list(docstring_examples())


@pytest.mark.parametrize(("page", "block"), [*PROGRAMS, *docstring_examples()])
def test_program(page, block, address, capsys, tmp_path, monkeypatch, use_name_server, name_server):
    use_name_server(name_server({}))
    monkeypatch.chdir(tmp_path)
    prepare(tmp_path, page, address)
    files = set(tmp_path.iterdir())
    program = block.text.replace("mc.example.org", address)
    code = compile(program, "<example>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    outcome = eval(code, {"pingstone": pingstone, "__name__": "__main__"})
    if inspect.iscoroutine(outcome):
        asyncio.run(outcome)
    assert capsys.readouterr().out or "assert" in program or set(tmp_path.iterdir()) > files


@pytest.mark.parametrize(("page", "words"), COMMANDS)
def test_command(page, words, address, tmp_path):
    name, *arguments = [with_our_server(word, address) for word in words]
    if name not in ("status", "query", "check", "doctor"):
        # The others would keep running, or need a user's files, so only their flags are tried.
        command = cli.pingstone.get_command(None, name)
        if isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        flags = list(takewhile(lambda argument: argument != "--", arguments))
        assert command.make_parser(click.Context(command)).parse_args(flags)[1] == []
        return
    assert {address, "--file", "-f"} & set(arguments), "examples ask only hosts of example.org"
    prepare(tmp_path, page, address)
    result = commands.run(name, *arguments, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert bool(result.stdout) != ("--quiet" in arguments)


def test_every_guide_has_a_test_of_its_own():
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    for page in PAGES:
        if page.name.startswith("docs/guides/") or "<!-- tested elsewhere -->\n" in page.text:
            assert f'"{page.name}"' in tests, f"no test reads {page.name}"
