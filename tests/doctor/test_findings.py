import json
import re
import socket
import ssl
from pathlib import Path

import pytest
import trustme

import pingstone
from pingstone import diagnose
from pingstone.doctor import run as doctor_run
from pingstone.testing import FakeServer
from tests.support import servers, wire
from tests.support.servers import java

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    """The doctor does not really wait for a throttle. Any `Throttle` in the list lapses instead."""
    throttles = []

    def outwait_throttle(run):
        for throttle in throttles:
            throttle.count = 0
        yield from ()
        return True

    monkeypatch.setattr(doctor_run.DoctorRun, "outwait_throttle", outwait_throttle)
    return throttles


def alarms(diagnosis):
    return [finding.code for finding in diagnosis.findings if finding.severity != "info"]


def test_a_healthy_server(api, start):
    diagnosis = api.diagnose(start(java()).address)
    assert diagnosis.online is True
    assert [f.code for f in diagnosis.findings] == ["private-address", "query-off", "legacy-off"]
    assert alarms(diagnosis) == []


def sample(*entries):
    return {"online": 1, "max": 2, "sample": list(entries)}


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        (
            {"favicon": wire.data_uri(wire.image()), "forgeData": {"x": "a" * 40_000}},
            "status-too-long",
            "mods 40,008 (99%)",
        ),
        ({"description": "🍁" * 3000}, "status-too-long", "32,767"),
        (
            {"description": {"text": "", "extra": ["a", {"text": "b", "color": "reset"}]}},
            "motd-invalid",
            "description.extra[1].color",
        ),
        ({"description": {"text": "a", "extra": []}}, "motd-invalid", "description.extra"),
        ({"description": {"extra": ["a"]}}, "motd-invalid", "no content"),
        ({"description": ["a", 1]}, "motd-invalid", "description[1]"),
        ({"description": {"text": "a", "bold": "true"}}, "motd-invalid", "description.bold"),
        (
            {
                "players": sample(
                    {"name": "a", "id": wire.UUID}, {"name": "b", "id": wire.UUID.replace("-", "")}
                )
            },
            "sample-invalid",
            "sample[1].id",
        ),
        ({"players": {"online": "1", "max": 2}}, "players-invalid", "players.online"),
        ({"version": {"name": "a", "protocol": "769"}}, "version-invalid", "version.protocol"),
        ({"favicon": wire.data_uri(wire.image(format="JPEG"))}, "favicon-invalid", "PNG"),
        ({"favicon": wire.data_uri(wire.image())[22:]}, "favicon-invalid", "does not start"),
        ({"favicon": wire.data_uri(wire.image((128, 32)))}, "favicon-size", "128×32"),
        ({"description": {"score": {}}}, "motd-invalid", "description.score"),
        (
            {"favicon": wire.data_uri(wire.image()[:45] + bytes(20) + wire.image()[65:])},
            "favicon-invalid",
            "damaged",
        ),
        ({"reply": wire.response() * 2}, "status-spare", "more bytes"),
        ({"reply": wire.framed(b"\1" + bytes(8)) + wire.response()}, "pong-early", "before its"),
        ({"pong": "silent"}, "pong-missing", "no pong"),
        ({"pong": "wrong"}, "pong-mismatch", "eight bytes"),
        (
            {"reply": wire.framed(b"\0" + wire.framed(json.dumps(wire.DOCUMENT).encode()) + b"\0")},
            "status-malformed",
            "claims",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_in_a_reply(start, changes, code, words):
    diagnosis = diagnose(start(java(**changes)).address, timeout=1 if code == "pong-missing" else 5)
    assert alarms(diagnosis) == [code] and diagnosis.online
    assert words in diagnosis.findings[0].message


def test_what_the_game_accepts_is_no_fault(start):
    uri = wire.data_uri(wire.image())
    description = [{"translate": "%s", "with": [1, True], "color": "#F00", "unknown": 1}, "§zb"]
    odd = {"description": description, "favicon": f"{uri[:50]}\n{uri[50:]}", "players": sample()}
    assert (
        alarms(
            diagnose(
                start(
                    java(**odd), servers.query(wire.full_stat(hostname="1b", maxplayers=2))
                ).address
            )
        )
        == []
    )


def web_server(peer):
    while b"\n" not in peer.some():
        pass
    peer.write(wire.http(b"", "404 Not Found"))


def tls_server(peer):
    trustme.CA().issue_cert("a.test").configure_cert(
        context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    )
    peer.sock.settimeout(5)
    context.wrap_socket(peer.sock, server_side=True).close()


MODERN_KICK = "§1\x00127\x001.20.1\0Hi\x000\x0020"


@pytest.mark.parametrize(
    ("scripts", "code", "words"),
    [
        ({}, "port-closed", "server-port"),
        ({"tcp": servers.silent, "udp": servers.drops}, "no-answer", "says nothing"),
        ({"tcp": servers.says(wire.http(b"", "400 Bad"))}, "not-minecraft", "HTTP"),
        ({"tcp": web_server}, "not-minecraft", "HTTP"),
        ({"tcp": servers.says(b"SSH-2.0-x\r\n", then_idle=True)}, "not-minecraft", "SSH"),
        ({"tcp": tls_server}, "not-minecraft", "TLS"),
        ({"tcp": servers.old_java()}, "legacy-only", "1.6.4"),
        ({"tcp": servers.old_java(otherwise="Outdated client")}, "legacy-only", "1.6.4"),
        ({"tcp": servers.old_java(MODERN_KICK, otherwise="idle")}, "no-answer", "says nothing"),
        ({"tcp": servers.hangs_up}, "status-disabled", "allowed-connection-ids"),
        ({"tcp": servers.old_java(MODERN_KICK)}, "status-disabled", "enable-status"),
        ({"tcp": java(wire.response({"text": "Loading"}))}, "status-rejected", "Loading"),
        ({"tcp": java(wire.response(b"{{{"))}, "status-malformed", "not JSON"),
        ({"tcp": servers.says(wire.response()[:20])}, "status-malformed", "middle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reasons_for_no_status(start, scripts, code, words):
    waits_for_silence = code == "no-answer" or scripts.get("tcp") in (web_server, tls_server)
    diagnosis = diagnose(start(**scripts).address, timeout=1 if waits_for_silence else 5)
    assert alarms(diagnosis) == [code]
    worst = diagnosis.findings[0]
    assert worst.severity == "error" and words in worst.message + worst.fix


def test_a_port_that_drops_packets(start):
    black_hole = start()
    black_hole.tcp.listen(0)
    with socket.create_connection(("127.0.0.1", black_hole.port)):  # fills the queue
        diagnosis = diagnose(black_hole.address, timeout=0.3)
    assert (alarms(diagnosis), diagnosis.online) == (["no-answer"], False)


def test_another_servers_query(start):
    other = servers.query(wire.full_stat(hostname="Frostpeak"))
    assert alarms(diagnose(start(java(), other).address)) == ["query-mismatch"]
    # A forwarded port differs in that alone.
    assert alarms(diagnose(start(java(), servers.query()).address)) == []


def test_trouble_with_names(start, name_server, own_ip):
    start(java(), host=own_ip, port=25565)
    srv = "_minecraft._tcp.{}.test SRV".format
    records = {
        "broken.test": "SERVFAIL",
        srv("broken"): "SERVFAIL",
        srv("slow"): None,
        "slow.test A": [own_ip],
    }
    dns = name_server(records).address
    assert alarms(diagnose("broken.test", dns=dns)) == ["dns-failed"]
    assert alarms(diagnose("slow.test", dns=dns, timeout=2)) == ["srv-failed"]
    assert alarms(diagnose("mc.test", dns=name_server({srv("mc"): "SERVFAIL"}).address)) == [
        "dns-failed"
    ]
    ours = diagnose("mc.test", dns=start().address)
    assert (alarms(ours), ours.online) == (["local-failure"], None)
    assert alarms(diagnose("a b")) == ["address-invalid"]
    assert alarms(diagnose(own_ip, public_only=True)) == ["address-forbidden"]


class Throttle:
    """BungeeCord's: three connections in a while, less one for each completed ping."""

    def __init__(self, used=0):
        self.count, self.dropped = used, 0

    def __call__(self, peer):
        self.count += 1
        if self.count > 3:
            self.dropped += 1
            return
        peer.packet()
        if peer.packet() == b"\0":
            peer.write(wire.response())
            if len(ping := peer.packet()) == 9:
                self.count -= 1
                peer.write(wire.framed(ping))


def test_it_stays_under_bungeecords_throttle(start, no_pause):
    no_pause.append(throttle := Throttle())
    assert alarms(diagnose(start(throttle).address, conformance=True, timeout=2)) == []
    assert throttle.dropped == 0


def test_it_tells_the_throttle_from_a_fault(start, no_pause):
    no_pause.append(throttle := Throttle(used=3))
    diagnosis = diagnose(start(throttle).address)
    assert alarms(diagnosis) == [] and "throttled" in [f.code for f in diagnosis.findings]


def test_our_responder_conforms():
    with FakeServer(pingstone.Listing(players=["a"], icon=wire.image())) as server:
        findings = diagnose(server.address, conformance=True, timeout=2).findings
    assert [finding.code for finding in findings] == ["private-address"]


def repeats_status(peer):
    peer.packet()
    while (packet := peer.packet()) == b"\0":
        peer.write(wire.response())
    peer.write(wire.framed(packet))


def needs_whole_packets(peer):
    if peer.some().endswith(b"\1\1\0"):
        peer.write(wire.response())
        if len(ping := peer.some()) == 10:
            peer.write(ping)


def stops_echo_at_nul(peer):
    peer.packet()
    if (packet := peer.packet()) == b"\0":
        peer.write(wire.response())
        packet = peer.packet()
    if len(packet) == 9:
        peer.write(wire.framed(packet.partition(b"\0")[0].ljust(9, b"\0")))


def query_server(fault):
    issued = {}

    def script(datagram):
        session = bytes(b & 15 for b in datagram[3:7]) if fault == "session" else datagram[3:7]
        sender = {"token-address": None, "token-port": script.server.sender[0]}.get(
            fault, script.server.sender
        )
        if datagram[2] == 9:
            issued[sender] = (7).to_bytes(4)
            yield b"\x09" + session + b"7\0"
        elif datagram[7:11] == issued.get(sender) or fault == "bad-token":
            full = wire.full_stat()[: -1 if fault == "full-stat" else None]
            port = b"25565\0" if fault == "basic-stat" else b"\xdd\x63"
            basic = b"Maple Hollow\0SMP\0world\x002\x0020\0" + port + b"127.0.0.1\0"
            yield b"\0" + session + (full if len(datagram) == 15 else basic)

    return script


@pytest.mark.parametrize(
    ("script", "fault"), [(repeats_status, "second-request"), (stops_echo_at_nul, "echo")]
)
def test_broken_rules_of_status(start, script, fault):
    assert alarms(diagnose(start(script).address, conformance=True)) == [f"conformance-{fault}"]


def test_a_server_that_takes_each_read_for_a_packet(start):
    findings = diagnose(start(needs_whole_packets).address, conformance=True, timeout=2).findings
    codes = [
        f.code.removeprefix("conformance-") for f in findings if f.code.startswith("conformance")
    ]
    assert codes == ["split", "pipelined", "bare-ping"]


@pytest.mark.parametrize(
    "fault", ["session", "bad-token", "token-address", "token-port", "basic-stat", "full-stat"]
)
def test_broken_rules_of_query(start, fault):
    script = query_server(fault)
    script.server = start(java(), script)
    findings = diagnose(script.server.address, conformance=True).findings
    assert [f.code for f in findings if f.code.startswith("conformance")] == [
        f"conformance-{fault}"
    ]
    assert script.server.connections + len(script.server.datagrams) < 36


def test_every_code_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "src/pingstone/doctor").glob("*.py"))
    codes = set(re.findall(r'(?:error|warning|info)\)?\(\s*"([a-z-]+)",', source))
    page = (ROOT / "docs/doctor.md").read_text()
    documented = set(re.findall(r"[a-z][a-z-]+", " ".join(re.findall(r"^- (.*?):", page, re.M))))
    assert len(codes) > 30 and codes == documented


def test_every_address_is_judged(start, name_server):
    port = start(java()).port
    start(java(description=[]), host="::1", port=port)
    dns = name_server({"a.test A": ["127.0.0.1"], "a.test AAAA": ["::1"]}).address
    diagnosis = diagnose(f"a.test:{port}", dns=dns)
    assert (
        alarms(diagnosis) == ["motd-invalid"]
        and f"[::1]:{port} only" in diagnosis.findings[0].message
    )


@pytest.mark.interop
def test_a_slow_server_is_no_fault(start):
    assert alarms(diagnose(start(java(delay=1.6)).address, conformance=True, timeout=5)) == []
