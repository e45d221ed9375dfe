"""The look-up service: a cached answer's cost, its latency under load, and memory over time."""

import asyncio
import json
import os
import resource
import socket
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import uvloop

from benchmarks import harness
from benchmarks.harness import PINGSTONE, PORT, compare, heading, loopback_ip, row, running

API_PORT, BARE_PORT, SILENT_PORT, CLOSED_PORT = 8766, 8767, 25600, 25601
CACHED = f"/v1/check/127.0.0.1:{PORT}"
REQUESTS = 4000
IN_FLIGHT = 1000
LOAD_SECONDS = 12
WARM_UP_SECONDS = 0.5
ADDRESSES = int(os.environ.get("ADDRESSES", 200_000))


def run(directory):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    with harness.responder(directory):
        cached_cost(directory)
        latency_under_load()
        memory()


def service(*more):
    """The rate limit is out of reach but not off, so that its cost is counted."""
    flags = ["--port", str(API_PORT), "--allow-private", "--rate-limit", "1000000000"]
    return running([PINGSTONE, "api", *flags, *more], API_PORT)


class Client:
    """One kept-alive connection. It parses almost nothing, to leave the CPU to the service."""

    def __init__(self, port=API_PORT):
        self.port, self.reader, self.writer = port, None, None

    async def get(self, path):
        """The body, or None for a 503."""
        if self.writer is None:
            self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writer.write(f"GET {path} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        body = await self.reader.readexactly(length)
        if head.startswith(b"HTTP/1.1 503"):
            return None
        assert head.startswith(b"HTTP/1.1 200"), (head, body)
        return body


async def with_clients(count, work, port=API_PORT):
    clients = [Client(port) for _ in range(count)]
    try:
        return await asyncio.gather(*map(work, clients))
    finally:
        for client in clients:
            if client.writer:
                client.writer.close()


def fetch(path):
    return uvloop.run(with_clients(1, lambda client: client.get(path)))[0]


def cost(process, port, path, body):
    async def work(client):
        for _ in range(REQUESTS // 8):
            assert await client.get(path) == body

    before = harness.cpu_seconds(process.pid)
    uvloop.run(with_clients(8, work, port))
    return (harness.cpu_seconds(process.pid) - before) / REQUESTS * 1e6


def cached_cost(directory):
    for route in ("/v1/check/", "/v2/status/java/", "/3/"):
        path = f"{route}127.0.0.1:{PORT}"
        heading(f"Look-up service: CPU for a cached answer of {route} (target: 1.5 × bare)")
        with service("--cache", "3600") as ours:
            assert json.loads(fetch(path))["online"]
            body = fetch(path)
            (directory / "body").write_bytes(body)
            command = harness.python("bare_starlette.py", BARE_PORT, directory / "body")
            with running(command, BARE_PORT) as bare:
                rounds = [
                    (cost(ours, API_PORT, path, body), cost(bare, BARE_PORT, path, body))
                    for _ in range(harness.ROUNDS)
                ]
        our_cost, bare_cost = map(min, zip(*rounds, strict=True))
        compare({"pingstone api": our_cost, "a bare Starlette route": bare_cost})
        row("pingstone api ÷ bare", f"{our_cost / bare_cost:.2f}", f"{len(body):,} bytes")


def time_cached_answers(seconds):
    """Runs in a process of its own, so that the time of the load's client is not counted."""
    latencies, start = [], time.monotonic() + WARM_UP_SECONDS
    # A request is due every 10 ms, on whichever connection is free, however slow the last one was.
    schedule = (start + number / 100 for number in range(seconds * 100))

    async def work(client):
        await client.get(CACHED)
        for due in schedule:
            await asyncio.sleep(due - time.monotonic())
            assert await client.get(CACHED)
            # Counting from when a request was due charges a stall to every request that it delays.
            latencies.append(time.monotonic() - due)

    uvloop.run(with_clients(32, work))
    return sorted(latencies)


async def keep_in_flight(seconds):
    """Each client asks about a new address as soon as it has its answer."""
    end = time.monotonic() + seconds
    serial = peak = refused = 0

    async def work(client):
        nonlocal serial, refused
        while time.monotonic() < end:
            serial += 1
            is_silent = serial % 3 == 0
            address = f"{loopback_ip(serial)}:{SILENT_PORT if is_silent else PORT}"
            body = await client.get(f"/v1/check/{address}?edition=java")
            refused += body is None
            assert body is None or json.loads(body)["online"] != is_silent, body

    async def watch(client):
        nonlocal peak
        while time.monotonic() < end:
            peak = max(peak, json.loads(await client.get("/health"))["checks_in_flight"])
            await asyncio.sleep(0.1)

    await asyncio.gather(with_clients(IN_FLIGHT, work), with_clients(1, watch))
    return serial, peak, refused


def latency_under_load():
    heading(f"Look-up service: cached answers beside {IN_FLIGHT:,} look-ups (target: 50 ms)")
    # The silent server never accepts, so some connections get no reply and the rest no handshake.
    with (
        service("--cache", "3600"),
        socket.create_server(("", SILENT_PORT), backlog=4096),
        ProcessPoolExecutor(1) as pool,
    ):
        fetch(CACHED)
        timing = pool.submit(time_cached_answers, LOAD_SECONDS)
        time.sleep(WARM_UP_SECONDS)
        count, peak, refused = uvloop.run(keep_in_flight(LOAD_SECONDS))
        latencies = timing.result()
    row("distinct look-ups, a third silent", f"{count:,}", f"{peak:,} checks in flight at most")
    row("of those, refused with 503", f"{refused:,}")
    for name, share in (("median", 0.5), ("99th percentile", 0.99), ("slowest", 1)):
        row(
            f"cached answer, {name}", f"{latencies[int(share * (len(latencies) - 1))] * 1e3:.1f} ms"
        )


def resident_mb(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 2**20


def memory():
    heading(f"Look-up service: memory over {ADDRESSES:,} distinct addresses (target: flat)")

    async def work(client):
        # One in ten has a server with a 10 KB status, and the rest refuse. Some of those are
        # asked for either edition, which leaves the most for the garbage collector.
        for index in indexes:
            is_up = index % 10 == 0
            address = f"{loopback_ip(index)}:{PORT if is_up else CLOSED_PORT}"
            edition = "auto" if index % 10 == 1 else "java"
            body = await client.get(f"/v1/check/{address}?edition={edition}")
            assert (b'"online":true' in body) == is_up, body

    step = ADDRESSES // 5
    with service() as process:
        for done in range(0, ADDRESSES, step):
            indexes = iter(range(done, done + step))
            uvloop.run(with_clients(50, work))
            cpu = f"{harness.cpu_seconds(process.pid):.0f} s of CPU so far"
            row(f"after {done + step:,}", f"{resident_mb(process.pid):.1f} MB", cpu)
