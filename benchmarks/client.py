"""CPU for each check, beside mcstatus and craftping."""

import json
import sys
from pathlib import Path
from statistics import median

from benchmarks import harness as h

COUNT, WARM_UP = 20_000, 400
LIST_FLAGS = ["--edition", "java", "--no-ping", "--concurrency", "200", "--format", "jsonl"]


def run(directory):
    def ours(path):
        return [h.PINGSTONE, "check", "--file", path, *LIST_FLAGS]

    def peer(mode):
        return lambda path: h.python("asyncio_client.py", *mode.split(), path)

    def ip(index):
        return f"{h.loopback_ip(index)}:{h.PORT}"

    with h.responder(directory), h.name_server():
        h.heading("A list of IP addresses, written as JSON lines: CPU per check")
        contenders = {"pingstone check --file": ours, "mcstatus on uvloop": peer("mcstatus list")}
        contenders["craftping, its ping()"] = lambda path: h.node("craftping_list.cjs", path, "own")
        contenders["craftping's packets, no ping"] = lambda path: h.node("craftping_list.cjs", path)
        _compare(directory, contenders, ip, _verify_reports)

        for call in ("status", "query"):
            h.heading(f"aio.{call} on uvloop, 200 at a time: CPU per call")
            contenders = {name: peer(f"{name} {call}") for name in ("pingstone", "mcstatus")}
            address = ip if call == "status" else lambda _: f"127.0.0.1:{h.PORT}"
            _compare(directory, contenders, address, _verify_count)

        h.heading("A list of distinct names, through dnsmasq: CPU per check")
        contenders = {
            "pingstone check --file": ours,
            "mcstatus async_lookup": peer("mcstatus names"),
        }
        _compare(directory, contenders, h.host_name, _verify_reports, count=10_000)

        h.heading("One status as JSON, from a cold process: wall time")
        _cold_start(directory)


def _compare(directory, contenders, address, verify, count=COUNT):
    """A short run is subtracted from a long one, which leaves start-up out."""
    output, costs = directory / "output", {name: [] for name in contenders}
    for size in (WARM_UP, count):
        (directory / f"{size}.txt").write_text("".join(f"{address(i)}\n" for i in range(size)))
    for _ in range(h.ROUNDS):
        for name, command in contenders.items():
            short = h.measure(command(directory / f"{WARM_UP}.txt"), output)
            long = h.measure(command(directory / f"{count}.txt"), output)
            verify(output, count)
            costs[name].append((long.cpu - short.cpu) / (count - WARM_UP) * 1e6)
    h.compare({name: median(values) for name, values in costs.items()})


def _verify_reports(output, count):
    reports = [json.loads(line) for line in output.read_text().splitlines()]
    assert sorted(report["line"] for report in reports) == list(range(1, count + 1))
    for report in reports:
        assert (report["online"], report["motd"], report["players_online"]) == (True, h.MOTD, 12), (
            report
        )
        assert [player["name"] for player in report["players"]] == h.NAMES


def _verify_count(output, count):
    assert int(output.read_text()) == count


def _cold_start(directory):
    address, mcstatus = f"127.0.0.1:{h.PORT}", Path(sys.executable).with_name("mcstatus")
    commands = {
        "pingstone status --json": [h.PINGSTONE, "status", address, "--json"],
        "mcstatus json": [mcstatus, address, "json"],
        "mcstatus status": [mcstatus, address, "status"],
    }
    times = {name: [] for name in commands}
    for _ in range(21):
        for name, command in commands.items():
            times[name].append(h.measure(command, directory / "output").wall * 1000)
            assert h.NAMES[-1] in (directory / "output").read_text()
    h.compare({name: median(values) for name, values in times.items()}, "ms")
