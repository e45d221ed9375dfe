import ssl
import threading

import pytest
import trustme

import pingstone
from tests.support import servers, wire
from tests.support.patience import despite_load

NETHERNET = servers.says(wire.http())


def nethernet_only(peer):
    if peer.some().startswith(b"GET /v1/join HTTP/1.1\r\n"):
        peer.write(wire.http(), chunk=40)


@pytest.mark.parametrize(
    ("java", "bedrock", "via"),
    [
        ({"tcp": servers.java()}, {}, "status"),
        ({"tcp": servers.old_java()}, {}, "legacy"),
        ({"tcp": servers.old_java(otherwise="Protocol error")}, {}, "legacy"),
        ({}, {"udp": servers.raknet()}, "raknet"),
        ({}, {"tcp": nethernet_only}, "nethernet"),
        ({}, {"tcp": nethernet_only, "udp": servers.drops}, "nethernet"),
    ],
)
def test_a_bare_address_finds_any_server(api, start, own_ip, java, bedrock, via):
    start(**java, host=own_ip, port=25565)
    start(**bedrock, host=own_ip, port=19132)
    report = api.check(own_ip)
    assert (report.online, report.via, report.players_online) == (True, via, 3)
    assert bool(bedrock) == any("Java did not: nothing listens" in w for w in report.warnings)


def test_an_edition_can_be_chosen(start):
    both = start(servers.java(), servers.raknet()).address
    assert pingstone.check(both, edition="bedrock").via == "raknet"
    assert (
        pingstone.check(start(udp=servers.raknet()).address, edition="java").error.kind == "refused"
    )


def test_a_stale_srv_record_does_not_hide_bedrock(start, name_server, own_ip):
    start(udp=servers.raknet(), host=own_ip, port=19132)
    dns = name_server({"_minecraft._tcp.mc.test SRV": ["0 5 1 gone.test."], "mc.test A": [own_ip]})
    assert pingstone.check("mc.test", dns=dns.address).via == "raknet"


@pytest.mark.parametrize(
    ("scripts", "kind"),
    [
        ({}, "refused"),
        ({"tcp": servers.silent}, "timeout"),
        ({"tcp": servers.hangs_up}, "closed"),
        ({"tcp": servers.says(wire.http(b"", "404 Not Found"))}, "protocol"),
    ],
)
def test_the_most_telling_error(api, start, scripts, kind):
    address, timeout = start(**scripts).address, 0.6 if kind == "timeout" else 5
    report = despite_load(lambda seconds: api.check(address, timeout=seconds), timeout).to_dict()
    assert report.pop("error")["kind"] == kind and report.pop("online") is False
    assert report.pop("condition") == "down" and report.pop("tried") and report.pop("checked_at")
    assert [name for name, value in report.items() if value not in (None, [])] == ["address"]


def test_a_malformed_address_is_a_report(api):
    assert api.check("a\udc80:b").to_dict()["error"]["kind"] == "address"


def test_an_empty_pong_is_online_and_invents_nothing(start):
    report = pingstone.check(start(udp=lambda _: [wire.pong()[:33]]).address, edition="bedrock")
    assert (report.online, report.motd, report.players_online) == (True, None, None)
    assert "empty" in report.warnings[0]


def test_a_lost_ping_is_sent_again_and_junk_ignored(start):
    server = start(udp=lambda d: [b"junk"] if len(server.datagrams) < 2 else servers.raknet()(d))
    assert pingstone.status(server.address, bedrock=True).map == "Valley"


def test_query_is_merged_in(api, start):
    players = {"online": 2, "max": 20, "sample": [{"name": "player_one", "id": wire.UUID}]}
    server = start(servers.java(players=players), servers.drops)
    other = start(udp=servers.query(wire.full_stat(plugins="Paper: A 1")))
    report = api.check(server.address, query_port=other.port)
    assert [player.name for player in report.players] == ["player_one", "player_two"]
    assert (report.players_complete, report.software, report.via) == (True, "Paper", "status")
    silent = api.check(server.address, query=True, timeout=30)
    assert (silent.online, silent.players_complete) == (
        True,
        False,
    ) and "enable-query" in silent.warnings[0]


def test_query_alone_shows_that_a_server_without_status_is_up(start):
    assert (
        pingstone.check(start(servers.hangs_up, servers.query()).address, query=True).via == "query"
    )


def test_wait_retries_until_the_server_is_up(api, start):
    up = threading.Event()
    server = start(lambda peer: (servers.java() if up.is_set() else servers.hangs_up)(peer))
    assert api.check(server.address, wait=0.1).error.kind == "closed"
    threading.Timer(0.3, up.set).start()
    assert api.check(server.address, wait=30).online


def in_turn(*scripts):
    """Each connection gets the next script, and the last one stays."""
    remaining = list(scripts)
    return lambda peer: (remaining.pop(0) if len(remaining) > 1 else remaining[0])(peer)


STARTING = servers.java(wire.response(b"{}"))
STOPPED = servers.java(pingstone={"condition": "stopped"})


def test_wait_goes_on_through_stopped_and_starting(api, start):
    server = start(in_turn(STOPPED, STARTING, servers.java()))
    assert api.check(server.address, wait=30).condition == "running"


@pytest.mark.parametrize(("script", "condition"), [(STARTING, "starting"), (STOPPED, "stopped")])
def test_when_the_wait_is_over_the_last_answer_stands(start, script, condition):
    report = pingstone.check(start(script, servers.raknet()).address, wait=0.1)
    assert (report.online, report.condition, report.edition) == (False, condition, "java")


@pytest.mark.parametrize("starting", [servers.hangs_up, STARTING])
def test_a_bedrock_pong_does_not_end_the_wait_for_java(api, start, own_ip, starting):
    start(in_turn(*[starting] * 3, servers.java()), host=own_ip, port=25565)
    start(udp=servers.raknet(), host=own_ip, port=19132)
    report = api.check(own_ip, wait=30)
    assert (report.online, report.edition) == (True, "java")


def test_a_bedrock_server_alone_ends_the_wait(start):
    server = start(udp=servers.raknet())
    assert pingstone.check(server.address, wait=600).edition == "bedrock"
    assert len(server.datagrams) < 5


def test_no_raknet_ping_goes_to_the_query_port_of_a_proxy_that_hung_up(api, start):
    server = start(servers.hangs_up, servers.query())
    assert api.check(server.address).error.kind == "closed"
    assert {datagram[:2] for datagram in server.datagrams} <= {b"\xfe\xfd"}


@pytest.mark.parametrize("edition", ["bedrock", "auto"])
def test_status_takes_an_edition(api, start, edition):
    assert api.status(start(udp=servers.raknet()).address, edition=edition).via == "raknet"


def test_nethernet_over_verified_https(api, start, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    def https(peer):
        peer.sock.settimeout(5)
        peer.sock = context.wrap_socket(peer.sock, server_side=True)
        nethernet_only(peer)

    server = start(https)
    with pytest.raises(pingstone.ProtocolError, match="untrusted certificate"):
        api.status(server.address, bedrock=True)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert api.status(server.address, bedrock=True).game_type == "Creative"
    with pytest.raises(pingstone.ProtocolError, match="mismatch"):
        api.status(f"localhost:{server.port}", bedrock=True)


def test_nethernet_follows_no_redirect_and_reads_a_bounded_body(start):
    elsewhere = start(NETHERNET)
    moved = wire.http(b"", "302 Found", f"Location: http://{elsewhere.address}/v1/join\r\n")
    for reply, words in ((moved, "302"), (wire.http(b" " * 70_000), "over 65,535")):
        with pytest.raises(pingstone.ProtocolError, match=words):
            pingstone.status(start(servers.says(reply)).address, bedrock=True)
    assert elsewhere.connections == 0


def test_udp_never_goes_around_the_socks_proxy(api, start):
    server, proxy = start(udp=servers.query()), start()
    socks = f"socks5://{proxy.address}"
    for ask, options in ((api.query, {}), (api.status, {"bedrock": True})):
        with pytest.raises(pingstone.ProxyError, match="UDP"):
            ask(server.address, socks=socks, **options)
    assert api.check(server.address, socks=socks).error.kind == "proxy"
    assert server.datagrams == []
