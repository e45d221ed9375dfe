"""Starts programs, measures them, and prints the rows."""

import os
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from PIL import Image

from pingstone.protocol.status import CURRENT_PROTOCOL, STATUS_REQUEST, encode_handshake
from tests.support import release as releases

PROGRAMS = Path(__file__).with_name("programs")
PINGSTONE = str(Path(sys.executable).with_name("pingstone"))
NODE_MODULES = Path(__file__).parent.parent / "tests/interop/node/node_modules"
ROUNDS = 3
PORT = 25565
TIME_LIMIT = 300

MOTD = "Maple Hollow Network [1.8-26.2]\nSeason two is open"
NAMES = [f"player_{number:02}" for number in range(12)]


def python(program, *arguments):
    return [sys.executable, PROGRAMS / program, *map(str, arguments)]


def release(directory):
    """The `pingstone` command of the latest release, to stand where `[PINGSTONE]` would."""
    return [*releases.python(directory, releases.LATEST), PINGSTONE]


def node(program, *arguments):
    return ["env", f"NODE_PATH={NODE_MODULES}", "node", PROGRAMS / program, *map(str, arguments)]


@contextmanager
def running(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with (
                    suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                time.sleep(0.05)
            else:
                raise RuntimeError(f"{command} did not start")
            yield process
        finally:
            process.terminate()


def responder(directory, port=PORT, program=(PINGSTONE,)):
    return running(responder_command(directory, port, program), port)


def fast_server(directory, port=PORT, gradient=True):
    """A server in C that repeats the responder's status, on every loopback address."""
    with running(responder_command(directory, port, gradient=gradient), port):
        client = socket.create_connection(("127.0.0.1", port))
        with client, client.makefile("rb") as replies:
            client.sendall(encode_handshake(CURRENT_PROTOCOL, "a", port) + STATUS_REQUEST)
            client.shutdown(socket.SHUT_WR)
            (reply := directory / f"status-{port}").write_bytes(replies.read())
    program = directory / "canned_server"
    if not program.exists():
        subprocess.run(["cc", "-O2", "-o", program, PROGRAMS / "canned_server.c"], check=True)
    return running([program, str(port), reply], port)


def responder_command(directory, port=PORT, program=(PINGSTONE,), gradient=True):
    """`pingstone serve` with a 10 KB status: an icon, twelve players and a gradient MOTD."""
    noise = random.Random(1).randbytes(64 * 64)
    icon = Image.frombytes("P", (64, 64), noise)
    icon.putpalette(random.Random(2).randbytes(768))
    icon.save(png := BytesIO(), "PNG")
    (directory / "icon.png").write_bytes(png.getvalue())
    motd = "".join(
        "§x" + "".join(f"§{digit}" for digit in f"ff{index * 5:02x}55") + f"§l{letter}"
        for index, letter in enumerate(MOTD)
    )
    motd = motd if gradient else MOTD
    flags = ["--port", str(port), "--query", "--motd", motd, "--icon", directory / "icon.png"]
    flags += ["--players-online", "12", "--players-max", "100", "--version", "26.2"]
    return [*program, "serve", *flags, *(f"--player={name}" for name in NAMES)]


def name_server():
    """Answers 127-1-2-3.bench.test with 127.1.2.3, and has no SRV records."""
    flags = "-k --conf-file=/dev/null --pid-file= --no-resolv --no-hosts --bind-interfaces --user= "
    flags += "--group= --listen-address=127.0.0.1 --local=/test/ --local-ttl=300 "
    return running(["dnsmasq", *flags.split(), "--synth-domain=bench.test,127.0.0.0/8"], 53)


def loopback_ip(index):
    return f"127.{1 + index // 62_500}.{index // 250 % 250}.{1 + index % 250}"


def host_name(index):
    return loopback_ip(index).replace(".", "-") + ".bench.test"


@dataclass
class Usage:
    cpu: float
    wall: float
    peak_mb: float


def measure(command, output, time_limit=TIME_LIMIT):
    """Run a program to its end, with its standard output in a file."""
    started, peak = time.perf_counter(), 0.0
    with output.open("wb") as file:
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, peak_mb(process.pid))
        elapsed = time.perf_counter() - started
        if elapsed > time_limit:
            process.kill()
        time.sleep(0.001 if elapsed < 0.5 else 0.02)
    process.returncode = ended[1]
    return Usage(ended[2].ru_utime + ended[2].ru_stime, time.perf_counter() - started, peak)


def peak_mb(pid):
    # Not ru_maxrss, which starts from the size of the process that forked.
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0.0)


def cpu_seconds(pid):
    """Of a process that is still running: its process-wide CPU clock."""
    return time.clock_gettime((~pid << 3) | 2)


def heading(text):
    print(f"\n{text}", flush=True)


def row(name, figure, remark=""):
    print(f"  {name:<44}{figure:>12}  {remark}", flush=True)


def compare(costs, unit="µs"):
    """`costs` starts with pingstone's."""
    ours = next(iter(costs.values()))
    for name, cost in costs.items():
        row(name, f"{cost:,.1f} {unit}", "" if cost is ours else f"{cost / ours:.2f} × pingstone")
