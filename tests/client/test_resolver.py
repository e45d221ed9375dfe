"""Slow, failing and changing name servers never make a live server look down."""

import asyncio
import os
import socket
import subprocess
import sys
import threading

import dns.message
import pytest

import pingstone
from pingstone.testing import FakeServer
from tests.support import servers
from tests.support.names import zone


@pytest.fixture
def port():
    with FakeServer() as server:
        yield server.port


@pytest.fixture
def delaying(start):
    """Starts a name server that answers each question after `delay_of(name)` seconds."""
    timers = []

    def delaying(records, delay_of):
        def script(datagram):
            delay = delay_of(dns.message.from_wire(datagram).question[0].name.to_text())
            if not delay:
                return answer(datagram)
            reply = [*answer(datagram), server.sender]
            timers.append(threading.Timer(delay, server.udp.sendto, reply))
            timers[-1].start()
            return []

        answer, server = zone(records), start(udp=script)
        return server

    yield delaying
    for timer in timers:
        timer.cancel()


def test_slow_answers_after_quick_ones(port, delaying):
    names = [f"quick{n}.test" for n in range(300)] + [f"slow{n}.test" for n in range(80)]
    name_server = delaying(
        {f"{name} A": ["127.0.0.1"] for name in names},
        lambda name: 1.5 + int(name[4:-6]) / 53 if name.startswith("slow") else 0,
    )
    rows = [f"{name}:{port}" for name in names]
    reports = pingstone.check_many(rows, dns=name_server.address, timeout=30, concurrency=80)
    assert [report.error for report in reports] == [None] * 380


def test_a_slow_answer_is_heard_though_the_question_was_sent_again(port, delaying):
    name_server = delaying({"mc.test A": ["127.0.0.1"]}, lambda _: 3)
    assert pingstone.check(f"mc.test:{port}", dns=name_server.address, timeout=30).online


def test_a_slow_srv_record_is_followed(api, port, delaying):
    records = {"_minecraft._tcp.play.test SRV": [f"0 5 {port} mc.test."]}
    records |= {"mc.test A": ["127.0.0.1"]}
    name_server = delaying(records, lambda name: 1.5 * name.startswith("_"))
    assert api.check("play.test", dns=name_server.address, timeout=30).srv == f"mc.test:{port}"


@pytest.mark.parametrize(
    ("records", "kind"),
    [
        ({"mc.test": "SERVFAIL"}, "dns"),
        ({"mc.test A": "SERVFAIL"}, "dns"),
        ({"mc.test A": "REFUSED"}, "local"),
        ({"mc.test A": None}, "local"),
        ({"mc.test": None}, "local"),
        ({"mc.test TXT": ["text"]}, "dns"),
        ({}, "dns"),
    ],
    ids=str,
)
def test_one_check_and_a_list_agree(api, name_server, use_name_server, records, kind):
    use_name_server(name_server(records))
    timeout = 0.5 if None in records.values() else 20
    alone = api.check("mc.test:1", timeout=timeout)
    (listed,) = pingstone.check_many(["mc.test:1"], timeout=timeout)
    assert alone.error == listed.error and alone.error.kind == kind
    assert ("has no address" in alone.error.message) == ("mc.test TXT" in records or not records)


def test_a_new_resolv_conf_is_picked_up(port, name_server, use_name_server):
    old, new = name_server({}), name_server({"mc.test A": ["127.0.0.1"]})
    answered = threading.Event()

    def rows():
        use_name_server(old)
        yield f"mc.test:{port}"
        assert answered.wait(20)
        use_name_server(new)
        yield f"mc.test:{port}"

    async def one_at_a_time():
        return [answered.set() or (await pingstone.aio.check(row)).online for row in rows()]

    assert [answered.set() or r.online for r in pingstone.check_many(rows())] == [False, True]
    assert asyncio.run(one_at_a_time()) == [False, True]


def test_dead_names_do_not_hold_up_live_ones(port, name_server, use_name_server, monkeypatch):
    dead = [f"dead{n}.test" for n in range(100)]
    use_name_server(name_server(dict.fromkeys(dead) | {"live.test A": ["127.0.0.1"]}))
    over = threading.Event()

    def system(name, *_, **__):
        if name == "box.local":
            return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", 0))]
        over.wait()
        raise socket.gaierror(socket.EAI_AGAIN, "silence")

    async def main():
        waiting = [asyncio.create_task(pingstone.aio.check(f"{n}:1", timeout=60)) for n in dead]
        await asyncio.sleep(1.2)  # By now they have turned to the system's resolver too.
        live = [await pingstone.aio.check(f"{n}:{port}") for n in ("live.test", "box.local")]
        assert not any(task.done() for task in waiting)
        return [report.online for report in live]

    monkeypatch.setattr("socket.getaddrinfo", system)
    try:
        assert asyncio.run(main()) == [True, True]
    finally:
        over.set()


def test_aio_remembers_a_name_for_its_ttl(port, name_server):
    server = name_server({"mc.test A": ["127.0.0.1"]})

    async def main():
        for _ in range(5):
            await pingstone.aio.status(f"mc.test:{port}", dns=server.address)

    asyncio.run(main())
    assert len(server.datagrams) == 2  # One for each address family.


@pytest.mark.skipif(sys.platform != "linux", reason="it forks, and reads /proc")
def test_calls_after_a_fork_leak_nothing(name_server):
    code = f"""
import gc, os, pingstone, pycares, time
def call(): pingstone.check("gone.test:1", dns={name_server({}).address!r})
def channels(): return sum(isinstance(each, pycares.Channel) for each in gc.get_objects())
call()
if os.fork() == 0:
    for _ in range(50): call()
    for _ in range(200):
        gc.collect()
        if channels() < 5: os._exit(0)
        time.sleep(0.1)
    os._exit(1)
os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", code], timeout=90).returncode == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="only Unix can limit descriptors")
def test_a_question_that_cannot_be_sent_is_not_a_missing_name(start):
    # The answer for IPv6 is still in c-ares's cache when the one for IPv4 has expired.
    server = start(udp=zone({"mc.test A": ["127.0.0.1"]}, ttl=0))
    code = f"""
import os, pingstone, resource, threading
answered = threading.Event()
def rows():
    yield "mc.test:{start(servers.java()).port}"
    answered.wait()
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
    yield "mc.test:1"
for report in pingstone.check_many(rows(), dns={server.address!r}):
    answered.set()
    print(report.online, flush=True)
os._exit(0)  # Ending threads in the usual way needs a descriptor.
"""
    assert subprocess.check_output([sys.executable, "-c", code], timeout=90) == b"True\nNone\n"
