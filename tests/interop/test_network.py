"""One monitor for a whole network, through a wake, a cut route, a crash and restarts.

The test runs itself again in a new network namespace, which has no link but one to a second
namespace. The proxy's address must look public, and there it can lead only to our own server.

    monitor, destinations, Discord, back ends, the proxy  <-- veth -->  pingstone api
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, closing
from html import unescape
from pathlib import Path
from time import sleep
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import servers
from tests.support.commands import PINGSTONE
from tests.support.discord import Discord
from tests.support.ports import unused_port
from tests.support.scripted import scripted
from tests.support.servers import eventually
from tests.support.supervised import GAME, ServerFolder
from tests.support.webhook import webhook

pytestmark = [pytest.mark.interop, pytest.mark.linux]

INSIDE = "IS_IN_OWN_NETWORK"
PROXY_IP, NEAR_IP, FAR_IP = "11.0.0.1", "192.168.7.1", "192.168.7.2"
NOTE = "New season on *Friday* <b>@everyone"
WORDS = {
    "running": "online",
    "sleeping": "sleeping",
    "waking": "waking up",
    "down": "offline",
    "elsewhere": "answers from elsewhere",
}
PATIENCE = 90


def run(command):
    subprocess.run(command.split(), check=True)


def get(url):
    sleep(0.1)  # Polling must leave the monitor room to check.
    with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as response:
        return response.read().decode()


class Network:
    def __init__(self, stack, start, daemon, folder):
        self.daemon, self.folder = daemon, folder
        self.api_url = self._start_second_opinion(stack)
        self.proxy = scripted(start, host=PROXY_IP)
        self.lobby = scripted(start)
        self.set_players(proxy=5, lobby=5)
        self.survival = ServerFolder(folder / "survival", relays=False)
        self._start_supervisor(stack)
        self.admins, self.builders = (stack.enter_context(webhook()) for _ in range(2))
        self.discord = stack.enter_context(closing(Discord()))
        (folder / "list.csv").write_text(
            "name,address,behind,join,note,notify\n"
            f"Lobby,{self.lobby.address},Proxy,,,builders\n"
            f"Survival,{self.survival.address},Proxy,,,\n"
            f"Proxy,{PROXY_IP}:{self.proxy.port},,play.test,{NOTE},\n"
        )
        self.public_port = unused_port()
        self.start_monitor()

    def _start_second_opinion(self, stack):
        holder = stack.enter_context(
            subprocess.Popen(
                ["unshare", "--net", "sh", "-c", "echo; exec cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        holder.stdout.readline()
        far = f"nsenter --net --target {holder.pid}"
        for command in (
            "ip link set lo up",
            f"ip address add {PROXY_IP}/32 dev lo",
            f"ip link add near type veth peer far netns {holder.pid}",
            f"ip address add {NEAR_IP}/24 dev near",
            "ip link set near up",
            f"{far} ip address add {FAR_IP}/24 dev far",
            f"{far} ip link set far up",
            f"{far} ip route add {PROXY_IP} via {NEAR_IP}",
            "nft add table ip cuts",
            "nft add chain ip cuts input { type filter hook input priority 0 ; }",
        ):
            run(command)
        flags = "--host", FAR_IP, "--port", 0, "--cache", 2
        self.api = self.daemon("api", *flags, program=[*far.split(), *PINGSTONE])
        return f"http://{FAR_IP}:{self.api.port}"

    def _start_supervisor(self, stack):
        command = [*PINGSTONE, "supervise", self.survival.path, "--idle", "5", "--", *GAME]
        supervisor = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        stack.callback(supervisor.terminate)
        stack.callback(self.survival.disconnect_players)
        self.survival.status_when("sleeping")

    def start_monitor(self):
        self.monitor = self.daemon(
            *("monitor", self.folder / "list.csv", "--db", self.folder / "history.db"),
            *("--port", 0, "--public-port", self.public_port, "--interval", 1, "--timeout", 4),
            *("--notify", self.admins.url, "--notify", f"builders={self.builders.url}"),
            *("--discord-status", self.discord.url, "--second-opinion", self.api_url),
        )
        self.sites = self.monitor.url, f"http://127.0.0.1:{self.public_port}"

    def restart_monitor(self):
        assert self.monitor.stop() == 0
        self.start_monitor()

    def set_players(self, proxy, lobby):
        for server, players in ((self.proxy, proxy), (self.lobby, lobby)):
            server.script = servers.java(players={"online": players, "max": 99})

    def silence_proxy(self, link):
        run(f"nft add rule ip cuts input iifname {link} ip daddr {PROXY_IP} drop")

    def mend_routes(self):
        run("nft flush chain ip cuts input")

    def listed(self, name):
        sleep(0.1)
        return next(s for s in self.monitor.json("/api/servers")["servers"] if s["name"] == name)

    def outages(self):
        listed = self.monitor.json("/api/servers")["servers"]
        paths = {each["name"]: f"/api/servers/{each['id']}/outages" for each in listed}
        return {name: len(self.monitor.json(path)["outages"]) for name, path in paths.items()}

    def wait_for_checks(self, count):
        """Enough checks of every server for an alert to be due, if there is going to be one."""
        for _ in range(count):
            before = {
                name: self.listed(name)["checked_at"] for name in ("Proxy", "Lobby", "Survival")
            }
            for name, time in before.items():
                eventually(lambda: self.listed(name)["checked_at"] != time, PATIENCE)  # noqa: B023

    def tells(self, headline, players, **statuses):
        """Wait until Discord, and the page and metrics of both sites, all say this."""
        words = {name: WORDS[status] for name, status in statuses.items()}
        expected = {
            "Discord": (f"{headline} · {players} players", words),
            **{f"{site}/metrics": (players, statuses) for site in self.sites},
            **{f"{site}/": (True, True, words) for site in self.sites},
        }
        story = {}

        def is_told():
            story["Discord"] = self._in_discord()
            for site in self.sites:
                story[f"{site}/metrics"] = in_metrics(get(f"{site}/metrics"))
                text = text_of(page := get(f"{site}/"))
                story[f"{site}/"] = headline in text, f"{players} players" in text, in_rows(page)
            return story == expected

        try:
            eventually(is_told, PATIENCE)
        finally:
            assert story == expected
        public = get(f"{self.sites[1]}/") + get(f"{self.sites[1]}/metrics")
        public += json.dumps(self.discord.message["embeds"])
        assert not [ip for ip in (PROXY_IP, FAR_IP, "127.0.0.1") if ip in public]

    def _in_discord(self):
        text = self.discord.message["embeds"][0]["description"] if self.discord.messages else ""
        rows = dict(re.findall(r"\*\*(\w+)\*\* · ([a-z ]*[a-z])", text))
        return text.partition("\n")[0].strip("*"), rows

    def heard(self, hook, count):
        """The first line of each message, without addresses, once there are that many."""
        eventually(lambda: len(hook.messages) >= count, PATIENCE)
        return [re.sub(r" \(.*?\)", "", each.splitlines()[0]) for each in hook.messages]


def text_of(page):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page)).split())


def in_rows(page):
    pattern = r'<h3 class="name"><a[^>]*>(\w+)</a>.*?<span class="(?:condition|hidden)">([\w ]+)'
    return {name: word.lower() for name, word in re.findall(pattern, page, re.DOTALL)}


def in_metrics(text):
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]

    def by_server(name, label):
        found = (each.labels for each in samples if each.name == name)
        return {(labels["server_host"], labels["server_port"]): labels[label] for labels in found}

    names = by_server("pingstone_server_info", "name")
    statuses = by_server("pingstone_server_condition", "condition")
    (players,) = (each.value for each in samples if each.name == "pingstone_monitor_players")
    return players, {names[server]: status for server, status in statuses.items()}


def test_every_part_tells_the_same_story(request, program, start, daemon, tmp_path):
    if INSIDE not in os.environ:
        return run_in_own_network(request, program)
    assert Path("/proc/net/route").read_text().splitlines()[1:] == [], "it must lead nowhere"
    with ExitStack() as stack:
        return live_through_it_all(Network(stack, start, daemon, tmp_path))


def run_in_own_network(request, program):
    folders = [str(Path(program(name)).parent) for name in ("nsenter", "ip", "nft")]
    unshare = [program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("network namespaces are not allowed here")
    result = subprocess.run(
        [*unshare, sys.executable, "-m", "pytest", "-q", "-minterop", request.node.nodeid],
        cwd=request.config.rootpath,
        env=os.environ | {INSIDE: "1", "PATH": os.pathsep.join([os.environ["PATH"], *folders])},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0 and "1 passed" in result.stdout, result.stdout + result.stderr


def live_through_it_all(network):
    admins, builders = network.admins, network.builders
    all_well = "All 3 servers are online"
    running = dict.fromkeys(("Proxy", "Lobby", "Survival"), "running")
    usual = running | {"Survival": "sleeping"}
    network.tells(all_well, 5, **usual)
    assert NOTE in text_of(get(f"{network.sites[1]}/"))
    assert "> New season on \\*Friday" in network.discord.message["embeds"][0]["description"]

    # A player wakes Survival, which is slow to start. Even across a restart, that is no outage,
    # and nor is its going back to sleep.
    with network.survival.holding("before-bind"):
        player = network.survival.join()
        network.tells(all_well, 5, **running | {"Survival": "waking"})
        network.restart_monitor()
        network.wait_for_checks(4)
    player.expect_play()
    network.set_players(proxy=6, lobby=5)
    network.tells(all_well, 6, **running)
    player.close()
    network.tells(all_well, 6, **usual)
    assert admins.messages == builders.messages == []

    # Our route to the proxy is cut. Its count is unknown, so those of its back ends are added.
    network.silence_proxy("lo")
    network.set_players(proxy=8, lobby=7)
    for _ in ("before a restart", "after it"):
        network.tells("2 of 3 servers online", 7, **usual | {"Proxy": "elsewhere"})
        (said,) = network.heard(admins, 1)
        assert said.startswith(f"Proxy is silent from here, but answers from {FAR_IP};")
        assert FAR_IP in get(f"{network.sites[0]}/")
        network.restart_monitor()
        network.wait_for_checks(4)
    network.mend_routes()
    network.tells(all_well, 8, **usual)
    assert network.heard(admins, 2)[1:] == ["Proxy can be reached from here again"]
    assert network.outages() == {"Proxy": 0, "Lobby": 0, "Survival": 0}

    # The machine with the proxy and the lobby crashes, and the second opinion agrees.
    network.silence_proxy("{ lo, near }")
    network.lobby.script = servers.silent
    crashed = usual | {"Proxy": "down", "Lobby": "down"}
    for _ in ("before a restart", "after it"):
        network.tells("Proxy is offline, so nobody can join", 0, **crashed)
        assert network.heard(admins, 3)[2:] == ["Proxy is down, with 1 server behind it:"]
        network.restart_monitor()
        network.wait_for_checks(4)
    network.set_players(proxy=3, lobby=2)
    network.mend_routes()
    network.tells(all_well, 3, **usual)
    network.wait_for_checks(4)
    assert network.heard(admins, 4)[3:] == ["Proxy is back, with 1 server behind it:"]
    down, up = network.heard(builders, 2)
    assert down.startswith("Lobby is down") and up.startswith("Lobby is up again after")
    assert network.outages() == {"Proxy": 1, "Lobby": 1, "Survival": 0}
    assert network.discord.calls.count("POST") == 1 and network.discord.violations == []
