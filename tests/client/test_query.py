import asyncio
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pingstone
from pingstone.testing import FakeServer
from tests.support import servers, wire


def handshakes(server):
    return sum(datagram[2] == 9 for datagram in server.datagrams)


def test_basic_and_full(api):
    with FakeServer(pingstone.Listing("Hi", players=["a"])) as server:
        basic, full = api.query(server.address, full=False), api.query(server.address)
    assert (basic.players.sample, basic.host_port, full.players.names) == (
        None,
        server.port,
        ("a",),
    )


def test_duplicates_strangers_and_wrong_session_ids_are_ignored(api, start):
    def noisy(datagram):
        with socket.socket(type=socket.SOCK_DGRAM) as stranger:
            stranger.sendto(b"\0" + datagram[3:7] + wire.full_stat(map="stranger"), server.sender)
        yield b""
        yield b"\0\x7f\x7f\x7f\x7f" + wire.full_stat(map="wrong id")
        yield datagram[2:7] + b"junk that is long"
        for reply in servers.query()(datagram):
            yield from (reply, reply)

    server = start(udp=noisy)
    assert api.query(server.address).map == "world"
    assert all(byte < 16 for byte in server.datagrams[0][3:7])


def test_a_lost_stat_is_asked_for_again(api, start):
    server = start(
        udp=lambda datagram: [] if len(server.datagrams) == 2 else servers.query()(datagram)
    )
    assert api.query(server.address).map == "world"


def test_nukkits_raw_token(start):
    server = start(udp=servers.query(token=b"\x9a\0\1\xff"))
    pingstone.query(server.address)
    assert server.datagrams[-1][7:] == b"\x9a\0\1\xff" + bytes(8)


@pytest.mark.parametrize(("script", "kind"), [(servers.drops, "timeout"), (None, "refused")])
def test_silence_says_what_to_try(api, start, script, kind):
    if kind == "refused" and sys.platform == "win32":
        pytest.skip("Wine does not report a closed UDP port")
    with pytest.raises(pingstone.Error, match=r"enable-query.*firewall.*UDP") as caught:
        api.query(start(udp=script).address, timeout=0.3 if kind == "timeout" else 20)
    assert (caught.value.kind, caught.value.step) == (kind, "query")


def test_a_client_keeps_its_socket_and_renews_a_lapsed_token(start):
    state = {"token": 1, "stats": 0}

    def script(datagram):
        if datagram[2] == 9:
            yield datagram[2:7] + b"%d\0" % state["token"]
        elif int.from_bytes(datagram[7:11]) == state["token"]:
            state["stats"] += 1
            yield datagram[2:7] + wire.full_stat(map=state["stats"])

    server = start(udp=script)
    with pingstone.QueryClient(server.address) as client:
        client.query()
        sender = server.sender
        server.udp.sendto(b"\0" + server.datagrams[0][3:7] + wire.full_stat(map="stale"), sender)
        assert client.query().map != "stale"
        state["token"], before = 2, handshakes(server)
        assert client.query().players.max == 20 and handshakes(server) > before
        assert server.sender == sender


def test_an_asyncio_client_serves_concurrent_calls(start):
    server = start(udp=servers.query())

    async def main():
        async with pingstone.aio.QueryClient(server.address) as client:
            return await asyncio.gather(*(client.query() for _ in range(5)))

    assert [stat.map for stat in asyncio.run(main())] == ["world"] * 5
    assert handshakes(server) < 5


@pytest.mark.parametrize("through", ["aio", "threads", "list"])
def test_many_at_once_at_a_proxy_with_one_token_for_each_ip(start, through):
    def proxy(datagram):
        if datagram[2] == 9:
            tokens.append(len(tokens) + 1000)
            reply = b"%d\0" % tokens[-1]
        elif int.from_bytes(datagram[7:11]) == tokens[-1]:
            reply = wire.full_stat()
        else:
            return
        # The replies take different times, and so overtake each other.
        sending = datagram[2:7] + reply, server.sender
        threading.Timer(0.02 * (1 + len(tokens) % 5), server.udp.sendto, sending).start()

    async def with_aio():
        return await asyncio.gather(*(pingstone.aio.query(a, timeout=30) for a in addresses))

    tokens = []
    server = start(servers.java(), proxy)
    addresses = [server.address] * 20
    if through == "threads":
        with ThreadPoolExecutor(20) as pool:
            results = list(pool.map(lambda a: pingstone.query(a, timeout=30), addresses))
    elif through == "list":
        results = list(pingstone.check_many(addresses, query=True, timeout=30))
    else:
        results = asyncio.run(with_aio())
    assert [result.map for result in results] == ["world"] * 20
