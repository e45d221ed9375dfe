"""One caller must not harm another. benchmarks/api_fairness.py measures that under load."""

import asyncio
import json
import socket
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

import pingstone
from pingstone.apps.lookup.responses import Renderer
from pingstone.apps.lookup.trimming import trimmed
from pingstone.protocol.document import decode_status
from pingstone.report import report_of
from pingstone.text import Text
from tests.support import names, replay, servers, wire

ROUTES = ("/v1/check/", "/v2/status/java/", "/2/", "/3/", "/v1/card/", "/v1/doctor/", "/?address=")
SPANS = [{"text": "<", "color": f"#{number:06x}"} for number in range(40_000)]
PLAYERS = {"online": 3, "max": 20}
OVERSIZED = {
    "motd": {"description": {"text": "", "extra": SPANS}},
    "motd of codes": {"description": "§l'§o'§n'§m'§k'§a'" * 10_000},
    "motd of lines": {"description": "a\n" * 100_000},
    "version": {"version": {"name": "<" * 1_600_000, "protocol": 1}},
    "contact": {"contact": "a" * 1_600_000},
    "players": {"players": {"online": 1, "max": 2, "sample": [{"name": "a"}] * 50_000}},
    "players with codes": {"players": {"sample": [{"name": "§a'§l'" * 100}] * 300}},
    "players with long ids": {"players": {"sample": [{"name": "a", "id": "a" * 1_600_000}]}},
    "mods": {"modinfo": {"modList": [{"modid": "\x01" * 50, "version": "1"}] * 3000}},
    "favicon": {"favicon": wire.data_uri(wire.image() + bytes(1_000_000))},
}


def test_a_short_timeout_does_not_put_the_wrong_server_in_the_cache(start, service, own_ip):
    start(servers.java(description="Wrong"), host=own_ip, port=25565)
    right = start(servers.java(description="Right"))
    records = {"mc.test A": [own_ip], "node.test A": ["127.0.0.1"]}
    records["_minecraft._tcp.mc.test SRV"] = None
    api = service(dns=start(udp=names.zone(records)).address, timeout=30)
    # The SRV record is too slow for any timeout, until it is given.
    servers.eventually(lambda: b"Wrong" in api.get("/v1/check/mc.test?timeout=0.5").body)
    records["_minecraft._tcp.mc.test SRV"] = [f"0 0 {right.port} node.test."]
    for path in ("/v1/check/mc.test", "/v1/check/mc.test?timeout=0.5"):
        assert api.get(path).json["motd"] == "Right"


@pytest.mark.parametrize("case", OVERSIZED)
def test_an_oversized_reply_is_cut_with_a_warning(start, service, case):
    server = start(servers.java(**OVERSIZED[case]))
    api = service(timeout=30, rate_limit=0, dial_limit=0)
    report = api.get(f"/v1/check/{server.address}").json
    warning = report["warnings"][-1]
    assert report["online"] and warning.endswith((f"cut its {case.split()[0]}", "was read"))
    assert api.metric("pingstone_api_cache_bytes") < 300_000
    for route in ROUTES:
        reply = api.get(route + server.address)
        assert reply.status == 200 and len(reply.body) < 500_000, route


@pytest.mark.parametrize(
    "document",
    [
        {"description": "Maple", "unknown": "a" * 1_600_000},
        {"description": {"text": "", "extra": [{"text": ""}] * 100_000}},
        {"text": "", "extra": SPANS},
    ],
    ids=["an unknown key", "empty parts", "a message in place of the status"],
)
def test_what_no_route_shows_is_not_kept(start, service, document):
    server, api = start(servers.java(wire.response(document))), service(timeout=30)
    assert api.get(f"/v1/card/{server.address}").status == 200
    assert api.metric("pingstone_api_cache_bytes") < 150_000


def test_ordinary_replies_are_not_cut(start):
    paths = (Path(__file__).parents[1] / "client/cases").glob("status-*.json")
    cases = [json.loads(path.read_bytes()) for path in paths]
    gradient = {"description": {"text": "§lA\n", "extra": SPANS[:300]}}
    reports = [report_of("a", decode_status(wire.framed(json.dumps(gradient).encode())))]
    for case in cases:
        if "error" not in case["expect"]:
            reports.append(pingstone.check(start(**replay.scripts(case)).address, ping=False))
    assert len(reports) > 20
    for report in reports:
        assert trimmed(report).to_json() == report.to_json()


def test_a_cut_motd_keeps_its_styles():
    motd = Text("§aGreen\n" + "§cred\n" * 100)
    kept = trimmed(pingstone.Report(address="a", online=True, motd="", motd_text=motd))
    assert kept.motd_legacy == "§aGreen\n§c" + "\n".join(["red"] * 15)


@pytest.mark.parametrize(
    "changes",
    [
        {"description": {"text": "Maple", "extra": [{"text": "", "bold": "x"}] * 50_000}},
        {"description": {"text": "Maple", "extra": [{"text": "", "extra": SPANS}]}},
        {"description": "Maple", "players": {"online": 3, "max": 20, "sample": [1] * 500_000}},
        {"description": "Maple"} | {f"key{number}": [{}] * 5000 for number in range(50)},
    ],
    ids=["malformed parts", "nested parts", "malformed players", "many lists"],
)
def test_the_lists_of_a_very_long_status_are_not_read_to_their_end(start, service, changes):
    server = start(servers.java(**changes | {"players": PLAYERS | changes.get("players", {})}))
    report = service(timeout=30).get(f"/v1/check/{server.address}").json
    assert (report["motd"], report["players_online"]) == ("Maple", 3)
    assert "only part of it was read" in report["warnings"][0]


def test_only_the_service_reads_part_of_a_status(start, service):
    sample = [{"name": "a", "id": wire.UUID}] * 20_000
    server = start(servers.java(players=PLAYERS | {"sample": sample}))
    assert len(pingstone.check(server.address, timeout=30).players) == 20_000
    (finding, *_) = service(timeout=30).get(f"/v1/doctor/{server.address}").json["findings"]
    assert finding["code"] == "status-too-long"


@pytest.mark.skipif(not Path("/proc").exists(), reason="it depends on Linux's socket buffers")
def test_a_caller_who_reads_nothing_is_cut_off(start, service):
    server = start(servers.java(**OVERSIZED["motd of codes"]))
    api = service(rate_limit=0, timeout=30, most_unread=1)
    requests = f"GET /3/{server.address} HTTP/1.1\r\nHost: x\r\n\r\n".encode() * 200
    with ExitStack() as stack:
        address = "127.0.0.1", api.port
        unread = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(3)]
        for each in unread:
            each.sendall(requests)

        def closed():
            return sum(map(is_closed, unread))

        servers.eventually(lambda: closed() == 2)
        assert api.get(f"/3/{server.address}").json["online"]


def is_closed(sock):
    """Writing shows it, without reading anything."""
    with suppress(ConnectionError):
        sock.send(b"\r\n")
        return False
    return True


def test_a_caller_uses_up_only_their_own_share_of_a_target(start, service, own_ip):
    server, api = start(servers.java()), service()
    replies = [api.get(f"/v1/check/{start().address}") for _ in range(20)]
    assert replies[0].status == 200 and replies[-1].status == 503
    assert api.get(f"/v1/check/{server.address}").status == 503
    assert api.get(f"/v1/check/{server.address}", source=own_ip).json["online"]


def test_callers_take_turns_at_rendering():
    order, released = [], threading.Event()

    async def main(renderer):
        def work(caller):
            return renderer.in_turn(
                {"caller": caller}, lambda: released.wait(20) and order.append(caller)
            )

        jobs = asyncio.gather(*map(work, ["greedy"] * 50 + ["visitor"]))
        await asyncio.sleep(0)
        released.set()
        await jobs

    with closing(Renderer(None, 5)) as renderer:
        asyncio.run(main(renderer))
    assert order.index("visitor") == 1
