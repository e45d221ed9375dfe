"""One deadline, cancellation, and every kind of event loop."""

import asyncio
import gc
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import pingstone
from tests.support import servers, wire
from tests.support.patience import despite_load


def drips(peer):
    peer.write(wire.response(), chunk=1, pause=0.5)


@pytest.mark.parametrize("what", ["silent", "drips", "resolver"])
def test_one_deadline_covers_everything(api, start, what):
    address, options = "mc.test", {"dns": start(udp=servers.drops).address}
    if what != "resolver":
        address = start(drips if what == "drips" else servers.silent).address
    # The reply drips in whole in the end, so only a deadline for all of it gives an error.
    with pytest.raises(TimeoutError):
        despite_load(lambda seconds: api.status(address, timeout=seconds, **options), 1)


@pytest.mark.parametrize(
    "call", ["pingstone.check(*a, **k)", "asyncio.run(pingstone.aio.check(*a, **k))"]
)
def test_a_hanging_system_resolver_does_not_hold_up_exit(call):
    code = "import asyncio, pingstone, socket, time"
    code += "; socket.getaddrinfo = lambda *a, **k: time.sleep(600)"
    code += "; pingstone.net.name_servers.NameServers.ask = lambda *a: None"
    code += f"; a, k = ['box.local:1'], dict(timeout=0.2); print({call}.error.step)"
    assert subprocess.check_output([sys.executable, "-c", code], timeout=60).strip() == b"dns"


class LoopLikeWindows(asyncio.SelectorEventLoop):
    def add_reader(self, *_):
        raise NotImplementedError

    add_writer = add_reader


LOOPS = [asyncio.SelectorEventLoop, LoopLikeWindows]
if sys.platform == "win32":
    LOOPS.append(asyncio.ProactorEventLoop)
else:
    import uvloop

    LOOPS.append(uvloop.new_event_loop)


@pytest.fixture(params=LOOPS)
def run(request):
    with asyncio.Runner(loop_factory=request.param) as runner:
        yield runner.run


def test_any_loop_and_none_is_blocked(run, start, name_server):
    loop_went_on = threading.Event()

    def waits_for_the_loop(peer):
        servers.eventually(loop_went_on.is_set)
        servers.java()(peer)

    server = start(waits_for_the_loop, servers.query())
    dns = name_server({"mc.test A": ["127.0.0.1"]}).address

    async def main():
        check = asyncio.create_task(
            pingstone.aio.check(f"mc.test:{server.port}", dns=dns, query=True, timeout=30)
        )
        while not (server.connections or check.done()):
            await asyncio.sleep(0.01)
        loop_went_on.set()
        return await check

    assert run(main()).map == "world"


def test_a_caller_that_blocks_its_loop_does_not_make_the_server_down(start, name_server):
    port = start(servers.java(delay=0.05)).port
    dns = name_server({"mc.test A": ["127.0.0.1"]}).address

    async def main():
        check = asyncio.create_task(pingstone.aio.check(f"mc.test:{port}", dns=dns, timeout=0.3))
        for _ in range(2):
            await asyncio.sleep(0)
        time.sleep(0.6)
        return await check

    assert asyncio.run(main()).online is not False


def open_descriptors():
    return len(list(Path("/dev/fd").iterdir()))


@pytest.mark.skipif(sys.platform == "win32", reason="it suspends a process")
def test_cancelling_leaks_no_socket(run, daemon, start):
    # A stopped process: its sockets stay open and silent, and none of them is ours.
    server = daemon("serve", "--host", "127.0.0.1", "--port", 0, "--query")
    server.process.send_signal(signal.SIGSTOP)
    aio = pingstone.aio

    async def cancel_all():
        calls = [
            aio.status(server.address),
            aio.query(server.address),
            aio.diagnose(server.address),
        ]
        calls += [aio.check(server.address, timeout=0.4), aio.status("mc.test", dns=server.address)]
        tasks = [asyncio.create_task(call) for call in calls]
        await asyncio.sleep(0.25)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    gc.collect()
    gc.disable()  # which would close what we leaked
    try:
        run(cancel_all())
        time.sleep(0.1)
        before = open_descriptors()
        run(cancel_all())
        servers.eventually(lambda: open_descriptors() <= before)
    finally:
        gc.enable()
        server.process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="only Unix can limit descriptors")
def test_no_descriptors_is_our_fault(start):
    code = f"""
import os, pingstone, resource
pingstone.check({start().address!r})
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
held = []
try:
    while True: held.append(os.dup(0))
except OSError: pass
for _ in range(4):
    report = pingstone.check({start(servers.java()).address!r})
    print(report.online, report.error.kind)
    os.close(held.pop())
"""
    output = subprocess.check_output(
        [sys.executable, "-c", code], stdin=subprocess.DEVNULL, text=True
    )
    assert output == "None local\n" * 4
