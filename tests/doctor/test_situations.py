"""Whole situations, on a made-up internet whose every address is really a server on loopback."""

import json
import pickle
import re
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from pingstone import Diagnosis, check, diagnose
from pingstone._common.options import Options
from pingstone.cli.doctor import doctor
from pingstone.conversations import check as checking
from pingstone.conversations.steps import Connect, OpenDatagrams, Start
from pingstone.doctor import run as doctor_run
from pingstone.doctor.examination import examine
from pingstone.net.blocking import run
from tests.support import replay, servers, wire
from tests.support.servers import java

ONE, TWO = "93.184.215.1", "93.184.215.2"
SRV = "_minecraft._tcp.mc.test SRV"
BLACK_HOLE = object()


class Internet:
    """Sends each dial to the server placed at that address, or else to a closed port."""

    def __init__(self, start, name_server):
        self._start, self._name_server = start, name_server
        self._closed, self._silent = start(), start(udp=servers.drops)
        self.places, self.records = {}, {}
        self.connections, self.dialled, self.steps = [], set(), []

    def place(self, ip, port, *scripts, **named_scripts):
        self.places[ip, port] = self._start(*scripts, **named_scripts)

    def diagnose(self, address, timeout=5, **options):
        dns = self._name_server(self.records).address
        options = Options(timeout=timeout, dns=dns, **options)
        return run(self._reroute(examine(address, options, False, self.steps.append)))

    def check(self, address, **options):
        options = Options(dns=self._name_server(self.records).address, **options)
        return run(self._reroute(checking.check(address, options)))

    def _reroute(self, conversation):
        resume, value = conversation.send, None
        while True:
            try:
                step = resume(value)
            except StopIteration as end:
                return end.value
            try:
                resume, value = conversation.send, (yield from self._perform(step))
            except Exception as error:
                resume, value = conversation.throw, error

    def _perform(self, step):
        if isinstance(step, Start):
            return (yield Start(self._reroute(step.conversation)))
        if not isinstance(step, Connect | OpenDatagrams):
            return (yield step)
        self.dialled.add(step.ip)
        server = self.places.get((step.ip, step.port), self.places.get(step.ip, self._closed))
        if isinstance(step, Connect):
            self.connections.append((step.ip, step.port))
            if server is BLACK_HOLE:
                return None
        port = (self._silent if server is BLACK_HOLE else server).port
        return (yield replace(step, ip="127.0.0.1", port=port))


@pytest.fixture
def net(start, name_server, monkeypatch):
    monkeypatch.setattr(doctor_run, "THROTTLE_SECONDS", 0.2)
    return Internet(start, name_server)


def codes(diagnosis):
    return [finding.code for finding in diagnosis.findings]


def alarms(diagnosis):
    return [finding.code for finding in diagnosis.findings if finding.severity != "info"]


def words(finding):
    return f"{finding.message} {finding.fix}"


def stopped(**changes):
    version, players = {"name": "§c● Offline", "protocol": -1}, {"online": 0, "max": 0}
    return java(
        description="§4This server is offline.", version=version, players=players, **changes
    )


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("dead", ["refuses", "drops", "stopped", "unresolved"])
def test_one_of_two_srv_targets_is_dead(net, order, dead):
    net.records = {SRV: ["0 0 25601 good.test.", "0 0 25602 bad.test."][::order]}
    net.records |= {"good.test A": [ONE], "bad.test A": [] if dead == "unresolved" else [TWO]}
    net.place(ONE, 25601, java())
    if dead == "drops":
        net.places[TWO] = BLACK_HOLE
    if dead == "stopped":
        net.place(TWO, 25602, stopped())
    diagnosis = net.diagnose("mc.test", timeout=2 if dead == "drops" else 5)
    assert alarms(diagnosis) == [
        "srv-target-invalid" if dead == "unresolved" else "srv-target-dead"
    ]
    assert "bad.test" in diagnosis.findings[0].message and "good" not in words(
        diagnosis.findings[0]
    )
    assert diagnosis.online and "srv-several" in codes(diagnosis)


def test_both_srv_targets_are_dead(net):
    net.records = {SRV: ["0 0 1 a.test.", "0 0 2 a.test."], "a.test A": [ONE]}
    diagnosis = net.diagnose("mc.test")
    assert sorted(alarms(diagnosis)) == ["port-closed", "srv-target-dead", "srv-target-dead"]
    assert (diagnosis.online, diagnosis.condition) == (False, "down")


@pytest.mark.parametrize(
    ("plain_name", "expected"), [([], ["srv-bypassed"]), ([TWO], ["port-closed", "srv-bypassed"])]
)
def test_a_port_turns_srv_off(net, plain_name, expected):
    net.records = {SRV: ["0 0 25601 node.test."], "node.test A": [ONE], "mc.test A": plain_name}
    diagnosis = net.diagnose("mc.test:25601")
    assert alarms(diagnosis) == expected
    assert "a port turns SRV off" in diagnosis.findings[-1].message


def test_a_misspelt_name_with_a_port_is_still_missing(net):
    assert alarms(net.diagnose("mc.test:25601")) == ["dns-missing"]


def router(known, otherwise):
    def script(peer):
        handshake = peer.packet()
        if peer.packet() == b"\0" and (known in handshake or otherwise):
            peer.write(wire.response() if known in handshake else otherwise)
            peer.write(wire.framed(peer.packet()))

    return script


@pytest.mark.parametrize(
    "otherwise",
    [
        None,
        wire.response({"text": "No route for that name"}),
        wire.response(
            description="Invalid hostname. Please refer to our documentation at docs.tcpshield.com",
            version={"name": "TCPShield.com", "protocol": -1},
            players={"online": 0, "max": 0},
        ),
    ],
    ids=["hangs up", "sends a message", "answers as a gateway"],
)
def test_a_router_knows_only_the_srv_targets_name(net, otherwise):
    net.records = {SRV: ["0 0 25601 node.test."], "node.test A": [ONE]}
    net.place(ONE, 25601, router(b"node.test", otherwise))
    diagnosis = net.diagnose("mc.test")
    assert alarms(diagnosis) == ["hostname-unknown"]
    assert "Add mc.test" in diagnosis.findings[0].fix and "enable-status" not in diagnosis.to_json()


def test_a_server_that_wants_a_connection_id(net):
    net.place(ONE, 25565, router(b"?_id=key", None))
    assert "allowed-connection-ids" in net.diagnose(ONE).findings[0].fix
    assert alarms(net.diagnose(f"key@{ONE}")) == []


@pytest.mark.parametrize("edition", ["auto", "bedrock"])
@pytest.mark.parametrize("scripts", [{"udp": servers.raknet()}, {"tcp": servers.says(wire.http())}])
@pytest.mark.parametrize(("address", "port"), [(ONE, 19132), (f"{ONE}:4000", 4000)])
def test_a_bedrock_server_gets_a_bedrock_diagnosis(net, edition, scripts, address, port):
    net.place(ONE, port, **scripts)
    diagnosis = net.diagnose(address, edition=edition)
    assert codes(diagnosis) == ["bedrock-only"] * (edition == "auto")
    assert (diagnosis.online, diagnosis.condition, diagnosis.edition) == (
        True,
        "running",
        "bedrock",
    )


def test_the_other_edition_answers(net):
    net.place(ONE, 19132, udp=servers.raknet())
    net.place(TWO, 25565, java())
    assert alarms(net.diagnose(ONE, edition="java")) == ["wrong-edition"]
    diagnosis = net.diagnose(TWO, edition="bedrock")
    assert alarms(diagnosis) == ["wrong-edition"] and "Geyser" in diagnosis.findings[0].fix


def test_a_java_fault_is_not_hidden_by_geyser_beside_it(net):
    net.place(ONE, 25565, servers.hangs_up)
    net.place(ONE, 19132, udp=servers.raknet())
    assert codes(net.diagnose(ONE)) == ["status-disabled", "bedrock-only"]


@pytest.mark.parametrize(
    ("scripts", "code", "expected"),
    [
        ({}, "port-closed", "UDP"),
        ({"udp": servers.drops}, "no-answer", "UDP"),
        ({"tcp": servers.says(wire.http(b"", "404 No"))}, "not-minecraft", "19132"),
        ({"udp": servers.raknet("")}, "bedrock-empty", "enable-lan-visibility"),
        ({"udp": servers.raknet("MCPE;a;b;766;1.21.50;3;20;")}, "bedrock-malformed", "semicolon"),
        ({"udp": servers.raknet("MCPE;a;766")}, "bedrock-malformed", "no version"),
        (
            {"udp": servers.raknet(wire.BEDROCK_TEXT + "pingstone=stopped;")},
            "server-stopped",
            "panel",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bedrocks_faults(net, scripts, code, expected):
    net.place(ONE, 19132, **scripts)
    diagnosis = net.diagnose(ONE, edition="bedrock", timeout=1 if code == "no-answer" else 5)
    assert alarms(diagnosis) == [code] and expected in words(diagnosis.findings[0])


def test_bedrock_ignores_srv(net):
    net.records = {SRV: ["0 0 25601 node.test."], "node.test A": [ONE]}
    (finding,) = net.diagnose("mc.test", edition="bedrock").findings
    assert finding.code == "srv-bypassed" and "Bedrock Edition ignores" in finding.message


@pytest.mark.parametrize("edition", ["java", "bedrock"])
def test_carrier_grade_nat(net, edition):
    net.places["100.101.5.7"] = BLACK_HOLE
    advice = net.diagnose("100.101.5.7", edition=edition, timeout=0.2).to_json()
    assert "carrier-grade NAT" in advice and "VPN" in advice and "forward" not in advice


@pytest.mark.parametrize("ip", ["104.21.32.1", "172.67.1.1", "2606:4700:3030::1"])
def test_cloudflares_web_proxy(net, ip):
    net.records = {SRV: ["0 0 25601 node.test."], f"node.test {'AAAA' if ':' in ip else 'A'}": [ip]}
    net.places[ip] = BLACK_HOLE
    (finding,) = net.diagnose("mc.test", timeout=0.3, edition="java").findings
    assert "Cloudflare" in finding.message and "turn the proxy off for node.test" in finding.fix


def test_cloudflare_is_not_blamed_when_it_carries_the_game(net):
    net.place("104.21.32.1", 25565, java())
    assert "Cloudflare" not in net.diagnose("104.21.32.1").to_json()


def test_a_proxys_query_port_gets_no_raknet_ping(net):
    net.place(ONE, 4000, servers.hangs_up, servers.query())
    assert alarms(net.diagnose(f"{ONE}:4000")) == ["status-disabled"]
    assert {datagram[:2] for datagram in net.places[ONE, 4000].datagrams} == {b"\xfe\xfd"}


def test_a_throttle_is_not_a_missing_legacy_ping(net):
    connections = count()
    net.place(ONE, 25565, lambda peer: next(connections) or java()(peer))
    assert codes(net.diagnose(ONE)) == ["query-off", "throttled"]


@pytest.mark.parametrize(
    ("script", "condition", "online", "code"),
    [
        (java(pingstone={"condition": "sleeping"}), "sleeping", True, "server-sleeping"),
        (java(pingstone={"condition": "maintenance"}), "maintenance", True, "server-maintenance"),
        (java(wire.response(b"{}")), "starting", False, "server-starting"),
        (stopped(), "stopped", False, "server-stopped"),
        (
            java(
                wire.response(
                    {"text": "Server is still starting! Please wait before reconnecting."}
                )
            ),
            "starting",
            False,
            "status-rejected",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_conditions(net, script, condition, online, code):
    net.place(ONE, 25565, script)
    diagnosis = net.diagnose(ONE)
    assert (diagnosis.condition, diagnosis.online, codes(diagnosis)[0]) == (condition, online, code)
    assert len(alarms(diagnosis)) <= 1


def state(result):
    return result.online, result.condition, result.edition


def needs_proxy_header(peer):
    received = peer.some()
    if received.startswith(b"\r\n\r\n\0"):
        peer.write(wire.response())


JAVA_SIDES = {
    "closed": None,
    "running": java(),
    "stopped": stopped(),
    "hangs up": servers.hangs_up,
    "old": servers.old_java(),
    "web": servers.says(wire.http(b"", "400 Bad")),
    "broken": java(wire.response(b"{{{")),
    "message": java(wire.response({"text": "Go away"})),
    "starting": java(wire.response({"text": "Server is still starting! Please wait."})),
    "wants a PROXY header": needs_proxy_header,
    "knows only the target": router(b"node.test", None),
    "gateway": router(b"node.test", wire.response(pingstone={"condition": "stopped"})),
}


@pytest.mark.parametrize("java_side", JAVA_SIDES)
@pytest.mark.parametrize("has_bedrock", [False, True])
def test_the_doctor_gives_the_state_that_check_gives(net, monkeypatch, java_side, has_bedrock):
    monkeypatch.setattr(doctor_run, "THROTTLE_SECONDS", 0)
    net.records = {SRV: ["0 0 25565 node.test."], "node.test A": [ONE], "mc.test A": [ONE]}
    net.records |= {"_minecraft._tcp.stale.test SRV": ["0 0 1 gone.test."], "stale.test A": [ONE]}
    bedrock = servers.raknet() if has_bedrock else None
    net.place(ONE, 25565, JAVA_SIDES[java_side])
    net.place(ONE, 19132, udp=bedrock)
    net.place(ONE, 4000, JAVA_SIDES[java_side], bedrock)
    for address in (ONE, f"{ONE}:25565", f"{ONE}:4000", "mc.test", "stale.test"):
        for edition in ("auto", "java", "bedrock"):
            report, diagnosis = (ask(address, edition=edition) for ask in (net.check, net.diagnose))
            assert state(diagnosis) == state(report), (address, edition)
            assert report.online or alarms(diagnosis)


@pytest.mark.interop
def test_the_doctor_agrees_with_check_on_every_odd_reply(start):
    paths = sorted((Path(__file__).parents[1] / "client/cases").glob("*.json"))
    cases = [json.loads(path.read_bytes()) for path in paths]
    # A server that goes silent would only make the test wait.
    prompt = [c for c in cases if c["protocol"] != "query" and "silent" not in c["server"].values()]
    assert len(prompt) > 25
    for case in prompt:
        address = start(**replay.scripts(case)).address
        assert state(diagnose(address)) == state(check(address)), case


def nested(levels):
    component = "core"
    for _ in range(levels):
        component = {"text": "", "extra": [component]}
    return component


@pytest.mark.parametrize(
    ("description", "code", "expected"),
    [
        (nested(16), None, ""),
        ([[[nested(16)]]], None, ""),
        (nested(17), "motd-too-deep", "16 levels"),
        (["", nested(16)], "motd-too-deep", "description[1].extra[0]"),
        ({"translate": "%s", "with": [nested(16)]}, "motd-too-deep", ".with[0]"),
        (["Hi ", {"player": "Alex"}], "motd-player-head", "description[1] is"),
        ({"type": "object", "player": {"name": "a"}, "fallback": "b"}, "motd-player-head", "26.1"),
        ({"sprite": "item/apple", "fallback": 1}, "motd-invalid", ".fallback"),
        ({"sprite": "item/apple"}, None, ""),
        ({"text": "a", "player": "Alex"}, None, ""),
        ("a" * 44 + "l\nsecond", None, ""),
        ("word " * 18, None, ""),
        ("one\ntwo\n \n", None, ""),
        ("a" * 45 + "\nsecond", "motd-cut", "Line 1 of the MOTD is 270 pixels wide"),
        ("first\n§l" + "a" * 30 + " the very end", "motd-cut", "cuts off “end”"),
        ("枫" * 30 + "\n叶", "motd-cut", "Line 1"),
        ("one\ntwo\nthree", "motd-cut", "too many lines"),
    ],
    ids=lambda value: "",
)
def test_what_the_server_list_makes_of_a_motd(net, description, code, expected):
    net.place(ONE, 25565, java(description=description))
    diagnosis = net.diagnose(ONE)
    assert alarms(diagnosis) == [code] * bool(code) and expected in diagnosis.findings[0].message


@pytest.mark.parametrize(
    "scripts",
    [
        (stopped(),),
        (servers.old_java("§1\x0078\x00§c1.6.4§\0Old\x003\x0020"),),
        (java(wire.response({"text": "§cGo §laway"})),),
        (
            java(
                description={"text": "a", "color": "§c"}, version={"name": "§a1.8", "protocol": 47}
            ),
        ),
        (java(), servers.query(wire.full_stat(hostname="§bOther", version="§c9"))),
        (None, servers.raknet("MCPE;§aa;766;§b1.21;3;20;")),
    ],
)
def test_the_command_shows_no_section_codes(start, scripts):
    result = CliRunner().invoke(doctor, [start(*scripts).address])
    assert "Seen" in result.output and "§" not in result.output


def test_the_command_takes_an_edition_and_says_the_condition(start):
    address = start(udp=servers.raknet(wire.BEDROCK_TEXT + "pingstone=sleeping;")).address
    result = CliRunner().invoke(doctor, [address, "--edition", "bedrock"])
    assert result.exit_code == 0 and "(Bedrock) is sleeping" in result.stdout
    assert CliRunner().invoke(doctor, [address, "--edition", "java"]).exit_code == 1


@pytest.mark.parametrize(
    ("address", "records"),
    [
        ("mc.test", {"mc.test A": ["10.9.8.7"]}),
        ("mc.test", {"mc.test A": ["10.9.8.7", ONE], "mc.test AAAA": ["fd00::9"]}),
        ("mc.test", {SRV: ["0 0 25565 10.9.8.7."]}),
        ("mc.test", {SRV: ["0 0 25565 inner.test.", "0 0 25565 a.test."], "a.test A": [ONE]}),
        ("mc.test:4000", {SRV: ["0 0 25565 inner.test."]}),
    ],
)
@pytest.mark.parametrize("edition", ["auto", "bedrock"])
def test_public_only_tells_nothing_of_a_private_network(net, address, records, edition):
    net.records = records | {"inner.test A": ["10.9.8.7"]}
    diagnosis = net.diagnose(address, public_only=True, edition=edition)
    shown = diagnosis.to_json() + repr(net.steps)
    assert diagnosis.findings and net.dialled <= {ONE}
    assert not any(secret in shown for secret in ("10.9.8.7", "fd00", "inner", "srv-several"))


@pytest.mark.parametrize("address", ["mc.test", "mc.test:4000"])
@pytest.mark.parametrize("edition", ["auto", "bedrock"])
def test_an_internal_srv_record_looks_like_a_missing_name(net, address, edition):
    # The look-up service's resolver gives no address for the record's internal target.
    missing = net.diagnose(address, public_only=True, edition=edition)
    net.records = {SRV: ["0 0 25565 inner.test."]}
    assert net.diagnose(address, public_only=True, edition=edition) == missing
    assert "inner" not in repr(net.steps)


@pytest.mark.parametrize("target", ["inner.test.", "broken.test.", "a:b."])
def test_a_public_name_is_told_that_its_srv_record_leads_nowhere(net, target):
    net.records = {SRV: [f"0 0 25565 {target}"], "mc.test A": [ONE], "broken.test": "SERVFAIL"}
    diagnosis = net.diagnose("mc.test", public_only=True)
    assert codes(diagnosis) == ["srv-target-invalid"] and net.connections == [(ONE, 19132)]
    assert target[:-1] not in diagnosis.to_json() + repr(net.steps)


@pytest.mark.parametrize(
    ("script", "most"), [(java(), 3), (servers.hangs_up, 12)], ids=["up", "not"]
)
def test_one_server_is_dialled_only_a_few_times(net, script, most):
    net.records = {SRV: [f"0 0 25565 n{n}.test." for n in range(12)]}
    net.records |= {f"n{n}.test A": [ONE] for n in range(12)}
    net.place(ONE, 25565, script)
    net.diagnose("mc.test")
    assert 0 < len(net.connections) <= most


def test_only_eight_addresses_are_tried(net):
    net.records = {"mc.test A": [f"93.184.215.{n}" for n in range(1, 21)]}
    assert "address-untested" in codes(net.diagnose("mc.test"))
    assert len(net.dialled) == 8


def test_a_diagnosis_pickled_by_the_first_release_loads():
    stored = b"cpingstone.doctor.findings\nDiagnosis\n(Va\nI01\n(ttR."
    assert pickle.loads(stored) == Diagnosis("a", True, ())


def test_a_stopped_servers_reason_is_told_as_check_tells_it(start):
    motd = "Maple Hollow\n§cStopped, because it keeps failing."
    address = start(java(description=motd, pingstone={"condition": "stopped"})).address
    report, diagnosis = check(address), diagnose(address)
    assert (diagnosis.online, diagnosis.condition) == (report.online, report.condition)
    told = words(diagnosis.findings[0])
    assert all(line in told for line in (*report.motd.splitlines(), *report.evidence))
    result = CliRunner().invoke(doctor, [address])
    assert result.exit_code == 1 and "is stopped." in result.stdout and "join" not in result.stdout


def test_a_semicolon_in_a_cause_does_not_cut_it(start):
    (finding,) = diagnose("a b; c d").findings
    assert "'a b; c d' is not an address" in finding.message
    result = CliRunner().invoke(doctor, [start(java(wire.response({"text": "Go; now"}))).address])
    assert " ".join(result.output.split()).count("Go; now") == 2


def test_only_the_command_names_its_flags(start):
    address = start(java()).address
    assert "--" not in diagnose(address).to_json()
    assert "--query-port" in CliRunner().invoke(doctor, [address]).stdout
    sources = Path(doctor_run.__file__).parent.glob("*.py")
    assert not [path.name for path in sources if re.search(r" --[a-z]", path.read_text("utf-8"))]
