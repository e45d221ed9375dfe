"""Other people's clients against our responder. mcstatus and mcipc are in tests/responder."""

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


@pytest.fixture
def server():
    listing = pingstone.Listing(
        "Maple Hollow", players=["player_one"], players_max=7, icon=wire.image()
    )
    with FakeServer(listing, on_join=lambda request: f"§cNot now, {request.player}") as server:
        yield server


def ask(node, name, port):
    return json.loads(subprocess.check_output(node("clients.cjs", name, port), timeout=60))


@pytest.mark.parametrize("name", CLIENTS)
def test_node_clients(node, server, name):
    assert ask(node, name, server.port) == ["Maple Hollow", 1, 7]


def test_a_join_shows_the_message(node, server):
    assert ask(node, "minecraft-protocol join", server.port) == {
        "text": "Not now, player_one",
        "color": "red",
    }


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
