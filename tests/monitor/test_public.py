"""`--public`: every route is crawled for what must stay private."""

import json
import re
import time
from contextlib import ExitStack, closing
from urllib.parse import quote

import pytest

from pingstone import Text
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.masking import mask_addresses, mask_ips
from pingstone.apps.monitor.site import api, pages
from pingstone.apps.monitor.site.app import build_app
from pingstone.apps.monitor.site.disclosure import PublicDisclosure
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.uptime import Cause, Outage
from pingstone.engine.blame.trouble import TROUBLE_KINDS, Trouble
from tests.support import names, servers, wire
from tests.support.site import Site, samples

HIDDEN_PLAYERS = 7777
WORDS = [
    *("127.0.0.1", "backend.test", "missing.test", "vault.test", "203.0.113.9", "2001:db8"),
    *("play.example.org", "Notch_99", "rawcause", "Staffroom", "Backstage", "hushhush"),
    *("notanaddress", "badvalue", "7,777"),
]


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """The same list and database, crawled first as the operator and then as the public."""
    with ExitStack() as stack:

        def start(*scripts, **options):
            return stack.enter_context(closing(servers.Server(*scripts, **options)))

        # The gradient gives each character of the address a span of its own.
        gradient = "".join(f"§{index % 9}{c}" for index, c in enumerate("203.0.113.9"))
        chatty = start(
            servers.java(
                description=f"Join play.example.org, {gradient} or [2001:db8::7]. Hi Notch_99!",
                version={"name": "via 203.0.113.9 backend.test, Notch_99 1.21.4", "protocol": 5},
                players={"online": 1, "max": 9, "sample": [{"name": "Notch_99", "id": wire.UUID}]},
            )
        )
        secret = start(
            servers.java(description="hushhush", players={"online": HIDDEN_PLAYERS, "max": 9999})
        )
        plain, dead = start(servers.java()), start()
        hosts = ("backend.test", "vault.test", "open.test")
        resolver = start(udp=names.zone({f"{host} A": ["127.0.0.1"] for host in hosts}))

        site = stack.enter_context(Site(tmp_path_factory.mktemp("public")))
        site.write_list(
            {"name": "Staffroom", "address": f"vault.test:{secret.port}", "hidden": "yes"}
            | {"group": "Backstage"},
            {"name": "Lobby", "address": f"backend.test:{chatty.port}", "group": "Main"},
            {"name": "Dead", "address": dead.address, "group": "Main", "timeout": "badvalue"},
            {"name": "Lost 203.0.113.9", "address": "missing.test", "group": "Rack 203.0.113.9"},
            {"address": plain.address},
            {"address": f"open.test:{plain.port}"},
            {"name": "Bad", "address": "notanaddress x y"},
        )
        began = time.time() - 5000
        causes = [Cause(began, "timeout", "rawcause 1"), Cause(began + 9, "dns", "rawcause 2")]
        site.add_past(dead.address, outages=[Outage(began, began + 60, "dns", "rawcause", causes)])
        old = Sums(began - 400 * 86_400, 60, counts=1, players_sum=HIDDEN_PLAYERS)
        site.add_past(f"vault.test:{secret.port}", [old])

        flags = ("--dns", resolver.address, "--probe", "--probe-private")
        site.start(*flags)
        private_ids = {server["name"]: server["id"] for server in site.servers()}
        probes = [f"backend.test:{chatty.port}", dead.address, "missing.test"]
        private = crawl(site, private_ids.values(), probes)
        site.start(*flags, "--public")
        site.public = crawl(site, private_ids.values(), probes)
        site.private, site.private_ids = private, private_ids
        site.secret_ports = [chatty.port, secret.port, dead.port]
        yield site


def crawl(site, known_ids, probes):
    """Every route, with each id and with the parameters that change what it holds."""
    ids = {*known_ids, *(server["id"] for server in site.servers())}
    paths = ["/health", "/metrics", "/nowhere", *(f"/probe?target={target}" for target in probes)]
    for route in {**pages.ROUTES, **api.ROUTES}:
        queries = ["", "?range=all&format=jsonl&sort=players"]
        if route.endswith(("/compare", "api/export")):
            queries.append(f"?range=hour&show=total,{','.join(ids)}")
        paths += {route.replace("{id}", key) + query for key in ids for query in queries}
    responses = {}
    for path in paths:
        status, body, headers = site.running.get(path)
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
    own = {route.path for route in build_app(MonitorConfig(probe=True), None).routes}
    assert own == {"/", "/health", "/metrics", "/probe", "/static"}


def test_no_route_leaks(crawled):
    secrets = [re.escape(word) for word in WORDS]
    # A number counts only as a whole word, since ids and times are full of chance digits.
    secrets += [rf"(?<![\w.]){number}\b" for number in (*crawled.secret_ports, HIDDEN_PLAYERS)]
    # A usual id is a hash of the address, from which an IPv4 address is quickly found again.
    secrets += [crawled.private_ids[name] for name in ("Lobby", "Dead")]
    # A page's links repeat the ids that its own URL was given.
    unasked = {path: text for path, text in crawled.public.items() if "show=" not in path}
    for secret in secrets:
        assert leaks(crawled.private, secret), f"the crawl could not have found {secret}"
        is_id = secret in crawled.private_ids.values()
        assert leaks(unasked if is_id else crawled.public, secret) == [], secret


def test_what_is_public_is_still_shown(crawled):
    listed = crawled.servers()
    assert [server["name"] for server in listed] == ["Lobby", "Dead", "Lost •••", "Server 4", None]
    assert listed[4]["address"].startswith("open.test:")
    assert listed[0]["motd"] == "Join •••, ••• or [•••]. Hi •••!"
    assert listed[1]["error"]["message"] == "It is not accepting connections."


# No word is digits alone, because the one public address has a port that may hold any digits.
@pytest.mark.parametrize("word", [*WORDS, "127.", ".0.0", "backend", ".113", "113."])
def test_a_search_confirms_no_secret(crawled, word):
    assert crawled.running.json(f"/api/servers?search={quote(word)}")["total"] == 0


def test_a_hidden_row_is_in_no_count(crawled):
    running = crawled.running
    assert running.json("/api/servers")["total"] == 5
    assert running.json("/api/servers?group=Backstage")["total"] == 0
    assert "3 of 5 online" in running.text("/") and "7 players right now" in running.text("/")
    assert samples(running.text("/metrics"), "pingstone_monitor_servers") == [({}, 5)]
    assert running.json("/health")["list_problems"] == 0
    assert len(running.json("/api/compare?range=all")["times"]) <= 2


@pytest.mark.parametrize("name", ["Staffroom", "Lobby"])
def test_the_hash_of_a_guessed_address_is_answered_like_any_unknown_id(crawled, name):
    guessed, unknown = crawled.private_ids[name], "0" * 12
    for route in {**pages.ROUTES, **api.ROUTES}:
        if "{id}" in route:
            answers = [crawled.running.get(route.format(id=key))[:2] for key in (guessed, unknown)]
            assert answers[0] == answers[1]
    assert crawled.running.json(f"/api/compare?show={guessed}")["servers"] == []


def test_a_hidden_row_leaves_no_gap_in_the_colours(crawled):
    private = json.loads(crawled.private["/api/compare"].splitlines()[-1])["servers"]
    public = crawled.running.json("/api/compare")["servers"]
    assert [each["color"] for each in public] == [each["color"] for each in private][:-1]


def test_public_metrics_keep_each_server_apart(crawled):
    metrics = crawled.running.text("/metrics")
    info = {labels["name"]: labels for labels, _ in samples(metrics, "pingstone_server_info")}
    assert info["Lobby"]["server_host"] == crawled.id_of("Lobby")
    healthy = samples(metrics, "minecraft_status_healthy")
    assert (len(healthy), healthy[0][0]["server_version"]) == (5, "1.21.4")


@pytest.mark.parametrize("kind", TROUBLE_KINDS)
def test_a_trouble_is_told_without_its_details(kind):
    shown = PublicDisclosure().trouble(Trouble(kind, "rawcause 203.0.113.9", 5))
    assert (shown.kind, shown.since) == (kind, 5) and "rawcause" not in repr(shown)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("at 10.0.0.1:25565!", "at •••!"),
        ("１０．０．０．１", "•••"),
        ("fe80::1 or 2001:db8:0:0:0:0:0:1", "••• or •••"),
        ("§amc.§bexample.§corg", "•••"),
        ("сервер.рф", "•••"),
        ("node-1:25566", "•••"),
        ("ec2-203-0-113-5", "ec•••"),
        ("Paper 1.21.4, 1.8.x-1.21.x", None),
        ("Opens at 18:30:00 :: wait...what", None),
    ],
)
def test_masking(text, masked):
    assert mask_addresses(Text(text)).plain() == (masked or text)


def test_an_operators_name_may_be_a_domain():
    assert mask_ips("Example.org at 10.0.0.1") == "Example.org at •••"
