"""What is wrong with a file for `--config` is refused at the outset, with its table and key."""

import pytest

from pingstone.apps.supervisor.config_file import follow, read_setup
from tests.support.commands import run
from tests.support.manual import ROOT, Page
from tests.support.supervised import ServersFile

COMMANDLESS = {"command": None, "directory": None}


@pytest.fixture
def file(tmp_path):
    file = ServersFile(tmp_path)
    file.add("red", server_port=25001)
    file.add("blue")
    return file


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"idel": 5}, "idel: unknown key"),
        ({"port": 5}, "port: this key has no meaning beside command"),
        ({"start": "docker start blue"}, "start: this key has no meaning beside command"),
        ({"idle": "10m"}, "idle: Expected `float`"),
        ({"idle": 0}, "idle: Expected `float` > 0"),
        ({"command": "java -jar server.jar"}, "command: Expected `array`"),
        ({"command": []}, "command: this kind of server needs it"),
        ({"hosts": ["RED.test."]}, r"hosts: the host red.test is taken by \[servers.red\]"),
        ({"hosts": ["blue.test:25565"]}, "hosts: 'blue.test:25565' is not a name without a port"),
        ({"hosts": ["blue.*"]}, "hosts: "),
        ({"hosts": None}, "hosts: give the names"),
        ({"directory": "blue/../red"}, "directory: the folder .* is taken by"),
        ({"directory": "gone"}, "directory: .*gone is not a folder"),
        ({"server_port": 25001}, "server_port: port 25001 is taken by"),
        (COMMANDLESS | {"address": "localhost:25001"}, "address: port 25001 is taken by"),
        (COMMANDLESS | {"address": "a b"}, "address: 'a b' is not an address"),
        (COMMANDLESS | {"address": "a", "start": "true"}, "stop: this kind of server needs it"),
        (COMMANDLESS, "needs a command, or else an address"),
    ],
)
def test_a_bad_table(file, keys, message):
    table = file.tables["blue"] | keys
    file.tables["blue"] = {key: value for key, value in table.items() if value is not None}
    file.save()
    with pytest.raises(ValueError, match=rf"servers.toml: \[servers.blue\] {message}"):
        follow(file.path, {})


def test_a_game_on_our_own_port(file):
    file.tables["blue"]["server_port"] = file.port
    file.save()
    result = run("supervise", "--config", file.path)
    assert result.returncode == 2 and f"server_port: {file.port} is our port" in result.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "names no server"),
        (b"max_runing = 2", "max_runing: unknown key"),
        (b"[servers.a", r"\(at end of document\)"),
        (b'[servers."../a"]', "needs a name"),
        (b"[servers.exit]", "needs a name"),
        ("[servers.a]".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file(file, data, message):
    file.path.write_bytes(data)
    with pytest.raises(ValueError, match=message):
        follow(file.path, {})


def test_a_file_as_windows_saves_it_and_flags_as_defaults(file):
    file.tables["red"]["idle"] = 5
    file.save()
    clean = read_setup(file.path, {"idle": 7})
    file.path.write_bytes(file.path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_setup(file.path, {"idle": 7}) == clean
    assert [each.idle for each in clean.servers] == [5, 7]


def test_the_manuals_file_and_the_one_to_deploy(file):
    file.path.write_text(Page("docs/supervise.md").blocks("toml")[0].text)
    assert [each.is_always_on for each in read_setup(file.path, {}).servers] == [False, False, True]
    servers = read_setup(ROOT / "deploy/servers/servers.toml", {}).servers
    compose = (ROOT / "deploy/compose.servers.yml").read_text()
    for each in servers:
        assert f'SERVER_PORT: "{each.address.split(":")[1]}"' in compose
        assert f"container_name: {each.start.split()[-1]}" in compose
