"""What a bot or a site needs of the library, to take it into a program of its own."""

import errno
import gc
import json
import pickle
import socket
import ssl
import subprocess
import sys
import time
import tracemalloc

import pytest
import trustme

import pingstone
from tests.support import servers, wire
from tests.support.patience import despite_load

FLOODGATE_ID = "00000000-0000-0000-0009-01f64f65c7c3"
ORDINARY_ID = "4566e69f-c907-48ee-8d71-d7ba5aa00d20"


def error_of(address, **options):
    with pytest.raises(pingstone.Error) as caught:
        pingstone.status(address, **options)
    return caught.value


def test_each_error_is_also_the_one_that_a_socket_would_raise(start, name_server):
    silent = start(servers.says(b"", then_idle=True)).address
    with pytest.raises(pingstone.TimedOutError) as timed_out:
        despite_load(lambda seconds: pingstone.status(silent, timeout=seconds), 0.2)
    for error, standard, number in [
        (error_of(start().address), ConnectionRefusedError, errno.ECONNREFUSED),
        (error_of("a.test", dns=name_server({}).address), socket.gaierror, socket.EAI_NONAME),
        (error_of(start(servers.hangs_up).address), ConnectionError, None),
        (
            error_of(silent, socks=f"socks5://{start().address}"),
            ConnectionError,
            errno.ECONNREFUSED,
        ),
        (timed_out.value, TimeoutError, errno.ETIMEDOUT),
    ]:
        for each in (error, pickle.loads(pickle.dumps(error))):
            assert isinstance(each, standard) and each.errno == number
            assert str(each) == each.message == error.message


def test_a_failure_has_its_cause_and_its_advice_apart(start):
    refused, malformed = pingstone.check(start().address).error, pingstone.check("a b; c d").error
    assert refused.cause.startswith("nothing listens") and refused.advice.startswith("check that")
    assert refused.message == f"{refused.cause}; {refused.advice}"
    assert malformed.cause.startswith("'a b; c d' is not an address")


@pytest.mark.parametrize("padding", ["=", "\\u003d"])
def test_a_report_has_its_time_its_icon_and_the_raw_reply(start, padding):
    png = next(png for n in range(9) if len(png := wire.image(color=(n * 25, 0, 0))) % 3)
    document = wire.DOCUMENT | {"favicon": wire.data_uri(png), "ours": {"key": [1]}}
    sent = json.dumps(document).replace("=", padding).encode()
    address = start(servers.java(wire.framed(b"\0" + wire.framed(sent)))).address
    before = time.time()
    for report in (pingstone.check(address), *pingstone.check_many([address])):
        assert before - 0.001 <= report.checked_at <= time.time()
        assert report.icon == png and report.raw == document
        assert pickle.loads(pickle.dumps(report)).raw == document
        assert report.to_dict().keys() & {"checked_at", "icon", "raw"} == {"checked_at"}
    down = pingstone.check(start().address)
    assert down.checked_at and (down.icon, down.raw) == (None, None)


def test_reports_that_are_kept_hold_their_icon_only_once(start):
    uri = wire.data_uri(wire.image() + bytes(20_000))
    address = start(servers.java(favicon=uri)).address
    tracemalloc.start()
    try:
        reports = list(pingstone.check_many([address] * 20, concurrency=1))
        assert all(report.icon and report.raw["favicon"] == uri for report in reports)
        gc.collect()
        with_reports = tracemalloc.get_traced_memory()[0]
        del reports
        gc.collect()
        size = (with_reports - tracemalloc.get_traced_memory()[0]) / 20
    finally:
        tracemalloc.stop()
    assert len(uri) < size < 1.3 * len(uri)


def test_no_field_of_a_report_holds_a_nul_and_raw_keeps_it(start):
    nul = "a\0b"
    java = servers.java(
        description={"text": nul},
        version={"name": nul, "protocol": 1},
        players={"online": 1, "max": 0, "sample": [{"name": nul, "id": nul}]},
        modinfo={"modList": [{"modid": nul, "version": nul}]},
        contact=nul,
    )
    rows = [
        pingstone.Server(start(java).address, nul, data={nul: [nul]}),
        start(udp=servers.raknet(f"MCPE;{nul};1;{nul};0;9;7;{nul};{nul};1;")).address,
        start(servers.java(wire.response({"text": f"Starting {nul}"}))).address,
        nul,
    ]
    reports = list(pingstone.check_many(rows))
    for report in reports:
        assert "\\u0000" not in report.to_json()
    [report] = [report for report in reports if report.via == "status"]
    assert report.version == report.name == report.players[0].name == "a\ufffdb"
    assert report.raw["version"]["name"] == nul


@pytest.mark.parametrize("uuid", [None, "226bef80-8599-34c0-ae75-e18b045d28da"])
def test_a_nul_in_one_name_of_an_otherwise_sound_reply_is_found(start, uuid):
    players = {"online": 1, "max": 9, "sample": [{"name": "a\0b", "id": uuid}]}
    report = pingstone.check(start(servers.java(players=players)).address)
    assert (report.players[0].name, report.players_complete) == ("a\ufffdb", False)


def test_a_bedrock_player_behind_floodgate_is_a_player(start):
    entries = [(".Bedrock Kid", FLOODGATE_ID), ("Steve", ORDINARY_ID), ("Vote now", ORDINARY_ID)]
    sample = [{"name": name, "id": id} for name, id in entries]
    address = start(servers.java(players={"online": 2, "max": 9, "sample": sample})).address
    assert pingstone.status(address).players.names == (".Bedrock Kid", "Steve")


@pytest.mark.parametrize("status", ["204 No Content", "200 OK", "202 Accepted"])
def test_any_success_answers_nethernet(start, status):
    report = pingstone.check(start(servers.says(wire.http(b"", status))).address, edition="bedrock")
    assert (report.online, report.via) == (True, "nethernet")


USE_EVERYTHING = """
import asyncio, sys
import pingstone.aio

dns, closed, *addresses = sys.argv[1:]

async def main():
    loaded = set(sys.modules)
    for address in [*addresses, closed, "m\\u00fcnchen.test", "<a b>", "[::1%lo]:1"]:
        report = await pingstone.aio.check(address, dns=dns, query=True, timeout=2)
        report.to_dict(), report.raw, report.icon, repr(report), pingstone.card(report)
        if text := report.motd_text:
            text.ansi(), text.markdown(), text.json(), text.lines()
    first = addresses[0]
    await pingstone.aio.status(first), await pingstone.aio.query(first)
    await pingstone.aio.check("localhost:" + first.partition(":")[2], proxy_protocol=2, timeout=1)
    await pingstone.aio.check(first, socks="socks5://" + closed)
    await pingstone.aio.diagnose(first, dns=dns)
    async with pingstone.aio.QueryClient(first) as client:
        await client.query()
    async for report in pingstone.aio.check_many(addresses, dns=dns, timeout=2):
        pass
    async with pingstone.aio.watch(first) as watcher:
        await anext(watcher)
    print(*sorted(set(sys.modules) - loaded))

asyncio.run(main())
"""


def test_once_aio_is_imported_no_call_imports_anything(start, name_server):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)

    def https(peer):
        peer.sock = context.wrap_socket(peer.sock, server_side=True)

    modded = servers.java(favicon=wire.data_uri(wire.image()), description="§a欢迎 שלום")
    scripts = [
        servers.old_java(),
        servers.java(wire.framed(b"\0" + wire.framed(b"{description:'loose \xe9',}"))),
        servers.says(wire.http()),
        https,
    ]
    addresses = [start(modded, servers.query()).address, start(udp=servers.raknet()).address]
    addresses += [start(script).address for script in scripts]
    command = [sys.executable, "-c", USE_EVERYTHING, name_server({}).address, start().address]
    assert subprocess.check_output([*command, *addresses], text=True, timeout=300) == "\n"
