"""The dashboard in a real browser."""

import itertools
import json
import re
import resource
import shutil
import signal
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from pingstone import Listing
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.uptime import Cause, Outage
from pingstone.report import Report
from pingstone.testing import FakeServer
from tests.support import commands, servers, wire
from tests.support.browser import chromium, clusters, contrast, ink
from tests.support.minetrack import write_minetrack
from tests.support.site import Site

pytestmark = pytest.mark.interop

expect.set_options(timeout=20_000)

HOUR, DAY = 3600, 86_400
TODAY = int(time.time()) // DAY * DAY
PHONE = {"width": 340, "height": 700}
LONG = "Averylongwordwithoutanybreak" * 4
STALE = re.compile("stale")


@pytest.fixture(scope="module")
def browser():
    # Where Chromium is missing, the `program` fixture of `page` skips or fails the test.
    if not shutil.which("chromium"):
        yield None
        return
    with chromium(shutil.which("chromium")) as browser:
        yield browser


@pytest.fixture
def page(program, browser):
    program("chromium")
    problems = []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    with browser.new_context(locale="en-GB", timezone_id="UTC") as context:
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or problems.append(r.url))
        yield page
    assert problems == []


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def live(site):
    """A monitor of one server, `live.server`, that a test may change."""
    with FakeServer(Listing("Before", players=["Alex"])) as site.server:
        site.write_list({"name": "Lobby", "address": site.server.address})
        site.url = site.start().url
        site.server_url = f"{site.url}/servers/{site.id_of('Lobby')}"
        yield site


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """A monitor with a past and with ugly data, which tests only read."""
    with ExitStack() as stack:

        def start(*scripts):
            return stack.enter_context(closing(servers.Server(*scripts))).address

        def fake(*arguments, **options):
            return stack.enter_context(FakeServer(Listing(*arguments, **options))).address

        colors = "".join(f"§{code}{code}" for code in "0123456789abcdef")
        addresses = {
            "Lobby 10": start(servers.java()),
            "lobby 2": start(servers.java()),
            "Evenings": start(),
            "Steady": start(servers.java()),
            "Asleep": fake(condition="sleeping"),
            LONG: fake(f"{colors} {LONG}\nand a second line that is long as well, to the end"),
            "Never": start(),
        }
        site = stack.enter_context(Site(tmp_path_factory.mktemp("network")))
        site.write_list(
            {"name": "Lobby 10", "address": addresses["Lobby 10"], "group": "Hubs"},
            {"name": "Steady", "address": addresses["Steady"], "color": "#cc2288"},
            {
                "name": "lobby 2",
                "address": addresses["lobby 2"],
                "group": "Hubs",
                "timeout": "soon",
            },
            *({"name": name, "address": addresses[name]} for name in ("Evenings", "Asleep", LONG)),
            {"name": "Never", "address": addresses["Never"]},
            {"name": "Again", "address": addresses["Never"]},
            {"name": "Broken", "address": "not an address"},
            {
                "name": "Planned",
                "address": start(),
                "maintenance": "2020-01-01 00:00 to 2999-01-01 00:00 UTC",
            },
        )

        hours = range(TODAY - 30 * DAY, TODAY, HOUR)
        # It is up from 19:05 to 19:55 each day, with 40 players, so that hour's mean is 33.3.
        evenings = [
            Sums(at, 3000, 600, 1, 9, 1, 40, 40) if at % DAY == 19 * HOUR else Sums(at, 0, HOUR)
            for at in hours
        ]
        site.add_past(addresses["Evenings"], evenings)
        # It misses one check every other hour, which is 99.6%. Its mean is 6 and its peak 24.
        missed = [30 * (index % 2) for index in range(len(hours))]
        steady = [
            Sums(at, HOUR - down, down, 1, 9, 1, 6, 24)
            for at, down in zip(hours, missed, strict=True)
        ]
        began = TODAY - DAY
        causes = [Cause(began, "timeout", "it was silent"), Cause(began + 60, "refused", LONG)]
        outages = [
            Outage(began - n * HOUR, began - n * HOUR + 30, "dns", "") for n in range(1, 130)
        ]
        outages.append(Outage(began, began + 300, "timeout", "it was silent", causes))
        site.add_past(addresses["Steady"], steady, outages=outages)
        answer = Report(address="", online=True, condition="running", players_online=3)
        earlier = [(time.time() - 1800 + seconds, answer) for seconds in range(0, 300, 2)]
        site.add_past(addresses["Lobby 10"], checks=earlier)

        site.url = site.start("--title", f"The status of {LONG}", interval=1).url
        site.addresses = addresses
        site.page_of = lambda name: f"{site.url}/servers/{site.id_of(name)}"
        yield site


def refresh(page):
    """A page updates itself at once when its tab comes back into view."""
    page.evaluate(
        """new Promise((done) => {
          addEventListener("refreshed", done, { once: true });
          document.dispatchEvent(new Event("visibilitychange"));
        })"""
    )


def top_of(page, selector):
    """Where an element is on the screen. A notice above may change the scroll offset, not this."""
    return page.locator(selector).bounding_box()["y"]


def query(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def figures(page):
    return json.loads(page.locator("#figures").get_attribute("data-json"))


def row(page, name):
    return page.locator(".servers > li", has=page.get_by_role("link", name=name, exact=True))


# Stale must not look live


def test_a_suspended_monitor_stops_looking_healthy(live, page):
    page.set_viewport_size(PHONE)
    page.goto(live.server_url)
    expect(page.locator("#freshness")).to_have_text(re.compile(r"Checked \d+ s ago"))
    page.mouse.wheel(0, 5000)
    live.running.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#freshness")).to_have_text(re.compile(r"Out of date · checked \d+ s"))
        assert page.evaluate("scrollY") > 500
        expect(page.locator("#freshness")).to_be_in_viewport()
        expect(page.locator("#now")).to_have_css("filter", "grayscale(1)")
        for moment in (".latency", ".names", ".count b"):
            expect(page.locator(moment)).to_be_hidden()
    finally:
        live.running.process.send_signal(signal.SIGCONT)
    expect(page.locator("html")).not_to_have_class(STALE)
    expect(page.locator(".names")).to_have_text("Alex")


def test_a_reply_slower_than_the_refresh_is_shown_with_its_true_age(live, page):
    hours = itertools.count(1)
    began = time.time()

    def delay(route):
        response = route.fetch()
        if not route.request.is_navigation_request():
            page.clock.set_fixed_time(began + next(hours) * 3 * HOUR)
        route.fulfill(response=response)

    page.route(f"{live.url}/", delay)
    page.goto(live.url)
    live.server.listing = Listing("After")
    expect(page.locator(".motd")).to_have_text("After")
    expect(page.locator("#freshness")).to_contain_text(re.compile(r"checked \d h ago"))
    page.unroute_all(behavior="ignoreErrors")


def test_selected_text_and_the_focus_outlast_updates(live, page):
    page.goto(live.url)
    page.locator(".name a").focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('.address'))")
    live.server.listing = Listing(wire.HOSTILE + "<img src=x onerror=alert(1)>")
    expect(page.locator(".motd")).to_contain_text("<img src=x")
    assert page.evaluate("getSelection().toString()") == live.server.address
    expect(page.locator(".name a")).to_be_focused()


def test_back_shows_the_present(live, page):
    page.goto(live.url)
    page.get_by_role("link", name="Lobby").click()
    live.server.listing = Listing("After")
    expect(page.locator("#now .motd")).to_have_text("After")
    page.go_back()
    assert page.locator(".motd").inner_text() == "After"


def test_what_a_restarted_monitor_has_not_checked_is_not_shown_as_current(site, start, page):
    server = start(lambda peer: server.script(peer))
    sample = [{"name": "Alex", "id": wire.UUID}]
    server.script = servers.java(players={"online": 1, "max": 5, "sample": sample})
    site.write_list({"name": "Lobby", "address": server.address})
    site.start()
    key = site.id_of("Lobby")
    site.stop()
    server.script = servers.silent
    running = site.start("--timeout", 60, wait_for_checks=False)
    page.goto(f"{running.url}/servers/{key}")
    expect(page.locator(".condition")).to_have_text("Unknown")
    expect(page.locator(".latency")).to_have_text("–")
    assert "Alex" not in page.content() + running.text("/api/servers")


def test_an_overdue_check_hides_its_rows_figures(site, start, page):
    server = start(lambda peer: server.script(peer))
    server.script = servers.java()
    site.write_list(
        {"name": "Hung", "address": server.address, "timeout": 300},
        {"name": "Dead", "address": start().address},
    )
    page.goto(site.start("--timeout", 0.5).url)
    server.script = servers.silent
    expect(row(page, "Hung")).to_contain_text("Its check is overdue")
    expect(row(page, "Hung").locator(".count b")).to_be_hidden()
    expect(row(page, "Hung").locator(".plate")).to_have_css("filter", "grayscale(1)")


# Charts


@pytest.mark.parametrize(("range_name", "days"), [("week", 6), ("month", 29)])
def test_an_hour_a_day_is_a_mark_each_day(network, page, range_name, days):
    page.goto(f"{network.page_of('Evenings')}?range={range_name}")
    # In between, the line runs along the floor, since nobody is on a server that is down.
    marks = clusters(x for x, y, _ in ink(page, "#players-chart", "--up") if y < 150)
    assert days <= marks <= days + 1


def test_downtime_is_drawn_in_proportion_on_a_phone(network, page):
    def share_of_red(name):
        page.goto(f"{network.page_of(name)}?range=month")
        red, green = (len(ink(page, "#availability-chart", tone)) for tone in ("--down", "--up"))
        return red / (red + green)

    page.set_viewport_size(PHONE)
    assert 0 < share_of_red("Steady") < 0.06
    expect(page.locator("#history")).to_contain_text("99.58%")
    assert share_of_red("Evenings") > 0.9


def test_the_mean_and_the_peak_are_both_drawn_and_named(network, page):
    page.goto(f"{network.page_of('Steady')}?range=week")
    expect(page.locator(".legend").first).to_contain_text("Mean of each hour")
    page.locator("#players-chart .u-over").hover()
    tooltip = page.locator("#players-chart .tooltip")
    expect(tooltip).to_contain_text("Peak players24Mean players6")
    drawn = [(y, alpha) for x, y, alpha in ink(page, "#players-chart", "--up") if x == 300]
    top, floor = min(drawn)[0], 230 - 28
    mean = max(drawn, key=lambda pixel: pixel[1])[0]
    assert (floor - top) / (floor - mean) == pytest.approx(24 / 6, rel=0.1)


def test_the_small_chart_neither_stretches_nor_joins(network, page):
    page.goto(network.url)

    def line(name):
        return row(page, name).locator(".spark .line")

    assert line("lobby 2").evaluate("path => path.getBBox().x") > 100
    assert line("Lobby 10").get_attribute("d").count("M") == 2


def test_zooming_by_dragging_and_back(network, page):
    page.goto(f"{network.page_of('Steady')}?range=month")
    month = figures(page)
    box = page.locator("#players-chart .u-over").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 50, steps=3)
    page.mouse.up()
    expect(page.locator(".ranges [aria-current]")).to_have_count(0)
    zoomed = figures(page)
    assert zoomed["start"] == pytest.approx(month["start"] + 15 * DAY, abs=3 * HOUR)
    assert zoomed["end"] - zoomed["start"] == pytest.approx(3 * DAY, abs=3 * HOUR)
    page.go_back()
    expect(page.locator(".ranges [aria-current]")).to_have_text("Month")


def test_zooming_with_a_finger(network, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{network.url}/compare?range=month")
    chart = page.locator(".u-over")
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    devtools = page.context.new_cdp_session(page)
    for kind, offsets in (("Start", [50]), ("Move", [100]), ("Move", [150]), ("End", [])):
        points = [{"x": box["x"] + offset, "y": box["y"] + 100} for offset in offsets]
        devtools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(page.locator(".ranges [aria-current]")).to_have_count(0)
    seconds = int(query(page)["to"]) - int(query(page)["from"])
    assert seconds == pytest.approx(30 * DAY * 100 / box["width"], rel=0.05)


def test_a_span_by_dates_and_its_download(network, page):
    page.goto(network.page_of("Steady"))
    for label, day in (("From", TODAY - 10 * DAY), ("To", TODAY - 9 * DAY)):
        page.get_by_label(label, exact=True).fill(f"{datetime.fromtimestamp(day, UTC):%F}")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".ranges [aria-current]")).to_have_count(0)
    assert figures(page)["means"] == [6] * 48
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + 48


def test_busy_hours_are_in_the_readers_zone(network, browser, page):
    page.goto(network.page_of("Evenings"))
    expect(page.locator("#busy")).to_contain_text("at 19:00, with 33 players")
    expect(page.locator(".busy .level-8")).to_have_count(7)
    with closing(browser.new_page(timezone_id="Asia/Tokyo")) as tokyo:
        tokyo.goto(network.page_of("Evenings"))
        expect(tokyo.locator("#busy")).to_contain_text("at 04:00")


def test_the_strip_of_90_days(network, page):
    page.goto(network.page_of("Steady"))
    days = page.locator(".strip title").all_text_contents()
    assert len(days) == 90 and days[0].endswith("nothing is known")
    assert days[-2].endswith("99.58% uptime, down for 6 min")


# The comparison


def test_the_url_remembers_the_toggles(network, page):
    page.goto(f"{network.url}/compare?range=week")
    steady = page.locator(".compared tr", has_text="Steady")
    expect(steady.locator("td").nth(1)).to_contain_text("24")
    expect(page.locator("#line-total td").nth(1)).to_contain_text("39")
    page.evaluate("document.body.style.setProperty('--listed', '#cc2288')")
    assert len(ink(page, "#compare-chart", "--listed")) > 500

    page.get_by_label("Steady").uncheck()
    expect(page.locator("#line-total td").nth(1)).to_contain_text("33")
    assert ink(page, "#compare-chart", "--listed") == []
    page.get_by_label("Total", exact=True).uncheck()
    page.get_by_role("link", name="Month").click()
    page.reload()
    expect(page.locator(".toggles input:not(:checked)")).to_have_count(2)
    assert query(page)["range"] == "month"
    page.get_by_role("link", name="None").click()
    expect(page.locator(".toggles input:checked")).to_have_count(0)


def test_three_years_from_minetrack(daemon, start, page, tmp_path):
    source, listed = write_minetrack(tmp_path, servers=4, days=1095, step=3600, port=start().port)
    database = tmp_path / "history.db"
    imported = commands.run("history", "import", source, "--list", listed, "--db", database)
    assert imported.returncode == 0, imported.stderr
    page.goto(daemon("monitor", listed, "--db", database, "--port", 0).url + "/compare?range=all")
    colors = [server["color"].lower() for server in json.loads(listed.read_text())]
    assert [line["color"] for line in figures(page)["lines"]] == [None, *colors]
    assert len(figures(page)["times"]) == pytest.approx(1095 / 7, abs=1)
    page.locator(".u-over").hover()
    expect(page.locator(".tooltip strong")).to_contain_text("–")
    for width in (1280, 340):
        page.set_viewport_size({"width": width, "height": 800})
        page.reload()
        total = {x for x, _, alpha in ink(page, "#compare-chart", "--text") if alpha > 100}
        assert len(total) > 0.9 * page.locator(".u-over").bounding_box()["width"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width


# Outages


def test_an_outage_that_spans_a_restart_is_one(site, start, page):
    site.write_list({"name": "Dead", "address": start().address})
    site.start()
    page.goto(f"{site.start().url}/servers/{site.id_of('Dead')}")
    expect(page.locator(".outages tbody tr")).to_have_count(1)
    expect(page.locator(".outages tbody")).to_contain_text("so far")


def test_every_outage_and_every_cause_can_be_read(network, page):
    page.goto(network.page_of("Steady"))
    expect(page.locator(".outages tbody tr").first).to_contain_text("silent after 1 min refused")
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#outages")).to_contain_text("11 to 20 of 130")
    expect(page.locator("#outages")).to_be_in_viewport()


def test_sleeping_is_no_outage_and_never_answering_is_said(network, page):
    page.goto(network.page_of("Asleep"))
    expect(page.locator(".condition")).to_have_text("Sleeping")
    expect(page.locator("#outages")).to_contain_text("None seen")
    page.goto(network.page_of("Never"))
    expect(page.locator("#now")).to_contain_text("It has never answered")


# Refreshes and history


def test_a_refresh_loses_no_click(live, page):
    page.goto(live.url)
    page.get_by_role("link", name="Lobby").hover()
    page.mouse.down()
    live.server.listing = Listing("After")
    expect(page.locator(".motd")).to_have_text("After")
    page.mouse.up()
    expect(page.locator("h1")).to_have_text("Lobby")


def test_a_refresh_leaves_the_view_alone(network, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{network.url}/?sort=latency")
    page.locator("#list-problems summary").click()
    page.evaluate("scrollTo(0, 900)")
    before = top_of(page, "#servers")
    refresh(page)
    assert top_of(page, "#servers") == pytest.approx(before, abs=1)
    # An hour passes, as when a laptop wakes, and the notice of that is put in above the view.
    page.route("**/*", lambda route: route.abort())
    page.clock.set_fixed_time(time.time() + HOUR)
    expect(page.locator("html")).to_have_class(STALE)
    assert top_of(page, "#servers") == pytest.approx(before, abs=1)
    expect(page.locator("#list-problems li").first).to_be_visible()


def test_back_undoes_a_search_and_a_sort(network, page):
    page.goto(network.url)
    page.get_by_role("searchbox").fill("lobby")
    expect(page.locator("#matches")).to_have_text("2 servers of 8 match. Show all")
    page.get_by_label("Sort by").select_option("name")
    expect(page.locator(".name")).to_have_text(["lobby 2", "Lobby 10"])
    page.go_back()
    expect(page.locator(".name")).to_have_text(["Lobby 10", "lobby 2"])
    expect(page.get_by_label("Sort by")).to_have_value("list")
    page.go_back()
    expect(page.locator(".name")).to_have_count(8)
    expect(page.get_by_role("searchbox")).to_have_value("")


# On a phone

CUT_OFF = """() => {
  const all = document.querySelectorAll("main :is(.name, .motd, .address, .count, td, dd, th)");
  const isCut = (e) => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1;
  return [...all].filter((each) => each.clientWidth && isCut(each)).map((each) => each.textContent);
}"""


def test_nothing_is_cut_or_overflows(network, page):
    page.set_viewport_size(PHONE)
    for url in (network.url, f"{network.url}/compare", *map(network.page_of, (LONG, "Steady"))):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.evaluate(CUT_OFF) == [], url


def test_choosing_a_range_does_not_jump(network, page):
    page.set_viewport_size(PHONE)
    page.goto(network.page_of("Steady"))
    page.locator(".ranges").evaluate("tabs => tabs.scrollIntoView({ block: 'center' })")
    before = top_of(page, ".ranges")
    page.get_by_role("link", name="Year").click()
    expect(page.locator(".ranges [aria-current]")).to_have_text("Year")
    assert page.evaluate("scrollY") > 0 and top_of(page, ".ranges") == pytest.approx(before, abs=1)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_colour_of_a_motd_can_be_read(network, page, theme):
    page.emulate_media(color_scheme=theme)
    page.goto(network.page_of(LONG))
    background = page.locator(".plate").evaluate("each => getComputedStyle(each).backgroundColor")
    colors = page.locator("font").evaluate_all("all => all.map((e) => getComputedStyle(e).color)")
    assert len(colors) >= 16
    assert min(contrast(color, background) for color in colors) >= 4.5


# The list, and what goes wrong


def test_the_list_shows_groups_addresses_and_problems(network, page):
    page.goto(f"{network.url}/?page=6")
    expect(page.locator("#pages")).to_have_count(0)
    expect(page.locator(".group").first).to_have_text("Hubs 2 of 2 online · 6 players")
    expect(row(page, "Steady")).to_contain_text(network.addresses["Steady"])
    expect(row(page, "lobby 2").locator(".problem")).to_contain_text("soon")
    expect(row(page, "Planned").locator(".condition")).to_have_text("Maintenance")
    expect(page.locator(".tally .pill")).to_have_text(
        ["2 offline", "1 in maintenance", "1 sleeping"]
    )
    page.get_by_text("The list has 3 problems").click()
    expect(page.locator("#list-problems b")).to_have_text(["Line 4:", "Line 9:", "Line 10:"])
    page.get_by_role("link", name="Planned").click()
    expect(page.locator("#now")).to_contain_text("planned maintenance until 1 Jan 2999")


def test_an_emptied_list_is_said_and_the_last_good_one_stays(live, page):
    page.goto(live.url)
    live.list.write_text("")
    expect(page.locator("#trouble-list")).to_be_visible()
    expect(page.locator(".name")).to_have_text("Lobby")
    assert [trouble["kind"] for trouble in live.running.json("/health")["troubles"]] == ["list"]
    assert 'pingstone_monitor_trouble{kind="list"} 1' in live.running.text("/metrics")


def test_a_silent_resolver_is_said_and_blames_no_server(site, start, page):
    site.write_list(*({"address": f"mc{number}.test"} for number in range(3)))
    resolver = start(udp=lambda _: ())
    running = site.start("--dns", resolver.address, "--timeout", 0.5, wait_for_checks=False)
    page.goto(running.url)
    expect(page.locator("#trouble-resolver")).to_be_visible()
    expect(page.locator(".condition")).to_have_text(["Unknown"] * 3)
    assert running.json("/health")["healthy"] is False
    assert 'pingstone_monitor_trouble{kind="resolver"} 1' in running.text("/metrics")


def test_running_out_of_descriptors_is_said(live, page):
    def fetch(path):
        return page.evaluate("(path) => fetch(path).then((reply) => reply.text())", path)

    # The monitor can then accept no connection, so all this goes over the browser's open ones.
    page.goto(live.url)
    pid = live.running.process.pid
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    try:
        expect(page.locator("#refusal")).to_contain_text("Too many open files")
        assert "machine" in [each["kind"] for each in json.loads(fetch("health"))["troubles"]]
        assert 'pingstone_monitor_trouble{kind="machine"} 1' in fetch("metrics")
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
    expect(page.locator("#refusal")).to_be_hidden()


def test_a_deleted_database_is_said(live, page):
    page.goto(live.url)
    live.db.unlink()
    expect(page.locator("#trouble-storage")).to_be_visible()
    expect(page.locator("h1")).to_have_text("The server is online")


def test_errors_are_real_pages(live, start, page):
    page.goto(live.server_url)
    live.write_list({"name": "Other", "address": start().address})
    expect(page.locator(".error")).to_contain_text("removed from the list")
    for path, words in {
        "/servers/nope": "no server in the list has this id",
        "/a/b/c": "There is nothing here",
        "/?sort=size": "sort must be one of",
    }.items():
        assert page.goto(live.url + path).status in (400, 404)
        expect(page.locator(".error")).to_contain_text(words)
        expect(page.locator(".error")).to_have_css("display", "grid")
    page.get_by_role("link", name="front page").click()
    expect(page.locator(".name")).to_have_text("Other")
    page.goto(f"{live.url}/api/servers/nope/badge.svg")
    expect(page.locator("svg")).to_contain_text("unknown")


# The status page for players


@pytest.fixture
def public_url(site, start):
    crowd = servers.java(players={"online": 123_456, "max": 200_000})
    site.write_list(
        {"name": "Hypergiant network", "address": start(crowd).address, "group": "Old"}
        | {"join": "play.example.org", "maintenance": "2998-07-05 02:30-03:00 UTC"}
    )
    site.start("--public-port", 0)
    return site.public.url


@pytest.mark.parametrize("has_clipboard", [True, False], ids=["https", "http"])
def test_the_address_and_the_badge_can_be_copied(public_url, page, has_clipboard):
    def copied(what):
        page.get_by_role("button", name=f"Copy the {what}").click()
        expect(page.get_by_role("button", name=f"Copy the {what}")).to_have_text("Copied")
        return page.evaluate("realClipboard.readText()")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.add_init_script("window.realClipboard = navigator.clipboard")
    if not has_clipboard:
        page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto(public_url)
    assert copied("address") == "play.example.org"
    page.get_by_role("link", name="Hypergiant").click()
    page.wait_for_load_state()
    assert copied("Markdown").endswith(f"/badge.svg)]({page.url})")


@pytest.mark.parametrize(
    ("zone", "start_time"),
    [("America/Los_Angeles", "4 Jul 2998, 19:30"), ("Asia/Tokyo", "5 Jul 2998, 11:30")],
    ids=["west", "east"],
)
def test_a_coming_window_is_in_the_readers_time(public_url, browser, page, zone, start_time):
    with closing(browser.new_page(locale="en-GB", timezone_id=zone)) as reader:
        reader.goto(public_url)
        expect(reader.locator("#announcements")).to_contain_text(f"{start_time}, for 30 min")


def test_a_large_count_leaves_the_name_its_line(public_url, page):
    page.set_viewport_size(PHONE)
    for path, name in (("/", ".name"), ("/compare", ".compared a")):
        page.goto(public_url + path)
        assert page.locator(name).bounding_box()["height"] < 30


def test_a_filter_on_a_renamed_group_can_be_cleared(site, public_url, page):
    page.goto(f"{public_url}/?group=Old")
    site.list.write_text(site.list.read_text().replace("Old", "New"))
    expect(page.locator(".name")).to_have_count(0)
    expect(page.get_by_label("Group")).to_have_value("Old")
    page.get_by_label("Group").select_option("All groups")
    expect(page.locator(".name")).to_have_count(1)


# The demo


def test_the_demo_from_its_first_second_by_keyboard(daemon, page):
    url = daemon("demo", "--monitor", "--port", 0).url
    page.goto(url)
    expect(page.locator(".condition")).to_have_text(["Sleeping", "Offline"])
    expect(page.locator(".demo")).to_contain_text("Demo")
    expect(page.locator(".behind")).to_have_count(3)
    expect(page.locator(".suggestion")).to_have_count(0)
    page.get_by_role("link", name="See the public site").click()
    expect(page.locator("h1")).to_have_text("All 6 servers are online")
    expect(page.locator(".player-note")).to_have_count(1)
    page.goto(url)
    page.get_by_role("searchbox").fill("creative")
    expect(page.locator(".servers > li")).to_have_count(1)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Creative plots")
    expect(page.locator(".outages tbody tr")).to_have_count(4)
    page.get_by_role("button", name="Dark theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 19)")


def test_the_list_needs_no_javascript(network, browser, page):
    with closing(browser.new_page(java_script_enabled=False)) as plain:
        plain.goto(f"{network.url}/?per_page=7")
        plain.get_by_role("link", name="Next").click()
        expect(plain.locator(".name")).to_have_text(["Planned"])
        expect(plain.locator("#freshness")).to_contain_text("UTC")
