"""Other people's clients against our responder. mcstatus and mcipc are in tests/responder."""

import asyncio
import json
import subprocess

import pytest

import pingstone
from pingstone.testing import FakeServer
from tests.support import client, wire

pytestmark = pytest.mark.interop

CLIENTS = [f"craftping {form}" for form in ("status", "1.6", "beta", "basic", "full")]
CLIENTS += [f"minecraft-server-util {form}" for form in ("status", "legacy", "basic", "full")]
CLIENTS += ["gamedig status", "gamedig full", "minecraft-protocol status"]
CLIENTS += ["bedrock-protocol ping"]


@pytest.fixture
def server():
    listing = pingstone.Listing(
        "Maple Hollow", players=["player_one"], players_max=7, icon=wire.image()
    )
    with FakeServer(listing, bedrock=True) as server:
        yield server


def ask(node, name, port):
    return json.loads(subprocess.check_output(node("clients.cjs", name, port), timeout=60))


@pytest.mark.parametrize("name", CLIENTS)
def test_node_clients(node, server, name):
    assert ask(node, name, server.port) == ["Maple Hollow", 1, 7]


def test_a_join_shows_the_message(node):
    def on_join(request):
        return f"§cNot now, {request.player}"

    async def main():
        # This client compiles its packet writers between the handshake and the name.
        options = {"host": "127.0.0.1", "port": 0, "timeout": 60}
        async with pingstone.Responder(pingstone.Listing(), on_join=on_join, **options) as server:
            return await asyncio.to_thread(ask, node, "minecraft-protocol join", server.port)

    assert asyncio.run(main()) == {"text": "Not now, player_one", "color": "red"}


def test_a_bedrock_join_ends_exit_on_join_and_a_ping_does_not(node, daemon):
    server = daemon("serve", "--host=127.0.0.1", "--port=0", "--bedrock-port=0", "--exit-on-join")
    assert ask(node, "bedrock-protocol ping", server.port) == ["A Minecraft Server", 0, 20]
    assert "tried to join" not in server.log
    assert ask(node, "bedrock-protocol join", server.port) == "turned away"
    assert server.process.wait(20) == 10
    assert "a Bedrock player tried to join from 127.0.0.1" in server.log


def test_qstat(program, server):
    command = [program("quakestat"), "-gs4", server.address, "-R", "-P"]
    shown = subprocess.check_output(command, text=True, timeout=60)
    assert "Maple Hollow" in shown and "1/7" in shown and "player_one" in shown


@pytest.mark.parametrize("header", ["send-proxy", "send-proxy-v2"])
def test_haproxy_in_front(daemon, haproxy, node, header):
    server = daemon("serve", "--host", "127.0.0.1", "--port", 0, "--proxy-protocol", "--motd", "Hi")
    # From another address, so that only the header can have named 127.0.0.1.
    port = int(haproxy(server.address, server=f"{header} source 127.0.0.9").rpartition(":")[2])
    for name in ("minecraft-protocol status", "craftping 1.6"):
        assert ask(node, name, port) == ["Hi", 0, 20]
    client.join(port)
    assert "player_one tried to join from 127.0.0.1" in server.log
