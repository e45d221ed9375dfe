"""The responder's CPU for each exchange, beside the release, canned bytes and a peer."""

import socket
from contextlib import ExitStack
from statistics import median

import pingstone
from benchmarks import harness as h
from pingstone.protocol.framing import frame_bounds
from pingstone.protocol.status import STATUS_REQUEST, encode_handshake, encode_ping

AT_ONCE = 50
PING = encode_ping(b"pingpong")
# Many short rounds, taken in turn, so that a change in the machine's load falls on all alike.
ROUNDS, EXCHANGES = 15, 4000
OURS, RELEASE = "pingstone serve", "the release"
BARE, NODE = "canned bytes on uvloop", "minecraft-protocol"
BARE_PORT, NODE_PORT, RELEASE_PORT = 25566, 25567, 25568


def run(directory):
    with ExitStack() as stack:
        servers = {}

        def add(name, running, port, count=EXCHANGES):
            servers[name] = stack.enter_context(running), port, count

        add(OURS, h.responder(directory), h.PORT)
        add(RELEASE, h.responder(directory, RELEASE_PORT, h.release(directory)), RELEASE_PORT)
        (directory / "status").write_bytes(response := _statuses(h.PORT, AT_ONCE))
        (directory / "stat").write_bytes(_stats(h.PORT, AT_ONCE)[5:])
        (directory / "json").write_bytes(response[response.index(b"{") :])
        bare = h.python("bare_server.py", BARE_PORT, directory / "status", directory / "stat")
        add(BARE, h.running(bare, BARE_PORT), BARE_PORT)
        node = h.node("minecraft_protocol_server.cjs", NODE_PORT, directory / "json")
        add(NODE, h.running(node, NODE_PORT), NODE_PORT, EXCHANGES // 5)
        for _, port, _ in servers.values():
            assert pingstone.status(f"127.0.0.1:{port}").motd.plain() == h.MOTD
        h.heading(f"Responder, a {len(response):,}-byte status with its ping: CPU per exchange")
        _compare(servers, _statuses)
        h.heading("Responder, a Query handshake and full stat: CPU per exchange")
        del servers[NODE]
        _compare(servers, _stats)


def _compare(servers, load):
    costs = {name: [] for name in servers}
    for _ in range(1 + ROUNDS):
        for name, (process, port, count) in servers.items():
            before = h.cpu_seconds(process.pid)
            load(port, count)
            costs[name].append((h.cpu_seconds(process.pid) - before) / count * 1e6)
    medians = {name: median(values[1:]) for name, values in costs.items()}  # The first warms up.
    h.compare(medians)
    h.row("pingstone over canned bytes", f"{medians[OURS] / medians[BARE]:.2f} ×")
    ratio = medians[OURS] / medians[RELEASE]
    h.row("pingstone over the release", f"{ratio:.2f} ×")


def _statuses(port, count):
    request = encode_handshake(769, "localhost", port) + STATUS_REQUEST
    for _ in range(count // AT_ONCE):
        clients = [socket.create_connection(("127.0.0.1", port), 10) for _ in range(AT_ONCE)]
        for client in clients:
            client.sendall(request)
        for client in clients:
            response = client.recv(65_536)
            while len(response) < frame_bounds(response, 0, 2**21)[1]:
                response += client.recv(65_536)
            client.sendall(PING)
        for client in clients:
            assert client.recv(16) == PING
            client.close()
    return response


def _stats(port, count):
    with ExitStack() as stack:
        clients = [
            stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(AT_ONCE)
        ]
        for client in clients:
            client.settimeout(10)
            client.connect(("127.0.0.1", port))
        for _ in range(count // AT_ONCE):
            for client in clients:
                client.send(b"\xfe\xfd\x09\1\2\3\4")
            for client in clients:
                token = int(client.recv(64)[5:-1]).to_bytes(4)
                client.send(b"\xfe\xfd\x00\1\2\3\4" + token + bytes(4))
            for client in clients:
                reply = client.recv(65_536)
                assert reply.endswith(h.NAMES[-1].encode() + b"\0\0")
    return reply
