"""100,000 addresses with 1,024 descriptors, of which 9% refuse and 1% are silent."""

import json
import socket

from benchmarks import harness as h

REFUSING_PORT, SILENT_PORT = 25001, 25002


def _expected(index):
    share = index % 100
    return (
        (SILENT_PORT, "timeout")
        if share == 0
        else (REFUSING_PORT, "refused")
        if share < 10
        else (h.PORT, None)
    )


def run(directory):
    h.heading("A long list with 1,024 descriptors, default options and --timeout 2")
    listing, output = directory / "long.txt", directory / "output"
    with h.responder(directory), h.name_server():
        for kind, host in (("IP addresses", h.loopback_ip), ("distinct names", h.host_name)):
            for count in (10_000, 100_000):
                listing.write_text("".join(f"{host(i)}:{_expected(i)[0]}\n" for i in range(count)))
                check = [h.PINGSTONE, "check", "--file", listing, "--timeout", "2"]
                with socket.create_server(("", SILENT_PORT), backlog=4096):
                    usage = h.measure(["prlimit", "--nofile=1024", *check], output)
                right = set()
                with output.open() as lines:
                    for report in map(json.loads, lines):
                        failure = _expected(report["line"] - 1)[1]
                        found = report["error"]["kind"] if report["error"] else report["motd"]
                        assert found == (failure or h.MOTD), report
                        right.add(report["line"])
                assert len(right) == count
                remark = f"{usage.wall:.1f} s, {usage.cpu:.1f} s of CPU, every result right"
                h.row(f"{count:,} {kind}", f"{usage.peak_mb:.1f} MB", remark)
