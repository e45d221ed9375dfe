"""The look-up service with one greedy caller, beside a second service that has none.

Both have their default limits, and the same visitors at the same time, so whatever else disturbs
the machine disturbs both.
"""

import asyncio
import json
import os
import socket
import sys
import time
from collections import Counter, defaultdict
from itertools import count

import uvloop

from benchmarks import harness
from benchmarks.api import resident_mb
from benchmarks.harness import PINGSTONE, PORT, heading, loopback_ip, row, running

QUIET_PORT, BESET_PORT, SPANS_PORT, VERSION_PORT = 8766, 8767, 25602, 25603
SECONDS = int(os.environ.get("FAIRNESS_SECONDS", 150))
VISITS_A_SECOND = 20
KINDS = ("cached answer", "new check", "cached answer", "new card")
GREEDY_IP, SHARED_TARGET = "127.200.0.1", "127.0.0.2"
# The default rate limit.
GREEDY_REQUESTS_A_SECOND = 2


def run(directory, program=(PINGSTONE,)):
    heading("Look-up service: visitors beside one greedy caller (target: 2 × quiet, flat memory)")
    costly = [sys.executable, "-m", "benchmarks.programs.costly_servers"]
    api = [*program, "api", "--allow-private", "--port"]
    with (
        harness.responder(directory),
        running([*costly, str(SPANS_PORT), str(VERSION_PORT)], VERSION_PORT),
        running([*api, str(QUIET_PORT)], QUIET_PORT) as quiet,
        running([*api, str(BESET_PORT)], BESET_PORT) as beset,
    ):
        uvloop.run(measure(quiet.pid, beset.pid))


def send(port, path, source):
    sock = socket.create_connection(("127.0.0.1", port), source_address=(source, 0))
    sock.sendall(f"GET {path} HTTP/1.1\r\nHost: bench\r\nConnection: close\r\n\r\n".encode())
    return sock


async def fetch(port, path, source):
    reader, writer = await asyncio.open_connection(sock=send(port, path, source))
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    return int(head.split()[1]), body


async def at_rate(per_second, make_request):
    """Start requests on time, however slow the earlier ones are."""
    start = time.monotonic()
    async with asyncio.TaskGroup() as requests:
        for number in range(SECONDS * per_second):
            await asyncio.sleep(start + number / per_second - time.monotonic())
            requests.create_task(make_request(number))


def greedy_paths():
    """Each names a server that is not in the cache. The flag says whether the answer is read."""
    for number in count():
        yield f"/v1/check/slow.test%3Fn={number // 10}?timeout=0.5", True
        yield f"/v1/card/{loopback_ip(number)}:{SPANS_PORT}?scale=8", True
        yield f"/v2/status/java/{loopback_ip(number)}:{VERSION_PORT}?query=false", False
        yield f"/v1/check/{SHARED_TARGET}:{30_000 + number}", True


async def measure(quiet_pid, beset_pid):
    latencies, harm, answers, unread = defaultdict(list), Counter(), Counter(), []
    paths = greedy_paths()

    async def be_greedy(_):
        path, is_read = next(paths)
        if is_read:
            answers[(await fetch(BESET_PORT, path, GREEDY_IP))[0]] += 1
        else:
            unread.append(send(BESET_PORT, path, GREEDY_IP))

    async def visit(number):
        """The two services are visited in turn, each time from another address."""
        port = (QUIET_PORT, BESET_PORT)[number % 2]
        kind = KINDS[number // 2 % len(KINDS)]
        target = "127.0.0.1" if kind == "cached answer" else loopback_ip(number)
        route = "card" if kind == "new card" else "check"
        started = time.perf_counter()
        status, _ = await fetch(port, f"/v1/{route}/{target}", loopback_ip(number))
        for name in (kind, "all"):
            latencies[name, port].append(time.perf_counter() - started)
        harm["refused"] += status != 200

    async def follow_greedy(number):
        """Every five seconds, ask about the machine and the name that the greedy caller uses."""
        if number % 5 == 4:
            shared = f"/v1/check/{SHARED_TARGET}:{PORT}%3Fn={number}"
            for port in (QUIET_PORT, BESET_PORT):
                harm["refused"] += (await fetch(port, shared, loopback_ip(number)))[0] != 200
                named = f"/v1/check/slow.test%3Fn={number // 20}"
                _, body = await fetch(port, named, loopback_ip(number))
                harm["given the wrong server"] += json.loads(body)["ip"] != "127.0.0.4"
        if number % 30 == 29:
            memory = f"{resident_mb(beset_pid):.0f} MB", f"quiet: {resident_mb(quiet_pid):.0f} MB"
            row(f"memory after {number + 1} s", *memory)

    await asyncio.gather(
        at_rate(GREEDY_REQUESTS_A_SECOND, be_greedy),
        at_rate(2 * VISITS_A_SECOND, visit),
        at_rate(1, follow_greedy),
    )
    for sock in unread:
        sock.close()
    for name in ("cached answer", "new check", "new card", "all"):
        quiet, beset = (percentile_99(latencies[name, port]) for port in (QUIET_PORT, BESET_PORT))
        remark = f"{beset / quiet:.2f} × quiet ({quiet * 1e3:.1f} ms)"
        row(f"{name}, 99th percentile", f"{beset * 1e3:.1f} ms", remark)
    for name, times in harm.items():
        row(f"visitors {name}", f"{times:,}")
    statuses = ", ".join(f"{times} × {status}" for status, times in sorted(answers.items()))
    row("the greedy caller's unread answers", f"{len(unread):,}", f"the others: {statuses}")


def percentile_99(values):
    return sorted(values)[int(0.99 * len(values))]
