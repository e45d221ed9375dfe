import asyncio
import gc
import os
import random
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import pingstone
from pingstone import Listing, Responder
from tests.support import client, wire
from tests.support.commands import limited
from tests.support.ports import unused_port

LOOPBACK = ("serve", "--host", "127.0.0.1", "--port", 0, "--query")


def connect(stack, port, first=b""):
    sock = stack.enter_context(socket.create_connection(("127.0.0.1", port), 10))
    sock.sendall(first)
    return sock


def is_served(sock, request=client.REQUEST):
    sock.sendall(request)
    return b"version" in sock.recv(65_536)


def test_the_deadline_is_for_the_whole_connection(daemon):
    server = daemon(*LOOPBACK, "--timeout", 0.3)
    with pytest.raises(ConnectionError):
        client.exchange(server.port, wire.handshake("a" * 200) + client.PING, pause=0.05)


def test_at_the_cap_the_oldest_idle_connection_goes(daemon):
    server = daemon(*LOOPBACK, "--max-connections", 3, "--max-per-address", 1, "--timeout", 60)
    with ExitStack() as stack:
        oldest, *others = (connect(stack, server.port) for _ in range(4))
        assert client.read_all(oldest) == b""
        assert all(map(is_served, others))  # loopback is exempt from the cap per address


def test_the_cap_per_address_counts_the_client_behind_a_proxy(daemon):
    server = daemon(*LOOPBACK, "--proxy-protocol", "--max-per-address", 2, "--timeout", 60)
    with ExitStack() as stack:
        sockets = []
        for ip in ("2001:db8:1::1", "2001:db8::1", "2001:db8::2", "2001:db8::3"):
            sockets.append(connect(stack, server.port, f"PROXY TCP6 {ip} ::1 1 2\r\n".encode()))
            assert is_served(sockets[-1])
        assert client.read_all(sockets.pop(1)) == b""
        for sock in sockets:
            sock.sendall(client.PING)
            assert client.read_all(sock) == client.PING


def test_a_proxy_header_is_required_once_it_is_on(daemon):
    server = daemon(*LOOPBACK, "--proxy-protocol")
    assert client.exchange(server.port, client.REQUEST) == b""
    for version in (1, 2):
        for legacy in (False, True):
            assert (
                pingstone.status(server.address, proxy_protocol=version, legacy=legacy).players.max
                == 20
            )


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit to lower")
def test_running_out_of_descriptors_is_survived(daemon):
    server = daemon(*LOOPBACK, program=limited("RLIMIT_NOFILE", 40))
    with ExitStack() as stack:
        for _ in range(300):
            connect(stack, server.port)
        assert pingstone.check(server.address, wait=3).online
    assert len(server.log.splitlines()) < 5


def resident_mb(pid):
    return (
        int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    )


@pytest.mark.interop  # for its length: it needs no peer
def test_5000_idle_connections_and_a_million_datagrams(daemon):
    import resource

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 12_000), hard))
    server, dice = daemon(*LOOPBACK, "--timeout", 300), random.Random(1)
    starts = [b"", b"\xfe\xfd\x09", b"\xfe\xfd\0"]
    sizes = []
    with ExitStack() as stack:
        for _ in range(5000):
            connect(stack, server.port, b"\x10")
        for _ in range(10):
            for _ in range(1000):
                # A new port for each hundred; its last reply shows that the rest were read.
                with client.udp(server.port) as sock:
                    for _ in range(100):
                        sock.send(dice.choice(starts) + dice.randbytes(dice.randrange(1, 16)))
                    sock.send(b"\xfe\xfd\x09done")
                    while sock.recv(64)[:5] != b"\x09done":
                        pass
            report = pingstone.check(server.address, query=True)
            assert (report.online, report.map, report.warnings) == (True, "world", ())
            sizes.append(resident_mb(server.process.pid))
        assert len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) > 5000
    print(
        f"resident: {sizes[0]:.1f} MB after 100,000 datagrams, {sizes[-1]:.1f} MB after 1,000,000"
    )
    assert sizes[-1] - sizes[0] < 3 and len(server.log.splitlines()) == 1


def test_closing_frees_the_ports_and_ends_connections_and_callbacks():
    async def main():
        is_asked = asyncio.Event()

        async def never(_):
            is_asked.set()
            await asyncio.Event().wait()

        options = {"host": "::1", "port": unused_port(), "query": True, "timeout": 60}
        async with Responder(never, **options) as responder:
            asking = asyncio.create_task(
                pingstone.aio.status(f"[::1]:{responder.port}", protocol=1, timeout=60)
            )
            await is_asked.wait()
        with pytest.raises(pingstone.ClosedError):
            await asking
        async with Responder(Listing(), host="::1", port=responder.port, query=True):
            assert (await pingstone.aio.query(f"[::1]:{responder.port}")).host_ip == "::1"
        assert len(asyncio.all_tasks()) == 1

    asyncio.run(main())


@pytest.mark.parametrize("turns", range(6))
def test_closing_leaks_no_connection_that_is_half_accepted(turns):
    async def main(stack):
        async with Responder(Listing(), host="127.0.0.1", port=0) as responder:
            sock = connect(stack, responder.port)
            for _ in range(turns):
                await asyncio.sleep(0)
        return sock

    with ExitStack() as stack:
        stack.callback(gc.enable)
        gc.disable()  # it would close a leaked socket
        sock = asyncio.run(main(stack))
        with suppress(ConnectionResetError):
            assert sock.recv(1) == b""
