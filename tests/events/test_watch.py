"""`watch`, `aio.watch` and the command, against servers on loopback."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from contextlib import aclosing, closing
from itertools import count, islice

import pytest
from click.testing import CliRunner

import pingstone
from pingstone import Listing, Server
from pingstone.cli.watch import watch as command
from pingstone.engine import stream
from pingstone.testing import FakeServer
from tests.support import commands, names, servers, wire
from tests.support.scripted import scripted
from tests.support.servers import eventually

FAST = {"interval": 0.05, "confirm": 2}


def take(events, number):
    return [f"{e.kind}:{e.player}" if e.player else e.kind for e in islice(events, number)]


def our_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("pingstone")}


def test_an_outage_that_the_consumer_sleeps_through_is_not_lost(start):
    server, before = scripted(start), our_threads()
    with closing(
        pingstone.watch(Server(server.address, "Lobby", data={"id": 7}), **FAST)
    ) as events:
        first = next(events)
        assert (first.kind, first.report.name, first.report.data) == ("first", "Lobby", {"id": 7})
        assert abs(first.time - time.time()) < 60
        for server.script in (servers.hangs_up, servers.java()):
            seen = server.connections
            eventually(lambda seen=seen: server.connections > seen + 8)
        assert take(events, 2) == ["down", "up"]
    assert our_threads() <= before


def test_query_names_players_past_the_sample():
    twelve = [f"player{number}" for number in range(12)]
    with (
        FakeServer(Listing(players=twelve)) as server,
        closing(pingstone.watch([server.address, server.address], **FAST)) as events,
    ):
        assert take(events, 1) == ["first"]
        server.listing = Listing(players=[*twelve, "Alex"])
        assert take(events, 2) == ["players", "joined:Alex"]
        server.listing = Listing(players=[*twelve[1:], "Alex", "Steve"])
        assert take(events, 2) == ["joined:Steve", "left:player0"]


def test_without_query_there_are_counts_and_one_explanation(start, caplog):
    server = scripted(start)
    server.script = servers.java(players={"online": 0, "max": 50})
    with closing(pingstone.watch(server.address, **FAST)) as events:
        next(events)
        for online in (20, 21):
            server.script = servers.java(players={"online": online, "max": 50})
            event = next(events)
            assert (event.kind, event.report.players_online) == ("players", online)
    assert caplog.text.count("joins and leaves cannot be named: 20 are on") == 1


def test_checks_pause_while_many_events_wait(start, monkeypatch):
    monkeypatch.setattr(stream, "MOST_WAITING_EVENTS", 3)
    counts = count(1)
    server = start(lambda peer: servers.java(players={"online": next(counts), "max": 9})(peer))
    with closing(pingstone.watch(server.address, query=False, interval=0.01)) as events:
        next(events)
        time.sleep(0.4)
        assert server.connections <= 5
        assert [event.report.players_online for event in islice(events, 6)] == [2, 3, 4, 5, 6, 7]


def test_java_is_noticed_beside_bedrock_and_then_so_is_its_death(start):
    server = scripted(start, servers.raknet())
    server.script = servers.hangs_up
    with closing(pingstone.watch(server.address, **FAST)) as events:
        assert next(events).report.edition == "bedrock"
        server.script = servers.java(players={"online": 77, "max": 99})
        assert next(events).report.edition == "java"
        server.script = servers.hangs_up
        assert take(events, 1) == ["down"]


def test_our_own_trouble_is_never_down(start, caplog):
    other = scripted(start)
    with closing(pingstone.watch(["a.test", other.address], dns=start().address, **FAST)) as events:
        assert {event.report.online for event in islice(events, 2)} == {True, None}
        seen = other.connections
        eventually(lambda: other.connections > seen + 12)
        other.script = servers.java(players={"online": 77, "max": 99})
        assert take(events, 1) == ["players"]
    assert caplog.text.count("the resolver is failing") == 1


def test_servfail_is_the_domains_unless_the_resolver_says_it_of_every_name(start, name_server):
    def first_report(resolver):
        with closing(pingstone.watch("mc.a.test:25570", dns=resolver.address)) as events:
            return next(events).report

    theirs = first_report(name_server({"mc.a.test": "SERVFAIL"}))
    assert (theirs.online, theirs.error.kind) == (False, "dns")
    ours = first_report(start(udp=names.servfail))
    assert (ours.online, ours.error.kind, ours.error.step) == (None, "local", "dns")


def test_a_program_that_never_closes_its_watch_still_exits(start):
    program = f"import pingstone; events = pingstone.watch({start().address!r}); next(events)"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_many_servers_within_a_small_concurrency_and_a_rate(start):
    rows = [Server(start().address, str(number)) for number in range(3)] * 2
    rows += [Server(rows[0].address, f"again {number}") for number in range(27)]
    with closing(pingstone.watch(rows, concurrency=2, rate=100, edition="java")) as events:
        firsts = list(islice(events, 30))
    assert len({event.report.name for event in firsts}) == 30
    assert firsts[-1].time - firsts[0].time > 0.15


def test_asyncio_and_cancelling(start):
    server, before = scripted(start), our_threads()

    async def main():
        async with aclosing(pingstone.aio.watch(server.address, **FAST)) as events:
            assert (await anext(events)).kind == "first"
            server.script = servers.hangs_up
            assert (await anext(events)).kind == "down"
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(events), 0.1)
            assert our_threads() <= before

    asyncio.run(main())


@pytest.mark.parametrize(
    ("addresses", "options", "error"),
    [
        ([], {}, ValueError),
        ([25565], {}, TypeError),
        ("a.test", {"interval": 0}, ValueError),
        ("a.test", {"confirm": 0}, ValueError),
        ("a.test", {"canary": "a b"}, ValueError),
        ("a.test", {"timeuot": 1}, TypeError),
    ],
)
def test_bad_arguments_are_refused_at_the_call(addresses, options, error):
    for watch in (pingstone.watch, pingstone.aio.watch):
        with pytest.raises(error):
            watch(addresses, **options)


@pytest.mark.parametrize("arguments", [[], ["a b"], ["a", "--timeout=0"], ["--file=missing.txt"]])
def test_wrong_usage(arguments):
    assert CliRunner().invoke(command, arguments).exit_code == 2


@pytest.mark.parametrize("as_json", [False, True])
def test_the_command_prints_each_event_at_once(start, as_json):
    server = scripted(start)
    flags = ["--interval=0.1", "--confirm=1", *["--json"] * as_json]
    arguments = [*commands.PINGSTONE, "watch", server.address, *flags]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, encoding="utf-8") as process:
        # Without this, an event that never comes would hang the test.
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        try:
            first = process.stdout.readline()
            server.script = servers.java(wire.response({"text": wire.HOSTILE}))
            down = process.stdout.readline()
        finally:
            watchdog.cancel()
            process.terminate()
    assert wire.is_harmless(down)
    if as_json:
        event = json.loads(down)
        assert (event["kind"], event["previous"]["players_online"]) == ("down", 3)
        assert event["report"]["error"]["kind"] == "rejected"
    else:
        assert first.split()[2:] == [server.address, "first", "running,", "3/20", "online"]
        assert down.split()[3:5] == ["down", "rejected:"]
