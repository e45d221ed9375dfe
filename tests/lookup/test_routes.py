"""What each route of the look-up service answers."""

import json
from io import BytesIO
from xml.etree import ElementTree

import pytest
from PIL import Image

import pingstone
from pingstone.drawing import default_icon
from tests.support import servers, wire

ICON = wire.image()
NIL = "00000000-0000-0000-0000-000000000000"
RICH = {
    "description": "  §c§lRed <b>§r plain\n§aGreen",
    "favicon": wire.data_uri(ICON),
    "players": {
        "online": 2,
        "max": 20,
        "sample": [{"name": "player_one", "id": wire.UUID}, {"name": "§6Vote now", "id": NIL}],
    },
    "modinfo": {"type": "FML", "modList": [{"modid": "forge", "version": "14"}]},
}
PLUGINS = wire.full_stat(plugins="Paper on 1.21.4: WorldEdit 7.3; Bare")


def behind_srv(server):
    return {
        "_minecraft._tcp.mc.test SRV": [f"0 0 {server.port} node.test."],
        "node.test A": ["127.0.0.1"],
    }


def picture(reply):
    assert (reply.status, reply.headers["Content-Type"]) == (200, "image/png")
    return Image.open(BytesIO(reply.body))


def test_mcstatus_java(start, service):
    server = start(servers.java(**RICH))
    # Their clients always add the default port, which must still follow SRV.
    api = service(behind_srv(server))
    found = api.get("/v2/status/java/MC.test:25565?query=False").json
    retrieved_at = found.pop("retrieved_at")
    checked = api.get("/v1/check/mc.test?edition=java").json
    assert retrieved_at == int(checked["checked_at"] * 1000)
    assert found.pop("expires_at") - retrieved_at == pytest.approx(60_000, abs=1)
    assert found == {
        "online": True,
        "host": "mc.test",
        "port": 25565,
        "ip_address": "127.0.0.1",
        "eula_blocked": False,
        "srv_record": {"host": "node.test", "port": server.port},
        "version": {
            "name_raw": "1.21.4",
            "name_clean": "1.21.4",
            "name_html": "<span><span>1.21.4</span></span>",
            "protocol": 769,
        },
        "players": {
            "online": 2,
            "max": 20,
            "list": [
                {
                    "uuid": wire.UUID,
                    "name_raw": "player_one",
                    "name_clean": "player_one",
                    "name_html": "<span><span>player_one</span></span>",
                },
                {
                    "uuid": NIL,
                    "name_raw": "§6Vote now",
                    "name_clean": "Vote now",
                    "name_html": '<span><span style="color: #ffaa00;">Vote now</span></span>',
                },
            ],
        },
        "motd": {
            "raw": "  §c§lRed <b> plain\n§aGreen",
            "clean": "  Red <b> plain\nGreen",
            "html": '<span><span>  </span><span style="color: #ff5555; font-weight: bold;">'
            'Red &lt;b&gt;</span><span> plain\n</span><span style="color: #55ff55;">Green</span>'
            "</span>",
        },
        "icon": RICH["favicon"],
        "mods": [{"name": "forge", "version": "14"}],
        "software": None,
        "plugins": [],
    }
    assert server.datagrams == []


def test_query_adds_plugins_and_players_on_both_services_with_one_check(start, service):
    server, api = start(servers.java(**RICH), servers.query(PLUGINS)), service()
    theirs = api.get(f"/v2/status/java/{server.address}").json
    assert theirs["software"] == "Paper on 1.21.4"
    assert theirs["plugins"] == [
        {"name": "WorldEdit", "version": "7.3"},
        {"name": "Bare", "version": None},
    ]
    listed = [(each["name_raw"], each["uuid"]) for each in theirs["players"]["list"]]
    assert listed == [("player_one", wire.UUID), ("player_two", "")]
    others = api.get(f"/3/{server.address}").json
    assert others["plugins"][1] == {"name": "Bare", "version": ""}
    assert others["map"] == {"raw": "world", "clean": "world", "html": "world"}
    assert others["debug"]["query"] and others["debug"]["querymismatch"]
    assert "error" not in others["debug"] and "hostname" not in others
    for route in ("v2/icon", "icon", "simple", "v2/widget/java"):
        assert api.get(f"/{route}/{server.address}").headers["X-Cache-Hit"] == "true"
    assert server.connections == 1


def test_mcsrvstat_java(start, service):
    server = start(servers.java(**RICH))
    api = service(behind_srv(server))
    found = api.get("/3/mc.test").json
    debug = found.pop("debug")
    assert debug.pop("cacheexpire") - debug.pop("cachetime") == 60
    assert list(debug.pop("error")) == ["query"]
    assert debug == {
        **dict.fromkeys(("query", "bedrock", "querymismatch", "ipinsrv", "cnameinsrv"), False),
        "ping": True,
        "srv": True,
        "animatedmotd": False,
        "cachehit": False,
        "apiversion": 3,
    }
    assert found == {
        "online": True,
        "ip": "127.0.0.1",
        "port": server.port,
        "hostname": "mc.test",
        "version": "1.21.4",
        "protocol": {"version": 769, "name": "1.21.4"},
        "motd": {
            "raw": ["  §c§lRed <b>§r plain", "§aGreen"],
            "clean": ["  Red <b> plain", "Green"],
            "html": [
                '  <span style="color: #FF5555"><span style="font-weight: bold">Red &lt;b&gt;'
                "</span></span> plain",
                '<span style="color: #55FF55">Green</span>',
            ],
        },
        "players": {"online": 2, "max": 20, "list": [{"name": "player_one", "uuid": wire.UUID}]},
        "info": {
            "raw": ["§6Vote now"],
            "clean": ["Vote now"],
            "html": ['<span style="color: #FFAA00">Vote now</span>'],
        },
        "icon": RICH["favicon"],
        "mods": [{"name": "forge", "version": "14"}],
        "eula_blocked": False,
    }
    assert api.get("/3/mc.test").json["debug"]["cachehit"] is True


def test_mcsrvstat_version_2(start, service):
    server, api = start(servers.java(**RICH), servers.query(PLUGINS)), service()
    found, newer = (api.get(f"/{version}/{server.address}").json for version in "23")
    assert found["debug"] == newer["debug"] | {"apiversion": 2, "cachehit": False}
    assert found == newer | {
        "debug": found["debug"],
        "players": {
            "online": newer["players"]["online"],
            "max": 20,
            "list": ["player_one", "player_two"],
            "uuid": {"player_one": wire.UUID},
        },
        "protocol": 769,
        "protocol_name": "1.21.4",
        "map": "world",
        "plugins": {"names": ["WorldEdit", "Bare"], "raw": ["WorldEdit 7.3", "Bare"]},
        "mods": {"names": ["forge"], "raw": ["forge 14"]},
    }
    bedrock = api.get(f"/bedrock/2/{start(udp=servers.raknet()).address}").json
    assert (bedrock["protocol"], bedrock["map"], bedrock["serverid"]) == (766, "Valley", "42")
    assert bedrock["players"] == {"online": 3, "max": 20}
    assert set(api.get(f"/2/{start().address}").json) == {"online", "ip", "port", "debug"}


def test_bedrock_on_both_services(start, service):
    server, api = start(udp=servers.raknet()), service()
    theirs = api.get(f"/v2/status/bedrock/{server.address}").json
    assert "srv_record" not in theirs and "icon" not in theirs
    assert theirs["motd"]["clean"] == "Maple Bedrock\nValley"
    assert theirs["version"] == {"name": "1.21.50", "protocol": 766}
    assert theirs["players"] == {"online": 3, "max": 20}
    assert (theirs["gamemode"], theirs["server_id"], theirs["edition"]) == (
        "Survival",
        "42",
        "MCPE",
    )
    others = api.get(f"/bedrock/3/{server.address}").json
    assert (others["gamemode"], others["serverid"]) == ("Survival", "42")
    assert others["motd"]["clean"] == ["Maple Bedrock"] and others["map"]["clean"] == "Valley"
    assert others["protocol"] == {"version": 766, "name": "1.21.50"}
    assert others["debug"]["bedrock"] and "eula_blocked" not in others
    assert api.get(f"/bedrock/simple/{server.address}").status == 200
    assert api.get(f"/simple/{server.address}").status == 404


def test_mcstatus_keeps_the_one_colour_of_bedrocks_that_it_knows(start, service):
    server = start(udp=servers.raknet("MCPE;§gGold §aGreen;766;1.21.50;3;20"))
    assert service().get(f"/v2/status/bedrock/{server.address}").json["motd"]["raw"] == (
        "§gGold §aGreen"
    )


@pytest.mark.parametrize("condition", ["down", "stopped"])
def test_an_offline_server_has_only_the_fields_that_are_always_there(start, service, condition):
    gateway = servers.java(pingstone={"condition": "stopped"}, **RICH)
    server, api = start(gateway if condition == "stopped" else None), service()
    always = {"online", "host", "port", "ip_address", "eula_blocked", "retrieved_at", "expires_at"}
    theirs = api.get(f"/v2/status/java/{server.address}").json
    assert set(theirs) == always | {"srv_record"}
    assert (theirs["online"], theirs["ip_address"]) == (False, "127.0.0.1")
    others = api.get(f"/3/{server.address}").json
    assert set(others) == {"online", "ip", "port", "debug"} and others["online"] is False
    assert others["debug"]["error"]["ping"]
    assert api.get(f"/simple/{server.address}", {"If-None-Match": "*"}).status == 404
    assert api.get(f"/icon/{server.address}").body == default_icon()
    assert api.get(f"/v1/check/{server.address}").json["condition"] == condition


def test_a_name_that_does_not_resolve(service):
    api = service()
    assert api.get("/v2/status/java/gone.test").json["ip_address"] is None
    assert api.get("/v2/status/bedrock/gone.test").json["port"] == 19132
    assert api.get("/v2/status/bedrock/gone.test:25565").json["port"] == 25565
    others = api.get("/3/gone.test").json
    assert (others["ip"], others["port"], others["hostname"]) == ("", 25565, "gone.test")


def test_an_icon_is_always_a_sound_png_of_the_usual_size(start, service):
    api = service()

    def icon_of(png):
        return api.get(f"/v2/icon/{start(servers.java(favicon=wire.data_uri(png))).address}")

    assert icon_of(ICON).body == ICON
    shrunk = picture(icon_of(wire.image((128, 128), color="blue")))
    assert (shrunk.size, shrunk.getpixel((9, 9))) == ((64, 64), (0, 0, 255, 255))
    assert icon_of(ICON[:45] + bytes(20) + ICON[-12:]).body == default_icon()
    assert picture(api.get("/v2/icon")).size == picture(api.get("/icon")).size == (64, 64)


def test_the_widget_and_its_switches(start, service):
    server, api = start(servers.java()), service()
    usual = picture(api.get(f"/v2/widget/java/{server.address}"))
    plain = picture(api.get(f"/v2/widget/java/{server.address}?rounded=false&border=false"))
    light = picture(api.get(f"/v2/widget/java/{server.address}?dark=false&rounded"))
    assert usual.size == (860, 240)
    assert usual.getpixel((0, 0))[3] == light.getpixel((0, 0))[3] == 0
    assert usual.getpixel((400, 0)) != usual.getpixel((400, 9)) == plain.getpixel((0, 0))
    assert light.getpixel((400, 9)) == (255, 255, 255, 255)


def test_our_routes_give_what_the_library_gives(start, service):
    server, api = start(servers.java(**RICH)), service()
    report = pingstone.check(server.address)
    found = api.get(f"/v1/check/{server.address}").json
    times = {"latency_ms": 0, "checked_at": 0}
    assert found | times == report.to_dict() | times
    assert picture(api.get(f"/v1/card/{server.address}")).size == (610, 72)
    tall = picture(api.get(f"/v1/card/{server.address}?scale=1&players=true&name=Mine"))
    assert tall.width == 305 and tall.height > 36
    badge = api.get(f"/v1/badge/{server.address}?name=%3Cb%3E")
    assert badge.headers["Content-Type"] == "image/svg+xml"
    words = " ".join(ElementTree.fromstring(badge.body).itertext())
    assert "<b>" in words and "2 online" in words

    closed = start().address
    diagnosis = api.get(f"/v1/doctor/{closed}").json
    assert diagnosis["online"] is False and diagnosis["findings"][0]["code"] == "port-closed"
    assert diagnosis == json.loads(json.dumps(pingstone.diagnose(closed).to_dict()))

    described = api.get("/openapi.json").json
    schemas = described["components"]["schemas"]
    assert list(schemas["Report"]["properties"]) == list(found)
    assert list(schemas["Diagnosis"]["properties"]) == list(diagnosis)
    for path in described["paths"]:
        assert api.get(path.format(address=server.address)).status == 200


def test_bad_requests_are_told_why(service):
    api = service()
    for path, status, words in [
        ("/v2/status/java/a%20b", 400, "Invalid address value"),
        ("/v2/status/bedrock/a.test:70000", 400, "Invalid address value"),
        ("/3/a%20b/x", 400, "is not an address"),
        ("/v1/check/", 400, "the address is empty"),
        ("/v1/check/%ff%00", 400, "is not an address"),
        ("/v1/check/" + "a" * 5000, 400, "longer than 512"),
        ("/v1/check/a.test?edition=pocket", 400, "edition must be one of auto, java, bedrock"),
        ("/v1/check/a.test?query=maybe", 400, "query must be true or false"),
        ("/v1/check/a.test?timeout=nan", 400, "timeout must be a number"),
        ("/v1/card/a.test?scale=99", 400, "scale must be one of 1, 2"),
        ("/v1/badge/a.test?name=" + "a" * 101, 400, "name must be at most"),
        ("/v2/vote", 404, "Not Found"),
    ]:
        reply = api.get(path)
        assert (reply.status, reply.headers["Cache-Control"]) == (status, "no-store"), path
        assert words in reply.text and reply.headers["Content-Type"].startswith("text/plain")
    assert api.get("/v2/ping").status == 200
    assert api.metric('pingstone_api_refusals_total{status="400"}') == 11
    assert api.metric('pingstone_api_lookups_total{source="check"}') == 0


def test_caching_headers_and_cors(start, service):
    server, api = start(servers.java()), service(cache=300)
    for route in ("v1/check", "3", "v1/badge"):
        path = f"/{route}/{server.address}"
        first, second = api.get(path), api.get(path)
        left = int(second.headers["X-Cache-Time-Remaining"])
        assert 270 < left <= 300 and second.headers["Cache-Control"] == f"public, max-age={left}"
        known = api.get(path, {"If-None-Match": f'"other", {first.headers["ETag"]}'})
        assert (known.status, known.body) == (304, b"")
        assert known.headers["ETag"] == first.headers["ETag"] and known.headers["Cache-Control"]
        assert api.get(path, {"If-None-Match": '"other"'}).body == second.body
        head = api.get(path, method="HEAD")
        assert (head.body, int(head.headers["Content-Length"])) == (b"", len(second.body))
    miss = api.get(f"/v2/status/java/{server.address}?query=false")
    assert miss.headers["X-Cache-Hit"] == "false" and "X-Cache-Time-Remaining" not in miss.headers
    preflight = api.get("/3/a.test", {"Access-Control-Request-Method": "GET"}, method="OPTIONS")
    assert preflight.status == 204 and "GET" in preflight.headers["Access-Control-Allow-Methods"]
    for reply in (miss, known, preflight, api.get("/nowhere")):
        assert reply.headers["Access-Control-Allow-Origin"] == "*"
        assert "X-Cache-Hit" in reply.headers["Access-Control-Expose-Headers"]


def test_a_caller_can_ask_for_a_recent_answer(start, service):
    path, api = f"/v1/check/{start(servers.java()).address}", service(cache=3600, rate_limit=0)

    def checked_at(directive):
        return api.get(path, {"Cache-Control": directive}).json["checked_at"]

    first = checked_at("")
    for directive in ("max-age=0", "no-cache", "max-age=soon", "max-age=" + "9" * 400):
        assert checked_at(directive) == first
    servers.eventually(lambda: checked_at("no-transform, Max-Age=1") > first)
    assert checked_at("") > first


def test_the_newest_protocol_has_its_name(start, service):
    server = start(servers.java(version={"name": "Paper", "protocol": 778}))
    found = json.loads(service().get(f"/3/{server.address}").body)
    assert found["protocol"] == {"version": 778, "name": "26.4"}
