"""What makes the look-up service safe on the internet. Every target here is on loopback."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from click.testing import CliRunner

from pingstone.apps.lookup import app, checker
from pingstone.apps.lookup.config import LookupConfig
from pingstone.apps.lookup.questions import Question
from pingstone.cli.api import api as command
from pingstone.engine.dispatcher import Dispatcher
from tests.support import servers
from tests.support.servers import eventually

ROUTES = [
    *("/v1/check/", "/v1/doctor/", "/v1/card/", "/v1/badge/", "/?address="),
    *("/v2/status/java/", "/v2/status/bedrock/", "/v2/icon/", "/v2/widget/java/"),
    *("/2/", "/bedrock/2/", "/3/", "/bedrock/3/", "/simple/", "/bedrock/simple/", "/icon/"),
]


def at_once(api, paths):
    with ThreadPoolExecutor(len(paths)) as pool:
        return list(pool.map(api.get, paths))


def held_until(released):
    """A server that answers only once it is told to."""

    def script(peer):
        released.wait(20)
        servers.java()(peer)

    return script


def test_no_route_dials_a_private_address(start, service):
    server = start(servers.java(), servers.raknet())
    records = {
        "inside.test A": ["127.0.0.1"],
        "mapped.test AAAA": ["::ffff:127.0.0.1"],
        "_minecraft._tcp.srv.test SRV": [f"0 0 {server.port} inside.test."],
        "_minecraft._tcp.literal.test SRV": [f"0 0 {server.port} 127.0.0.1."],
    }
    api = service(records, allow_private=False, rate_limit=0, hold=0.001)
    hosts = ("127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "inside.test", "mapped.test")
    addresses = [*(f"{host}:{server.port}" for host in hosts), "srv.test", "literal.test"]
    for address in addresses:
        for route in ROUTES:
            reply = api.get(route + address)
            assert reply.status == (404 if "simple" in route else 200), route + address
            assert b"Maple" not in reply.body
    assert (server.connections, server.datagrams) == (0, [])
    error = api.get(f"/v1/check/{server.address}").json["error"]
    assert error["kind"] == "forbidden" and "--allow-private" in error["message"]


def test_a_private_name_reads_like_a_missing_one(start, service):
    server = start(servers.java())
    records = {
        "a.test A": ["127.0.0.1"],
        "_minecraft._tcp.b.test SRV": [f"0 0 {server.port} a.test."],
        "_minecraft._tcp.c.test SRV": [f"0 0 {server.port} secret.test."],
        "d.test": "SERVFAIL",
    }
    api = service(records, allow_private=False, hold=0.001)
    names = ["a.test", "b.test", "c.test", "d.test", "missing.test"]
    for route in ("/v1/check/", "/v1/doctor/", "/v2/status/java/"):
        documents = [api.get(route + name).json for name in names]
        times = {"retrieved_at": 0, "expires_at": 0, "checked_at": 0}
        pairs = zip(names, documents, strict=True)
        assert len({str(each | times).replace(name, "NAME") for name, each in pairs}) == 1


@pytest.mark.parametrize("kind", ["check", "doctor"])
@pytest.mark.parametrize("name", ["inside.test", "missing.test"])
def test_a_private_name_is_held_back_like_a_missing_one(name_server, monkeypatch, name, kind):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    config = LookupConfig(dns=name_server({"inside.test A": ["127.0.0.1"]}).address, hold=1000)
    with closing(checker.Checker(config, 1)) as finder:
        asyncio.run(finder.find_out(Question(name, kind=kind), 30, "caller"))
    (wait,) = waits
    assert 0 < wait < 1000


def test_callers_who_ask_at_once_share_one_check(start, service):
    released = threading.Event()
    server = start(held_until(released))
    api = service({"mc.test A": ["127.0.0.1"]})
    spellings = ["mc.test", "MC.Test", "mc.test.", "%20mc.test"]
    paths = [
        f"/v1/{route}/{host}:{server.port}?timeout={timeout}&edition=java&unused={timeout}"
        for route in ("check", "badge")
        for host in spellings
        for timeout in (5, 60.5)
    ]
    with ThreadPoolExecutor(1) as pool:
        replies = pool.submit(at_once, api, paths)
        eventually(lambda: api.metric('pingstone_api_lookups_total{source="shared"}') == 15)
        released.set()
    assert [reply.status for reply in replies.result()] == [200] * 16
    assert api.get(paths[0]).headers["X-Cache-Hit"] == "true"
    assert server.connections == 1


def test_an_impatient_caller_does_not_make_a_slow_server_offline(start, service):
    released = threading.Event()
    path, api = f"/v2/status/java/{start(held_until(released)).address}", service()
    assert api.get(path + "?timeout=0.01").json["online"] is False
    released.set()
    assert api.get(path).json["online"] is True
    assert api.get(path + "?timeout=0.5").json["online"] is True


def test_one_machine_is_dialled_only_so_often_whatever_callers_vary(start, service, own_ip):
    targets = [start(servers.java(), servers.query()) for _ in range(2)]
    records = {f"n{number}.test A": ["127.0.0.1"] for number in range(4)}
    api = service(records, dial_limit=10)
    hosts = [*(f"n{number}.test" for number in range(4)), "127.0.0.1", "[::ffff:127.0.0.1]"]
    routes = ("/v1/check/", "/3/", "/v1/doctor/", "/v2/status/bedrock/")
    paths = [
        f"{r}{host}:{each.port}?timeout=1" for host in hosts for r in routes for each in targets
    ]
    refused = [reply for reply in at_once(api, paths) if reply.status != 200]
    assert 0 < sum(target.connections for target in targets) <= 10
    assert len(refused) >= len(paths) - 5
    for reply in refused:
        assert reply.status == 503 and 0 < int(reply.headers["Retry-After"]) <= 60
    assert api.get(f"/v1/check/{start(servers.java(), host=own_ip).address}").json["online"]


def test_each_caller_has_a_rate_limit_that_headers_cannot_dodge(service, own_ip):
    api = service(rate_limit=3)
    forged = [{"X-Forwarded-For": f"192.0.2.{n}", "X-Real-IP": f"192.0.2.{n}"} for n in range(5)]
    replies = [api.get("/v2/ping", headers) for headers in forged]
    assert [reply.status for reply in replies] == [200, 200, 200, 429, 429]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60
    assert replies[-1].headers["Cache-Control"] == "no-store"
    assert replies[-1].headers["Access-Control-Allow-Origin"] == "*"
    assert {api.get(route + "a.test").status for route in ROUTES} == {429}
    in_browser = api.get("/3/a.test", {"Accept": "text/html"}).text
    assert "<h1>Too many requests" in in_browser and "Try again in" in in_browser
    assert api.get("/health").status == api.get("/v2/ping", source=own_ip).status == 200


@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_forwarded_callers_count_only_from_a_named_proxy(service, own_ip, host):
    if ":" in host and not socket.has_dualstack_ipv6():
        pytest.skip("this machine has no IPv6")
    api = service(host=host, rate_limit=1, trusted_proxies=("127.0.0.1/32",))

    def status(forwarded, source="127.0.0.1"):
        return api.get("/v2/ping", {"X-Forwarded-For": forwarded}, source=source).status

    assert [status("192.0.2.1"), status("192.0.2.2"), status("192.0.2.1")] == [200, 200, 429]
    assert status("198.51.100.7, 192.0.2.1") == 429  # Only the proxy's own entry is believed.
    assert [status("2001:db8::1"), status("2001:db8::2"), status("2001:db8:1::1")] == [
        200,
        429,
        200,
    ]
    assert [status("192.0.2.3", own_ip), status("192.0.2.4", own_ip)] == [200, 429]


def test_checks_in_flight_are_limited_and_cached_answers_go_on(start, service):
    released, api = threading.Event(), service(concurrency=2)
    known, other = (f"/v1/check/{start(servers.java()).address}" for _ in range(2))
    api.get(known)
    slow = [f"/v1/check/{start(held_until(released)).address}" for _ in range(2)]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(at_once, api, slow)
        eventually(lambda: api.get("/health").json["checks_in_flight"] == 2)
        refusal = api.get(other)
        assert (refusal.status, refusal.text) == (503, "too many checks are in flight")
        assert api.get(known).json["online"]
        released.set()
    assert api.get(other).json["online"]


def test_idle_connections_do_not_starve_checks(start, service, monkeypatch):
    monkeypatch.setattr(app, "descriptor_limit", lambda: 64)
    server, api = start(servers.java()), service()
    with ExitStack() as stack:
        address = "127.0.0.1", api.port
        idle = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(100)]
        assert api.get(f"/v1/check/{server.address}").json["online"]
        assert [each.recv(1) for each in idle[:84]] == [b""] * 84


@pytest.mark.parametrize("allow_private", [True, False])
def test_our_own_trouble_is_a_503_and_is_not_cached(start, service, allow_private):
    server = start(servers.java())
    records = {"mc.test": "REFUSED"}
    api = service(records, allow_private=allow_private, hold=0.001)
    for reply in at_once(api, [f"{route}mc.test:{server.port}" for route in ROUTES]):
        assert (reply.status, reply.headers["Cache-Control"]) == (503, "no-store")
        assert reply.headers["Retry-After"]
    records["mc.test A"] = ["127.0.0.1"]
    records["mc.test"] = ()
    assert api.get(f"/v1/check/mc.test:{server.port}").json["online"] is allow_private


def test_a_check_that_is_held_up_is_a_503_and_frees_its_place(start, service):
    api = service(timeout=60, longest_wait=0.05)
    reply = api.get(f"/v1/check/{start(servers.silent).address}")
    assert (reply.status, reply.text) == (503, "the check could not be finished in time")
    assert api.get("/health").json["checks_in_flight"] == 0


def test_an_engine_that_has_stopped_is_unhealthy(start, service, monkeypatch):
    monkeypatch.setattr(Dispatcher, "start_next", lambda _: 1 / 0)
    api = service()
    eventually(lambda: api.get("/health").status == 503)
    assert api.get(f"/v1/check/{start(servers.java()).address}").status == 503


def test_the_command_is_safe_by_default(daemon, start):
    server, running = start(servers.java()), daemon("api", "--port", 0)
    assert "listening on http://127.0.0.1:" in running.log
    assert running.json(f"/v1/check/{server.address}")["error"]["kind"] == "forbidden"
    statuses = [running.get("/v2/ping")[0] for _ in range(120)]
    assert statuses == [200] * 119 + [429]
    assert running.stop() == 0


@pytest.mark.parametrize(
    "flags",
    [
        "--cache -1",
        "--cache nan",
        "--timeout 0",
        "--dns name",
        "--trusted-proxy *",
        "--rate-limit -1",
    ],
)
def test_a_bad_flag_is_named(flags):
    result = CliRunner().invoke(command, flags.split())
    assert result.exit_code == 2 and flags.split()[0] in result.output
