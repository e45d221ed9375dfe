"""CPU for each check, beside the first release, mcstatus and craftping."""

import json
import sys
from pathlib import Path
from statistics import median

from benchmarks import harness as h

# The contenders take turns, so that a change in the machine's load falls on all alike.
ROUNDS, COUNT, WARM_UP = 7, 10_000, 400
# One round's share of the release can be a tenth off, and the targets are finer than that.
ROUNDS_BESIDE_RELEASE = 41
LIST_FLAGS = ["--edition", "java", "--no-ping", "--concurrency", "200", "--format", "jsonl"]
OURS, RELEASE = "pingstone check --file", "pingstone 1.0"


def run(directory):
    lists = list_commands(directory)

    def program(mode):
        return lambda path: h.python("asyncio_client.py", *mode.split(), path)

    with h.responder(directory), h.name_server():
        h.heading("A list of IP addresses, written as JSON lines: CPU per check")
        costs = compare(directory, lists, _ip, verify_reports, rounds=ROUNDS_BESIDE_RELEASE)
        _target("of the release", costs[OURS] / costs[RELEASE], 0.65)
        contenders = {OURS: lists[OURS], "mcstatus on uvloop": program("mcstatus list")}
        contenders["craftping, its ping()"] = craftping
        contenders["craftping's packets, no ping"] = lambda path: h.node("craftping_list.cjs", path)
        costs = compare(directory, contenders, _ip, verify_reports)
        _target("of craftping's ping()", costs[OURS] / costs["craftping, its ping()"], 0.5)

        h.heading("A list of distinct names, through dnsmasq: CPU per check")
        costs = compare(directory, lists, h.host_name, verify_reports, 6000, ROUNDS_BESIDE_RELEASE)
        _target("of the release", costs[OURS] / costs[RELEASE], 0.75)
        contenders = {OURS: lists[OURS], "mcstatus async_lookup": program("mcstatus names")}
        compare(directory, contenders, h.host_name, verify_reports, 6000)

        for call in ("status", "query"):
            h.heading(f"aio.{call} on uvloop, 200 at a time: CPU per call")
            contenders = {name: program(f"{name} {call}") for name in ("pingstone", "mcstatus")}
            address = _ip if call == "status" else lambda _: f"127.0.0.1:{h.PORT}"
            compare(directory, contenders, address, _verify_count)

        h.heading("aio.status of 200 servers over and over, 200 at a time: CPU per call")
        status = program("pingstone status")
        by_ip, by_name = (
            compare(directory, {name: status}, lambda i, f=host: f(i % 200), _verify_count)[name]
            for name, host in (("by IP address", _ip), ("by name", h.host_name))
        )
        _target("of the call by IP address", by_name / by_ip, 1.3)

        h.heading("latency_ms with default options: the median")
        _latency(directory)

        h.heading("One status as JSON, from a cold process: wall time")
        _cold_start(directory)


def list_commands(directory, flags=LIST_FLAGS):
    return {
        OURS: lambda path: [h.PINGSTONE, "check", "--file", path, *flags],
        RELEASE: lambda path: [*h.release(directory), "check", "--file", path, *flags],
    }


def craftping(path):
    return h.node("craftping_list.cjs", path, "own")


def _ip(index):
    return f"{h.loopback_ip(index)}:{h.PORT}"


def _target(what, share, most):
    h.row(f"ours, as a share {what}", f"{share:.2f}", f"target: at most {most}")


def compare(directory, contenders, address, verify, count=COUNT, rounds=ROUNDS):
    """A short run is subtracted from a long one, which leaves start-up out."""
    output, costs = directory / "output", {name: [] for name in contenders}
    for size in (WARM_UP, count):
        (directory / f"{size}.txt").write_text("".join(f"{address(i)}\n" for i in range(size)))
    for _ in range(rounds):
        for name, command in contenders.items():
            short = h.measure(command(directory / f"{WARM_UP}.txt"), output)
            long = h.measure(command(directory / f"{count}.txt"), output)
            verify(output, count)
            costs[name].append((long.cpu - short.cpu) / (count - WARM_UP) * 1e6)
    medians = {name: median(values) for name, values in costs.items()}
    h.compare(medians)
    return medians


def verify_reports(output, count):
    reports = [json.loads(line) for line in output.read_text().splitlines()]
    assert sorted(report["line"] for report in reports) == list(range(1, count + 1))
    for report in reports:
        found = report["online"], report["motd"], report["players_online"]
        assert found == (True, h.MOTD, 12), report
        assert [player["name"] for player in report["players"]] == h.NAMES


def _verify_count(output, count):
    assert int(output.read_text()) == count


def _latency(directory):
    listing, output = directory / "latency.txt", directory / "output"

    def median_latency(command, count, *flags):
        listing.write_text("".join(f"{_ip(i)}\n" for i in range(count)))
        h.measure([*command, "check", "--file", listing, *flags], output)
        verify_reports(output, count)
        return median(json.loads(line)["latency_ms"] for line in output.read_text().splitlines())

    alone = median_latency([h.PINGSTONE], 200, "--concurrency", "1")
    h.row("one check at a time", f"{alone:.2f} ms")
    listed = median_latency([h.PINGSTONE], COUNT)
    h.row("a list at full speed", f"{listed:.2f} ms", "target: within 2 ms of that")
    h.row("the same in pingstone 1.0", f"{median_latency(h.release(directory), COUNT):.2f} ms")


def _cold_start(directory):
    address, mcstatus = f"127.0.0.1:{h.PORT}", Path(sys.executable).with_name("mcstatus")
    # Ours goes through `env` too, as the release's has to.
    commands = {
        "pingstone status --json": [
            "env",
            sys.executable,
            h.PINGSTONE,
            "status",
            address,
            "--json",
        ],
        RELEASE: [*h.release(directory), "status", address, "--json"],
        "mcstatus json": [mcstatus, address, "json"],
        "mcstatus status": [mcstatus, address, "status"],
    }
    times = {name: [] for name in commands}
    for _ in range(21):
        for name, command in commands.items():
            times[name].append(h.measure(command, directory / "output").wall * 1000)
            assert h.NAMES[-1] in (directory / "output").read_text()
    h.compare({name: median(values) for name, values in times.items()}, "ms")
