"""The Grafana board's queries, in a real Prometheus that scrapes a monitor, and the alert rules.

Grafana itself is not run. Its variables are filled in here as it would fill them in.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from pingstone.apps.monitor.board import WORDS
from tests.support import servers
from tests.support.ports import unused_port
from tests.support.servers import eventually
from tests.support.site import Site

pytestmark = pytest.mark.interop

DEPLOY = Path(__file__).parents[2] / "deploy"
BOARD = json.loads((DEPLOY / "grafana.json").read_text())
PANELS = {panel["title"]: panel for panel in BOARD["panels"]}
VARIABLES = {"$group": ".*", "$server": ".*", "$__range": "1m", "$__rate_interval": "1m"}


class Prometheus:
    """Asks a Prometheus what the board would."""

    def __init__(self, port):
        self._time = None
        self._url = f"http://127.0.0.1:{port}/api/v1"

    def get(self, route, arguments=()):
        url = f"{self._url}/{route}?{urlencode(arguments)}"
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=20) as response:
                return json.load(response)["data"]
        except HTTPError as error:
            with error:
                assert error.code == 503, error.read()  # It is still starting.
            return None

    def settle(self):
        """If both scrapes work, show this moment from now on, and return it."""
        query = "up == 1 and on (job) rate(pingstone_check_failures_total[1m]) > 0"
        data = self.get("query", {"query": query})
        if data and len(data["result"]) == 2:
            self._time = data["result"][0]["value"][0]
        return self._time

    def panel(self, title, **chosen):
        """What a panel would show: each line's value by its legend."""
        (target,) = PANELS[title]["targets"]
        data = self.get("query", {"query": filled_in(target["expr"], chosen), "time": self._time})
        shown = {}
        for series in data["result"]:
            legend = target.get("legendFormat", "")
            for label, text in series["metric"].items():
                legend = legend.replace(f"{{{{{label}}}}}", text)
            assert legend not in shown
            shown[legend] = float(series["value"][1])
        return shown

    def choices(self, name, **chosen):
        (query,) = (each["query"] for each in BOARD["templating"]["list"] if each["name"] == name)
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        return self.get(f"label/{label}/values", {"match[]": filled_in(series, chosen)})


def filled_in(query, chosen):
    values = VARIABLES | {f"${name}": value for name, value in chosen.items()}
    return re.sub(r"\$[a-z_]+", lambda variable: values[variable[0]], query)


@pytest.fixture
def network(start):
    def with_players(online, **more):
        return start(servers.java(players={"online": online, "max": 100}, **more)).address

    return [
        {"name": "Proxy", "group": "Hubs", "address": with_players(60)},
        {"name": "Lobby", "group": "Hubs", "address": with_players(3), "behind": "Proxy"},
        {"name": "Arena", "group": "Games", "address": with_players(40), "behind": "Proxy"},
        {"name": "Gate", "address": start(servers.hangs_up).address},
        {"name": "Yard", "address": with_players(2), "behind": "Gate"},
        {"name": "Shed", "address": start(servers.hangs_up).address, "behind": "Gate"},
        {"name": "Island", "address": with_players(5)},
        {"name": "Boaster", "address": with_players(2_000_000_000)},
        {"name": "Cabin", "address": with_players(0, pingstone={"condition": "sleeping"})},
        {"name": "Mine", "group": "Hubs", "address": start(servers.hangs_up).address},
        {"name": "Works", "maintenance": "Mon-Sun", "address": start(servers.hangs_up).address},
    ]


@pytest.fixture
def prometheus(network, program, spawn, tmp_path):
    with Site(tmp_path) as site:
        site.write_list(*network)
        address = site.start().address
        config = (DEPLOY / "prometheus-monitor.yml").read_text()
        config = config.replace("127.0.0.1:8765", address)
        config = config.replace("30s", "2s\n  evaluation_interval: 1s")
        # Two monitors of one list must not double any figure, so this one is scraped twice.
        config += f"  - {{job_name: twin, static_configs: [targets: ['{address}']]}}\n"
        (tmp_path / "prometheus.yml").write_text(config)
        shutil.copy(DEPLOY / "alerts.yml", tmp_path)
        flags = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
        port = unused_port()
        spawn([program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"], port)
        yield Prometheus(port)


def test_every_panel_tells_the_truth(prometheus):
    eventually(prometheus.settle, 90)
    running = ("Proxy", "Lobby", "Arena", "Yard", "Island", "Boaster")
    offline = ("Gate", "Shed", "Mine")
    expected = {
        "Players": {"": 67},
        "Online": {"": 7},
        "Not online": {"": 3},
        "Monitor's troubles": {"": 0},
        "Players by server": {"Proxy": 60, "Lobby": 3, "Arena": 40, "Yard": 2}
        | {"Island": 5, "Cabin": 0},
        "Players by group": {"Hubs": 60, "Games": 40, "Other": 7},
        "Condition": dict.fromkeys(running, 1)
        | dict.fromkeys(offline, 5)
        | {"Cabin": 2, "Works": 6},
        "Uptime": dict.fromkeys(running, 1) | dict.fromkeys(offline, 0),
    }
    shown = {title: prometheus.panel(title) for title in PANELS}
    assert {title: shown.pop(title) for title in expected} == expected
    assert shown.pop("Latency").keys() == set(running)
    assert shown.pop("Failed checks by cause")["closed"] > 0
    assert shown.pop("Monitor's troubles by kind")["network"] == 0
    assert shown.keys() == {"Monitor's lag"} and shown["Monitor's lag"]["lag"] >= 0

    assert prometheus.choices("group") == ["Games", "Hubs"]
    assert prometheus.choices("server", group="Hubs") == ["Lobby", "Mine", "Proxy"]
    assert prometheus.panel("Players", server="(Lobby|Arena|Mine)") == {"": 43}

    def summaries():
        alerts = prometheus.get("alerts")["alerts"]
        return sorted(
            each["annotations"]["summary"] for each in alerts if each["labels"]["job"] == "twin"
        )

    # Shed is down with its proxy, and Works is in its window.
    eventually(lambda: summaries() == ["Gate is down", "Mine is down"], 60)


def test_the_board_has_the_pages_words():
    (mapping,) = PANELS["Condition"]["fieldConfig"]["defaults"]["mappings"]
    (target,) = PANELS["Condition"]["targets"]
    numbers = re.findall(r'(\d) \* pingstone_server_condition{condition="(\w+)"}', target["expr"])
    shown = {status: mapping["options"][number]["text"] for number, status in numbers}
    assert shown | {"unknown": "unknown"} == WORDS


def test_the_rules_keep_to_maintenance_windows_and_tell_of_troubles(program, tmp_path):
    subprocess.run(
        [program("promtool"), "check", "config", DEPLOY / "prometheus-monitor.yml"], check=True
    )
    series = {
        'minecraft_status_healthy{server_host="mine", server_port="7", server_version="26.2"}': 0,
        'minecraft_status_players_online_count{server_host="hub", server_version="26.2"}': 9,
        'minecraft_status_players_max_count{server_host="hub", server_version="26.2"}': 9,
        'pingstone_server_info{server_host="hub", name="Hub", behind="Far"}': 1,
        'pingstone_server_info{server_host="far", name="Far"}': 1,
        'pingstone_server_condition{server_host="far", condition="elsewhere"}': 1,
        'minecraft_status_healthy{server_host="works", server_version="26.2"}': 0,
        'pingstone_server_in_maintenance_window{server_host="works"}': 1,
        'pingstone_monitor_trouble{kind="network"}': 1,
        'pingstone_monitor_trouble{kind="list"}': 0,
        'up{job="pingstone"}': 0,
    }
    firing = (
        '{alertname="MinecraftServerDown", server_host="mine"}',
        '{alertname="PingstoneMonitorTrouble", kind="network"}',
        '{alertname="PingstoneMonitorGone"}',
    )
    query = {
        "expr": 'count by (alertname, server_host, kind) (ALERTS{alertstate="firing"})',
        "eval_time": "4m",
        "exp_samples": [{"labels": labels, "value": 1} for labels in firing],
    }
    summaries = [
        {
            "alertname": alert,
            "eval_time": "20m",
            "exp_alerts": [{"exp_labels": labels, "exp_annotations": {"summary": summary}}],
        }
        for alert, labels, summary in (
            ("MinecraftServerDown", {"server_host": "mine", "server_port": "7"}, "mine:7 is down"),
            ("MinecraftServerFull", {"server_host": "hub", "name": "Hub"}, "Hub is full"),
            (
                "MinecraftServerAnswersOnlyElsewhere",
                {"server_host": "far", "name": "Far", "condition": "elsewhere"},
                "Far answers from elsewhere, but the monitor cannot reach it",
            ),
        )
    ]
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{n}+0x20"} for name, n in series.items()],
        "promql_expr_test": [query],
        "alert_rule_test": summaries,
    }
    rules = [str(DEPLOY / "alerts.yml")]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": rules, "tests": [test]}))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)
