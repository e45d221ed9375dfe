import asyncio
import json
import ssl
from dataclasses import replace

import pytest
from mcipc.query import Client as McipcClient
from mcstatus import BedrockServer, JavaServer

import pingstone
from pingstone import Listing, Responder
from pingstone.responder.mirror import reflect
from pingstone.testing import FakeServer
from tests.support import bedrock_client as bedrock
from tests.support import client
from tests.support.ports import unused_port
from tests.support.servers import eventually

LISTING = Listing("§aMaple; Hollow\n§nAll welcome", players=["a"], players_max=7, map="Valley\\")


@pytest.fixture
def server():
    joins = []
    with FakeServer(LISTING, bedrock=True, on_join=joins.append) as server:
        server.joins = joins
        yield server


def pong_fields(port):
    with client.udp(port) as sock:
        sock.send(bedrock.PING)
        pong = sock.recv(2048)
    assert pong[:9] == b"\x1ctimetime" and pong[17:33] == bedrock.MAGIC
    assert int.from_bytes(pong[33:35]) == len(pong) - 35
    return pong[35:].decode().split(";")


def http(port, request, **how):
    head, _, body = client.exchange(port, request, **how).partition(b"\r\n\r\n")
    return int(head.split()[1]), body


def test_the_pong(server):
    fields = pong_fields(server.bedrock_port)
    assert fields[:6] == ["MCPE", "§aMaple: Hollow§r §aAll welcome", "2193", "1.26.51", "1", "7"]
    assert fields[7:] == ["Valley", "Survival", "1", str(server.port), str(server.port), ""]


def test_a_pong_stays_small_whatever_the_listing(server):
    server.listing = Listing("🍁" * 999 + "\n" + "§a🍁§bx" * 99, map="m" * 999, version="v" * 999)
    assert len(";".join(pong_fields(server.port)).encode()) < 420


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # mcstatus leaves its UDP socket open.
@pytest.mark.parametrize("transport", ["raknet", "nethernet"])
def test_mcstatus_reads_both(server, transport):
    server.listing = replace(LISTING, version="1.21.50", protocol=766, condition="sleeping")
    status = BedrockServer("127.0.0.1", server.port, transport=transport).status()
    assert status.motd.to_plain().replace(":", ";") == "Maple; Hollow All welcome"
    assert (status.players.online, status.players.max) == (1, 7)
    assert (status.version.name, status.version.protocol) == ("1.21.50", 766)
    assert server.joins == []


def test_a_declared_condition_is_in_every_reply_that_has_room(server):
    server.listing = replace(LISTING, condition="maintenance")
    assert pingstone.status(server.address).raw["pingstone"] == {"condition": "maintenance"}
    assert pingstone.query(server.address).condition == "maintenance"
    assert pingstone.status(server.address, bedrock=True).condition == "maintenance"
    assert pong_fields(server.port)[-2] == "pingstone=maintenance"
    body = json.loads(http(server.port, bedrock.LIST_REQUEST)[1])
    assert body["pingstone"] == {"condition": "maintenance"}
    # The key must not upset other Query clients.
    assert JavaServer("127.0.0.1", server.port, query_port=server.port).query().players.max == 7
    with McipcClient("127.0.0.1", server.port, timeout=5) as mcipc:
        assert mcipc.stats(full=True).players == ["a"]
    with pytest.raises(ValueError, match="condition must be"):
        Listing(condition="down")


def test_a_fake_server_is_running_whatever_it_says(server):
    offline = Listing("This server is offline", version="Offline", protocol=-1, players_max=0)
    for source in (offline, lambda _: offline):
        server.listing = source
        assert server.listing is source
        assert pingstone.check(server.address).condition == "running"
        assert pingstone.status(server.address, bedrock=True).condition == "running"


def test_a_java_servers_version_is_not_shown_to_bedrock(server):
    server.listing = replace(LISTING, version="Paper 1.21.4", protocol=769)
    server.listing = replace(reflect(Listing(), pingstone.status(server.address), away=True))
    assert pong_fields(server.port)[2:4] == ["2193", "1.26.51"]
    assert pingstone.status(server.address).protocol == 769


def test_only_the_right_cookie_from_the_right_address_is_a_join(server):
    with client.udp(server.port) as player, client.udp(server.port) as forger:
        cookie = bedrock.cookie(player)
        for forged in (bedrock.request_2(cookie), bedrock.request_2(bytes(4)), b"", b"\7"):
            forger.send(forged)
        forger.send(bedrock.REQUEST_1[:18])  # Too short to be worth a reply.
        forger.send(bedrock.PING)
        assert forger.recv(2048)[0] == 0x1C and server.joins == []
        player.send(bedrock.request_2(cookie))
        assert player.recv(2048)[:17] == b"\x14" + bedrock.MAGIC
        eventually(lambda: server.joins)
        peer = player.getsockname()
    assert server.joins == [pingstone.Request(via="join", peer=peer, edition="bedrock")]


def test_a_client_that_ignores_the_cookie_proves_its_address_later(server):
    with client.udp(server.port) as player, client.udp(server.port) as forger:
        player.send(bedrock.request_2())
        assert player.recv(2048)[0] == 0x08
        player.send(bedrock.frame_set(b"\x09" + bedrock.GUID + b"timetime\0"))
        accepted = player.recv(2048)
        assert (accepted[7], accepted[-16:-8]) == (0x10, b"timetime")
        proof = bedrock.frame_set(b"\x13" + bedrock.SERVER_ADDRESS * 11 + accepted[-8:] + bytes(8))
        forger.send(proof)
        bedrock.cookie(forger)
        assert server.joins == []
        player.send(proof)
        assert player.recv(2048)[7:] == b"\x15"
    eventually(lambda: len(server.joins) == 1)


@pytest.mark.parametrize("how", [{}, {"half_close": True}, {"pause": 0.0001}])
def test_an_offer_is_a_join(server, how):
    assert http(server.port, bedrock.offer(), **how) == (503, b"This server is not open right now.")
    assert [(join.edition, join.virtual_host) for join in server.joins] == [
        ("bedrock", "play.test")
    ]


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (bedrock.LIST_REQUEST, 200),
        (b"GET / HTTP/1.0\r\n\r\n", 404),
        (b"GET /v1/join/1 HTTP/1.0\r\n\r\n", 404),
        (bedrock.offer(path="/v1/join/"), 404),
        (bedrock.offer(b""), 400),
        (bedrock.offer(b'{"v": 0}'), 400),
        (bedrock.offer(content_type="text/plain"), 400),
        (bedrock.offer(bedrock.SDP * 2000), 413),
    ],
    ids=range(8),
)
def test_other_requests_are_no_join(server, request_, status):
    assert http(server.port, request_)[0] == status and server.joins == []


def test_a_port_of_its_own_with_a_listing_function():
    async def listing(request):
        return Listing(f"{request.edition} {request.via} {request.virtual_host}".strip())

    async def main():
        port = unused_port()
        async with Responder(listing, host="127.0.0.1", port=0, bedrock_port=port) as responder:
            assert responder.bedrock_port == port != responder.port
            _, body = await asyncio.to_thread(http, port, bedrock.LIST_REQUEST, half_close=True)
            assert json.loads(body)["name"] == "bedrock nethernet play.test"
            assert (await asyncio.to_thread(pong_fields, port))[1] == "bedrock raknet"
            # The game tries TLS first, and must not be kept waiting.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            with pytest.raises(ConnectionError):
                await asyncio.wait_for(asyncio.open_connection("127.0.0.1", port, ssl=context), 4)

    asyncio.run(main())
