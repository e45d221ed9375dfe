import socket
import sys

import pytest

import pingstone
from tests.support import servers
from tests.support.names import questions

SRV = "_minecraft._tcp.play.test SRV"


@pytest.mark.parametrize("typed", ["Play.test", "Play.test:25565"])
def test_srv_with_the_host_as_typed_in_the_handshake(api, start, name_server, typed):
    server = start(servers.java(seen=(seen := [])), servers.query())
    dns = name_server({SRV: [f"0 5 {server.port} mc.test."], "mc.test A": ["127.0.0.1"]}).address
    assert api.status(typed, dns=dns).port == server.port
    assert seen[0].endswith(b"\x09Play.test\x63\xdd\1")
    assert api.query("play.test", dns=dns).port == server.port


@pytest.mark.parametrize("script", [servers.java(), None])
def test_a_report_says_where_it_went_even_when_down(api, start, name_server, script):
    port = start(script).port
    dns = name_server({SRV: [f"0 5 {port} mc.test."], "mc.test A": ["127.0.0.1"]}).address
    report = api.check("play.test", dns=dns, edition="java")
    assert (report.srv, report.tried) == (f"mc.test:{port}", (f"127.0.0.1:{port}",))
    assert api.check(f"mc.test:{port}", dns=dns).srv is None


def test_no_srv_for_another_port_an_ip_address_or_localhost(start, name_server, own_ip):
    server, dns = start(servers.java()), name_server({"xn--bcher-kva.test A": ["127.0.0.1"]})
    start(servers.java(), host=own_ip, port=25565)
    for address in (f"bücher.test:{server.port}", own_ip, f"localhost:{server.port}"):
        assert pingstone.status(address, dns=dns.address).version == "1.21.4"
    assert set(questions(dns)) == {"xn--bcher-kva.test A", "xn--bcher-kva.test AAAA"}


@pytest.mark.parametrize("srv", ["SERVFAIL", "REFUSED", ["0 0 0 ."]])
def test_a_failed_srv_look_up_falls_back(api, start, name_server, own_ip, srv):
    start(servers.java(), host=own_ip, port=25565)
    dns = name_server({SRV: srv, "play.test A": [own_ip]}).address
    assert api.status("play.test", dns=dns).ip == own_ip


@pytest.mark.parametrize(
    ("records", "kind", "words"),
    [
        ({}, "dns", "no address"),
        ({SRV: ["0 5 1 gone.test."]}, "dns", "SRV record"),
        ({"play.test": "SERVFAIL"}, "dns", "SERVFAIL"),
        ({"play.test": "REFUSED"}, "local", "our resolver"),
        ({SRV: None}, "local", "SRV record"),
        ({SRV: "REFUSED"}, "local", "SRV record"),
        ({SRV: "SERVFAIL"}, "dns", "SRV record"),
    ],
)
def test_dns_failures(api, name_server, records, kind, words):
    timeout = 2 if None in records.values() else 20
    report = api.check("play.test", dns=name_server(records).address, timeout=timeout)
    assert (report.error.kind, report.error.step) == (kind, "dns") and words in report.error.message
    assert report.online is (None if kind == "local" else False)


@pytest.mark.skipif(sys.platform == "darwin", reason="there, a backlog of 0 means the default")
@pytest.mark.parametrize(("live", "dead"), [("127.0.0.1", "::1"), ("::1", "127.0.0.1")])
def test_a_dead_address_does_not_hide_a_live_one(api, start, name_server, live, dead):
    server = start(servers.java(), servers.query(), host=live)
    black_hole = start(udp=servers.drops, host=dead, port=server.port)
    black_hole.tcp.listen(0)
    dns = name_server({"mc.test A": ["127.0.0.1"], "mc.test AAAA": ["::1"]}).address
    with socket.create_connection((dead, server.port)):  # fills the queue, so SYNs are dropped
        for ask in (api.status, api.query):
            assert ask(f"mc.test:{server.port}", dns=dns).ip == live


def test_a_local_name_is_asked_of_the_system(api, start, name_server, use_name_server, monkeypatch):
    use_name_server(name_server({}))
    server, real = start(servers.java()), socket.getaddrinfo
    monkeypatch.setattr(
        "socket.getaddrinfo", lambda name, *a, **k: real({"box.local": "127.0.0.1"}[name], *a, **k)
    )
    assert api.status(f"box.local:{server.port}").ip == "127.0.0.1"


def test_public_only_is_judged_after_srv_and_dns(api, start, name_server):
    server = start(servers.java(), servers.drops)
    records = {SRV: [f"0 5 {server.port} mc.test."], "mc.test A": ["127.0.0.1"]}
    dns = name_server(records | {"mapped.test AAAA": ["::ffff:127.0.0.1"]}).address
    for host in ("127.0.0.1", "[::ffff:7f00:1]", "localhost", "mc.test", "mapped.test", None):
        address = f"{host}:{server.port}" if host else "play.test"
        assert api.check(address, dns=dns, public_only=True, query=True).error.kind == "forbidden"
        with pytest.raises(pingstone.ForbiddenError):
            api.query(address, dns=dns, public_only=True)
    assert (server.connections, server.datagrams) == (0, [])
