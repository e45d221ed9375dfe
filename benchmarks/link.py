"""A list across a link with a real delay, where every connection has to be waited for."""

import json
import subprocess
import time
from contextlib import ExitStack
from statistics import median

import pingstone
from benchmarks import client
from benchmarks import harness as h

ONE_WAY = 0.010
COUNT = 6000


def _address(index):
    return f"10.1.{index // 250}.{1 + index % 250}:{h.PORT}"


def run(directory):
    h.heading(f"A list between two namespaces, {2000 * ONE_WAY:g} ms apart: CPU per check")
    with ExitStack() as stack:
        link = _start(stack, h.python("delayed_link.py", ONE_WAY))
        link.stdout.readline()
        program = ["unshare", "--net", h.PINGSTONE]
        command = [*h.responder_command(directory, program=program), "--max-per-address", "10000"]
        server = _start(stack, command)
        time.sleep(1)  # Until `unshare` has run, its process is still in our namespace.
        there = f"nsenter --net --target {server.pid} ip"
        for line in (
            f"ip link set far netns {server.pid}",
            "ip address add 10.0.0.1/8 dev near",
            "ip link set near txqueuelen 10000 up",
            f"{there} address add 10.0.0.2/24 dev far",
            f"{there} link set far txqueuelen 10000 up",
            f"{there} link set lo up",
            f"{there} route add local 10.1.0.0/16 dev lo",
        ):
            subprocess.run(line.split(), check=True)
        assert pingstone.check(_address(0), wait=30).online

        # We keep as many checks in flight as craftping's list does.
        contenders = client.list_commands(directory, ["--concurrency", "200"])
        contenders["craftping"] = client.craftping
        client.compare(directory, contenders, _address, client.verify_reports, COUNT)

        alone = median(pingstone.check(_address(i)).latency_ms for i in range(21))
        h.row("latency_ms, one check at a time", f"{alone:.1f} ms")
        check = [h.PINGSTONE, "check", "--file", directory / f"{COUNT}.txt", "--concurrency", "200"]
        h.measure(check, directory / "output")
        lines = (directory / "output").read_text().splitlines()
        listed = median(json.loads(line)["latency_ms"] for line in lines)
        h.row("latency_ms in a list, 200 at a time", f"{listed:.1f} ms")


def _start(stack, command):
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    stack.enter_context(process)
    stack.callback(process.terminate)
    return process
