"""The commands' flags, run in this process."""

import json

import click
import pytest
from click.shell_completion import BashComplete

from pingstone.cli import output, pingstone
from tests.conditions.samples import reply
from tests.support import servers, wire
from tests.support.command import IS_OLD_CLICK


@pytest.fixture
def stand_in(start):
    return lambda motd: start(servers.java(wire.response(reply(motd)))).address


def reports(result):
    return sorted(map(json.loads, result.stdout.splitlines()), key=lambda report: report["line"])


@pytest.mark.parametrize(
    "arguments",
    ["status", "status a --timeout 0", "status a --legacy --bedrock", "check", "check a --dns a",
     "check a --fields nope", "check -f /no/such/file", "check a --concurrency 0", "nope",
     "check a --bedrock --edition java", "status a --edition java --bedrock",
     "check -f a --encoding hex", "check a b --card x.png"],
)  # fmt: skip
def test_wrong_usage(run, arguments):
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "") and result.stderr


@pytest.mark.parametrize("command", ["check", "status"])
@pytest.mark.parametrize(("condition", "status"), [("sleeping", 0), ("starting", 1)])
def test_the_terminal_shows_the_condition(run, stand_in, command, condition, status):
    result = run(command, stand_in(f"Server is {condition}"))
    assert f"Condition: {condition}" in result.stdout and "the MOTD says" in result.stdout
    assert (result.exit_code, "(rejected)" in result.stderr) == (status, bool(status))


def test_a_list_shows_conditions(run, start, stand_in):
    motds = ("Maple", "Server is asleep", "Down for maintenance")
    up = [stand_in(motd) for motd in motds]
    assert run("check", *up).exit_code == 0
    result = run("check", *up, stand_in("Server is offline"), start().address, "--format", "table")
    states = {line.split()[1] for line in result.stdout.splitlines()[1:]}
    assert states == {"online", "sleeping", "maintenance", "stopped", "refused"}
    assert result.exit_code == 1 and "1 stopped" in result.stderr


@pytest.mark.parametrize("command", ["check", "status"])
@pytest.mark.parametrize("flag", ["--bedrock", "--edition=bedrock"])
def test_either_flag_asks_bedrock(run, start, command, flag):
    address = start(servers.java(), servers.raknet()).address
    assert json.loads(run(command, address, flag, "--json").stdout)["via"] == "raknet"


def test_quiet(run, start, stand_in):
    up, stopped = stand_in("Maple"), stand_in("Server is offline")
    for addresses, status in [([up], 0), ([stopped], 1), ([up, up], 0), ([up, start().address], 1)]:
        result = run("check", "--quiet", *addresses)
        assert (result.exit_code, result.output) == (status, "")


def test_a_card_is_saved_even_if_the_server_is_down(run, start, stand_in, tmp_path):
    results = [
        run("check", address, "--card", tmp_path / name).exit_code
        for address, name in [(stand_in("A"), "up"), (start().address, "down"), ("a b", "no/x")]
    ]
    up, down = (tmp_path / "up").read_bytes(), (tmp_path / "down").read_bytes()
    assert results == [0, 1, 2] and up[:4] == down[:4] == b"\x89PNG" and up != down


def test_a_list_with_columns(run, start, tmp_path):
    up = start(servers.java(seen=(seen := []))).address
    rows = f"Name,Server,Id,protocol,timeout\nCafé,{up},7,5,soon\nAgain, {up} ,8,,\n"
    (tmp_path / "list").write_bytes(rows.encode("cp1252"))
    result = run("check", "-f", tmp_path / "list", "--unique", "--keep-columns")
    [report] = reports(result)
    assert (report["name"], report["data"], seen[0][1]) == ("Caf\ufffd", {"Id": "7"}, 5)
    assert "timeout must be" in report["warnings"][0] and result.exit_code == 0
    for words in ("line 2 is not all utf-8", "line 2: timeout must be", "Repeats skipped: 1"):
        assert words in result.stderr
    result = run("check", "-f", tmp_path / "list", "--encoding", "windows-1252")
    assert [report["name"] for report in reports(result)] == ["Café", "Again"]


@pytest.mark.parametrize("content", ["", "\ufeff# none\n\n", "name,address\n,\n", "[]"])
def test_a_list_with_no_servers_is_an_error(run, tmp_path, content):
    (tmp_path / "list").write_bytes(content.encode())
    result = run("check", "-f", tmp_path / "list")
    assert (result.exit_code, result.stdout) == (2, "") and "no servers" in result.stderr


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("chekc", "check"), ("Stats", "status"), ("ping", "status"), ("mc.test", "check mc.test")],
)
def test_a_mistyped_command(run, typed, meant):
    assert f"Did you mean '{meant}'?" in run(typed).stderr


def parse(name, *arguments):
    command = pingstone.get_command(click.Context(pingstone), name)
    return command.make_context(name, list(arguments)).params


def test_flags_from_variables(monkeypatch):
    variables = {"MOTD": "Back soon", "PLAYER": "Ann Bob", "QUERY": "1", "PLAYERS_MAX": "7"}
    for name, value in (variables | {"PORT": "tcp://10.0.0.1:80", "TIMEOUT": "9"}).items():
        monkeypatch.setenv(f"PINGSTONE_{name}", value)
    given = parse("serve", "--players-max", "8")
    assert (given["motd"], given["players"], given["query"]) == ("Back soon", ("Ann", "Bob"), True)
    assert given["players_max"] == 8 and parse("serve", "--player=Cy")["players"] == ("Cy",)
    assert (parse("monitor")["port"], parse("monitor")["timeout"]) == (8765, 9)
    assert parse("check")["timeout"] == 5
    monkeypatch.setenv("PINGSTONE_PORT", "eighty")
    with pytest.raises(click.BadParameter) as caught:
        parse("serve")
    assert ("--port" if IS_OLD_CLICK else "PINGSTONE_PORT") in caught.value.format_message()


@pytest.mark.parametrize("name", ["serve", "supervise", "monitor", "api", "watch", "demo"])
def test_every_flag_of_a_long_running_command_has_a_variable(name, monkeypatch):
    context = click.Context(pingstone)
    params = pingstone.get_command(context, name).params
    flags = [(option, flag) for option in params for flag in option.opts if flag.startswith("--")]
    assert flags
    for option, flag in flags:
        with monkeypatch.context() as patch:
            patch.setenv("PINGSTONE" + flag[1:].upper().replace("-", "_"), flag)
            pingstone.get_command(context, name)
            assert option.resolve_envvar_value(context) == flag


@pytest.mark.skipif(IS_OLD_CLICK, reason="click 8.1 has no hook for the end of a flag's help")
def test_help_has_plain_defaults(run):
    words = " ".join(run("monitor", "--help").stdout.split())
    assert "[default: 8765]" in words and "[default: 30]" in words and "<=" not in words


def test_completion():
    def complete(*words):
        shell = BashComplete(pingstone, {}, "pingstone", "_PINGSTONE_COMPLETE")
        return [(item.type, item.value) for item in shell.get_completions([*words[:-1]], words[-1])]

    assert complete("ch") == [("plain", "check")]
    assert complete("check", "--edition", "b") == [("plain", "bedrock")]
    assert complete("check", "--file", "ser") == [("file", "ser")]


def test_a_missing_extra_names_the_install_command(capsys):
    output.require_extra("api", "json")
    with pytest.raises(SystemExit, match="2"):
        output.require_extra("api", "json", "no_such_module")
    assert 'pip install "pingstone[api]"' in capsys.readouterr().err


def test_an_address_that_looks_like_a_message_is_quoted_whole(run):
    result = run("check", "a b; c d")
    assert "'a b; c d' is not an address" in result.stderr and result.exit_code == 1


@pytest.mark.parametrize("value", ["nan", "inf", "-1", "soon"])
@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("monitor", "--interval"),
        ("watch", "--interval"),
        ("check", "--timeout"),
        ("api", "--timeout"),
    ],
)
def test_a_flag_for_seconds_takes_only_a_length_of_time(run, command, flag, value):
    result = run(command, flag, value)
    assert result.exit_code == 2 and flag in result.stderr.splitlines()[-1]
