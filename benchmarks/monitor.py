"""The monitor's cost beside the latest release, and its size and speed with years of history."""

import json
import sqlite3
import time
from contextlib import ExitStack, closing
from statistics import median
from urllib.request import ProxyHandler, build_opener

from benchmarks import harness as h
from pingstone.apps.monitor.storage import schema
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Target
from pingstone.server import Server

WEB_PORT, INTERVAL = 8765, 30
YEARS, YEAR = 3, 365 * schema.DAY

# History is made in SQL, because replaying it would take days. Seconds and latencies have
# fractions, as the monitor's own do: SQLite would store whole numbers in fewer bytes.
_TIMES = """
    WITH RECURSIVE times(t) AS (
        SELECT :now - :span UNION ALL SELECT t + :step FROM times WHERE t + :step < :now
    )
"""
_CHECKS = f"""
    {_TIMES} INSERT INTO checks
    SELECT t / {schema.SLOT}, number, t + 0.25, 1, abs(random()) % 500, 20.5, NULL, NULL, 0, 30000
    FROM times CROSS JOIN servers
"""
_ROLLUPS = f"""
    {_TIMES} INSERT INTO rollups
    SELECT :step, t / :step * :step, number, :step - 30.25, 30.25, :checks, :checks * 20.501,
        :checks, :checks * (abs(random()) % 500), 500, 0, 0, 0
    FROM times CROSS JOIN servers
"""


def run(directory):
    for gradient in (False, True):
        with h.fast_server(directory, gradient=gradient):
            for count, interval in ((5_000, 10), (50_000, 60)):
                beside_release(directory, count, interval, "a gradient" if gradient else "a plain")
    with h.fast_server(directory):
        _pages(directory, 1_000)
    with h.fast_server(directory, gradient=False):
        beside_release(directory, 50_000, 300, "a plain", seconds=30)


def beside_release(directory, count, interval, motd, seconds=15):
    """Both versions run at the same time, so whatever else the machine does disturbs both."""
    h.heading(f"Monitor, {count:,} servers every {interval} s, {motd} MOTD, after the first round")
    programs = {WEB_PORT: [h.PINGSTONE], WEB_PORT + 1: h.release(directory)}
    paths = [directory / f"{count} {interval} {motd} {port}.db" for port in programs]
    with ExitStack() as stack:
        pids = [
            stack.enter_context(_monitor(count, path, interval, port, program)).pid
            for path, (port, program) in zip(paths, programs.items(), strict=True)
        ]
        _get("/health"), _get("/health", WEB_PORT + 1)  # The port opens before the database does.
        time.sleep(interval)
        while any(_ask(path, "count(*) FROM servers WHERE checked_at") < count for path in paths):
            time.sleep(2)
        started, before = time.time(), [h.cpu_seconds(pid) for pid in pids]
        time.sleep(seconds)
        ended, after = time.time(), [h.cpu_seconds(pid) for pid in pids]
        peaks = [h.peak_mb(pid) for pid in pids]
        pages = {path: median(_milliseconds(path) for _ in range(3)) for path in ("/", "/metrics")}
        health = json.loads(_get("/health"))
        served_peak = h.peak_mb(pids[0])
    query = f"count(*) FROM checks WHERE online AND time BETWEEN {started} AND {ended}"
    checks = [_ask(path, query) for path in paths]
    costs = [(b - a) / done * 1e6 for a, b, done in zip(before, after, checks, strict=True)]
    due = count * (ended - started) / interval
    h.row("checks recorded", f"{checks[0]:,}", f"1.1: {checks[1]:,}; due: {due:,.0f}")
    for name, (ours, released), unit, target in (
        ("CPU for a check", costs, "µs", 0.65),
        ("peak memory", peaks, "MB", 0.9),
    ):
        remark = f"{ours / released:.2f} × 1.1's {released:.0f}; target: {target}"
        h.row(name, f"{ours:.0f} {unit}", remark)
    h.row("the list page", f"{pages['/']:.0f} ms", "target: 300")
    h.row("/metrics", f"{pages['/metrics']:.0f} ms", "target: 2000")
    h.row("peak memory after those pages", f"{served_peak:.0f} MB")
    unknown = _ask(paths[0], "count(*) FROM checks WHERE online IS NULL")
    h.row("checks that its own trouble spoilt", unknown, f"troubles: {health['troubles']}")


def _ask(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT {query}").fetchone()[0]


def _pages(directory, count):
    h.heading(f"Monitor, {YEARS} years of {count:,} servers; each time is the median of 11")
    daily, whole = _write_history(directory / "years.db", count)
    h.row(
        "kept for good, a server and year", f"{daily / count / YEARS / 1e3:.0f} KB", "target: 100"
    )
    h.row("recent detail, a server", f"{(whole - daily) / count / 1e3:.0f} KB", "it does not grow")
    h.row("the whole file", f"{whole / 1e6:.0f} MB")
    with _monitor(count, directory / "years.db"):
        time.sleep(2)
        ids = [server["id"] for server in json.loads(_get("/api/servers"))["servers"]]
        points = json.loads(_get(f"/api/servers/{ids[-1]}/history?range=all"))["points"]
        compared = json.loads(_get("/api/compare?range=year"))
        assert len(points) >= YEARS * 365 and len(compared["servers"]) == 50
        pages = {
            "the list page": ("/", 100),
            "the list page, sorted by uptime": ("/?sort=uptime", 100),
            "the list page, searched": ("/?search=maple&page=20", 100),
            "one server's `all`, the data": ("/api/servers/{}/history?range=all", 50),
            "one server's `all`, the page": ("/servers/{}?range=all", 50),
            "a year of 50 servers compared, the data": ("/api/compare?range=year", 300),
            "a year of 50 servers compared, the page": ("/compare?range=year", 300),
        }
        for name, (path, target) in pages.items():
            times = [_milliseconds(path.format(key)) for key in ids[:11]]
            h.row(name, f"{median(times):.0f} ms", f"target: {target}; slowest: {max(times):.0f}")


def _write_history(path, count):
    """Every row that the years leave. Return the bytes of the daily sums, and of the file."""
    with closing(HistoryWriter(path)) as writer:
        writer.set_list(Target(Server(h.loopback_ip(i)), "auto") for i in range(count))
    now, empty = int(time.time()), path.stat().st_size
    with closing(sqlite3.connect(path, isolation_level=None)) as database:

        def fill(query, step, span):
            arguments = {"now": now, "step": step, "span": span, "checks": step // INTERVAL}
            database.execute(query, arguments)

        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        database.execute("UPDATE servers SET first_seen = ?", (now - YEARS * YEAR,))
        fill(_ROLLUPS, schema.DAY, YEARS * YEAR)
        daily = path.stat().st_size - empty
        for width, kept in schema.ROLLUPS_KEPT.items():
            fill(_ROLLUPS, width, kept)
        fill(_CHECKS, INTERVAL, schema.CHECKS_KEPT)
    return daily, path.stat().st_size


def _monitor(count, db, interval=INTERVAL, port=WEB_PORT, program=(h.PINGSTONE,)):
    servers = db.with_suffix(".txt")
    servers.write_text("".join(f"{h.loopback_ip(i)}\n" for i in range(count)))
    flags = ["--db", db, "--port", str(port), "--interval", str(interval)]
    return h.running([*program, "monitor", servers, *flags], port)


def _get(path, port=WEB_PORT):
    url = f"http://127.0.0.1:{port}{path}"
    with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
        return response.read().decode()


def _milliseconds(path):
    started = time.perf_counter()
    _get(path)
    return (time.perf_counter() - started) * 1000
