"""The list page, as staff and players read it, and the one story that all routes tell."""

import html
import re
import time
from contextlib import ExitStack, closing
from unittest.mock import patch
from urllib.parse import quote

import pytest

from pingstone import Listing, Plugin, Report, Server
from pingstone.apps.monitor.checking.recorder import Recorder
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.site.notices import spells
from pingstone.apps.monitor.site.selection import folded
from pingstone.apps.monitor.site.snapshot import MonitorView
from pingstone.apps.monitor.site.suggestion import likely_proxies
from pingstone.apps.monitor.storage.reader import Downtime
from pingstone.apps.monitor.uptime import Outage
from pingstone.testing import FakeServer
from tests.support import servers
from tests.support.board import ALWAYS, board, target
from tests.support.servers import eventually
from tests.support.site import Site, samples

HOUR, DAY = 3600, 86_400
NOTE = "<b>Map reset</b> on Friday"


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def lines(page):
    """Each server's words, by its name, in the page's order."""
    items = re.findall(r'<li id="server-.*?</li>', page, re.DOTALL)
    return {
        html.unescape(re.search(r'id="link-.*?>(.*?)<', each)[1]): words(each) for each in items
    }


def with_players(online, **more):
    return servers.java(players={"online": online, "max": 100}, **more)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    with ExitStack() as stack:

        def start(*scripts):
            return stack.enter_context(closing(servers.Server(*scripts))).address

        def stand_in(condition):
            listing = Listing(condition=condition, players=["Decoy"] * 99)
            return stack.enter_context(FakeServer(listing)).address

        proxy, lobby, arena = (start(with_players(count)) for count in (60, 20, 35))
        site = stack.enter_context(Site(tmp_path_factory.mktemp("list")))
        site.write_list(
            {"name": "Lobby", "address": lobby, "behind": "Proxy", "group": "Hubs"},
            {"name": "Works", "address": stand_in("stopped"), "maintenance": ALWAYS},
            {"name": "Proxy", "address": proxy, "join": "play.example.org", "note": NOTE},
            {"name": "Créatif", "address": start(with_players(4)), "maintenance": ALWAYS},
            {"name": "Arena", "address": arena, "behind": "Proxy", "group": "Hubs"},
            {"name": "Cabin", "address": stand_in("sleeping"), "behind": "Nobody"},
            {"name": "Mine", "address": start(), "maintenance": "2998-01-01 10:00-12:00 UTC"},
        )
        began = time.time() - 2 * DAY
        for address, late in ((proxy, 0), (lobby, 1)):
            site.add_past(address, outages=[Outage(began + late, began + 840, "timeout", "")])
        flaps = [
            Outage(began - DAY + n * 60, began - DAY + n * 60 + 6, "dns", "") for n in range(6)
        ]
        old = Outage(began - 13 * DAY, began - 13 * DAY + HOUR, "dns", "")
        unseen = Outage(began + DAY, began + DAY + 15, "dns", "", unwatched_after=480)
        site.add_past(arena, outages=[old, *flaps, unseen])
        site.start("--public-port", 0)
        yield site


@pytest.fixture(params=["running", "public"])
def client(network, request):
    return getattr(network, request.param)


def test_players_are_counted_once_in_every_total(client):
    assert "64 players right now" in client.text("/")
    assert "64 players right now" in client.text("/compare")
    assert samples(client.text("/metrics"), "pingstone_monitor_players") == [({}, 64)]
    assert "Hubs 2 of 2 online · 55 players" in words(client.text("/?group=Hubs"))


def test_back_ends_stand_under_their_proxy(client):
    assert list(lines(client.text("/")))[1:4] == ["Proxy", "Lobby", "Arena"]
    assert list(lines(client.text("/?sort=name")))[3:6] == ["Proxy", "Arena", "Lobby"]
    for query in ("search=arena", "sort=players", "per_page=1&page=4"):
        assert "behind Proxy" in lines(client.text(f"/?{query}"))["Arena"]


def test_a_bad_behind_is_told_to_the_staff(network):
    for said in (network.running.log, words(network.running.text("/"))):
        assert "behind 'Nobody' is ignored: no row has that name" in said


def test_a_window_is_called_planned_and_says_until_when(client):
    page = client.text("/")
    running, stopped = lines(page)["Créatif"], lines(page)["Works"]
    assert "4 /100" in running and "In planned maintenance until 2999-01-01" in running
    assert "Maintenance Closed for planned maintenance until 2999-01-01 00:00 UTC . P" in stopped
    assert "Planned maintenance of Works and Créatif: now, until 2999-01-01" in words(page)
    assert "Planned maintenance of Mine: 2998-01-01 10:00 UTC , for 2 h." in words(page)


def test_players_get_the_address_and_the_note_as_text(client):
    assert f"{NOTE} Join play.example.org Copy" in lines(client.text("/"))["Proxy"]


def test_two_weeks_of_outages_are_told_in_plain_words(client):
    told = re.findall(r'<li id="spell-.*?</time>(.*?)</li>', client.text("/"), re.DOTALL)
    assert list(map(words, told)) == [
        "Mine went offline, and is not back yet.",
        "Arena was offline for at least 15 s.",
        "Proxy was offline for 14 min. Lobby went down with it.",
        "Arena went offline 6 times, for 36 s in all.",
    ]


def test_a_back_end_that_stays_down_after_its_proxy_is_told_apart():
    proxy, lobby = board(target("Proxy"), target("Lobby", behind="Proxy")).rows
    for later in (Downtime(0, HOUR, HOUR, 0, False), Downtime(0, 60, 60, 0, True)):
        told = spells([(proxy, [Downtime(0, 60, 60, 0, False)]), (lobby, [later])], slack=65)
        assert [spell.others for spell in told] == [[], []]


def test_sorts_go_by_what_a_row_shows(client):
    def order(sort):
        return list(lines(client.text(f"/?sort={sort}")))

    assert order("players") == ["Proxy", "Arena", "Lobby", "Créatif", "Works", "Cabin", "Mine"]
    assert order("latency")[4:] == ["Works", "Cabin", "Mine"]
    assert order("state")[:3] == ["Mine", "Works", "Cabin"]
    assert order("uptime")[3:] == ["Mine", "Works", "Créatif", "Cabin"]


@pytest.mark.parametrize("typed", ["creatif", "CRÉATIF", "cre\u0301a", "ｃｒｅａ"])
def test_a_search_ignores_accents(client, typed):
    assert list(lines(client.text(f"/?search={quote(typed)}"))) == ["Créatif"]


def test_folding_keeps_other_scripts_apart():
    assert folded("Łódź Straße Ørn İzmir") == "lodz strasse orn izmir"
    assert folded("ガ") not in folded("カ")


def test_a_group_that_is_gone_can_be_unchosen(client):
    page = client.text("/?group=Old+name&sort=name")
    assert '<option value="Old name" selected>' in page
    assert re.search(r'href="\?sort=name"[^>]*>Show all', page)


def test_a_servers_page_has_its_plugins_and_a_snippet_for_its_badge(tmp_path):
    listing = Listing(software="Paper", plugins=[Plugin("Lanterns", "2.4")])
    with Site(tmp_path) as site, FakeServer(listing) as server:
        site.write_list({"name": "Lobby", "address": server.address})
        url, path = site.start("--query").url, f"/servers/{site.id_of('Lobby')}"
        page = words(site.running.text(path))
    assert "Plugins 1 Lanterns 2.4" in page
    assert f"[![Server status]({url}/api{path}/badge.svg)]({url}{path})" in page


def story(client):
    """What each route says of the only server."""
    (server,) = client.json("/api/servers")["servers"]
    metrics = client.text("/metrics")
    pages = [client.text(path) for path in ("/", f"/servers/{server['id']}")]
    return {
        "pages": {re.search('class="condition">(.*?)<', page)[1].lower() for page in pages},
        "compare": words(re.search('class="pill.*?>(.*?)<', client.text("/compare"))[1]).lower(),
        "badge": re.search(r'Cabin: (.*?)"', client.text(f"/api/servers/{server['id']}/badge.svg"))[
            1
        ],
        "api": server["status"],
        "metric": [each["condition"] for each, _ in samples(metrics, "pingstone_server_condition")],
        "healthy": [value for _, value in samples(metrics, "minecraft_status_healthy")],
    }


def expected_story(status, said, healthy):
    in_words = {"pages": {said}, "compare": said, "badge": said}
    return in_words | {"api": status, "metric": [status], "healthy": healthy}


def test_a_wake_and_maintenance_read_the_same_everywhere(tmp_path, start):
    server = start(lambda peer: server.script(peer))
    asleep = with_players(0, pingstone={"condition": "sleeping"})
    server.script = asleep
    with Site(tmp_path) as site:
        row = {"name": "Cabin", "address": server.address, "edition": "java"}
        site.write_list(row)
        site.start("--public-port", 0)
        for script, window, status, said, healthy in (
            (asleep, "", "sleeping", "sleeping", 1),
            (servers.hangs_up, "", "waking", "waking up", 1),
            (with_players(0, pingstone={"condition": "maintenance"}), "", *["maintenance"] * 2, 1),
            (servers.hangs_up, "", "down", "offline", 0),
            (servers.hangs_up, ALWAYS, "maintenance", "maintenance", 0),
        ):
            server.script = script
            site.write_list(row | {"maintenance": window})
            eventually(lambda status=status: site.servers()[0]["status"] == status)
            assert (
                story(site.running) == story(site.public) == expected_story(status, said, [healthy])
            )


def test_only_a_long_suspension_of_the_monitor_makes_its_servers_unknown(tmp_path):
    config = MonitorConfig(db=tmp_path / "db", interval=300)
    with closing(Recorder(config, [Server("a.test")])) as recorder:
        (server,) = recorder.targets.values()
        checked_at = time.time()
        server.observe(Report(address="a.test", online=True), checked_at, 0)
        recorder.watching_since = checked_at + 20
        for seconds_later, status in ((21, "running"), (HOUR, "unknown")):
            with patch(f"{Recorder.__module__}.time", return_value=checked_at + seconds_later):
                assert MonitorView(recorder, public=False).board().rows[0].status == status


def test_rows_that_differ_only_in_virtual_host_each_have_metrics(tmp_path, start):
    address = start(servers.java()).address
    with Site(tmp_path) as site:
        site.write_list(
            *({"name": host, "address": address, "virtual_host": host} for host in "ab")
        )
        healthy = samples(site.start().text("/metrics"), "minecraft_status_healthy")
    assert [labels["virtual_host"] for labels, _ in healthy] == ["a", "b"]


def suggested(columns, **behind):
    """`columns` has each server's count at each of its checks, which come a little apart."""
    rows = board(*(target(name, behind=behind.get(name)) for name in columns)).listed
    counts = {
        row.key: [(30 * check + place, players) for check, players in enumerate(columns[row.title])]
        for place, row in enumerate(rows)
    }
    found = likely_proxies(rows, counts)
    return [(proxy.title, [row.title for row in others]) for proxy, others in found]


def test_only_a_count_that_keeps_equalling_the_others_gets_a_suggestion():
    lobby, arena = [20 + n // 7 for n in range(60)], [35 - n // 5 for n in range(60)]
    both = [first + second for first, second in zip(lobby, arena, strict=True)]
    columns = {"Lobby": lobby, "Proxy": both, "Arena": arena}
    assert suggested(columns) == [("Proxy", ["Lobby", "Arena"])]
    assert suggested(columns, Lobby="Proxy") == [("Proxy", ["Arena"])]
    assert suggested({"Java": lobby, "Geyser": lobby}) == [("Java", ["Geyser"])]
    assert not suggested(columns, Lobby="Proxy", Arena="Proxy")
    assert not suggested(columns | {"Plots": [2] * 60}, Lobby="Proxy", Arena="Proxy")
    assert not suggested({"Lobby": lobby, "Alike": [count - 2 for count in lobby]})
    assert not suggested(columns | {"Proxy": [90] * 60})
    assert not suggested({name: counts[:5] for name, counts in columns.items()})
    assert not suggested({"A": [0] * 60, "B": [0] * 60, "C": [0] * 60})
    assert not suggested({"A": [2] * 60, "B": [2] * 60})


def test_the_suggestion_is_only_on_the_private_page(tmp_path, start):
    counts = {"Proxy": 55, "Lobby": 20, "Arena": 35}
    addresses = {name: start(with_players(count)).address for name, count in counts.items()}
    with Site(tmp_path) as site:
        site.write_list(*({"name": name, "address": addresses[name]} for name in counts))
        began = time.time() - 1800
        for name, count in counts.items():
            report = Report(address="", online=True, condition="running", players_online=count)
            site.add_past(addresses[name], checks=[(began + n * 30, report) for n in range(40)])
        private = words(site.start("--public-port", 0).text("/"))
        assert "write Proxy in the column behind of those rows" in private
        assert "column" not in site.public.text("/")
