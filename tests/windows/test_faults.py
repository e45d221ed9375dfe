"""What Windows does differently: its small `select`, its accept loop and its error codes."""

import asyncio
import errno
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import pingstone
from pingstone import Listing, Responder
from pingstone.net import sockets
from tests.support import client, wire

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="for `make windows`")

MANY = 530
OPTIONS = {"edition": "java", "ping": False, "timeout": 100}


def blocking_list(addresses):
    return list(pingstone.check_many(addresses, **OPTIONS))


def asyncio_list(addresses):
    async def main():
        return [report async for report in pingstone.aio.check_many(addresses, **OPTIONS)]

    return asyncio.run(main())


def asyncio_calls(addresses):
    async def main():
        return await asyncio.gather(*(pingstone.aio.check(each, **OPTIONS) for each in addresses))

    return asyncio.run(main())


@pytest.mark.parametrize("check_all", [blocking_list, asyncio_list, asyncio_calls])
def test_more_checks_at_once_than_select_takes(check_all):
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=MANY))
        listener.settimeout(100)

        def answer_once_all_are_connected():
            for sock in [stack.enter_context(listener.accept()[0]) for _ in range(MANY)]:
                sock.sendall(wire.response())

        with ThreadPoolExecutor(1) as thread:
            answering = thread.submit(answer_once_all_are_connected)
            reports = check_all([f"127.0.0.1:{listener.getsockname()[1]}"] * MANY)
            answering.result()
    assert [report.error for report in reports] == [None] * MANY


def test_idle_clients_cannot_overfill_a_selector_loop():
    """Many programs choose this loop, because their DNS library needs it."""

    def ask_behind_idle_clients(port):
        with ExitStack() as stack:
            for _ in range(MANY):
                stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
            return pingstone.check(f"127.0.0.1:{port}", timeout=60)

    async def main():
        async with Responder(Listing(), host="127.0.0.1", port=0, timeout=100) as responder:
            return await asyncio.to_thread(ask_behind_idle_clients, responder.port)

    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        assert runner.run(main()).online


def test_reset_connections_leave_serve_listening(daemon):
    server = daemon("serve", "--host", "127.0.0.1", "--port", 0)
    for _ in range(200):
        client.reset(server.port)
    assert pingstone.check(server.address, timeout=60).online


def test_reset_connections_do_not_pause_the_responder(monkeypatch):
    """Under Wine each makes `accept` fail, and a pause for each would add up to 20 s."""
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(seconds))

    async def main():
        async with Responder(Listing(), host="127.0.0.1", port=0, timeout=100) as responder:
            for _ in range(200):
                client.reset(responder.port)
            report = await pingstone.aio.check(f"127.0.0.1:{responder.port}", **OPTIONS)
            assert report.online and not any(pauses)

    asyncio.run(main())


def test_a_program_can_end_while_its_responder_runs():
    code = "from pingstone.testing import FakeServer; FakeServer().__enter__()"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.parametrize("name", ["ENETUNREACH", "EHOSTUNREACH", "ENOBUFS", "EADDRNOTAVAIL"])
def test_a_failed_connection_keeps_its_code_and_has_words(name):
    code = getattr(errno, f"WSA{name}")

    class FailedSocket:
        def getsockopt(self, *_):
            return code

    with pytest.raises(OSError) as raised:
        sockets.finish_connecting(FailedSocket(), b"")
    assert raised.value.errno == getattr(errno, name)
    assert raised.value.strerror and "unknown" not in raised.value.strerror.lower()


def test_a_closed_port_is_called_refused(api, start):
    assert api.check(start().address, edition="java", timeout=60).error.kind == "refused"
