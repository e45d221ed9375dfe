"""What the features for a whole network add to the monitor's CPU at 10,000 servers."""

import socket
import subprocess
import time
from contextlib import ExitStack, closing
from urllib.request import ProxyHandler, build_opener

from benchmarks import harness as h
from tests.support.discord import Discord
from tests.support.history import sql
from tests.support.webhook import http_service, webhook

SERVERS, BLOCKED, BEHIND_EACH = 10_000, 100, 19
INTERVAL, ROUNDS = 30, 4
PLAIN_PORT, FULL_PORT, PUBLIC_PORT, SILENT_PORT = 8765, 8766, 8767, 25570
# Only addresses that look public get a second opinion. In our namespace these lead to loopback.
BLOCKED_NETWORK = "11.0.0"
REACHED = 200, {"Cache-Control": "max-age=60"}, b'{"online": true}'


def run(directory):
    h.heading(f"Monitor, {SERVERS:,} servers, with and without the features for a network")
    route = "ip", "route", "replace", "local", f"{BLOCKED_NETWORK}.0/24", "dev", "lo"
    subprocess.run(route, check=True)
    with ExitStack() as stack:
        stack.enter_context(h.fast_server(directory))
        stack.enter_context(socket.create_server(("", SILENT_PORT)))
        instance = stack.enter_context(http_service(lambda _: REACHED))
        hook = stack.enter_context(webhook())
        features = "--public-port", PUBLIC_PORT, "--remind", 60, "--notify", f"team={hook.url}/team"
        features += "--second-opinion", f"http://{instance.address}"
        # Both run at the same time, so whatever else the machine does disturbs both.
        pids = []
        for port, flags in ((PLAIN_PORT, ()), (FULL_PORT, features)):
            discord = stack.enter_context(closing(Discord()))
            flags += "--notify", hook.url, "--discord-status", discord.url
            flags += "--db", directory / f"network-{port}.db", "--port", port
            rows = _write_list(directory, has_features=port == FULL_PORT)
            command = [h.PINGSTONE, "monitor", rows, *map(str, flags)]
            pids.append(stack.enter_context(h.running(command, port)).pid)
        time.sleep(2 * INTERVAL + 10)
        started, before = time.time(), [h.cpu_seconds(pid) for pid in pids]
        for done in range(1, ROUNDS + 1):
            metrics = [_get(port, "/metrics") for port in (PLAIN_PORT, FULL_PORT)]
            time.sleep(max(0, started + done * INTERVAL - time.time()))
        used = [h.cpu_seconds(pid) - cpu for pid, cpu in zip(pids, before, strict=True)]
        ended = time.time()
    checks = [_checks_between(directory, port, started, ended) for port in (PLAIN_PORT, FULL_PORT)]
    plain, full = (seconds / count * 1e6 for seconds, count in zip(used, checks, strict=True))
    h.row("checks, without and with", f"{checks[0]:,}", f"{checks[1]:,}; due: {ROUNDS * SERVERS:,}")
    h.row("CPU for a check, without", f"{plain:.0f} µs")
    h.row("with", f"{full:.0f} µs", f"{full / plain:.3f} ×; target: 1.05 at most")
    for status in ("running", "down", "elsewhere"):
        counts = [text.count(f'condition="{status}"') for text in metrics]
        h.row(f"{status} at the end, without and with", f"{counts[0]:,}", f"{counts[1]:,}")
    h.row("second opinions asked for", f"{len(instance.calls):,}")
    assert min(checks) >= 0.95 * ROUNDS * SERVERS, "the machine is too busy for a fair comparison"


def _checks_between(directory, port, start, end):
    ((count,),) = sql(
        directory / f"network-{port}.db",
        "SELECT count(*) FROM checks WHERE time BETWEEN ? AND ?",
        start,
        end,
    )
    return count


def _write_list(directory, has_features):
    lines = ["name,address,behind,join,note,notify" if has_features else "name,address"]
    for index in range(SERVERS):
        address = h.loopback_ip(index)
        if index % (SERVERS // BLOCKED) == 1:
            address = f"{BLOCKED_NETWORK}.{1 + index * BLOCKED // SERVERS}:{SILENT_PORT}"
        proxy = index - index % (BEHIND_EACH + 1)
        settings = f",,play{index}.test,A note,team" if proxy == index else f",s{proxy},,,team"
        lines.append(f"s{index},{address}{settings if has_features else ''}")
    path = directory / f"network-{has_features}.csv"
    path.write_text("\n".join([*lines, ""]))
    return path


def _get(port, path):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=60) as page:
        return page.read().decode()
