"""Long lists with 1,024 descriptors, in which 9% of the servers refuse and 1% are silent."""

import json
import socket
import subprocess
import sys
from pathlib import Path

from benchmarks import harness as h
from tests.support import wire

REFUSING_PORT, SILENT_PORT, NODE_PORT = 25001, 25002, 25003
QUARRY = Path(__file__).parents[1] / "tests/support/quarry_server.py"


def _ours(host):
    """Gives each row's address, and its right MOTD or kind of error."""

    def row(index):
        if index % 100 == 0:
            return f"{host(index)}:{SILENT_PORT}", "timeout"
        if index % 100 < 10:
            return f"{host(index)}:{REFUSING_PORT}", "refused"
        return f"{host(index)}:{h.PORT}", h.MOTD

    return row


def run(directory):
    h.heading("A long list with 1,024 descriptors, default options and --timeout 2")
    (directory / "json").write_text(json.dumps(wire.DOCUMENT))
    node = h.node("minecraft_protocol_server.cjs", NODE_PORT, directory / "json")
    with h.responder(directory), h.name_server():
        for count in (10_000, 100_000, 1_000_000):
            _check(directory, "IP addresses", count, _ours(h.loopback_ip))
        for count in (10_000, 100_000):
            _check(directory, "distinct names", count, _ours(h.host_name))

        # quarry logs a traceback each time that it hangs up on our first protocol number.
        quarry = subprocess.Popen(
            [sys.executable, QUARRY], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        with quarry, h.running(node, NODE_PORT):
            theirs = {
                10: (f"127.0.0.1:{int(quarry.stdout.readline())}", "Quarry é"),
                11: (f"127.0.0.1:{NODE_PORT}", "Maple Hollow"),
            }
            ours = _ours(h.loopback_ip)
            try:
                kind = "rows, a tenth of other people's"
                _check(directory, kind, 100_000, lambda i: theirs.get(i % 20) or ours(i))
            finally:
                quarry.terminate()


def _check(directory, kind, count, row):
    listing, output = directory / "long.txt", directory / "output"
    listing.write_text("".join(f"{row(index)[0]}\n" for index in range(count)))
    check = [h.PINGSTONE, "check", "--file", listing, "--timeout", "2"]
    with socket.create_server(("", SILENT_PORT), backlog=4096):
        usage = h.measure(["prlimit", "--nofile=1024", *check], output, time_limit=1200)
    right = set()
    with output.open() as lines:
        for report in map(json.loads, lines):
            found = report["error"]["kind"] if report["error"] else report["motd"]
            assert found == row(report["line"] - 1)[1], report
            right.add(report["line"])
    assert len(right) == count
    remark = f"{usage.wall:.1f} s, {usage.cpu:.1f} s of CPU, every result right"
    h.row(f"{count:,} {kind}", f"{usage.peak_mb:.1f} MB", remark)
