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
from pingstone.engine import watching
from pingstone.engine.core import Engine
from pingstone.server import ListedServer
from pingstone.testing import FakeServer
from tests.support import commands, names, servers, wire
from tests.support.scripted import scripted
from tests.support.servers import eventually

FAST = {"interval": 0.05, "confirm": 2}


def take(events, number):
    return [f"{e.kind}:{e.player}" if e.player else e.kind for e in islice(events, number)]


@pytest.fixture
def engines(monkeypatch):
    """Every engine that the test starts."""
    made = []
    monkeypatch.setattr(
        watching, "Engine", lambda *args, **kw: made.append(Engine(*args, **kw)) or made[-1]
    )
    return made


def are_running(engines):
    return [engine._thread.is_alive() for engine in engines]


def test_an_outage_that_the_consumer_sleeps_through_is_not_lost(start, engines):
    server = scripted(start)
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
    assert are_running(engines) == [False]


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


def test_checks_pause_while_many_events_wait(start):
    counts = count(1)
    server = start(lambda peer: servers.java(players={"online": next(counts), "max": 9})(peer))
    settings = watching.WatchSettings(interval=0.01, names=False, most_waiting=3)
    with pingstone.Watcher(server.address, settings) as events:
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


def test_servers_come_and_go_and_disturb_no_other(start, engines):
    steady, dead, passing = scripted(start), start(), scripted(start)
    with pingstone.watch(**FAST) as watcher:
        watcher.add(dead.address)
        assert take(watcher, 2) == ["first", "down"]
        for server in (steady, passing):
            adding = threading.Thread(target=watcher.add, args=(server.address,))
            adding.start()
            adding.join()
            assert next(watcher).report.address == server.address
        watcher.add(steady.address)
        passing.script, seen = servers.hangs_up, passing.connections
        eventually(lambda: passing.connections > seen + 12)
        watcher.remove(passing.address)
        watcher.remove("never.test")
        steady.script = servers.hangs_up
        event = next(watcher)
        assert (event.kind, event.report.address) == ("down", steady.address)
        seen, steady_seen = passing.connections, steady.connections
        eventually(lambda: steady.connections > steady_seen + 30)
        assert passing.connections <= seen + 3
        watcher.add(passing.address)
        assert take(watcher, 2) == ["first", "down"]
        assert are_running(engines) == [True]
    assert list(watcher) == []
    with pytest.raises(RuntimeError, match="closed"):
        watcher.add("late.test")


def test_which_rows_are_one_server(start):
    handshakes = []
    port = start(servers.java(seen=handshakes)).port
    address = f"localhost:{port}"
    rows = [ListedServer(address, options=(("virtual_host", host),)) for host in ("a.x", "b.x")]
    rows += [Server(address, data={"guild": guild}) for guild in (1, 2, 2, 3)]
    with pingstone.watch(rows, interval=0.2, reports=True) as watcher:
        watcher.remove(Server(f"LOCALHOST.:{port}", data={"guild": 3}))
        firsts = [event for event in islice(watcher, 24) if event.kind == "first"]
        assert sorted(str(event.report.data) for event in firsts) == [
            *("None", "None", "{'guild': 1}", "{'guild': 2}")
        ]
        watcher.remove(address)
        assert [event.report.data for event in islice(watcher, 4)] == [None] * 4
    assert all(any(host in each for each in handshakes) for host in (b"a.x", b"b.x"))


def test_every_report_is_given_on_request(start):
    with pingstone.watch(start().address, reports=True, **FAST) as watcher:
        events = list(islice(watcher, 5))
    assert [event.kind for event in events] == ["first", "checked", "down", "checked", "checked"]
    assert events[4].previous is events[3].report and events[4].time == events[4].report.checked_at


def test_a_dead_proxy_is_unknown_and_its_return_is_no_up(start):
    server, socks = scripted(start), f"socks5://{start().address}"
    assert pingstone.check(server.address, socks=socks).online is None
    row = ListedServer(server.address, options=(("socks", socks),))
    with pingstone.watch(row, reports=True, **FAST) as watcher:
        events = list(islice(watcher, 5))
    assert [event.kind for event in events] == ["first", *["checked"] * 4]
    assert {(event.report.condition, event.report.error.kind) for event in events} == {
        (None, "proxy")
    }


@pytest.mark.parametrize(("grace", "kind"), [(None, "condition"), (0, "down")])
def test_a_wake_is_no_outage(start, grace, kind):
    server = scripted(start)
    server.script = servers.java(pingstone={"condition": "sleeping"})
    with pingstone.watch(ListedServer(server.address, start_grace=grace), **FAST) as watcher:
        assert next(watcher).report.condition == "sleeping"
        server.script, seen = servers.hangs_up, server.connections
        eventually(lambda: server.connections > seen + 15)
        server.script = servers.java()
        assert next(watcher).kind == kind


def test_leaving_a_for_loop_or_closing_from_another_thread_ends_the_checks(start, engines):
    for _ in pingstone.watch(start().address):
        break
    watcher = pingstone.watch()
    threading.Timer(0.1, watcher.close).start()
    assert list(watcher) == []
    eventually(lambda: not any(are_running(engines)))


def test_asyncio_and_cancelling(start, engines):
    server = scripted(start)

    async def main():
        async with aclosing(pingstone.aio.watch(**FAST)) as watcher:
            watcher.add(server.address)
            assert (await anext(watcher)).kind == "first"
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(watcher), 0.1)
            server.script = servers.hangs_up
            async for event in watcher:
                assert event.kind == "down"
                break
            assert are_running(engines) == [True]
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0.1):
                    [event async for event in watcher]
            assert are_running(engines) == [False]

    asyncio.run(main())


@pytest.mark.parametrize(
    ("addresses", "options", "error"),
    [
        ("a.test", {"start_grace": float("nan")}, ValueError),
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


@pytest.mark.parametrize(
    "arguments",
    [[], ["a b"], ["a", "--timeout=0"], ["--file=missing.txt"], ["a", "--interval=nan"]],
)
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
