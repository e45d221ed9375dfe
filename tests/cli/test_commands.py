"""What the commands print, in a pipe and on a terminal, and how they end."""

import csv
import io
import json
import os
import signal
import socket
import subprocess
import threading
import zlib
from contextlib import suppress

import pytest

from pingstone.report import FIELDS
from tests.support import commands, servers, wire
from tests.support.commands import PINGSTONE


def on_terminal(*arguments, **environment):
    ours, theirs = pytest.importorskip("pty", exc_type=ImportError).openpty()
    environment = (
        os.environ | {"TERM": "xterm-256color", "COLUMNS": "150", "NO_COLOR": ""} | environment
    )
    with subprocess.Popen([*PINGSTONE, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65_536):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_the_report(run, start, tmp_path):
    server = start(servers.java(description="§aHi", favicon=wire.data_uri(wire.image())))
    result = run("status", server.address, "--json", "--save-icon", tmp_path / "icon.png")
    report = json.loads(result.stdout)
    assert (result.exit_code, result.stderr, tuple(report)) == (0, "", FIELDS)
    assert (report["motd"], report["motd_legacy"], report["players"]) == ("Hi", "§aHi", None)
    assert (tmp_path / "icon.png").read_bytes() == wire.image()


@pytest.mark.parametrize("command", ["status", "query", "check"])
def test_a_failure(run, start, command):
    address = start().address
    text, as_json = run(command, address), run(command, address, "--json")
    assert (text.exit_code, text.stdout, len(text.stderr.splitlines())) == (1, "", 2)
    assert (as_json.exit_code, json.loads(as_json.stdout)["error"]["kind"]) == (1, "refused")


def test_the_card_has_colour_only_on_a_terminal(run, start):
    server = start(servers.java(description="§cRed", favicon=wire.data_uri(wire.image())))
    shown = on_terminal("status", server.address, COLORTERM="truecolor")
    assert "38;2;255;85;85mRed" in shown and "▀" in shown
    for plain in (
        run("status", server.address).stdout,
        on_terminal("status", server.address, NO_COLOR="1"),
    ):
        assert "Red" in plain and "3 / 20" in plain and "\x1b" not in plain and "▀" not in plain


@pytest.fixture
def hostile(start):
    text = wire.HOSTILE
    document = {"description": text, "version": {"name": text, "protocol": 1}}
    document["players"] = {
        "online": 2,
        "max": 2,
        "sample": [{"name": text, "id": text}, {"name": "\x1b[31m\x9b", "id": wire.UUID}],
    }
    document["modinfo"] = {"modList": [{"modid": text, "version": text}]}
    text = text.replace("\ud83c", "")
    stat = wire.full_stat(
        names=[text], hostname=text, map=text, version=text, plugins=f"{text}: {text} 1"
    )
    rejecting = start(servers.java(wire.response({"text": wire.HOSTILE})))
    return {
        "UP": start(servers.java(**document), servers.query(stat)).address,
        "DOWN": rejecting.address,
    }


@pytest.mark.parametrize(
    "command",
    ["status UP", "status DOWN", "status UP --json", "query UP", "doctor UP", "doctor DOWN",
     "doctor DOWN --json", "check UP DOWN --query", "check UP DOWN --query --format csv",
     "check UP DOWN --fields version,players,error --format table"],
)  # fmt: skip
def test_hostile_text_stays_text_in_a_pipe(run, hostile, command):
    result = run(*[hostile.get(word, word) for word in command.split()])
    piped = result.stdout + result.stderr
    assert wire.is_harmless(piped) and "<script>" in piped


@pytest.mark.parametrize("command", ["check UP --query", "doctor DOWN", "check UP DOWN"])
def test_hostile_text_stays_text_on_a_terminal(hostile, command):
    shown = on_terminal(*[hostile.get(word, word) for word in command.split()])
    assert "<script>" in shown and "Traceback" not in shown
    assert not any(
        sequence in shown for sequence in ("\x1b]", "\x07", "\x9b", "\u202e", ">\x1b[31m")
    )


def test_a_list(run, start, tmp_path):
    up = start(servers.java(description="=1+1", version={"name": " @cmd", "protocol": -1})).address
    rows = f"name,address\n+Up,{up}\nDown,{start().address}\nBad,a b\n"
    result = commands.run("check", "-f", "-", input=rows)
    reports = sorted(map(json.loads, result.stdout.splitlines()), key=lambda report: report["line"])
    assert [(r["line"], r["error"] and r["error"]["kind"]) for r in reports] == [
        (2, None),
        (3, "refused"),
        (4, "address"),
    ]
    assert set(FIELDS) - set(reports[0]) == {"favicon", "motd_legacy", "motd_html"}
    assert result.returncode == 1 and result.stderr.startswith("3 checked")
    (tmp_path / "list").write_text(rows)
    fields = "name,motd,version,protocol,online,map"
    result = run("check", "-f", tmp_path / "list", "--format=csv", "--fields", fields)
    assert ["'+Up", "'=1+1", "' @cmd", "-1", "true", ""] in list(
        csv.reader(io.StringIO(result.stdout))
    )
    assert run("check", up, up).exit_code == 0
    shown = on_terminal("check", up, up)
    assert "SERVER" in shown and "3/20" in shown and "━" in shown


def test_ctrl_c_keeps_what_was_done(start):
    command = [*PINGSTONE, "check", "-f", "-", "--timeout", "60"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True) as process:
        print(
            start(servers.silent).address,
            start(servers.java()).address,
            sep="\n",
            file=process.stdin,
            flush=True,
        )
        assert json.loads(process.stdout.readline())["online"]
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
        assert process.stderr.read().startswith("Interrupted. 1 checked")


def test_a_closed_pipe_ends_it_quietly(start, tmp_path):
    (tmp_path / "list").write_text(f"{start().address}\n" * 5000)
    with subprocess.Popen(
        [*PINGSTONE, "check", "-f", tmp_path / "list"], stdout=-1, stderr=-1
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(20), process.stderr.read()) == (141, b"")


def test_doctor(run, start):
    result = run("doctor", start().address, "--json")
    diagnosis = json.loads(result.stdout)
    assert (result.exit_code, list(diagnosis)[:3]) == (1, ["address", "online", "findings"])
    assert list(diagnosis["findings"][0]) == ["code", "severity", "message", "fix"]
    result = run("doctor", start(servers.java(pong="wrong")).address)
    assert result.exit_code == 0 and "Connect" in result.stderr and "pong-mismatch" in result.stdout


def test_lan(run):
    done = threading.Event()

    def announce():
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.bind(("127.0.0.1", 0))
            sock.setsockopt(
                socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1")
            )
            sock.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
            while not done.wait(0.1):
                for message in (b"junk", "[MOTD]§aMy world[/MOTD][AD]4321[/AD]".encode()):
                    sock.sendto(message, ("224.0.2.60", 4445))

    listen = ("lan", "--interface", "127.0.0.1", "--json", "--timeout")
    assert "no game" in run(*listen, 0.1).stderr
    threading.Thread(target=announce).start()
    try:
        result = run(*listen, 3)
    finally:
        done.set()
    assert json.loads(result.stdout) == {
        "address": "127.0.0.1:4321",
        "ip": "127.0.0.1",
        "port": 4321,
        "motd": "My world",
    }


def test_demo(run):
    result = run("demo", "--json")
    assert [json.loads(line)["via"] for line in result.stdout.splitlines()] == ["status", "query"]


def test_an_icon_that_lies_about_its_size_is_left_out(start):
    png = wire.image()
    chunk = b"IHDR" + (20_000).to_bytes(4) * 2 + png[24:29]
    png = png[:33] + b"\0\0\0\x0d" + chunk + zlib.crc32(chunk).to_bytes(4) + png[33:]
    shown = on_terminal("status", start(servers.java(favicon=wire.data_uri(png))).address)
    assert "Maple Hollow" in shown and "▀" not in shown


def test_the_table_fits_80_columns(start):
    up = start(servers.java(description="楓" * 100)).address
    shown = on_terminal("check", up, start().address, COLUMNS="80", TERM="dumb", NO_COLOR="1")
    assert max(len(line) + line.count("楓") for line in shown.splitlines()) == 79
