import pytest
from playwright.sync_api import expect, sync_playwright

from pingstone import Listing
from pingstone.testing import FakeServer
from tests.support import wire

pytestmark = pytest.mark.interop

expect.set_options(timeout=15_000)


@pytest.fixture
def page(program):
    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page(
            locale="en-GB"
        )
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on(
            "request", lambda r: r.url.startswith("http://127.0.0.1:") or problems.append(r.url)
        )
        yield page
    assert problems == []


def test_the_demo_by_keyboard_and_on_a_phone(daemon, page):
    page.goto(daemon("demo", "--monitor", "--port", 0).url)
    expect(page.locator(".demo")).to_contain_text("Demo")
    expect(page.locator(".servers > li")).to_have_count(4)
    page.get_by_label("Sort by").select_option("name")
    expect(page.locator(".name").first).to_have_text("Creative plots")
    page.get_by_role("searchbox").fill("maple")
    expect(page.locator(".servers > li")).to_have_count(1)
    expect(page.locator(".motd font").first).to_have_css("color", "rgb(255, 190, 60)")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Maple Hollow")
    expect(page.locator(".names li").first).to_have_text("player_1")
    page.get_by_role("link", name="Month").click()
    expect(page.locator("canvas")).to_have_count(2)
    assert int(page.locator("#history[data-points]").get_attribute("data-points")) > 700
    page.get_by_role("button", name="Dark theme").click()
    page.set_viewport_size({"width": 340, "height": 700})
    for _ in ("server", "list"):
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 19)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.locator(".brand").click()


def test_it_updates_by_itself_keeps_the_focus_and_shows_text_as_text(daemon, page, tmp_path):
    with FakeServer(Listing("Before")) as server:
        (tmp_path / "list").write_text(server.address)
        page.goto(
            daemon(
                "monitor",
                tmp_path / "list",
                "--db",
                tmp_path / "db",
                "--port",
                0,
                "--interval",
                0.3,
            ).url
        )
        expect(page.locator(".motd")).to_have_text("Before")
        page.locator(".name a").focus()
        server.listing = Listing(wire.HOSTILE + "<img src=x onerror=alert(1)>")
        expect(page.locator(".motd")).to_contain_text("<img src=x")
        expect(page.locator(".name a")).to_be_focused()
    expect(page.locator(".count")).to_have_text("Offline")
    page.keyboard.press("Enter")
    expect(page.locator(".outages td").last).to_contain_text("refused")


def test_the_list_needs_no_javascript(daemon, page):
    plain = page.context.browser.new_page(java_script_enabled=False)
    plain.goto(daemon("demo", "--monitor", "--port", 0).url + "/?per_page=3")
    plain.get_by_role("link", name="Next").click()
    expect(plain.locator(".name")).to_have_text(["Creative plots"])
