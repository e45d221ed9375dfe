"""The look-up service with other people's programs: published clients, nginx and a browser."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from pathlib import Path
from time import sleep

import pytest
from playwright.sync_api import expect

from tests.support import servers, wire
from tests.support.browser import chromium
from tests.support.lookup import fetch
from tests.support.nginx import write_config
from tests.support.ports import unused_port
from tests.support.servers import eventually

pytestmark = pytest.mark.interop

PEERS = Path(__file__).with_name("lookup")
NGINX_CONF = Path(__file__).parents[2] / "deploy/nginx-api.conf"
CLIENTS = (
    *("node-mcstatus", "python-mcstatus", "mcstatusio"),
    *("mcsrvstatus", "mcsrvstatus-version-2", "pymcsrvstatus"),
)
PHONE = {"width": 320, "height": 640}
PLAYERS = {"online": 3, "max": 20, "sample": [{"name": "player_one", "id": wire.UUID}]}

expect.set_options(timeout=20_000)


@pytest.fixture
def service(daemon, name_server):
    def service(*flags, records=None):
        dns = name_server(records or {}).address
        return daemon("api", "--port", 0, "--allow-private", "--dns", dns, *flags)

    return service


@pytest.fixture
def peers_python(program):
    return program(str(PEERS / ".venv/bin/python"))


@pytest.mark.parametrize("client", CLIENTS)
def test_a_published_client_needs_only_the_base_url(client, start, service, program, peers_python):
    stat = wire.full_stat(plugins="Paper: WorldEdit 7.3; Bare", numplayers="3")
    java = {
        "full": start(servers.java(players=PLAYERS), servers.query(stat)),
        "bare": start(servers.java(wire.response({"description": "Bare"}))),
        "old": start(servers.old_java("Maple Beta§3§20")),
        "closed": start(),
        "silent": start(servers.silent),
    }
    records = {"node.test A": ["127.0.0.1"]}
    for name, server in java.items():
        records[f"_minecraft._tcp.{name}.test SRV"] = [f"0 0 {server.port} node.test."]
    url = service("--timeout", 2, records=records).url

    is_mcsrvstat = "mcsrvstat" in client
    expected = {
        "java,full.test,25565": ["Maple Hollow", 3],
        "java,bare.test,25565": ["Bare", 0 if is_mcsrvstat else None],
        "java,old.test,25565": ["Maple Beta", 3],
        "java,closed.test,25565": False,
        "java,silent.test,25565": False,
        "java,missing.test,25565": False,
    }
    if client != "pymcsrvstatus":
        motd = "Maple Bedrock" if is_mcsrvstat else "Maple Bedrock\nValley"
        expected[f"bedrock,node.test,{start(udp=servers.raknet()).port}"] = [motd, 3]
        expected[f"bedrock,node.test,{start().port}"] = False

    if client.endswith("version-2"):
        for question, found in expected.items():
            if found:
                found.append(["player_one", "player_two"] if "full" in question else [])

    if client == "node-mcstatus":
        command = [program("node"), PEERS / "client.cjs"]
    else:
        command = [peers_python, PEERS / "clients.py", client]
    direct = os.environ | {"no_proxy": "*", "NO_PROXY": "*"}
    printed = subprocess.check_output([*command, url, *expected], env=direct, timeout=60)
    assert dict(zip(expected, json.loads(printed), strict=True)) == expected


def test_the_openapi_document_is_valid(service, peers_python):
    validator = [peers_python, "-m", "openapi_spec_validator", "-"]
    subprocess.run(validator, input=service().text("/openapi.json"), text=True, check=True)


def test_two_services_behind_nginx(service, start, program, tmp_path, own_ip):
    backends = [service("--trusted-proxy", "127.0.0.1", "--rate-limit", 40) for _ in range(2)]
    port = unused_port()
    site = NGINX_CONF.read_text()
    replacements = {
        "127.0.0.1:8766;": f"{backends[0].address};",
        "127.0.0.1:8767;": f"{backends[1].address};",
        "listen 80;": f"listen 127.0.0.1:{port};",
        "/var/cache/pingstone-api": f"{tmp_path}/cache",
    }
    write_config(tmp_path, site, replacements)

    def lookups():
        lines = [line for each in backends for line in each.text("/metrics").splitlines()]
        return sum(
            float(line.split()[1]) for line in lines if line.startswith("pingstone_api_look")
        )

    command = [program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            eventually((tmp_path / "pid").exists)
            server = start(servers.java(delay=0.2))
            path = f"/v1/check/{server.address}"
            with ThreadPoolExecutor(20) as pool:
                replies = list(pool.map(lambda _: fetch(port, path), range(20)))
            assert all(reply.json["online"] for reply in replies) and lookups() == 1

            # A kept answer has its first Date, so that its age is not hidden from browsers.
            sleep(1.1)
            again = fetch(port, path, {"If-None-Match": replies[0].headers["ETag"]})
            assert (again.status, again.headers["X-Proxy-Cache"]) == (304, "HIT")
            first_date = min(parsedate_to_datetime(reply.headers["Date"]) for reply in replies)
            assert parsedate_to_datetime(again.headers["Date"]) == first_date

            for other in (f"/v1/card/{server.address}", f"/?address={server.address}"):
                reply = fetch(port, other)
                assert reply.status == 200
            assert f"http://127.0.0.1:{port}/v1/card/" in reply.text
            assert server.connections == 1
            assert fetch(port, "/metrics").status == 404

            forged = [{"X-Forwarded-For": f"192.0.2.{number}"} for number in range(41)]
            statuses = [fetch(port, "/v2/ping", each, source=own_ip).status for each in forged]
            assert statuses == [200] * 40 + [429]
            assert fetch(port, "/v2/ping").status == 200

            backends[0].stop()
            for _ in range(8):
                assert fetch(port, f"/v1/check/{start(servers.java()).address}").json["online"]
        finally:
            nginx.terminate()


@pytest.fixture
def open_page(program):
    problems = []

    def note_error(message):
        # A page that reports a bad address has status 400, which the console also mentions.
        if message.type == "error" and "status of 400" not in message.text:
            problems.append(message.text)

    with chromium(program("chromium")) as browser:

        def open_page(url, **options):
            page = browser.new_page(**options)
            page.on("console", note_error)
            page.on("pageerror", lambda error: problems.append(error))
            page.on("dialog", lambda dialog: problems.append(dialog.message))
            page.goto(url)
            return page

        yield open_page
    assert problems == []


@pytest.mark.parametrize("javascript", [True, False])
def test_the_page_by_keyboard_on_a_phone(service, start, open_page, javascript):
    long_name = ".".join(["w" * 50] * 3) + ".test"
    up = start(servers.java(description="§a" + "W" * 200 + wire.HOSTILE, players=PLAYERS))
    page = open_page(
        service(records={f"{long_name} A": ["127.0.0.1"]}).url,
        java_script_enabled=javascript,
        viewport=PHONE,
        color_scheme="dark",
    )
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 19)")

    def look_up(address):
        for _ in range(10):
            if page.locator("#address:focus").count():
                break
            page.keyboard.press("Tab")
        page.keyboard.press("Control+A")
        page.keyboard.insert_text(address)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    look_up("not an address")
    expect(page.get_by_role("alert")).to_contain_text("is not an address")
    look_up(f"{long_name}:{up.port}")
    expect(page.locator(".verdict .pill")).to_have_text("Online")
    expect(page.locator(".motd")).to_contain_text("<script>alert(1)</script>")
    expect(page.locator(".names li")).to_have_text(["player_one"])
    expect(page.get_by_alt_text("The card of")).to_have_js_property("naturalWidth", 610)
    expect(page.get_by_role("button", name="Copy")).to_have_count(8 if javascript else 0)
    look_up(start().address)
    expect(page.locator(".verdict .pill")).to_have_text("Offline")
    expect(page.locator(".finding").first).to_contain_text("Fix: Start the server")
    expect(page.locator(".steps li", has_text="Connect").first).to_contain_text("failed")


def test_the_link_and_the_snippets_work_elsewhere(service, start, open_page):
    server, url = start(udp=servers.raknet()), service().url
    page = open_page(url, permissions=["clipboard-read", "clipboard-write"])
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 243, 239)")
    page.get_by_label("Server address").fill(server.address)
    page.get_by_label("Edition").select_option("bedrock")
    page.get_by_role("button", name="Check").click()
    page.get_by_role("button", name="Copy Page Link").click()
    expect(page.get_by_role("button", name="Copy Page Link")).to_have_text("Copied")
    shared = open_page(page.evaluate("navigator.clipboard.readText()"))
    expect(shared.locator(".motd")).to_have_text("Maple Bedrock")
    expect(shared.get_by_label("Edition")).to_have_value("bedrock")

    # Someone else's site, on another origin, embeds the card and asks for JSON.
    snippet = page.locator("#card-html").input_value().encode()
    site = start(servers.says(wire.http(snippet, headers="Content-Type: text/html\r\n")))
    theirs = open_page(f"http://{site.address}/", viewport=PHONE)
    expect(theirs.locator("a img")).to_have_js_property("naturalWidth", 610)
    assert theirs.evaluate("document.documentElement.scrollWidth") <= 320
    script = """async (url) => {
        const reply = await fetch(url, {headers: {Authorization: "their key"}});
        return [reply.headers.get("X-Cache-Hit"), (await reply.json()).motd];
    }"""
    assert theirs.evaluate(script, page.locator("#report-json").input_value()) == [
        "true",
        "Maple Bedrock",
    ]


def test_check_again_shows_a_server_that_was_started_and_then_stopped(service, start, open_page):
    closed = start()
    page = open_page(f"{service().url}/?address={closed.address}")
    verdict, again = page.locator(".verdict .pill"), page.locator("#again")
    expect(verdict).to_have_text("Offline")
    closed.close()
    server = start(servers.java(), port=closed.port)
    expect(again).to_have_text("Check again")
    expect(page.locator("#age")).to_have_text(re.compile(r"Checked \d+ s ago"))
    again.click()
    expect(verdict).to_have_text("Online")
    expect(page.locator("#doctor")).to_have_count(0)
    server.close()
    expect(again).to_have_text("Check again")
    again.click()
    expect(verdict).to_have_text("Offline")
    expect(page.locator(".finding").first).to_contain_text("nothing listens")


def test_back_shows_the_form_that_belongs_to_the_card(service, start, open_page):
    first, second = (start(servers.java()).address for _ in range(2))
    page = open_page(f"{service().url}/?address={first}")
    page.get_by_label("Server address").fill(second)
    page.get_by_label("Ask Query").check()
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#server")).to_have_text(second)
    page.go_back()
    expect(page.locator("#server")).to_have_text(first)
    expect(page.get_by_label("Server address")).to_have_value(first)
    expect(page.get_by_label("Ask Query")).not_to_be_checked()


def test_the_doctors_link_shows_that_it_is_at_work(service, start, open_page):
    page = open_page(f"{service().url}/?address={start(servers.java()).address}")
    # A page cannot be asked anything once it is being left, so the click itself reads the words.
    click = "link => (link.click(), link.parentNode.querySelector('[role=status]').textContent)"
    assert page.get_by_text("Have the doctor look").evaluate(click) == "The doctor is looking…"
    expect(page.locator("#doctor")).to_be_in_viewport()


def test_a_large_count_leaves_room_for_the_name_on_a_phone(service, start, open_page):
    server = start(servers.java(players={"online": 2_000_000_000, "max": 2_000_000_000}))
    page = open_page(f"{service().url}/?address={server.address}", viewport=PHONE)
    name = page.locator("#server").bounding_box()
    assert name["width"] > 180 and name["height"] < 40
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
