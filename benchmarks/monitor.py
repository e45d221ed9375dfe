"""The monitor's cost at 10,000 servers, and its pages' speed on a month of history."""

import json
import sqlite3
import time
from contextlib import closing
from statistics import median
from urllib.request import ProxyHandler, build_opener

from benchmarks import harness as h
from pingstone.monitor.storage import schema
from pingstone.monitor.storage.writer import HistoryWriter
from pingstone.monitor.target import Target
from pingstone.server import Server

WEB_PORT, INTERVAL = 8765, 30


def _get(path):
    with build_opener(ProxyHandler({})).open(
        f"http://127.0.0.1:{WEB_PORT}{path}", timeout=60
    ) as response:
        return response.read().decode()


def _monitor(directory, count):
    (directory / "servers.txt").write_text("".join(f"{h.loopback_ip(i)}\n" for i in range(count)))
    command = [h.PINGSTONE, "monitor", directory / "servers.txt", "--db", directory / f"{count}.db"]
    return h.running([*command, "--port", str(WEB_PORT), "--interval", str(INTERVAL)], WEB_PORT)


def run(directory):
    with h.responder(directory):
        _steady_load(directory, 10_000)
        _pages(directory, 1_000)


def _steady_load(directory, count, rounds=3):
    h.heading(f"Monitor, {count:,} servers every {INTERVAL} s, with /metrics scraped as often")
    with _monitor(directory, count) as process:
        time.sleep(INTERVAL)
        started, before = time.time(), h.cpu_seconds(process.pid)
        for done in range(1, rounds + 1):
            lines = _get("/metrics").splitlines()
            healthy = [line for line in lines if line.startswith("minecraft_status_healthy")]
            assert len(healthy) == count and all(line.endswith(" 1.0") for line in healthy)
            time.sleep(started + done * INTERVAL - time.time())
        share = (h.cpu_seconds(process.pid) - before) / (time.time() - started)
        peak = h.peak_mb(process.pid)
    with closing(sqlite3.connect(directory / f"{count}.db")) as database:
        query = "SELECT count(*) FROM checks WHERE online AND time > ?"
        (recorded,) = database.execute(query, (started,)).fetchone()
    assert recorded >= 0.99 * rounds * count
    h.row("share of one core", f"{share:.1%}", f"{recorded:,} checks recorded")
    h.row("peak memory", f"{peak:.0f} MB")


def _pages(directory, count):
    path = directory / f"{count}.db"
    _write_month(path, count)
    h.heading(f"Monitor, a month of {count:,} servers in {path.stat().st_size / 2**20:.0f} MB")
    with _monitor(directory, count):
        time.sleep(2)
        ids = [server["id"] for server in json.loads(_get("/api/servers"))["servers"]]
        assert len(json.loads(_get(f"/api/servers/{ids[-1]}/history?range=month"))["points"]) > 700
        paths = ["/", "/?sort=uptime", "/?search=maple&page=20", "/api/servers", "/servers/{}"]
        for page in (*paths, *(f"/api/servers/{{}}/history?range={r}" for r in ("hour", "month"))):
            times = []
            for key in ids[:11]:
                started = time.perf_counter()
                _get(page.format(key))
                times.append((time.perf_counter() - started) * 1000)
            h.row(
                page.format("ID"), f"{median(times):.0f} ms", f"slowest of 11: {max(times):.0f} ms"
            )


def _write_month(path, count):
    """Every row that a month of checks every 30 s leaves, made in SQL because replaying is slow."""
    with closing(HistoryWriter(path)) as store:
        store.set_list(Target(Server(h.loopback_ip(i)), "auto") for i in range(count))
    now = int(time.time())
    times = (
        "WITH RECURSIVE times(t) AS (SELECT :now - :span UNION ALL "
        "SELECT t + :step FROM times WHERE t + :step < :now) "
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            f"{times} INSERT INTO checks SELECT t / {schema.SLOT}, number, t, 1, "
            "abs(random()) % 100, 20.5, NULL FROM times, servers",
            {"now": now, "span": schema.CHECKS_KEPT, "step": INTERVAL},
        )
        for width, kept in schema.ROLLUPS_KEPT.items():
            database.execute(
                f"{times} INSERT INTO rollups SELECT :step, t / :step * :step, number, :step - 30, "
                "abs(random()) % 30, 10, 205.5, 10, abs(random()) % 1000, 100 FROM times, servers",
                {"now": now, "span": min(kept, 30 * schema.DAY), "step": width},
            )
