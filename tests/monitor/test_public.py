"""The public site, by `--public` and by `--public-port`: every route is crawled for secrets."""

import json
import re
import time
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.site import api, pages
from pingstone.apps.monitor.site.app import build_app
from pingstone.apps.monitor.site.disclosure import public_trouble
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.uptime import Cause, Outage
from pingstone.engine.blame.trouble import TROUBLE_KINDS, Trouble
from tests.support import names, servers, wire
from tests.support.board import ALWAYS
from tests.support.servers import eventually
from tests.support.site import Site, samples

HIDDEN_PLAYERS = 7777
WORDS = [
    *("127.0.0.1", "backend.test", "missing.test", "vault.test", "open.test", "203.0.113.9"),
    *("Notch_99", "Herobrine", "slogan", "rawcause", "Staffroom", "Backstage", "hushhush"),
    *("notanaddress", "badvalue", "7,777", "nosuchproxy", "vhost.test", "staffnote", "2999"),
]
ROUTES = (*pages.ROUTES, *api.ROUTES, "/api/servers/{id}/badge.svg")


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    with ExitStack() as stack:

        def start(*scripts, **options):
            return stack.enter_context(closing(servers.Server(*scripts, **options)))

        # The gradient gives each character of the address a span of its own.
        gradient = "".join(f"§{index % 9}{c}" for index, c in enumerate("203.0.113.9"))
        chatty = start(
            servers.java(
                description=f"Join {gradient}. Herobrine has left",
                version={"name": "slogan 1.21.4", "protocol": 5},
                players={"online": 1, "max": 9, "sample": [{"name": "Notch_99", "id": wire.UUID}]},
            )
        )
        secret = start(
            servers.java(description="hushhush", players={"online": HIDDEN_PLAYERS, "max": 9999})
        )
        plain, dead = start(servers.java(description="New mods.Enjoy!")), start()
        hosts = ("backend.test", "vault.test", "open.test")
        resolver = start(udp=names.zone({f"{host} A": ["127.0.0.1"] for host in hosts}))

        site = stack.enter_context(Site(tmp_path_factory.mktemp("public")))
        site.write_list(
            {"name": "Lobby", "address": f"backend.test:{chatty.port}", "group": "Main"}
            | {"behind": "Staffroom", "virtual_host": "vhost.test"},
            {"name": "Staffroom", "address": f"vault.test:{secret.port}", "hidden": "yes"}
            | {"group": "Backstage", "note": "staffnote", "maintenance": ALWAYS},
            {"name": "Dead", "address": dead.address, "group": "Main", "timeout": "badvalue"},
            {"name": "Lost", "address": "missing.test", "behind": "nosuchproxy"},
            {"name": "Open", "address": plain.address, "join": "play.example.org"},
            {"address": f"open.test:{plain.port}"},
            {"name": "Bad", "address": "notanaddress x y"},
        )
        began = time.time() - 5000
        causes = [Cause(began, "timeout", "rawcause 1"), Cause(began + 9, "dns", "rawcause 2")]
        outages = [Outage(began, began + 60, "dns", "rawcause", causes)]
        site.add_past(dead.address, outages=outages)
        old = Sums(began - 400 * 86_400, 60, counts=1, players_sum=HIDDEN_PLAYERS)
        site.add_past(f"vault.test:{secret.port}", [old], outages=outages)

        site.flags = ("--dns", resolver.address, "--probe", "--probe-private")
        site.start(*site.flags)
        site.private_ids = {server["name"]: server["id"] for server in site.servers()}
        site.probes = [f"backend.test:{chatty.port}", dead.address, "missing.test"]
        site.private_pages = crawl(site.running, site)
        site.secret_ports = [chatty.port, secret.port, dead.port, plain.port]
        yield site


@pytest.fixture(
    scope="module", params=[["--public"], ["--public-port", 0]], ids=["alone", "beside"]
)
def public(network, request):
    network.start(*network.flags, *request.param)
    return network.public


def listed(client):
    return client.json("/api/servers")["servers"]


def crawl(client, network):
    """Every route, with each id and with the parameters that change what it holds."""
    ids = {*network.private_ids.values(), *(server["id"] for server in listed(client))}
    paths = ["/health", "/metrics", "/nowhere", "/static/", "/static/../templates/list.html"]
    paths += [f"/probe?target={target}" for target in network.probes]
    for route in ROUTES:
        queries = ["", "?range=all&format=jsonl&sort=players", "?range=x&sort=x"]
        if route.endswith(("/compare", "api/export")):
            queries.append(f"?range=hour&show=total,{','.join(ids)}")
        paths += {route.replace("{id}", key) + query for key in ids for query in queries}
    responses = {}
    for path in paths:
        # Some pages repeat the host name that they were asked for.
        status, body, headers = client.get(path, Host="localhost")
        assert status < 500, path
        del headers["Content-Length"]  # By chance, a page's size may equal a secret port.
        responses[path] = f"{headers}\n{body.decode(errors='replace')}"
    return responses


def leaks(responses, secret):
    # Tags are taken out too, because a gradient puts one between any two letters.
    pattern = re.compile(secret, re.IGNORECASE)
    return [
        path
        for path, text in responses.items()
        if pattern.search(text) or pattern.search(re.sub("<[^>]*>", "", text))
    ]


def test_the_crawl_knows_every_route():
    app = build_app(MonitorConfig(probe=True), None, public=False)
    assert {route.path for route in app.routes} == {"/", "/health", "/metrics", "/probe", "/static"}


def test_no_route_header_or_error_leaks(network, public):
    # A word counts only as a whole, since ids and times are full of chance digits.
    secrets = [rf"(?<![0-9a-f.]){re.escape(word)}(?![0-9a-f])" for word in WORDS]
    secrets += [rf"(?<![\w.]){number}\b" for number in (*network.secret_ports, HIDDEN_PLAYERS)]
    # A usual id is a hash of the address, from which an IPv4 address is quickly found again.
    secrets += [network.private_ids[name] for name in ("Lobby", "Dead", "Staffroom")]
    crawled = crawl(public, network)
    # A page's links repeat the ids that its own URL was given.
    unasked = {path: text for path, text in crawled.items() if "show=" not in path}
    for secret in secrets:
        assert leaks(network.private_pages, secret), f"the crawl could not have found {secret}"
        is_id = secret in network.private_ids.values()
        assert leaks(unasked if is_id else crawled, secret) == [], secret


def test_what_was_chosen_is_shown(public):
    lobby, dead, _, joinable, unnamed = listed(public)
    assert (lobby["name"], lobby["motd"], lobby["version"]) == ("Lobby", None, None)
    assert (joinable["motd"], joinable["join"]) == ("New mods.Enjoy!", "play.example.org")
    assert dead["error"]["message"] == "It refused connections."
    assert re.fullmatch(r"Server \d", unnamed["name"]) and unnamed["address"] is None
    assert public.json("/api/servers?search=enjoy")["total"] == 1


@pytest.mark.parametrize("word", [*WORDS, "127.", ".0.0", "backend", ".113", "113."])
def test_a_search_confirms_no_secret(public, word):
    assert public.json(f"/api/servers?search={quote(word)}")["total"] == 0


def test_a_hidden_row_is_in_no_count(public):
    assert public.json("/api/servers")["total"] == 5
    assert public.json("/api/servers?group=Backstage")["total"] == 0
    assert "3 of 5 servers online" in public.text("/") and "7 players right now" in public.text("/")
    assert samples(public.text("/metrics"), "pingstone_monitor_servers") == [({}, 5)]
    assert public.json("/health")["list_problems"] == 0
    for query in ("range=all", "range=all&show="):
        assert public.json(f"/api/compare?{query}")["times"][0] > time.time() - 3 * 86_400


@pytest.mark.parametrize("name", ["Staffroom", "Lobby"])
def test_the_hash_of_a_guessed_address_is_answered_like_any_unknown_id(network, public, name):
    guessed, unknown = network.private_ids[name], "0" * 12
    for route in ROUTES:
        if "{id}" in route:
            answers = [public.get(route.format(id=key))[:2] for key in (guessed, unknown)]
            assert answers[0] == answers[1]
    assert public.json(f"/api/compare?show={guessed}")["servers"] == []


def test_a_hidden_row_leaves_no_gap_in_the_colours(network, public):
    private = json.loads(network.private_pages["/api/compare"].splitlines()[-1])["servers"]
    shown = public.json("/api/compare")["servers"]
    assert [each["color"] for each in shown] == [each["color"] for each in private][:-1]


def test_public_metrics_keep_each_server_apart(public):
    metrics = public.text("/metrics")
    info = {labels["name"]: labels for labels, _ in samples(metrics, "pingstone_server_info")}
    assert info["Lobby"]["server_host"] == listed(public)[0]["id"]
    versions = [each["server_version"] for each, _ in samples(metrics, "minecraft_status_healthy")]
    assert [bool(version) for version in versions] == [False, False, False, True, False]


@pytest.mark.parametrize("kind", TROUBLE_KINDS)
def test_a_trouble_is_told_without_its_details(kind):
    shown = public_trouble(Trouble(kind, "rawcause 203.0.113.9", 5))
    assert (shown.kind, shown.since) == (kind, 5) and "rawcause" not in repr(shown)


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


def titles(client):
    return [server["name"] for server in listed(client)]


def test_both_sites_share_one_process_and_only_the_private_one_probes(site, start):
    server = start(servers.java())
    site.write_list({"name": "Lobby", "address": server.address})
    private = site.start("--public-port", 0, "--probe", "--probe-private", interval=3600)
    assert (titles(private), titles(site.public), server.connections) == (["Lobby"], ["Lobby"], 1)
    assert site.public.get(f"/probe?target={server.address}")[0] == 404
    assert private.get(f"/probe?target={server.address}")[0] == 200
    # A link that a player sends in works for the staff too.
    assert server.address in private.text(f"/servers/{listed(site.public)[0]['id']}")


def test_an_unnamed_rows_number_does_not_shift(site, start):
    first, hidden, second, third = ({"address": start().address} for _ in range(4))
    site.write_list(first, hidden | {"hidden": "yes"}, second)
    assert titles(site.start("--public")) == ["Server 1", "Server 2"]
    site.write_list(third, second)
    eventually(lambda: titles(site.public) == ["Server 3", "Server 2"])
    assert titles(site.start("--public")) == ["Server 3", "Server 2"]


@pytest.mark.parametrize(
    ("header", "open_row", "secret_row"),
    [
        ("address,name,hidden", "Open,\n", "Staff,"),
        ("address,name,hidden", "Open,\n", "Staff"),
        ("address,name,hidden", "Open,\n", "Staff, room,true\n"),
        ("address,name,group,hidden", "Open,,\n", "Staff,true\n"),
        ("address,name,hiden", "Open,\n", "Staff,true\n"),
        ("address,name,Private", "Open,no\n", "Staff,yes\n"),
    ],
)
def test_a_row_that_may_be_meant_to_be_hidden_is_not_published(
    site, start, header, open_row, secret_row
):
    site.list.write_text(f"{header}\n{start().address},{open_row}{start().address},{secret_row}")
    private = site.start("--public-port", 0)
    assert (titles(private), titles(site.public)) == (["Open", "Staff"], ["Open"])
    for said in (private.log, private.text("/")):
        assert re.search("Staff is not published, because |; the row is hidden", said)


def test_without_a_public_site_a_doubtful_row_is_no_problem(site, start):
    site.list.write_text(f"address,name,premium\n{start().address},Shop,yes\n")
    assert site.start().json("/health")["list_problems"] == 0


def test_the_private_site_answers_only_to_local_and_allowed_names(site, start):
    site.write_list({"name": "Lobby", "address": start().address})
    private = site.start("--public-port", 0, "--allow-host", "https://Staff.Example.org/")
    for host in ("localhost:1", "LOCALHOST.", "a.localhost", "[::1]:2", "staff.example.org:443"):
        assert private.get("/", Host=host)[0] == 200
    for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test:80", "xlocalhost"):
        for path in ("/", "/metrics", "/api/export", "/nowhere"):
            status, body, _ = private.get(path, Host=host, **{"X-Forwarded-Host": "localhost"})
            assert status == 421 and b"--allow-host" in body
        assert site.public.get("/", Host=host)[0] == 200
    assert site.start().get("/", Host="staff.example.org")[0] == 421
