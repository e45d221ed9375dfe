"""Reading a login, and the three answers to it."""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager, suppress
from functools import partial
from uuid import UUID

import pytest

import pingstone
from pingstone import Listing, Responder
from pingstone.net.binding import bind
from pingstone.protocol.handshake_host import virtual_host
from pingstone.protocol.login import LoginStart, decode_login_start, decode_old_login
from pingstone.responder import callbacks, tcp, udp
from pingstone.responder.joins import Forward, Hold, Refuse
from pingstone.responder.mirror import dump_status, load_status, reflect, with_notice
from pingstone.responder.server import DecidingResponder
from pingstone.testing import FakeServer
from tests.support import client, wire

ID = UUID(wire.UUID)
NAME = b"\0" + wire.framed(b"player_one")
SIGNED_KEY = b"\1" + bytes(8) + wire.framed(b"k" * 294) + wire.framed(b"s" * 512)
HANDSHAKE, LOGIN = wire.handshake(intent=2), wire.framed(NAME + ID.bytes)
LOOPBACK = {"host": "127.0.0.1", "port": 0}


@asynccontextmanager
async def connected(port, data=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(data)
    try:
        async with asyncio.timeout(20):
            yield reader, writer
    finally:
        writer.close()


@pytest.mark.parametrize(
    ("protocol", "rest", "player_id"),
    [
        (47, b"", None),
        (759, SIGNED_KEY, None),
        (760, SIGNED_KEY + b"\1" + ID.bytes, ID),
        (760, b"\0\1" + ID.bytes, ID),
        (760, SIGNED_KEY[:100], None),
        (763, b"\1" + ID.bytes, ID),
        (763, b"\0", None),
        (764, ID.bytes, ID),
        (2**30 + 339, ID.bytes, ID),
        (769, ID.bytes[:9], None),
    ],
    ids=range(10),
)
def test_login_start_in_each_version(protocol, rest, player_id):
    assert decode_login_start(NAME + rest, protocol) == LoginStart("player_one", player_id)


def test_logins_without_a_name_and_from_before_1_7():
    for packet in (b"\0", b"\0\0", b"\1\1a", b"\0\x11" + b"a" * 17):
        assert decode_login_start(packet, 769).name is None
    assert decode_old_login(b"\2\x4e\0\2\0a\0b\0\1\0h").name == "ab"
    assert decode_old_login(b"\2\0\3\0a\0;\0h").name == "a"
    assert decode_old_login(b"\2\x4e\0\2\0a") is None


@pytest.mark.parametrize(
    "sent",
    [
        "Play.test?_id=abc&_o=other%3A25565",
        "play.test.?flag\0FORGE",
        "abc@play.test",
        "play.test?mail=a@b",
        "play.test\\\\0123\\\\192.0.2.1",
        "play.test.///192.0.2.1:5///6///a?b@c",
    ],
)
def test_the_virtual_host_is_bare(sent):
    assert virtual_host(sent) == "play.test"


def test_the_longest_host_of_26_4():
    host = "play.test?a=".ljust(1024, "楓")
    with FakeServer(lambda request: Listing(request.virtual_host)) as server:
        reply = client.exchange(server.port, wire.handshake(host) + b"\1\0" + client.PING)
    assert client.document(reply)["description"] == {"text": "play.test"}


@pytest.mark.parametrize(
    ("first", "late"), [(HANDSHAKE, LOGIN), (HANDSHAKE + LOGIN[:5], LOGIN[5:])], ids=range(2)
)
def test_a_name_that_comes_late_is_waited_for(first, late):
    async def main():
        async with (
            Responder(
                Listing(), on_join=lambda r: f"Hi {r.player}", timeout=60, **LOOPBACK
            ) as responder,
            connected(responder.port, first) as (reader, writer),
        ):
            await asyncio.sleep(0.5)
            writer.write(late)
            assert client.document(await reader.read()) == {"text": "Hi player_one"}

    asyncio.run(main())


def test_a_name_that_never_comes_still_gets_the_message():
    async def reply_within(seconds):
        options = {"on_join": lambda request: f"{request.player}", "timeout": seconds}
        async with (
            Responder(Listing(), **options, **LOOPBACK) as server,
            connected(server.port, HANDSHAKE) as (reader, _),
        ):
            with suppress(ConnectionError):
                return await reader.read()

    # On a busy machine, a short deadline can pass before the message is written.
    replies = (asyncio.run(reply_within(seconds)) for seconds in (1, 5, 15))
    assert client.document(next(filter(None, replies))) == {"text": "None"}


class Echo(asyncio.Protocol):
    """Takes a detached connection, and sends back all that its client has sent and sends."""

    def take(self, connection):
        self.connection = connection
        connection.transport.set_protocol(self)
        connection.transport.resume_reading()
        self.data_received(connection.opening + connection.unread)

    def data_received(self, data):
        self.connection.transport.write(data)


@pytest.mark.parametrize("decision", [Hold, Forward])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_detached_join_keeps_its_bytes_and_outlives_the_responder(decision, is_async):
    echo = Echo()
    opening = wire.handshake("play.test\0" + "x" * 30_000, intent=2) + LOGIN

    async def decide_later(_):
        await asyncio.sleep(0.01)
        return decision(echo.take)

    async def main():
        decide = decide_later if is_async else lambda _: decision(echo.take)
        server = DecidingResponder(Listing(), decide_join=decide, proxy_protocol=True, **LOOPBACK)
        await server.start()
        header = b"PROXY TCP4 192.0.2.1 192.0.2.2 7 8\r\n"
        async with connected(server.port, header + opening + b"more") as (reader, writer):
            assert await reader.readexactly(len(opening) + 4) == opening + b"more"
            await server.close()
            writer.write(b"after")
            assert await reader.readexactly(5) == b"after"
            echo.connection.transport.close()
            assert await reader.read() == b""
        attempt = echo.connection.attempt
        assert (attempt.opening, attempt.player_id) == (opening, ID)
        assert attempt.request.peer == ("192.0.2.1", 7)
        assert echo.connection.local == ("127.0.0.1", server.port)

    asyncio.run(main())


@pytest.mark.parametrize("ping", [client.REQUEST + client.PING, b"\xfe\1"], ids=len)
def test_a_ping_can_be_forwarded(ping):
    echo = Echo()

    async def main():
        async with (
            DecidingResponder(lambda _: Forward(echo.take), decide_join=None, **LOOPBACK) as server,
            connected(server.port, ping) as (reader, _),
        ):
            assert await reader.readexactly(len(ping)) == ping
            echo.connection.transport.close()
            await reader.read()

    asyncio.run(main())


def test_a_taker_that_fails_leaves_no_connection_behind(caplog):
    async def main():
        decision = Hold(lambda _: 1 / 0)
        async with DecidingResponder(Listing(), decide_join=lambda _: decision, **LOOPBACK) as r:
            assert await asyncio.to_thread(client.exchange, r.port, HANDSHAKE + LOGIN) == b""

    asyncio.run(main())
    assert "ZeroDivisionError" in caplog.text


def test_waiting_join_hooks_do_not_silence_the_list(monkeypatch):
    monkeypatch.setattr(callbacks, "MAX_WAITING", 3)
    waiting = asyncio.Semaphore(0)

    async def never(_):
        waiting.release()
        await asyncio.Event().wait()

    async def listing(_):
        return Listing("Here")

    async def main():
        async with Responder(listing, on_join=never, **LOOPBACK) as responder:
            for _ in range(3):
                async with connected(responder.port, HANDSHAKE + LOGIN):
                    await waiting.acquire()
            assert "not open" in (await asyncio.to_thread(client.join, responder.port))["text"]
            assert (
                await pingstone.aio.status(f"127.0.0.1:{responder.port}")
            ).motd.plain() == "Here"

    asyncio.run(main())


def test_the_side_ports_come_and_go_while_javas_stays():
    responder = partial(DecidingResponder, Listing(), decide_join=lambda _: Refuse(), query=True)

    async def main():
        async with responder(side_ports=False, **LOOPBACK) as java:
            address = f"127.0.0.1:{java.port}"
            side = responder(java=False, host="127.0.0.1", port=java.port)
            with bind("127.0.0.1", java.port, socket.SOCK_DGRAM):
                with pytest.raises(pingstone.LocalError, match="UDP"):
                    await side.start()
                assert (await pingstone.aio.status(address)).players.max == 20
            async with side:
                assert (await pingstone.aio.query(address)).map == "world"
            assert (await pingstone.aio.status(address)).players.max == 20

    asyncio.run(main())


def test_a_stored_status_keeps_its_icon_and_mods():
    extra = {"modinfo": {"modList": [{"modid": "a", "version": "1"}]}}
    live = Listing("§aReal\nTwo", players=["a"], icon=wire.image(), protocol=340, extra=extra)
    with FakeServer(live) as server:
        stored = dump_status(pingstone.status(server.address))
        asleep = reflect(Listing(condition="sleeping"), load_status(stored), away=True)
        server.listing = with_notice(asleep, "Asleep")
        status = pingstone.status(server.address)
    assert (status.motd.plain(), status.condition) == ("Real\nAsleep", "sleeping")
    assert (status.icon, status.mods[0].id, status.protocol) == (live.icon, "a", 340)
    assert status.players.online == 0
    for damaged in (b"", stored[:50], b"[]"):
        with pytest.raises(ValueError, match="damaged"):
            load_status(damaged)


@pytest.mark.parametrize("as_on_windows", [False, True])
def test_clients_that_vanish_close_no_port(monkeypatch, caplog, as_on_windows):
    async def listen_tcp(sock, factory):
        return tcp.ThreadListener(sock, factory)

    def listen_udp(sock, handle):
        sock.setblocking(False)
        return udp.TaskReader(sock, handle)

    if as_on_windows:
        monkeypatch.setattr("pingstone.responder.ports.listen_tcp", listen_tcp)
        monkeypatch.setattr("pingstone.responder.ports.listen_udp", listen_udp)

    async def main():
        async with Responder(Listing(), query=True, **LOOPBACK) as responder:
            # The loop does not run meanwhile, so each client has gone before it is seen.
            for data in (b"", client.REQUEST, HANDSHAKE + LOGIN) * 3:
                client.reset(responder.port, data)
                with client.udp(responder.port) as sock:
                    sock.send(b"\xfe\xfd\x09abcd")
            report = await pingstone.aio.check(f"127.0.0.1:{responder.port}", query=True)
            assert (report.online, report.map) == (True, "world")

    asyncio.run(main())
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8, and `recvmsg`")
@pytest.mark.parametrize("host", ["", "0.0.0.0"])
def test_a_udp_reply_leaves_from_the_address_that_was_asked(host):
    def replier(port, datagram):
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.settimeout(5)
            sock.bind(("127.0.0.1", 0))
            sock.sendto(datagram, ("127.0.0.9", port))
            return sock.recvfrom(2048)[1]

    async def main():
        async with Responder(Listing(), host=host, port=0, query=True, bedrock_port=0) as server:
            for datagram in (b"\xfe\xfd\x09abcd", b"\1" + bytes(8) + wire.RAKNET_MAGIC + bytes(8)):
                source = await asyncio.to_thread(replier, server.port, datagram)
                assert source == ("127.0.0.9", server.port)

    asyncio.run(main())
