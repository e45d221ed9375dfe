"""The site's routes, without a browser. tests/interop/test_dashboard.py has the pages in one."""

import csv
import html
import io
import json
import re
import time
from contextlib import ExitStack, closing
from xml.etree import ElementTree

import pytest

from pingstone import Listing, Report, Text
from pingstone.apps.monitor.site.metrics import probe_metrics
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.uptime import Outage
from pingstone.apps.web.contrast import readable
from pingstone.apps.web.motd import styled_html
from pingstone.testing import FakeServer
from tests.support import servers, wire
from tests.support.site import Site, samples

DAY = 86_400
LONG_AGO = int(time.time()) // DAY * DAY - 500 * DAY
HOSTILE = wire.HOSTILE + '"\\\n'
MARKUP = "<script>&'"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:

        def start(*scripts):
            return stack.enter_context(closing(servers.Server(*scripts))).address

        def stand_in(condition):
            return stack.enter_context(FakeServer(Listing(condition=condition))).address

        up = start(servers.java(favicon=wire.data_uri(wire.image())))
        players = {"online": 1, "max": 1, "sample": [{"name": "<script>", "id": wire.UUID}]}
        version = {"name": HOSTILE, "protocol": 1}
        hostile = start(servers.java(description=HOSTILE, version=version, players=players))
        site = stack.enter_context(Site(tmp_path_factory.mktemp("site")))
        site.write_list(
            {"name": "Down", "address": start(), "group": "A"},
            {"name": "Ünder", "address": up, "group": "A", "color": "#123456"},
            {"name": "Twice", "address": up},
            {"name": "Bad", "address": "a b"},
            {"name": MARKUP, "address": hostile, "group": "<script>'", "muted": "<script>"},
            {"name": "Asleep", "address": stand_in("sleeping")},
            {"name": "Stopped", "address": stand_in("stopped")},
            {
                "name": "Planned",
                "address": start(),
                "maintenance": "2020-01-01 00:00 to 2999-01-01 00:00 UTC",
            },
        )
        outages = [
            Outage(LONG_AGO + n * 100, LONG_AGO + n * 100 + 9, "dns", "x") for n in range(120)
        ]
        past = Sums(LONG_AGO, up_seconds=DAY, counts=2, players_sum=12, players_peak=24)
        site.add_past(up, [past], widths=[DAY], outages=outages)
        site.start("--probe", "--probe-private")
        site.up = f"/api/servers/{site.id_of('Ünder')}"
        yield site


def test_the_list_of_servers(site):
    listed = {server["name"]: server for server in site.servers()}
    down, up = listed["Down"], listed["Ünder"]
    assert (down["online"], down["error"]["kind"], down["uptime"]) == (False, "refused", 0)
    assert (up["motd"], up["uptime"], up["group"]) == ("Maple Hollow", 1, "A")
    assert (listed["Asleep"]["state"], listed["Asleep"]["condition"]) == ("up", "sleeping")
    assert listed["Planned"]["in_maintenance_window"] and not up["in_maintenance_window"]
    assert site.running.get(f"{site.up}/icon.png")[1] == wire.image()


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("search=maple", ["Ünder"]),
        ("search=%C3%BCnder", ["Ünder"]),
        ("per_page=1&page=2", ["Ünder"]),
        ("group=A&sort=players", ["Ünder", "Down"]),
        ("search=%25%27", []),
        ("page=9", []),
    ],
)
def test_choosing_servers(site, query, names):
    assert [server["name"] for server in site.servers(query)] == names


def test_any_span_of_history(site):
    def peaks(query):
        points = site.running.json(f"{site.up}/history?{query}")["points"]
        return [point["players_peak"] for point in points]

    date = time.strftime("%Y-%m-%d", time.gmtime(LONG_AGO))
    assert peaks("range=all")[0] == 24 and 24 not in peaks("range=year")
    assert peaks(f"from={date}&to={date}") == peaks(f"to={LONG_AGO + 5}") == [24]
    assert set(peaks("")) == {3}


def test_outages_come_in_pages(site):
    first = site.running.json(f"{site.up}/outages")
    assert (len(first["outages"]), first["total"], first["pages"]) == (100, 120, 2)
    assert site.running.json(f"{site.up}/outages?page=2")["outages"][-1]["start"] == LONG_AGO


def test_the_comparison(site):
    ids = f"{site.id_of('Ünder')},gone,{site.id_of('Asleep')}"
    compared = site.running.json(f"/api/compare?range=all&show={ids}")
    first, second = compared["servers"]
    assert (first["color"], first["players_record"], second["name"]) == ("#123456", 24, "Asleep")
    assert (compared["times"][0], compared["total"][:2]) == (LONG_AGO, [6, None])


def test_the_downloads(site):
    _, body, headers = site.running.get(f"{site.up}/export")
    assert headers["Content-Disposition"].startswith("attachment")
    rows = list(csv.DictReader(io.StringIO(body.decode("utf-8-sig"))))
    assert {row["name"] for row in rows} == {"Ünder"} and rows[0]["players_peak"] == "24"
    lines = site.running.text("/api/export?range=hour&format=jsonl").splitlines()
    assert {"Ünder", "Down"} < {json.loads(line)["name"] for line in lines}


def test_the_comparisons_download_holds_the_ticked_servers(site):
    page = site.running.text(f"/compare?range=hour&show=total,{site.id_of('Down')}")
    path = html.unescape(re.search(r'href="\.(/api/export\?[^"]*jsonl)"', page)[1])
    assert {json.loads(line)["name"] for line in site.running.text(path).splitlines()} == {"Down"}


def test_years_are_compared_in_weeks_that_end_today(site):
    page = site.running.text(f"/compare?range=all&measure=peak&show={site.id_of('Ünder')}")
    figures = json.loads(html.unescape(re.search("data-json='([^']*)'", page)[1]))
    assert figures["step"] == 7 * DAY
    assert figures["lines"][0]["values"] == [24, *[None] * 70, 3]
    assert figures["end"] - figures["times"][-1] >= 3 * DAY


def test_no_busy_hour_is_named_in_the_first_week(site):
    assert "Busiest on" in site.running.text(site.up.removeprefix("/api"))
    assert "It takes a week" in site.running.text(f"/servers/{site.id_of(MARKUP)}")


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("page=0", "page must be a number"),
        ("sort=x", "sort must be one of"),
        ("range=x", "range must be one of"),
        ("from=2026-02-30", "from must be a date"),
        ("to=nan", "to must be a date"),
        ("from=9999-12-31", "from must be in the past"),
        ("from=9&to=5", "before to"),
        ("show=" + ",".join(map(str, range(101))), "at most 100"),
    ],
)
def test_a_bad_parameter_is_named(site, query, complaint):
    path = "/servers" if query.startswith("page") else "/compare"
    status, body, headers = site.running.get(f"/api{path}?{query}")
    assert (status, headers.get_content_type()) == (400, "text/plain")
    assert complaint in body.decode()


@pytest.mark.parametrize("query", ["from=0001-01-01", "from=-5&to=1", "show=", "search=nothing"])
def test_odd_requests_still_get_a_page(site, query):
    for path in ("/compare", site.up.removeprefix("/api")):
        assert site.running.get(f"{path}?{query}", **{"Time-Zone": "../x"})[0] == 200


def test_hostile_text_stays_text(site):
    key = site.id_of(MARKUP)
    for path in ("/", "/compare", f"/servers/{key}", f"/api/servers/{key}/badge.svg"):
        status, body, headers = site.running.get(path)
        assert status == 200 and b"<script>" not in body and b"\x1b" not in body
        assert "default-src 'none'" in headers["Content-Security-Policy"]
    ElementTree.fromstring(body)
    assert wire.is_harmless(site.running.text("/metrics") + site.running.text("/api/servers"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Ünder", "3 online"),
        ("Down", "offline"),
        ("Asleep", "sleeping"),
        ("Planned", "maintenance"),
    ],
)
def test_badges(site, name, words):
    assert words in site.running.text(f"/api/servers/{site.id_of(name)}/badge.svg")


def test_metrics_tell_conditions_names_and_groups(site):
    metrics = site.running.text("/metrics")
    info = {
        labels["server_port"]: labels for labels, _ in samples(metrics, "pingstone_server_info")
    }

    def by_name(metric, label=None):
        return {
            info[labels["server_port"]]["name"]: labels[label] if label else value
            for labels, value in samples(metrics, metric)
        }

    healthy = by_name("minecraft_status_healthy")
    assert (healthy["Ünder"], healthy["Asleep"], healthy["Stopped"]) == (1, 1, 0)
    conditions = by_name("pingstone_server_condition", "condition")
    assert [conditions[name] for name in ("Asleep", "Stopped", "Down")] == [
        *("sleeping", "stopped", "down")
    ]
    assert by_name("pingstone_server_info", "group")["Ünder"] == "A"
    assert by_name("pingstone_server_in_maintenance_window") == {"Planned": 1}
    assert "Stopped" not in by_name("minecraft_status_players_online_count")
    released = {"server_host", "server_port", "server_edition", "server_version"}
    assert set(samples(metrics, "minecraft_status_healthy")[0][0]) == released


@pytest.mark.parametrize("text", ['a"b', "back\\slash\\", "two\nlines\\n", 'Ü} 1\nup{a="'])
def test_a_label_reads_back_as_it_was(text):
    metrics = probe_metrics(Report(address=text, online=True), "java", 0, public=False)
    [(labels, value)] = samples(metrics, "minecraft_status_healthy")
    assert (labels["server_host"], value) == (text, 1)


def test_a_probe_follows_the_condition(site):
    address = next(server["address"] for server in site.servers() if server["name"] == "Stopped")
    metrics = site.running.text(f"/probe?target={address}")
    assert samples(metrics, "probe_success") == [({}, 0)]
    assert samples(metrics, "pingstone_server_condition")[0][0]["condition"] == "stopped"


def test_the_lists_problems_are_counted(site):
    health = {"healthy": True, "storage_healthy": True, "troubles": [], "list_problems": 3}
    assert site.running.json("/health") == health
    metrics = site.running.text("/metrics")
    assert samples(metrics, "pingstone_monitor_list_problems") == [({}, 3)]
    assert {value for _, value in samples(metrics, "pingstone_monitor_trouble")} == {0}


@pytest.mark.parametrize(
    ("address", "edition", "labels"),
    [
        ("MC.Example.org.", "auto", ("MC.Example.org.", "25565", "java")),
        ("[2001:DB8:0::1]:7", None, ("2001:DB8:0::1", "7", "java")),
        ("bücher.example", "bedrock", ("xn--bcher-kva.example", "19132", "bedrock")),
    ],
)
def test_series_keep_the_labels_of_the_first_release(address, edition, labels):
    metrics = probe_metrics(Report(address=address, online=True), edition, 0, public=False)
    [(found, _)] = samples(metrics, "minecraft_status_healthy")
    assert (found["server_host"], found["server_port"], found["server_edition"]) == labels


def test_a_motd_keeps_its_styles_and_stays_text():
    assert styled_html(Text("<b>§f§l§o&")) == (
        '<font class="">&lt;b&gt;</font><font color="#ffffff" class="bold italic">&amp;</font>'
    )


def test_only_colours_that_are_too_dark_are_changed():
    assert readable("#55FF55") == "#55ff55"
    red, green, blue = bytes.fromhex(readable("#0000AA")[1:])
    assert 100 < red == green < blue
