"""What the soak test runs in: servers, DNS and a webhook here, and the monitor across a link.

The monitor has a network namespace of its own, with two links to this one. `uplink` carries all
that it sends, and is the one that fails. `console` is only for looking at its site.
"""

import asyncio
import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from itertools import chain
from urllib.request import ProxyHandler, build_opener

from tests.support import names, servers, wire
from tests.support.webhook import webhook

GAME_PORT, TIMEOUT, DNS_TTL = 25566, 3, 20
GATEWAY, SITE = "192.168.1.1", ("192.168.2.2", 8765)
FIREWALL = """
table ip soak {
    set silent { type ipv4_addr; }
    set refusing { type ipv4_addr; }
    set cut { type ifname; }
    chain input {
        type filter hook input priority 0;
        iifname @cut drop
        ip daddr @silent drop
        ip daddr @refusing meta l4proto tcp reject with tcp reset
    }
}
"""
# The monitor, with its wall clock moved by the first argument and room for 1,024 descriptors.
MONITOR = """
import resource, sys, time
offset, real_time = float(sys.argv.pop(1)), time.time
time.time = lambda: real_time() + offset
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
from pingstone.cli import main
main()
"""


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, text=True, **options)


class World:
    """Everything around the monitor, with the switches that the faults use."""

    def __init__(self, directory, networks, interval, chance):
        self.interval, self.chance = interval, chance
        self.racks = [[f"10.{n + 1}.0.{host + 1}" for host in range(50)] for n in range(networks)]
        self.names = {ip: f"srv{n:04}" for n, ip in enumerate(chain(*self.racks))}
        self.replies = {}
        """Status replies that differ from the usual one, by IP address."""
        self.blocked = set()
        """The IP addresses that the firewall keeps from answering."""
        self.resolver = "working"
        """Or "silent", or "failing", in which it answers SERVFAIL."""
        self.list_file, self.db = directory / "servers.csv", directory / "history.db"
        self.log = directory / "monitor.log"
        self._stack = ExitStack()

    def __enter__(self):
        with ExitStack() as self._stack:
            self._build_network()
            self._start_servers()
            self.webhook = self._stack.enter_context(webhook(GATEWAY))
            self.messages = self.webhook.messages
            self.start_monitor()
            self._stack.callback(self.kill_monitor)
            assert self.wait_for(self.all_is_well, 120), self.log.read_text()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start_monitor(self, clock_offset=0):
        destination = f"{self.webhook.url}?overflow=split"
        command = [
            *(*self._enter, sys.executable, "-c", MONITOR, clock_offset, "monitor", self.list_file),
            *("--db", self.db, "--host", SITE[0], "--interval", self.interval),
            *("--timeout", TIMEOUT, "--dns", GATEWAY, "--notify", destination),
        ]
        with self.log.open("a") as log:
            self.monitor = subprocess.Popen(list(map(str, command)), stderr=log)
        assert self.wait_for(lambda: self.get("/health"), 60), "the monitor did not start"

    def kill_monitor(self):
        self.monitor.kill()
        self.monitor.wait()

    def on_monitor_side(self, command):
        run(*self._enter, *command.split())

    def firewall(self, verb, name, members):
        run("nft", verb, "element", "ip", "soak", name, "{" + ",".join(members) + "}")

    def text(self, path):
        with suppress(OSError):
            url = f"http://{SITE[0]}:{SITE[1]}{path}"
            with build_opener(ProxyHandler({})).open(url, timeout=20) as response:
                return response.read().decode()
        return ""

    def get(self, path):
        return json.loads(self.text(path) or "null")

    def server(self, ip):
        return self.get(f"/api/servers?search={self.names[ip]}")["servers"][0]

    def all_is_well(self):
        """Whether the metrics have every server, and all that are not blocked as healthy."""
        lines = self.text("/metrics").splitlines()
        series = [line for line in lines if line.startswith("minecraft_status_healthy{")]
        unhealthy = sum(not line.endswith(" 1.0") for line in series)
        return len(series) == len(self.names) and unhealthy <= len(self.blocked)

    def wait_for(self, condition, seconds):
        give_up_at = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > give_up_at:
                return False
            time.sleep(min(3, self.interval / 3))
        return True

    def _build_network(self):
        # This process holds the monitor's namespace until its input closes.
        holder = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "echo; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._stack.enter_context(holder).stdout.readline()
        self._enter = ["nsenter", "--net", "--target", holder.pid]
        run("ip", "link", "set", "lo", "up")
        run("ip", "route", "add", "local", "10.0.0.0/8", "dev", "lo")
        run("nft", "-f", "-", input=FIREWALL)
        self.on_monitor_side("ip link set lo up")
        for number, link in enumerate(("uplink", "console"), 1):
            run("ip", "link", "add", link, "type", "veth", "peer", link, "netns", holder.pid)
            run("ip", "address", "add", f"192.168.{number}.1/24", "dev", link)
            run("ip", "link", "set", link, "up")
            self.on_monitor_side(f"ip address add 192.168.{number}.2/24 dev {link}")
            self.on_monitor_side(f"ip link set {link} up")
        self.on_monitor_side(f"ip route add default via {GATEWAY}")

    def _start_servers(self):
        """Every second network is listed by name."""
        records, rows = {}, ["name,address,edition"]
        for number, rack in enumerate(self.racks):
            for ip in rack:
                host = f"{self.names[ip]}.net{number}.test" if number % 2 else ip
                records[f"{host} A"] = [ip]
                rows.append(f"{self.names[ip]},{host}:{GAME_PORT},java")
        self.list_file.write_text("\n".join(rows) + "\n")
        resolver = servers.Server(udp=self._resolver(records), host=GATEWAY, port=53)
        self._stack.callback(resolver.close)
        threading.Thread(target=asyncio.run, args=(self._serve_games(),), daemon=True).start()

    def _resolver(self, records):
        zone, answers = names.zone(records, DNS_TTL), {}

        def answer(question):
            if self.resolver == "silent":
                return []
            if self.resolver == "failing":
                return names.servfail(question)
            # All but the first two bytes, which are its id, are the same each time it is asked.
            key = question[2 : question.index(b"\x04test\0") + 10]
            if key not in answers:
                answers[key] = zone(question)[0][2:]
            return [question[:2] + answers[key]]

        return answer

    async def _serve_games(self):
        usual, replies = wire.response(), self.replies

        class Game(asyncio.Protocol):
            def connection_made(self, transport):
                self.transport, self.has_answered = transport, False

            def data_received(self, data):
                ip = self.transport.get_extra_info("sockname")[0]
                self.transport.write(data if self.has_answered else replies.get(ip, usual))
                self.has_answered = True

        loop = asyncio.get_running_loop()
        server = await loop.create_server(Game, "0.0.0.0", GAME_PORT, backlog=4096)
        await server.serve_forever()
