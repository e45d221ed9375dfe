"""What the look-up page says. tests/interop/test_lookup.py has what needs a browser."""

import re
from base64 import b64decode
from html import unescape
from itertools import count
from urllib.parse import quote

import pytest

from pingstone.apps.lookup.questions import likely_address
from tests.support import servers, wire


def text_of(page):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", page)).split())


def verdict(page):
    return re.search(r'class="pill [^"]*">([^<]*)', page)[1]


def field(page, name):
    return unescape(re.search(rf'id="{name}"[^>]* value="([^"]*)"', page)[1])


def picture(page, name):
    return b64decode(re.search(rf'base64,([^"]*)" alt="The {name} of', page)[1])


class Switchable:
    """A server whose condition a test can change."""

    def __init__(self, start, condition):
        self.condition = condition
        self.server = start(
            lambda peer: servers.java(pingstone={"condition": self.condition})(peer)
        )
        self.address = self.server.address


def test_the_page_shows_a_server_or_the_fix_and_keeps_text_as_text(start, service):
    sample = [{"name": "<i>one</i>", "id": wire.UUID}, {"name": wire.HOSTILE, "id": wire.UUID}]
    hostile = servers.java(
        description=wire.HOSTILE,
        version={"name": wire.HOSTILE, "protocol": 1},
        players={"online": 1, "max": 2, "sample": sample},
    )
    server, api = start(hostile), service()
    page = api.get(f"/?address={server.address}&doctor=true").text
    assert "<script>alert" not in page and "<i>" not in page and "\x1b" not in page
    assert "&lt;script&gt;alert" in page and "What the doctor found" in page

    assert "Start the server" in api.get(f"/?address={start().address}").text
    mistyped = api.get("/?address=%22%3E%3Cb%3E")
    assert mistyped.status == 400 and "is not an address" in mistyped.text
    assert "<b>" not in mistyped.text and 'value="&#34;&gt;&lt;b&gt;"' in mistyped.text


def test_a_server_that_has_just_started_is_not_offline_above_green_steps(start, service):
    stopped, api = start(), service(recheck=60)
    assert "offline" in api.get(f"/v1/badge/{stopped.address}").text
    stopped.close()
    start(servers.java(), port=stopped.port)
    page = api.get(f"/?address={stopped.address}").text
    assert verdict(page) == "Online" and "nothing listens" not in page
    assert b"online" in picture(page, "badge")
    # What is embedded elsewhere follows.
    assert picture(page, "badge") == api.get(f"/v1/badge/{stopped.address}").body
    assert picture(page, "card") == api.get(f"/v1/card/{stopped.address}").body


@pytest.mark.parametrize("cached", ["check", "doctor"])
def test_a_server_that_has_just_stopped_is_stopped_all_over_the_page(start, service, cached):
    server, api = Switchable(start, "running"), service(recheck=60)
    assert api.get(f"/v1/{cached}/{server.address}").json["online"]
    server.condition = "stopped"
    page = api.get(f"/?address={server.address}&doctor=true").text
    assert verdict(page) == "Stopped" and "The server is stopped" in page
    assert b"stopped" in picture(page, "badge")


def test_a_server_that_flaps_gets_no_report_that_contradicts_its_verdict(start, service):
    turns = count()

    def flaps(peer):
        servers.java(pingstone={"condition": ("stopped", "starting")[next(turns) % 2]})(peer)

    page = service().get(f"/?address={start(flaps).address}").text
    assert verdict(page) == "Stopped" and "keeps giving different answers" in page
    assert "starting" not in page.replace("restarting", "")


def test_the_doctor_may_reach_a_server_that_a_check_cannot(start, service):
    address = start(udp=servers.raknet()).address
    page = service().get(f"/?address={address}&edition=java").text
    assert verdict(page) == "Offline" and "Join with Bedrock Edition" in page


@pytest.mark.parametrize(("recheck", "expected"), [(60, "Online"), (0, "Maintenance")])
def test_the_page_checks_again_long_before_the_cache_would(start, service, recheck, expected):
    server, api = Switchable(start, "running"), service(recheck=recheck, cache=3600)
    api.get(f"/?address={server.address}")
    server.condition = "maintenance"
    page = api.get(f"/?address={server.address}").text
    assert verdict(page) == expected
    assert re.search(r"Checked (just now|\d+ s ago) Check again", text_of(page))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("IP: play.example.org", "play.example.org"),
        ("IP:play.example.org:25566", "play.example.org:25566"),
        ("play.example.org 25566", "play.example.org:25566"),
        ("host 25566", "host:25566"),
        ("IP: 192.0.2.7, Port: 19133", "192.0.2.7:19133"),
        ("[2001:db8::1] 25566", "[2001:db8::1]:25566"),
        ("Join 1.21.4 at münchen.example.org!", "münchen.example.org"),
        ("play.example.org 26.3", "play.example.org"),
        ("play.example.org 20/100", "play.example.org"),
        ("not an address", None),
        ("a" * 100_000, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_likely_address(typed, expected):
    assert likely_address(typed) == expected


def test_a_malformed_address_keeps_the_form_and_offers_the_likely_one(start, service):
    server, api = start(servers.java()), service()
    reply = api.get(f"/?address=IP:+127.0.0.1+{server.port}&edition=java&query=true")
    assert reply.status == 400 and field(reply.text, "address") == f"IP: 127.0.0.1 {server.port}"
    link = unescape(re.search(r'Did you mean <a href="\./([^"]*)"', reply.text)[1])
    followed = api.get(f"/{link}").text
    assert verdict(followed) == "Online"
    for page in (reply.text, followed):
        assert 'value="true" checked' in page and 'value="java" selected' in page
    assert "Did you mean" not in api.get("/?address=a.test&edition=pocket").text


@pytest.mark.parametrize("form", ["minecraft://{}", "`{}`", "https://{}/", " <{}>, "])
def test_a_pasted_address(start, service, form):
    typed = quote(form.format(start(servers.java()).address))
    assert verdict(service().get(f"/?address={typed}").text) == "Online"


@pytest.mark.parametrize("options", ["", "&doctor=true", "&query=true", "&edition=bedrock"])
def test_a_healthy_bedrock_server_shows_no_fault(start, service, options):
    page = service().get(f"/?address={start(udp=servers.raknet()).address}{options}").text
    assert verdict(page) == "Online" and ('id="doctor"' in page) == ("doctor" in options)
    assert 'class="pill down"' not in page and "server is running" not in page


@pytest.mark.parametrize("script", [None, servers.java(), servers.says(wire.http(b"hello"))])
def test_advice_names_no_flag_and_no_edition_that_was_not_chosen(start, service, script):
    words = text_of(service().get(f"/?address={start(script).address}&doctor=true&query=1").text)
    assert "Fix:" in words and "--" not in words
    assert "Bedrock" not in words.partition("Checked")[2]


def test_a_private_address_is_not_called_offline(start, service):
    address, api = start(servers.java()).address, service(allow_private=False)
    page = api.get(f"/?address={address}&doctor=true").text
    assert verdict(page) == "Not checked" and "only public addresses" in page
    assert "Checked" not in page
    assert "offline" not in page.lower() and "--" not in text_of(page)
    assert "unknown" in api.get(f"/v1/badge/{address}").text
    page = api.get("/?address=missing.test").text
    assert verdict(page) == "Not found" and "Check the spelling" in page


def test_each_picture_in_each_form_and_a_link_that_keeps_the_doctor(start, service):
    address, api = start(servers.java()).address, service()
    page = api.get(f"/?address={address}&edition=java&doctor=true").text
    base = f"http://127.0.0.1:{api.port}/"
    link = f"{base}?address={address}&edition=java"
    assert field(page, "page-link") == f"{link}&doctor=true"
    for name in ("card", "badge"):
        url = f"{base}v1/{name}/{address}?edition=java"
        html = f'<a href="{link.replace("&", "&amp;")}"><img src="{url}" alt="Server status"'
        assert field(page, f"{name}-html").startswith(html)
        assert field(page, f"{name}-markdown") == f"[![Server status]({url})]({link})"
        assert field(page, f"{name}-bbcode") == f"[url={link}][img]{url}[/img][/url]"


def test_a_page_is_one_request_and_a_refusal_keeps_the_form(start, service):
    address, api = start(servers.java()).address, service(rate_limit=1)
    page = api.get(f"/?address={address}&query=true").text
    sources = re.findall(r'<(?:img|script) [^>]*src="([^"]*)"', page)
    assert len(sources) > 3 and all(each.startswith(("data:", "./static/")) for each in sources)
    refusal = api.get(f"/?address={address}&query=true")
    assert refusal.status == 429 and refusal.headers["Retry-After"]
    assert field(refusal.text, "address") == address and 'value="true" checked' in refusal.text
    assert re.search(r"1 requests a minute\. Try again in \d+ (s|min)", text_of(refusal.text))


def test_a_503_says_when_to_try_again(service):
    reply = service({"mc.test": "REFUSED"}).get("/?address=mc.test:1")
    assert reply.status == 503 and field(reply.text, "address") == "mc.test:1"
    assert f"Try again in {reply.headers['Retry-After']} s." in reply.text


def test_an_international_name_is_shown_as_people_write_it(start, service):
    api = service({"xn--mnchen-3ya.test A": ["127.0.0.1"]})
    address = f"münchen.test:{start(servers.java()).port}"
    page = api.get(f"/?address={quote(address)}&doctor=true").text
    assert f'class="name">{address}<' in page and "xn--" not in text_of(page)
    assert address in picture(page, "badge").decode()
    assert "xn--" not in text_of(api.get(f"/?address={quote('köln.test')}").text)
    assert "xn--0.test" in text_of(api.get("/?address=xn--0.test").text)
