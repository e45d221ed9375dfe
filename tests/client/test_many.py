import asyncio
import itertools
import subprocess
import sys
import threading
import time

import pytest

import pingstone
from pingstone import Server
from pingstone.protocol.document import decode_status
from pingstone.testing import FakeServer
from tests.support import servers
from tests.support.names import questions, zone


@pytest.fixture
def fake():
    with FakeServer() as server:
        yield server.address


@pytest.fixture(params=["blocking", "asyncio"])
def check_all(request):
    async def collect(rows, **options):
        async def feed():
            for row in rows:
                yield row

        return [report async for report in pingstone.aio.check_many(feed(), **options)]

    if request.param == "asyncio":
        return lambda rows, **options: asyncio.run(collect(rows, **options))
    return lambda rows, **options: list(pingstone.check_many(rows, **options))


def test_one_report_for_every_row(check_all, fake, start):
    bedrock = Server(start(servers.java(), servers.raknet()).address, "Both", "bedrock", 7)
    count = 100 if sys.platform == "win32" else 1500  # Wine's sockets are far slower.
    reports = check_all([*[fake] * count, start().address, "a b", bedrock], ping=False, timeout=20)
    assert (len(reports), sum(bool(report.online) for report in reports)) == (count + 3, count + 1)
    assert {report.error.kind for report in reports if report.error} == {"refused", "address"}
    assert [(r.name, r.line, r.via) for r in reports if r.name] == [("Both", 7, "raknet")]
    assert check_all([]) == []


def test_an_error_in_the_input_comes_after_what_was_done(check_all, fake):
    def rows():
        yield fake
        raise KeyError("the database went away")

    with pytest.raises(KeyError):
        check_all(rows())
    reports = pingstone.check_many(rows())
    assert next(reports).online
    with pytest.raises(KeyError):
        next(reports)


@pytest.mark.parametrize("wrong", [None, 25565, b"mc.test", ("mc.test", 25565)])
def test_a_row_of_the_wrong_type_comes_after_the_reports_in_flight(start, wrong):
    reports = pingstone.check_many([*[start(servers.java(delay=0.2)).address] * 3, wrong])
    assert [next(reports).online for _ in range(3)] == [True] * 3
    with pytest.raises(TypeError, match=type(wrong).__name__):
        next(reports)


@pytest.mark.parametrize("error", [asyncio.CancelledError, KeyError])
def test_an_async_input_that_raises_comes_after_the_reports_in_flight(start, error):
    address, online = start(servers.java(delay=0.2)).address, []

    async def rows():
        yield address
        raise error

    async def main():
        with pytest.raises(error):
            async for report in pingstone.aio.check_many(rows()):
                online.append(report.online)

    asyncio.run(main())
    assert online == [True]


def test_bungeecords_throttle_is_waited_out(start):
    lock, count, expires_at = threading.Lock(), 0, 0

    def throttled(peer):
        nonlocal count, expires_at
        with lock:
            if time.monotonic() >= expires_at:
                count, expires_at = 0, time.monotonic() + 4
            count += 1
            if count > 3:
                return
        servers.java()(peer)
        with lock:
            count -= 1  # As in the real one, the refund comes just after the pong.

    reports = pingstone.check_many([start(throttled).address] * 200, per_server=3)
    assert [report.error for report in reports] == [None] * 200


def test_arguments_are_checked_at_the_call(fake):
    with pytest.raises(TypeError, match="use check"):
        pingstone.check_many(fake)
    with pytest.raises(ValueError, match="concurrency"):
        pingstone.aio.check_many([], concurrency=0)


def test_reports_come_while_the_input_is_still_open(fake):
    got_one = threading.Event()

    def rows():
        yield fake
        assert got_one.wait(20)
        yield fake

    for report in pingstone.check_many(rows()):
        assert report.online
        got_one.set()


@pytest.mark.parametrize("pause", [0.03, None], ids=["sleeps", "hogs the interpreter"])
def test_checks_go_on_while_the_consumer_is_busy_but_only_so_far(daemon, pause):
    address, rows_read = daemon("serve", "--host", "127.0.0.1", "--port", 0).address, []
    earlier_threads = set(threading.enumerate())
    rows = (rows_read.append(None) or address for _ in itertools.count())
    reports = pingstone.check_many(rows, concurrency=20, timeout=30)
    next(reports)
    while len(rows_read) < 100:
        if pause:
            time.sleep(pause)
    counted = 0
    while counted != (counted := len(rows_read)):
        assert counted < 3000
        time.sleep(0.3)
    assert all(report.online for report in itertools.islice(reports, counted + 100))
    reports.close()
    servers.eventually(lambda: set(threading.enumerate()) <= earlier_threads)


@pytest.mark.parametrize("limit", [{"per_server": 3}, {"concurrency": 3}])
def test_a_limit_holds_across_the_names_of_one_server(start, name_server, limit):
    inside, counts = [], []

    def script(peer):
        inside.append(peer)
        counts.append(len(inside))
        servers.eventually(lambda: max(counts) >= 3)
        peer.sleep(0.05)  # A fourth would have to come now.
        inside.remove(peer)
        servers.java()(peer)

    server = start(script)
    dns = name_server({f"{n}.test A": ["127.0.0.1"] for n in "abc"}).address
    rows = [f"{name}.test:{server.port}" for name in "abc" * 10]
    assert all(
        r.online for r in pingstone.check_many(rows, dns=dns, timeout=30, edition="java", **limit)
    )
    assert max(counts) == 3


def test_a_rate_holds_the_next_row_back(start):
    server = start(servers.java())
    reports = pingstone.check_many([server.address] * 10, rate=0.001, edition="java", timeout=30)
    assert next(reports).online and server.connections == 1
    reports.close()


@pytest.mark.parametrize(("ttl", "look_ups"), [(60, 1), (0, 2)])
def test_names_are_looked_up_once_for_their_ttl(fake, name_server, ttl, look_ups):
    dns = name_server({"mc.test A": ["127.0.0.1"]}, ttl=ttl)
    rows = [fake.replace("127.0.0.1", "mc.test"), "gone.test:1"]
    assert len(list(pingstone.check_many(rows * 2, dns=dns.address, concurrency=1))) == 4
    assert (questions(dns).count("mc.test A"), questions(dns).count("gone.test A")) == (look_ups, 1)


def test_identical_names_in_flight_share_a_look_up(fake, start):
    answer = zone({"mc.test A": ["127.0.0.1"]}, ttl=0)
    all_are_read = threading.Event()
    dns = start(udp=lambda datagram: all_are_read.wait(20) and answer(datagram))

    def rows():
        yield from [fake.replace("127.0.0.1", "mc.test")] * 50
        all_are_read.set()

    assert all(r.online for r in pingstone.check_many(rows(), dns=dns.address, timeout=30))
    assert questions(dns).count("mc.test A") < 5


@pytest.mark.parametrize("script", [servers.drops, None])
def test_a_dead_resolver_is_our_own_trouble(start, script):
    (report,) = pingstone.check_many(["mc.test"], dns=start(udp=script).address, timeout=0.3)
    assert (report.online, report.error.kind) == (None, "local")


@pytest.mark.skipif(sys.platform == "win32", reason="only Unix can limit descriptors")
def test_running_out_of_descriptors_is_waited_out(start):
    code = f"""
import os, pingstone, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
held = [os.dup(2) for _ in range(230)]
rows = [{start(servers.java(delay=0.2)).address!r}] * 100
print(sum(report.online for report in pingstone.check_many(rows, concurrency=5000)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], timeout=90) == b"100\n"


def test_a_stall_of_ours_is_not_the_servers_timeout(start, monkeypatch):
    """Decoding one reply holds the engine up, past the deadline of a check that has no reply."""
    stall_is_over = threading.Event()

    def stalls_once(*arguments):
        if not stall_is_over.is_set():
            time.sleep(3.2)
            stall_is_over.set()
        return decode_status(*arguments)

    def silent_at_first(peer):
        (servers.java() if stall_is_over.is_set() else servers.silent)(peer)

    monkeypatch.setattr("pingstone.conversations.status.decode_status", stalls_once)
    rows = [start(silent_at_first).address, start(servers.java()).address]
    reports = pingstone.check_many(rows, timeout=3, edition="java")
    assert [report.online for report in reports] == [True, True]
