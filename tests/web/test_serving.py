"""The limits that both sites are served within."""

import asyncio
import signal
import socket
from contextlib import asynccontextmanager

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from pingstone._common.callers import caller_of
from pingstone._common.connections import ConnectionLimiter
from pingstone.apps.web import serving
from pingstone.apps.web.connection import ClientLimits, LimitedSite


class FakeConnection:
    def __init__(self, limiter, ip, busy=False, unread=0):
        self.busy, self.closed, self.caller, self.unread = busy, False, ip, unread
        limiter.add(self)
        limiter.count_address(self, ip)

    def abort(self):
        self.closed = True


def test_the_caller_with_the_most_connections_makes_room():
    limiter = ConnectionLimiter(4)
    visitor = FakeConnection(limiter, "192.0.2.1")
    working = FakeConnection(limiter, "192.0.2.2", busy=True)
    flood = [FakeConnection(limiter, "192.0.2.2") for _ in range(10)]
    assert not visitor.closed and not working.closed
    assert [connection.closed for connection in flood] == [True] * 8 + [False] * 2


@pytest.mark.parametrize("ip", ["127.0.0.1", "::1", "::ffff:127.0.0.1", "192.0.2.1"])
def test_only_loopback_is_exempt_from_the_cap_on_a_caller(ip):
    limiter = ConnectionLimiter(100, 2)
    for _ in range(5):
        FakeConnection(limiter, ip)
    assert len(limiter) == (2 if ip == "192.0.2.1" else 5)


def test_who_counts_as_one_caller():
    assert caller_of("2001:db8:1:2::1") == caller_of("2001:db8:1:2:ffff::9")
    assert caller_of("2001:db8:1:2::1") != caller_of("2001:db8:1:3::1")
    assert caller_of("::ffff:192.0.2.1") == caller_of("192.0.2.1") != caller_of("::ffff:192.0.2.2")


class Site:
    """A small application, and raw connections to it."""

    def __init__(self, port):
        self.port, self.writers, self.release, self.held = port, [], asyncio.Event(), 0
        routes = [
            Route("/", PlainTextResponse("hello")),
            Route("/large", Response(bytes(8_000_000))),
            Route("/held", self.hold),
            Route("/stream", lambda _: StreamingResponse(self.stream())),
        ]
        self.app = Starlette(routes=routes)

    async def hold(self, _):
        self.held += 1
        await self.release.wait()
        return PlainTextResponse("released")

    async def stream(self):
        yield b"first"
        await self.release.wait()
        yield b"last"

    async def connect(self, sent=b""):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers.append(writer)
        writer.write(sent)
        return reader

    async def ask(self, path):
        return await self.connect(
            f"GET {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n".encode()
        )

    async def get(self, path):
        return await (await self.ask(path)).read()


@asynccontextmanager
async def served(**options):
    stop = asyncio.Event()
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        site = Site(listener.getsockname()[1])
        task = asyncio.create_task(serving.serve(site.app, listener, stop, **options))
        try:
            async with asyncio.timeout(30):
                yield site
        finally:
            stop.set()
            await task
            for writer in site.writers:
                writer.transport.abort()


async def bytes_until_closed(reader):
    count = 0
    try:
        while data := await reader.read(1 << 20):
            count += len(data)
    except ConnectionError:
        pass
    return count


@pytest.fixture(params=["asyncio", "uvloop"])
def run(request):
    return pytest.importorskip(request.param).run


def test_idle_and_slow_connections_do_not_keep_a_visitor_out(run):
    async def main():
        async with served(connection_limit=16) as site:
            flood = [await site.connect(sent) for sent in [b"", b"GET / HTTP/1.1\r\nHo"] * 50]
            answer = await site.get("/")
            assert answer.endswith(b"hello")
            assert b"x-content-type-options: nosniff" in answer.lower()
            assert [await bytes_until_closed(reader) for reader in flood[:84]] == [0] * 84

    run(main())


def test_a_full_site_says_so_and_finishes_what_it_began(run):
    async def main():
        async with served(connection_limit=8) as site:
            held = [await site.ask("/held") for _ in range(6)]
            while site.held < 6:
                await asyncio.sleep(0.01)
            for _ in range(20):
                await site.connect()
            refusal = await site.get("/")
            assert refusal.startswith(b"HTTP/1.1 503") and b"retry-after: 1" in refusal
            site.release.set()
            assert all([(await reader.read()).endswith(b"released") for reader in held])
            assert (await site.get("/")).endswith(b"hello")

    run(main())


def test_a_client_that_trickles_or_does_not_read_is_dropped(run):
    async def main():
        async with served(client_limits=ClientLimits(0.3, 0.1)) as site:
            unread = await site.connect(b"GET /large HTTP/1.1\r\nHost: x\r\n\r\n" * 4)
            trickled = await site.connect(b"GET / HTTP/1.1\r\nHost: ")
            closing = asyncio.create_task(bytes_until_closed(trickled))
            while not closing.done():
                site.writers[-1].write(b"x")
                await asyncio.wait([closing], timeout=0.02)
            assert closing.result() == 0
            assert await bytes_until_closed(unread) < 32_000_000

    run(main())


def test_a_slow_stream_is_not_taken_for_an_idle_client(run):
    async def main():
        async with served(client_limits=ClientLimits(request_timeout=1)) as site:
            streamed = await site.ask("/stream")
            await streamed.readuntil(b"first")
            assert await bytes_until_closed(await site.connect()) == 0
            site.release.set()
            assert b"last" in await streamed.read()

    run(main())


@pytest.mark.parametrize(("most_unread", "lost"), [(90, 0), (50, 2), (5, 4)])
def test_the_caller_who_leaves_the_most_unread_loses_it(most_unread, lost):
    site = LimitedSite(None, 100, ClientLimits(most_unread=most_unread))
    visitor = FakeConnection(site.connections, "192.0.2.1", unread=10)
    idle = FakeConnection(site.connections, "192.0.2.2")
    greedy = [FakeConnection(site.connections, "192.0.2.2", unread=20) for _ in range(4)]
    site.limit_unread()
    assert [each.closed for each in greedy] == [True] * lost + [False] * (4 - lost)
    assert not visitor.closed and not idle.closed


def test_uvicorn_leaves_signals_to_the_command(run):
    """uvicorn does not document the method that we override for this."""

    async def main():
        before = signal.getsignal(signal.SIGTERM)
        async with served() as site:
            assert (await site.get("/")).endswith(b"hello")
            assert signal.getsignal(signal.SIGTERM) is before

    run(main())


def test_a_stop_ends_requests_that_do_not_finish(run, caplog):
    async def main():
        async with served() as site:
            await site.ask("/held")
            while not site.held:
                await asyncio.sleep(0.01)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    run(main())
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
