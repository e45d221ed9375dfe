"""Who is asked when, how long we wait, and what a latency is: whole checks on a fake clock."""

import errno
import itertools
import socket
from functools import partial

import pytest

from pingstone._common.options import Options
from pingstone.conversations import calls
from pingstone.conversations.steps import Records
from pingstone.net import sockets
from pingstone.net.task import Scheduler, Task
from tests.support import servers, wire
from tests.support.simulation import FakeSocket, is_ping

IP, JAVA, BEDROCK = "192.0.2.1", 25565, 19132


class Network:
    """One simulated host and its name server. A script gives (delay, reply) pairs for a request."""

    def __init__(self, loop):
        self.loop, self.tcp, self.udp = loop, {}, {}
        self.srv = 0, Records("missing")
        self.connections, self.datagrams = [], []
        self._descriptors = itertools.count()

    def open_socket(self, _ip, kind):
        return ScriptedSocket(self, kind, next(self._descriptors))

    def cached(self, step):
        return Records("found", ((IP, 0),)) if step.kind == "host" else None

    def start(self, _step, deliver):
        delay, records = self.srv
        self.loop.call_later(delay, partial(deliver, records))

    def run(self, conversation):
        task = Task(conversation, Scheduler(self.loop, self, self.loop.clock))
        while not task.done:
            self.loop.run_once()
        return task.result()

    def check(self, address=IP, **options):
        return self.run(calls.check(address, **options))


class ScriptedSocket(FakeSocket):
    def __init__(self, network, kind, fd):
        super().__init__(network.loop, fd)
        self.network, self.kind, self.is_writable = network, kind, True

    def connect_ex(self, address):
        if address[1] not in self.network.tcp:
            raise OSError(errno.ECONNREFUSED, "Connection refused")
        self.network.connections.append(address[1])
        self.script = self.network.tcp[address[1]]
        return 0

    def connect(self, address):
        self.script = self.network.udp.get(address[1], silent)

    def sendall(self, data):
        if self.kind == socket.SOCK_DGRAM:
            self.network.datagrams.append(data)
        for delay, reply in self.script(data):
            self.loop.call_later(delay, partial(self._incoming.append, reply))


@pytest.fixture
def network(loop, monkeypatch):
    network = Network(loop)
    monkeypatch.setattr(sockets, "open_socket", network.open_socket)
    return network


def java(delay=0.01, pong="echo"):
    def script(data):
        if data[0] == 0xFE:
            return []
        if not is_ping(data):
            return [(delay, wire.response())]
        return [] if pong == "silent" else [(0.02, data if pong == "echo" else data[:2] + bytes(8))]

    return script


def old_java(otherwise):
    kick = wire.kick("§1\x0078\x001.6.4\0Maple Old\x003\x0020")
    return lambda data: [(0.01, kick)] if data[0] == 0xFE else otherwise(data)


def nethernet(data):
    return [(0.01, wire.http() if data.startswith(b"GET ") else b"")]


def after(delay, script):
    """One of the real servers' UDP scripts, from a distance."""
    return lambda datagram: [(delay, reply) for reply in script(datagram)]


def silent(_data):
    return []


def hangs_up(_data):
    return [(0.01, b"")]


def drips(_data):
    return [(n / 2, bytes([byte])) for n, byte in enumerate(wire.response())]


RAKNET = after(0.01, servers.raknet())


@pytest.mark.parametrize(
    ("pong", "ping", "latency"),
    [("echo", True, 20), ("echo", False, 300), ("wrong", True, 300), ("silent", True, 300)],
)
def test_latency_is_the_pings_and_else_the_requests(network, pong, ping, latency):
    network.tcp[JAVA] = java(0.3, pong)
    assert network.check(ping=ping).latency_ms == pytest.approx(latency)


@pytest.mark.parametrize("script", [silent, drips])
def test_one_deadline_covers_every_fallback(loop, network, script):
    network.tcp[JAVA] = script
    assert network.check(timeout=3, query=True).error.kind == "timeout"
    assert loop.time == pytest.approx(3)


@pytest.mark.parametrize(
    ("tcp", "udp", "via"),
    [
        ({JAVA: java()}, {}, "status"),
        ({JAVA: old_java(hangs_up)}, {}, "legacy"),
        ({}, {BEDROCK: RAKNET}, "raknet"),
        ({BEDROCK: nethernet}, {}, "nethernet"),
    ],
)
def test_a_bare_address_finds_any_server_within_a_second(loop, network, tcp, udp, via):
    network.tcp, network.udp = tcp, udp
    assert network.check().via == via and loop.time < 1


def test_a_healthy_java_server_costs_one_connection(network):
    network.tcp[JAVA], network.udp[BEDROCK] = java(pong="silent"), RAKNET
    assert network.check().edition == "java"
    assert (network.connections, network.datagrams) == ([JAVA], [])


@pytest.mark.parametrize(("delay", "edition"), [(1.9, "java"), (2.1, "bedrock")])
def test_java_has_a_seconds_start_and_wins_within_a_second_of_bedrock(network, delay, edition):
    network.tcp[JAVA], network.udp[BEDROCK] = java(delay), RAKNET
    report = network.check()
    assert report.edition == edition
    assert any("Java did not" in warning for warning in report.warnings) == (edition == "bedrock")


def test_an_old_server_that_waits_for_more(network):
    network.tcp[JAVA] = old_java(silent)
    assert network.check().via == "legacy"


@pytest.mark.parametrize(
    ("tcp", "kind"), [({}, "refused"), ({JAVA: hangs_up}, "closed"), ({JAVA: silent}, "timeout")]
)
def test_bedrocks_silence_does_not_outrank_javas_error(network, tcp, kind):
    network.tcp = tcp
    assert network.check().error.kind == kind and network.datagrams


def test_a_late_srv_record_ends_the_wait_for_the_wrong_place(loop, network):
    network.tcp = {JAVA: silent, 25570: java()}
    network.srv = 2.5, Records("found", (("mc.test", 25570),))
    assert network.check("play.test").port == 25570
    assert network.connections[0] == JAVA and loop.time < 3


def test_an_srv_look_up_that_is_never_answered_falls_back(network):
    network.tcp[JAVA], network.srv = java(), (600, None)
    report = network.check("play.test")
    assert report.port == JAVA and "SRV" in report.warnings[0]


class Tokens:
    """A Query server on which each token replaces the last, as in vanilla."""

    def __init__(self):
        self.token, self.handshakes = 1, 0

    def __call__(self, datagram):
        if datagram[2] == 9:
            self.token, self.handshakes = self.token + 1, self.handshakes + 1
        elif int.from_bytes(datagram[7:11]) != self.token:
            return []
        return servers.query(token=b"%d\0" % self.token)(datagram)


def test_query_on_a_distant_server(network):
    network.tcp[1001], network.udp[1001] = java(0.55), after(0.55, Tokens())
    assert network.check(f"{IP}:1001", query=True, ping=False).map == "world"


def test_polling_asks_for_a_token_only_when_it_has_lapsed(network):
    network.udp[1002] = after(0.01, server := Tokens())
    poller = calls.QueryPoller(f"{IP}:1002", Options())
    for _ in range(3):
        network.run(poller.poll(True))
    assert server.handshakes == 1
    server.token += 1
    assert network.run(poller.poll(True)).map == "world" and server.handshakes == 2
    poller.release().close()
