"""The files in deploy/ name commands, flags, variables and files that exist."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from pingstone import cli

pytestmark = pytest.mark.interop

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
UNITS = sorted(DEPLOY.glob("systemd/*.service"))


def command_lines():
    """Each command line, with the text around it in which its variables stand."""
    for line in re.findall(r"^CMD (.*)", DOCKERFILE, re.MULTILINE):
        yield json.loads(line), DOCKERFILE
    for unit in UNITS:
        text = unit.read_text()
        yield shlex.split(re.search(r"^ExecStart=\S+ (.*)", text, re.MULTILINE)[1]), text
    for path in sorted(DEPLOY.glob("compose*.yml")):
        for service in yaml.safe_load(path.read_text())["services"].values():
            if "command" not in service:
                continue  # It runs someone else's image.
            yield service["command"], str(service)
            _, program, *arguments = service.get("healthcheck", {"test": ["NONE", ""]})["test"]
            if program == "pingstone":
                yield arguments, ""


LINES = list(command_lines())


@pytest.mark.parametrize(("line", "surroundings"), LINES, ids=[line[0] for line, _ in LINES])
def test_a_command_line_is_understood(line, surroundings, tmp_path):
    name, *arguments = line
    (tmp_path / "servers.txt").touch()
    here = {"": tmp_path, ".txt": tmp_path / "servers.txt", ".db": tmp_path / "db"}
    here[".toml"] = tmp_path / "servers.toml"
    arguments = [str(here[Path(each).suffix]) if each[0] == "/" else each for each in arguments]
    command = cli.pingstone.get_command(None, name)
    assert command.make_context(name, arguments).args == []
    flags = {flag for parameter in command.params for flag in parameter.opts}
    for variable in re.findall(r"PINGSTONE_([A-Z_]+)", surroundings):
        assert "--" + variable.lower().replace("_", "-") in flags


def test_the_image_has_every_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = re.search(r'"/build\[(.*)\]"', DOCKERFILE)[1].split(",")
    assert set(extras) == set(project["optional-dependencies"])


def test_systemd_accepts_the_units(program, tmp_path):
    for unit in UNITS:
        text = unit.read_text().replace("/opt/pingstone/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(text)
    command = [program("systemd-analyze"), "verify", *tmp_path.iterdir()]
    result = subprocess.run(command, capture_output=True, text=True)
    # A misspelt key is only a warning.
    assert result.returncode == 0 and str(tmp_path) not in result.stderr, result.stderr
