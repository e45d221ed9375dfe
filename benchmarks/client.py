"""CPU for each check, beside the latest release, mcstatus and craftping."""

import json
import sys
from pathlib import Path
from statistics import median

from benchmarks import harness as h
from tests.support import release as releases

# The contenders take turns, so that a change in the machine's load falls on all alike.
ROUNDS, COUNT, WARM_UP = 5, 6000, 400
# One round's share of the release can be a tenth off.
ROUNDS_BESIDE_RELEASE = 15
OURS, RELEASE = "pingstone check --file", "pingstone 1.1"


def run(directory):
    lists = list_commands(directory)

    def program(mode):
        return lambda path: h.python("asyncio_client.py", *mode.split(), path)

    def on_release(command):
        *environment, _ = releases.python(directory, releases.LATEST)
        return lambda path: environment + command(path)

    for motd in ("plain", "gradient"):
        with h.fast_server(directory, gradient=motd == "gradient"):
            h.heading(f"A list of IP addresses, default options, a {motd} MOTD: CPU per check")
            compare(directory, lists, _ip, verify_reports, rounds=ROUNDS_BESIDE_RELEASE)

    # The peers send a request in two pieces, which the server in C would answer twice.
    with h.responder(directory), h.name_server():
        h.heading("The same beside peers: CPU per check")
        contenders = {OURS: lists[OURS], "mcstatus, which sends no ping": program("mcstatus list")}
        compare(directory, contenders | {"craftping": craftping}, _ip, verify_reports)

        h.heading("A list of distinct names, through dnsmasq: CPU per check")
        contenders = lists | {"mcstatus async_lookup": program("mcstatus names")}
        compare(directory, contenders, h.host_name, verify_reports)

        for call in ("status", "query"):
            h.heading(f"aio.{call} on uvloop, 200 at a time: CPU per call")
            contenders = {name: program(f"{name} {call}") for name in ("pingstone", "mcstatus")}
            address = _ip if call == "status" else lambda _: f"127.0.0.1:{h.PORT}"
            compare(directory, contenders, address, _verify_count)
            ours = contenders["pingstone"]
            contenders = {"pingstone": ours, RELEASE: on_release(ours)}
            compare(directory, contenders, address, _verify_count, rounds=ROUNDS_BESIDE_RELEASE)

        h.heading("latency_ms with default options: the median")
        _latency(directory)

        h.heading("One status as JSON, from a cold process: wall time")
        _cold_start(directory)


def list_commands(directory, flags=()):
    return {
        OURS: lambda path: [h.PINGSTONE, "check", "--file", path, *flags],
        RELEASE: lambda path: [*h.release(directory), "check", "--file", path, *flags],
    }


def craftping(path):
    return h.node("craftping_list.cjs", path)


def _ip(index):
    return f"{h.loopback_ip(index)}:{h.PORT}"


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
    h.row("a list at full speed", f"{listed:.2f} ms")
    h.row(f"the same in {RELEASE}", f"{median_latency(h.release(directory), COUNT):.2f} ms")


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
