import asyncio
import socket
from dataclasses import replace
from io import BytesIO

import pytest
from mcipc.query import Client as McipcClient
from mcstatus import JavaServer, LegacyServer
from PIL import Image

import pingstone
from pingstone import Listing, Player, Plugin, Text
from pingstone.protocol.tokens import Tokens
from pingstone.testing import FakeServer
from tests.support import client, wire
from tests.support.client import PING, REQUEST, exchange

LISTING = Listing("§aMaple\nHollow", players=["player_one"], version="26.2", icon=wire.image())


@pytest.fixture(params=["fixed", "plain callback", "async callback"])
def server(request):
    async def later(_):
        await asyncio.sleep(0.01)
        return LISTING

    sources = {"fixed": LISTING, "plain callback": lambda _: LISTING, "async callback": later}
    with FakeServer(sources[request.param]) as server:
        yield server


@pytest.mark.parametrize("how", [{}, {"pause": 0.001}, {"half_close": True}])
def test_status_then_pong_then_close(server, how):
    reply = exchange(server.port, REQUEST + PING, **how)
    assert reply.endswith(b"}" + PING)
    assert client.document(reply) == {
        "version": {"name": "26.2", "protocol": 769},
        "players": {
            "max": 20,
            "online": 1,
            "sample": [{"name": "player_one", "id": "2464a131-7756-30c3-b336-d7ff23997903"}],
        },
        "description": {"text": "Maple\nHollow", "color": "green"},
        "favicon": wire.data_uri(LISTING.icon),
        "enforcesSecureChat": False,
    }


def test_a_ping_needs_no_request_and_a_second_request_closes(server):
    assert exchange(server.port, wire.handshake() + PING) == PING
    twice = exchange(server.port, REQUEST + b"\1\0" + PING)
    assert twice.count(b'"version"') == 1 and twice.endswith(b"}")


@pytest.mark.parametrize("pause", [None, 0.001])
def test_a_254_byte_handshake_is_no_legacy_ping(server, pause):
    handshake = wire.handshake("a" * 246)
    assert handshake[:3] == b"\xfe\1\0"
    assert exchange(server.port, handshake + PING, pause) == PING


FULL_1_6 = (
    b"\xfe\1\xfa\0\x0b" + "MC|PingHost".encode("utf-16-be") + b"\0\x09\x4e\0\1\0a\0\0\x63\xdd"
)


@pytest.mark.parametrize("request_", [b"\xfe", b"\xfe\1", b"\xfe\1\xfa", FULL_1_6], ids=len)
def test_legacy_pings(server, request_):
    text = "Maple§1§20" if request_ == b"\xfe" else "§1\x00127\x0026.2\0§aMaple\x001\x0020"
    assert exchange(server.port, request_) == wire.kick(text)
    assert exchange(server.port, request_, half_close=True) == wire.kick(text)


def test_legacy_replies_fit_old_clients():
    with FakeServer(Listing("🍁" * 300, version="v\0" * 300)) as server:
        assert len(exchange(server.port, b"\xfe")) <= 3 + 2 * 100
        reply = exchange(server.port, FULL_1_6)
    assert len(reply) <= 3 + 2 * 256 and reply[3:].decode("utf-16-be").count("\0") == 5


@pytest.mark.parametrize(
    "junk",
    [
        wire.varint(4097),
        b"\2garbage",
        b"\0",
        b"\xff" * 6,
        wire.handshake(intent=4),
        wire.handshake() + b"\2\1\0",
    ],
    ids=range(6),
)
def test_junk_closes_the_connection(junk):
    with FakeServer() as server, socket.create_connection(("127.0.0.1", server.port), 3) as sock:
        sock.sendall(junk)
        assert client.read_all(sock) == b""


def test_joins():
    joins = []

    async def on_join(request):
        joins.append(request)
        return None if request.player is None else Text(f"Hi {request.player}", color="red")

    with FakeServer(on_join=on_join) as server:
        for intent in (2, 3):
            assert client.join(server.port, intent=intent) == {
                "text": "Hi player_one",
                "color": "red",
            }
        nameless = exchange(server.port, wire.handshake(intent=2), half_close=True)
        assert "not open" in client.document(nameless)["text"]
        assert exchange(server.port, b"\2\x4e\0\1\0a") == wire.kick(
            "This server is not open right now."
        )
    assert (joins[0].via, joins[0].virtual_host, joins[0].protocol) == ("join", "play.test", 769)


@pytest.mark.parametrize(
    "host", ["Lobby.test.", "lobby.test\0FML3\0", "lobby.test.///1.2.3.4:5///6///7\0FORGE"]
)
def test_a_callback_sees_the_virtual_host_without_decorations(host):
    with FakeServer(lambda r: Listing(f"{r.virtual_host} {r.protocol} {r.peer[0]}")) as server:
        status = pingstone.status(server.address, virtual_host=host, protocol=5)
    assert status.motd.plain() == "lobby.test 5 127.0.0.1"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_fault_in_a_callback_costs_that_request_and_cannot_flood_the_log(caplog, is_async):
    def answer(request):
        return {"good": LISTING, "wrong": "not a listing"}[request.virtual_host]

    async def answer_later(request):
        return answer(request)

    with FakeServer(answer_later if is_async else answer, on_join=lambda _: 1 / 0) as server:
        for host in ("bad", "wrong") * 15:
            assert exchange(server.port, wire.handshake(host) + b"\1\0") == b""
        assert pingstone.status(server.address, virtual_host="good").version == "26.2"
        assert "not open" in client.join(server.port)["text"]
    assert len([record for record in caplog.records if record.levelname == "ERROR"]) == 10


def test_query_echoes_session_ids_and_takes_any_padding(server):
    with client.udp(server.port) as sock:
        token = client.token(sock, b"\xff\x80\0\x10")
        sock.send(b"\xfe\xfd\0abcd" + token + b"\xff\xff\xff\1")
        values = {
            "hostname": "Maple\nHollow",
            "version": "26.2",
            "numplayers": 1,
            "hostport": server.port,
        }
        assert sock.recv(65_535) == b"\0abcd" + wire.full_stat(names=["player_one"], **values)
        sock.send(b"\xfe\xfd\0abcd" + token)
        port = server.port.to_bytes(2, "little")
        assert (
            sock.recv(999)
            == b"\0abcdMaple\nHollow\0SMP\0world\x001\x0020\0" + port + b"127.0.0.1\0"
        )


def test_a_bad_or_borrowed_token_gets_silence():
    with FakeServer() as server, client.udp(server.port) as mine, client.udp(server.port) as other:
        token = client.token(mine)
        for sock, sent in ((mine, bytes(4)), (other, token)):
            sock.send(b"\xfe\xfd\0abcd" + sent)
            client.token(sock)  # the next reply is the handshake's, so the stat got none


def test_tokens_hold_for_15_to_30_seconds():
    tokens, peer = Tokens(b"secret"), ("192.0.2.1", 4000)
    for issued_at in (0, 7.5, 14.999, 1000):
        token = tokens.issue(peer, issued_at).to_bytes(4, signed=True)
        assert tokens.accepts(token, peer, issued_at + 15) and token[0] < 0x80
        assert not tokens.accepts(token, peer, issued_at + 30)
        assert not tokens.accepts(token, ("192.0.2.2", 4000), issued_at)
        assert not Tokens(b"another").accepts(token, peer, issued_at)


def test_a_long_list_is_cut_and_nuls_cannot_break_the_layout():
    names = ["a\0b", "", *(f"player_{n:05}" for n in range(9000))]
    listing = Listing(
        "楓\0x", players=names, map="m\0\0", plugins=[Plugin("A", "1;2")], software="S"
    )
    with FakeServer(listing) as server:
        stat, status = pingstone.query(server.address), pingstone.status(server.address)
    assert (stat.motd.plain(), stat.map, stat.plugins) == ("楓\ufffdx", "m", (Plugin("A", "1,2"),))
    assert (stat.players.online, stat.players.names[0], stat.warnings) == (9002, "ab", ())
    assert 4900 < len(stat.players.sample) < 5100 and len(status.players.sample) == 12


def test_a_change_shows_at_once_and_a_protocol_can_be_fixed():
    async def main():
        async with FakeServer(LISTING) as server:
            await pingstone.aio.query(server.address)
            server.listing = replace(LISTING, protocol=5, players=[Player("§6Sale", "")])
            return await pingstone.aio.query(server.address), pingstone.status(server.address)

    stat, status = asyncio.run(main())
    assert (stat.players.sample[0].name, status.protocol) == ("§6Sale", 5)
    assert status.players.sample[0].id == "00000000-0000-0000-0000-000000000000"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"motd": "🍁" * 16_400}, "too long.*32,767"),
        ({"icon": b"junk"}, "not an image"),
        ({"icon": wire.image()[:60]}, "cannot be used"),
        ({"players_max": 2**31}, "32 bits"),
        ({"players_max": None}, "whole number"),
        ({"extra": {"version": 1}}, "cannot replace"),
    ],
)
def test_what_the_game_would_refuse_is_refused(fields, words):
    with pytest.raises(ValueError, match=words):
        Listing(**fields)


@pytest.mark.parametrize(
    "image",
    [wire.image((500, 2), "JPEG"), wire.image((16, 16)), wire.image(format="GIF")],
    ids=range(3),
)
def test_icons_are_converted(image):
    with Image.open(BytesIO(Listing(icon=image).icon)) as icon:
        assert (icon.format, icon.size) == ("PNG", (64, 64)) and icon.getpixel((32, 31))[1] > 100


def test_mcstatus_and_mcipc_read_it():
    with FakeServer(LISTING) as server:
        java = JavaServer("127.0.0.1", server.port, query_port=server.port)
        assert java.status().motd.to_plain() == "Maple\nHollow" and java.ping() > 0
        assert java.query().players.list == ["player_one"]
        assert LegacyServer("127.0.0.1", server.port).status().players.online == 1
        with McipcClient("127.0.0.1", server.port, timeout=5) as mcipc:
            assert mcipc.stats().host_port == server.port
            assert mcipc.stats(full=True).players == ["player_one"]
