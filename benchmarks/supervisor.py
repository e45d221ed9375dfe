"""`pingstone supervise`: what it costs while asleep, and its relay beside haproxy."""

import random
import selectors
import socket
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from PIL import Image

import pingstone
from benchmarks.harness import PINGSTONE, cpu_seconds, heading, python, row, running
from pingstone.protocol.framing import encode_string, prefixed
from pingstone.protocol.status import encode_handshake

OURS, HAPROXY, GAME = 25565, 25566, 25567
PLAYERS, BYTES_A_SECOND, TICK = 200, 100_000, 0.05
ASLEEP_SECONDS, PLAY_SECONDS, STALL_SECONDS = 20, 3, 5
PLAY_ROUNDS = 9
ROUND_TRIPS = 3000


def run(directory):
    folder = directory / "supervised"
    folder.mkdir()
    (folder / "server.properties").write_text(f"server-port={GAME}\nenable-query=true\n")
    icon = folder / "server-icon.png"
    Image.frombytes("L", (64, 64), random.Random(1).randbytes(64 * 64)).save(icon)
    game = python("streaming_game.py", GAME, icon)
    config = folder / "haproxy.cfg"
    timeouts = "".join(f" timeout {side} 60s\n" for side in ("connect", "client", "server"))
    config.write_text(
        f"global\n maxconn 400\n nbthread 1\nlisten relay\n mode tcp\n{timeouts}"
        f" bind 127.0.0.1:{HAPROXY}\n server game 127.0.0.1:{GAME}\n"
    )

    def send(line):
        subprocess.run([PINGSTONE, "supervise", folder, "--send", line], check=True)

    with (
        running([PINGSTONE, "supervise", folder, "--port", str(OURS), "--", *game], OURS) as ours,
        running(["haproxy", "-db", "-f", config], HAPROXY) as haproxy,
    ):
        send("wake")
        wait_for("running")
        relays = {"pingstone": (OURS, ours.pid), "haproxy": (HAPROXY, haproxy.pid)}
        compare_round_trips(relays)
        compare_play(relays)
        compare_stalls(relays)
        send("stop")
        wait_for("sleeping")
        assert pingstone.status(f"127.0.0.1:{OURS}").icon
        heading("Asleep again after all that (targets: under 45 MB, and under 0.3% of a core)")
        measure_sleep(ours.pid)
    measure_twenty(directory, icon)


def wait_for(condition):
    for _ in range(300):
        if pingstone.check(f"127.0.0.1:{OURS}", edition="java").condition == condition:
            return
        time.sleep(0.1)
    raise RuntimeError(f"the server never was {condition}")


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


@contextmanager
def player(port, name):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as sock:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        login = prefixed(b"\0" + encode_string(name))
        sock.sendall(encode_handshake(47, "localhost", port, intent=2) + login)
        assert sock.recv(1) == b"!", "the player did not reach the game"
        yield sock


def compare_round_trips(relays):
    heading("A round trip of 32 bytes through the relay (target: no more than through haproxy)")
    ports = {name: port for name, (port, _) in relays.items()} | {"no relay": GAME}
    times = {name: [] for name in ports}
    with ExitStack() as stack:
        socks = {name: stack.enter_context(player(port, "echo")) for name, port in ports.items()}
        for number in range(ROUND_TRIPS):
            payload = number.to_bytes(32)
            for name, sock in socks.items():
                started = time.perf_counter()
                sock.sendall(payload)
                echo = sock.recv(32)
                times[name].append((time.perf_counter() - started) * 1000)
                assert echo == payload
    medians = {name: statistics.median(each) for name, each in times.items()}
    for name, each in times.items():
        slow = statistics.quantiles(each, n=100)[-1]
        row(name, f"{medians[name]:.3f} ms", f"the median; 99th percentile {slow:.3f} ms")
    row("pingstone, more than haproxy", f"{medians['pingstone'] - medians['haproxy']:.3f} ms")


def compare_play(relays):
    heading(f"{PLAYERS} players at 100 KB/s each (target: at most 1.3 times haproxy's CPU)")
    results = {name: [] for name in relays}
    for _ in range(PLAY_ROUNDS):
        for name, (port, pid) in relays.items():
            results[name].append(play(port, pid))
    shares = {}
    for name, each in results.items():
        shares[name], rate = statistics.median_low(each)
        shortfall = "" if rate > 0.95 * BYTES_A_SECOND else "; SHORT OF THE LOAD"
        row(name, f"{shares[name]:.1%}", f"{rate / 1000:.0f} KB/s reached each{shortfall}")
    row("pingstone, against haproxy", f"{shares['pingstone'] / shares['haproxy']:.2f} ×")


def play(port, pid):
    """The relay's share of a core, and each player's bytes a second. Each moves on every tick."""
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        socks = [stack.enter_context(player(port, "play")) for _ in range(PLAYERS)]
        for sock in socks:
            selector.register(sock, selectors.EVENT_READ)

        def receive_for(seconds):
            received, next_move = 0, time.perf_counter()
            end = next_move + seconds
            while time.perf_counter() < end:
                if time.perf_counter() >= next_move:
                    next_move += TICK
                    for sock in socks:
                        sock.sendall(bytes(32))
                for key, _ in selector.select(max(next_move - time.perf_counter(), 0)):
                    data = key.fileobj.recv(2**16)
                    assert data, "a player was disconnected"
                    received += len(data)
            return received

        receive_for(1)
        cpu, started = cpu_seconds(pid), time.perf_counter()
        received = receive_for(PLAY_SECONDS)
        elapsed = time.perf_counter() - started
        return (cpu_seconds(pid) - cpu) / elapsed, received / elapsed / PLAYERS


def compare_stalls(relays):
    heading("Memory while the game floods a player who has stopped reading (target: flat)")
    for name, (port, pid) in relays.items():
        before = resident_mb(pid)
        with player(port, "flood") as sock:
            growth = []
            for seconds in (1, STALL_SECONDS - 1):
                time.sleep(seconds)
                growth.append(resident_mb(pid) - before)
            for _ in range(200):
                assert sock.recv(2**16), "the connection did not survive the stall"
        row(name, f"{growth[1]:+.2f} MB", f"after {STALL_SECONDS} s; {growth[0]:+.2f} after 1 s")


def measure_twenty(directory, icon):
    """Half are games of our own, and half are games that something else runs, which we poll."""
    tables = []
    for number in range(20):
        name, port = f"world{number}", GAME + number
        (directory / name).mkdir()
        (directory / name / "server.properties").write_text(f"server-port={port}\n")
        (directory / name / icon.name).write_bytes(icon.read_bytes())
        external = f'address = "127.0.0.1:{port}"\nstart = "true"\nstop = "true"'
        kind = external if number % 2 else 'command = ["true"]'
        tables.append(f'[servers.{name}]\nhosts = ["{name}"]\ndirectory = "{name}"\n{kind}\n')
    file = directory / "servers.toml"
    file.write_text(f"port = {OURS}\nmax_running = 2\n" + "".join(tables))
    with running([PINGSTONE, "supervise", "--config", file], OURS) as ours:
        for number in range(20):
            status = pingstone.status(f"127.0.0.1:{OURS}", virtual_host=f"world{number}")
            assert status.icon and status.condition == "sleeping"
        heading("Twenty sleeping servers (targets: at most 60 MB, and 0.5% of a core)")
        measure_sleep(ours.pid)


def measure_sleep(pid):
    cpu = cpu_seconds(pid)
    time.sleep(ASLEEP_SECONDS)
    row("resident memory", f"{resident_mb(pid):.1f} MB")
    row("share of a core", f"{(cpu_seconds(pid) - cpu) / ASLEEP_SECONDS:.2%}")
