"""The responder's CPU for each exchange, beside canned bytes on uvloop and minecraft-protocol."""

import socket
from contextlib import ExitStack
from statistics import median

import pingstone
from benchmarks import harness as h
from pingstone.protocol.framing import frame_bounds
from pingstone.protocol.status import STATUS_REQUEST, encode_handshake, encode_ping

AT_ONCE = 50
PING = encode_ping(b"pingpong")
BARE_PORT, NODE_PORT = 25566, 25567


def run(directory):
    with ExitStack() as stack:
        ours = stack.enter_context(h.responder(directory))
        (directory / "status").write_bytes(response := _statuses(h.PORT, AT_ONCE))
        (directory / "stat").write_bytes(_stats(h.PORT, AT_ONCE)[5:])
        (directory / "json").write_bytes(response[response.index(b"{") :])
        bare = h.python("bare_server.py", BARE_PORT, directory / "status", directory / "stat")
        node = h.node("minecraft_protocol_server.cjs", NODE_PORT, directory / "json")
        servers = {
            "pingstone serve": (ours, h.PORT, 20_000),
            "canned bytes on uvloop": (
                stack.enter_context(h.running(bare, BARE_PORT)),
                BARE_PORT,
                20_000,
            ),
            "minecraft-protocol": (
                stack.enter_context(h.running(node, NODE_PORT)),
                NODE_PORT,
                4_000,
            ),
        }
        for _, port, _ in servers.values():
            assert pingstone.status(f"127.0.0.1:{port}").motd.plain() == h.MOTD
        h.heading(f"Responder, a {len(response):,}-byte status with its ping: CPU per exchange")
        _compare(servers, _statuses)
        h.heading("Responder, a Query handshake and full stat: CPU per exchange")
        del servers["minecraft-protocol"]
        _compare(servers, _stats)


def _compare(servers, load):
    costs = {name: [] for name in servers}
    for _ in range(1 + h.ROUNDS):
        for name, (process, port, count) in servers.items():
            before = h.cpu_seconds(process.pid)
            load(port, count)
            costs[name].append((h.cpu_seconds(process.pid) - before) / count * 1e6)
    medians = {name: median(values[1:]) for name, values in costs.items()}  # the first warms up
    h.compare(medians)
    h.row(
        "pingstone over canned bytes",
        f"{medians['pingstone serve'] / medians['canned bytes on uvloop']:.2f} ×",
    )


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
