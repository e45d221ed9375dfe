"""Whatever a server sends, each route answers, with the types that their clients rely on."""

import json
from pathlib import Path

import msgspec
import pytest

from tests.support import replay, servers, wire

CASES = sorted((Path(__file__).parents[1] / "client/cases").glob("*.json"))
SURROGATE = "a\ud800b"
ODD_STATUSES = [
    {"description": SURROGATE, "version": {"name": SURROGATE, "protocol": 2**70}},
    {"players": {"online": -1, "max": 10**30, "sample": [{"name": SURROGATE, "id": 5}, {}]}},
    {"description": "§k§l\n" * 3000, "version": None, "players": None, "favicon": "data:,x"},
    {"description": {"translate": "x", "color": "#12", "extra": [1, None, {"text": "\0"}]}},
]


class McstatusPlayers(msgspec.Struct):
    online: int | None
    max: int | None
    entries: list[dict[str, str]] = msgspec.field(name="list")


class Mcstatus(msgspec.Struct):
    version: dict[str, str | int]
    players: McstatusPlayers
    motd: dict[str, str]
    icon: str | None
    mods: list[dict[str, str]]
    software: str | None
    plugins: list[dict[str, str | None]]


class Mcsrvstat(msgspec.Struct):
    """Nothing is null here: what is unknown is absent."""

    ip: str
    port: int
    motd: dict[str, list[str]]
    players: dict[str, int | list[dict[str, str]]]
    version: str = ""
    protocol: dict[str, str | int] = {}
    map: dict[str, str] = {}
    plugins: list[dict[str, str]] = []
    mods: list[dict[str, str]] = []


def assert_every_route_answers(api, address, is_bedrock=False):
    shapes = {"/v2/status/java/": Mcstatus, "/3/": Mcsrvstat}
    if is_bedrock:
        shapes = {"/v2/status/bedrock/": dict, "/bedrock/3/": Mcsrvstat}
    for route, shape in shapes.items():
        document = api.get(route + address).json
        assert document["online"], document
        msgspec.convert(document, shape)
    edition = "edition=bedrock" if is_bedrock else "edition=java&query=true"
    for path in (f"/v1/check/{address}?", f"/v1/badge/{address}?", f"/icon/{address}?"):
        assert api.get(path + edition).status == 200, path


def test_the_replies_that_the_client_is_tested_with(start, service):
    api = service(rate_limit=0, dial_limit=0)
    cases = [json.loads(path.read_bytes()) for path in CASES]
    answered = [case for case in cases if "error" not in case["expect"]]
    assert len(answered) > 30
    for case in answered:
        server = start(**{"tcp": servers.hangs_up} | replay.scripts(case))
        assert_every_route_answers(api, server.address, case["protocol"] == "bedrock")
        server.stopping.set()


@pytest.mark.parametrize("changes", ODD_STATUSES, ids=range(len(ODD_STATUSES)))
def test_replies_that_no_server_should_send(start, service, changes):
    body = json.dumps({"description": "Odd"} | changes).encode()
    server, api = start(servers.java(wire.framed(b"\0" + wire.framed(body)))), service()
    assert_every_route_answers(api, server.address)
    for route in ("/v2/widget/java/", "/v1/doctor/", "/?address="):
        assert api.get(route + server.address).status == 200, route
