"""Our client and doctor against other people's servers and infrastructure."""

import socket

import pytest

import pingstone
from pingstone.protocol import legacy
from pingstone.testing import FakeServer
from tests.support import servers
from tests.support.ports import unused_port

pytestmark = pytest.mark.interop


def alarms(address, **options):
    findings = pingstone.diagnose(address, timeout=2, **options).findings
    return [finding.code for finding in findings if finding.severity != "info"]


def test_minecraft_protocol(api, node_server):
    address = node_server("java")
    for status in (api.status(address), api.status(address, legacy=True)):
        assert (status.motd.plain(), status.version, status.players.max) == ("Node é", "1.21.4", 7)
        assert (status.protocol, status.warnings) == (769, ())


def test_every_legacy_form_against_minecraft_protocol(node_server):
    port = int(node_server("java").rpartition(":")[2])
    for request in (legacy.BETA_REQUEST, legacy.REQUEST_1_4, legacy.encode_request_1_6("a", port)):
        with socket.create_connection(("127.0.0.1", port), 10) as sock:
            sock.sendall(request)
            status = legacy.decode_reply(sock.recv(999))
        assert (status.motd.plain(), status.players.max) == ("Node é", 7)


def test_doctor_on_minecraft_protocol(node_server):
    findings = pingstone.diagnose(node_server("java"), timeout=2, conformance=True).findings
    assert {finding.severity for finding in findings} == {"info"}
    # Its source registers one handler for the request, and none for a ping until that has come.
    found = {finding.code for finding in findings if finding.code.startswith("conformance")}
    assert found == {"conformance-bare-ping", "conformance-second-request"}


def test_bedrock_protocol(api, node_server):
    report = api.check(node_server("bedrock"))
    assert (report.via, report.motd, report.map, report.players_max) == (
        "raknet",
        "Node Bedrock",
        "Valley",
        7,
    )


@pytest.mark.parametrize("version", ["1.21.4", "1.21.11"], ids=["Latin-1", "UTF-8"])
def test_craftpings_query_packets(api, node_server, version):
    address = node_server("query", version)
    basic, full = api.query(address, full=False), api.query(address)
    for stat in (basic, full):
        assert (stat.motd.legacy(), stat.map, stat.host_port) == ("§aCafé", "valley", 25565)
    assert (full.players.names, full.plugins) == (
        ("player_one",),
        (pingstone.Plugin("Lanterns", "2.4"),),
    )


def test_srv_and_dual_stack_through_dnsmasq(api, start, dnsmasq):
    v4, v6 = start(servers.java()), start(servers.java(), host="::1")
    srv = "--srv-host=_minecraft._tcp.{}.test,mc.test,{},0,5".format
    dns = dnsmasq("--host-record=mc.test,127.0.0.1,::1", srv("four", v4.port), srv("six", v6.port))
    assert api.status("four.test", dns=dns).ip == "127.0.0.1"
    assert api.status("six.test", dns=dns).ip == "::1"
    reports = pingstone.check_many(["four.test", "six.test", "gone.test"], dns=dns)
    assert {r.address: r.ip or r.error.kind for r in reports} == {
        "four.test": "127.0.0.1",
        "six.test": "::1",
        "gone.test": "dns",
    }


def test_doctor_on_faults_in_dnsmasq(start, dnsmasq):
    port = start(servers.java()).port
    targets = {"good": "mc.test", "stale": "gone.test", "numeric": "127.0.0.1", "half": "both.test"}
    records = [
        f"--srv-host=_minecraft._tcp.{name}.test,{to},{port}" for name, to in targets.items()
    ]
    dns = dnsmasq(
        "--host-record=mc.test,127.0.0.1", "--host-record=both.test,127.0.0.1,::1", *records
    )
    assert {name: alarms(f"{name}.test", dns=dns) for name in (*targets, "gone")} == {
        "good": [],
        "stale": ["srv-target-invalid"],
        "numeric": ["srv-target-invalid"],
        "half": ["address-dead"],
        "gone": ["dns-missing"],
    }


def test_our_proxy_header_against_haproxy(api, start, haproxy):
    address = haproxy(start(servers.java()).address, bind="accept-proxy")
    for version in (1, 2):
        assert api.status(address, proxy_protocol=version).version == "1.21.4"
    assert not api.check(address, timeout=2).online
    assert alarms(address) == ["proxy-protocol-required"]


def test_microsocks(api, program, spawn, start):
    flags = ["-i", "127.0.0.1", "-p", str(port := unused_port()), "-u", "me", "-P", "p@ss"]
    spawn([program("microsocks"), *flags], port)
    socks = f"socks5://me:p%40ss@127.0.0.1:{port}"
    with FakeServer() as server:
        for legacy_ping in (False, True):
            assert api.status(server.address, socks=socks, legacy=legacy_ping).players.max == 20
        by_name = api.check(
            f"localhost:{server.port}", socks=socks.replace("5:", "5h:", 1), query=True
        )
        assert (by_name.online, by_name.ip) == (True, None) and "UDP" in by_name.warnings[0]
        for wrong in (socks.replace("p%40ss", "no"), f"socks5://127.0.0.1:{port}"):
            error = api.check(server.address, socks=wrong).error
            assert error.kind == "proxy" and "password" in error.message
    assert api.check(start().address, socks=socks).error.kind == "refused"
