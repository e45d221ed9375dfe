"""A caption, its chart, the table, the download and the API all come from the same points."""

import asyncio
import html
import json
import random
import re
from types import SimpleNamespace

import pytest

from pingstone._common.formatting import percent
from pingstone.apps.monitor.behind import link
from pingstone.apps.monitor.checking.server_list import ListState
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.site import snapshot
from pingstone.apps.monitor.site.app import build_app
from pingstone.apps.monitor.site.sparklines import sparkline
from pingstone.apps.monitor.storage import access, export, reader
from pingstone.apps.monitor.storage.schema import DAY, HOUR, MINUTE
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.uptime import AVAILABILITIES
from pingstone.server import ListedServer
from tests.support.history import SERVERS, START, Bench, down, up

MIDNIGHT = START // DAY * DAY
ZONES = ("UTC", "America/Los_Angeles", "Asia/Tokyo", "Asia/Kathmandu")


class Visited(Bench):
    """A bench with the monitor's real site in front of it, on the bench's clock."""

    def get(self, url, zone="UTC"):
        if self.app is None:
            targets = {target.id: target for target in self.targets}
            link(targets)
            config = MonitorConfig(interval=self.interval)
            recorder = SimpleNamespace(
                config=config,
                path=self.path,
                targets=targets,
                troubles=(),
                watching_since=0,
                stale_before=int,
                list_state=ListState(),
            )
            self.app = build_app(config, recorder, public=False)
        path, _, query = url.replace("ID", self.targets[0].id).partition("?")
        scope = {"type": "http", "method": "GET", "path": path, "raw_path": path.encode()}
        scope |= {"query_string": query.encode(), "headers": [(b"time-zone", zone.encode())]}
        sent = []

        async def send(message):
            sent.append(message)

        asyncio.run(self.app(scope, lambda: asyncio.Event().wait(), send))
        assert sent[0]["status"] == 200
        return b"".join(message.get("body", b"") for message in sent).decode()

    def restart(self):
        super().restart()
        self.app = None

    def add_days(self, place, days, players, down_seconds=0):
        sums = [
            Sums(MIDNIGHT - n * DAY, DAY - down_seconds, down_seconds, 1, 9, 1, players, players)
            for n in days
        ]
        self.writer.add_sums(self.targets[place].id, DAY, sums)


@pytest.fixture
def new_bench(tmp_path, monkeypatch):
    made = []

    def new_bench(**options):
        made.append(bench := Visited(tmp_path / "history.db", **options))
        for module in (reader, export, snapshot):
            monkeypatch.setattr(module, "time", lambda: bench.now)
        return bench

    yield new_bench
    made[0].close()


@pytest.fixture
def bench(new_bench):
    return new_bench()


def found(pattern, page):
    match = re.search(pattern, page, re.DOTALL)
    return match and html.unescape(match[1])


def chart(page):
    return json.loads(found(r"data-json='(.*?)'", page))


def caption(page):
    return found(r"<h3>Uptime <b>(.*?)</b>", page), found(r"\(highest (\d+)\)", page)


def words(page, element_id, end):
    markup = found(rf'id="{element_id}[^>]*>(.*?)</{end}>', page)
    return " ".join(re.sub("<.*?>", " ", markup).split())


def download(bench, page):
    url = found(r'href="\.+(/api/[^"]*format=jsonl)"', page)
    return [json.loads(line) for line in bench.get(url).splitlines()]


def caption_of(points):
    up_, down_ = (sum(point[f"{kind}_seconds"] for point in points) for kind in ("up", "down"))
    peaks = [point["players_peak"] for point in points if point["players_peak"] is not None]
    uptime = percent(round(up_ / (up_ + down_), 6)) if up_ + down_ else None
    return uptime, str(max(peaks)) if peaks else None


def live_at_random(bench, chance):
    """Runs of each kind of answer, with restarts. Return when it was seen running."""
    truth = []
    for _ in range(25):
        if chance.random() < 0.2:
            bench.now += chance.choice((5, 400, 5 * HOUR))
            bench.restart()
        outcome = chance.choice(
            [down(), down("local"), up(3, "maintenance"), up(0, "sleeping")]
            + [up(chance.randrange(50)) for _ in range(3)]
        )
        count = chance.choice((1, 2, 15))
        bench.see(*[(outcome, up(chance.randrange(50)))] * count)
        if outcome["condition"] == "running":
            truth.append((bench.now - (count - 1) * bench.interval, bench.now))
    return truth


@pytest.mark.parametrize("seed", range(8))
def test_every_figure_of_a_span_comes_from_the_same_points(new_bench, seed):
    chance = random.Random(seed)
    bench = new_bench(interval=(7.3, 30, 301, 1000)[seed % 4], now=START + chance.uniform(0, DAY))
    began, seen_running = bench.now, live_at_random(bench, chance)
    bench.now += chance.uniform(0, bench.interval)
    queries = [f"range={name}" for name in ("hour", "day", "week", "all")]
    for first, last in chance.sample(seen_running, 3):
        queries.append(
            f"from={first - chance.choice((0, 70, HOUR, 3 * DAY)):.3f}&to={last + 1:.3f}"
        )

    for query in queries:
        page = bench.get(f"/servers/ID?{query}", chance.choice(ZONES))
        figures, rows = chart(page), download(bench, page)
        points = json.loads(bench.get(f"/api/servers/ID/history?{query}"))["points"]
        assert [{key: row[key] for key in points[0]} for row in rows] == points
        assert caption(page) == caption_of(points)
        bars = list(filter(None, figures["bars"]))
        for kind in AVAILABILITIES:
            assert [bar[kind] for bar in bars] == [point[f"{kind}_seconds"] for point in points]
        for bar in bars:
            assert sum(bar[kind] for kind in AVAILABILITIES) <= bar["end"] - bar["start"] + 0.01
        drawn = figures["peaks" if figures["step"] else "means"]
        assert max(filter(None, drawn), default=0) == int(caption(page)[1] or 0)

        compared = bench.get(f"/compare?{query}&measure=peak&show=ID", chance.choice(ZONES))
        assert download(bench, compared) == rows
        in_table = found(r'id="line-\w+">.*?</td>\s*<td>\s*(\d*)', compared)
        assert (in_table or None) == caption(page)[1]
        assert max(filter(None, chart(compared)["lines"][0]["values"]), default=0) == int(
            in_table or 0
        )

        if query == "range=day":
            listed = json.loads(bench.get("/api/servers/ID"))
            assert percent(listed["uptime"]) == found("Uptime, 24 h</dt><dd>(.*?)<", page)
            assert percent(listed["uptime"]) == (caption(page)[0] or percent(None))
            with bench.reader() as opened:
                assert opened.uptimes()[listed["id"]] == listed["uptime"]

    # Every resolution holds the same seconds, and none that nobody watched.
    totals = []
    for step in (0, 5 * MINUTE, HOUR, DAY):
        points = bench.read("history", reader.Timespan(began // DAY * DAY, bench.now, step))
        totals.append([sum(each) for each in zip(*(p.seconds for p in points), strict=True)])
    assert all(total == pytest.approx(totals[0], abs=0.2) for total in totals)
    assert sum(last - first for first, last in seen_running) <= totals[0][0] + 0.1
    assert sum(totals[0]) <= bench.now - began
    in_outages = sum(outage["seconds"] for outage in bench.read("outages"))
    assert in_outages == pytest.approx(totals[0][1], abs=0.2)


def test_the_day_has_the_outage_and_the_peak_of_its_first_hour(new_bench):
    bench = new_bench(interval=60, now=START - DAY)
    bench.see(*[up(120)] * 40, up(190), *[down()] * 14, *[up(120)] * (23 * 60 + 6))
    page = bench.get("/servers/ID")
    assert caption(page) == caption_of(download(bench, page)) == ("99.02%", "190")
    assert "99.02%" in words(page, "now", "section") and "99.02%" in bench.get("/")


def test_a_zoom_has_none_of_an_outage_beside_it_and_all_of_one_around_it(new_bench):
    bench = new_bench(interval=36)
    bench.see(up(), down(), *[up()] * 6)
    assert caption(bench.get(f"/servers/ID?from={START + 110}&to={START + 280}"))[0] == "100%"
    assert caption(bench.get(f"/servers/ID?from={START + 80}&to={START + 100}"))[0] == "0%"


def test_an_outage_lasts_only_as_long_as_it_was_seen(new_bench):
    bench = new_bench(interval=5)
    bench.see(up(), *[down()] * 4)
    bench.now += 8 * MINUTE - 5
    bench.restart()
    bench.see(up(), up())
    page = bench.get("/servers/ID")
    assert "15 s seen 8 min not watched" in words(page, "outage-", "tr")
    first = chart(page)["bars"][0]
    assert (first["end"] - first["start"], first["up"], round(first["down"])) == (300, 5, 15)
    hour = bench.read("history", "hour")
    with bench.reader() as opened:
        assert sparkline(hour, opened.span("hour")).down == "M102.8 29H103.8"


def test_a_day_with_ten_minutes_of_checks_is_mostly_unknown(bench):
    bench.see(*[up()] * 21)
    bench.now += DAY
    page = bench.get("/servers/ID?range=week")
    day = found(r"<title>2026-12-25 UTC: (.*?)</a>", page)
    assert "100% uptime, not watched for 23 h 50 min" in day
    assert re.findall(r'class="(\w+)".*?height="([\d.]+)"', day) == [
        ("unknown", "100"),
        ("up", "6"),
    ]
    assert words(page, "watched", "p") == "Watched for 10 min of this time"


def test_a_peak_has_the_records_own_time_or_says_utc(new_bench):
    bench = new_bench(now=MIDNIGHT + 2.5 * HOUR - 30)
    bench.add_days(1, [400], 45)
    bench.see((up(40), up(30)), (up(9), up(9)))
    page = bench.get("/compare?range=year", "America/Los_Angeles")
    same, other = (found(f'id="line-{each.id}">(.*?)</tr>', page) for each in bench.targets)
    assert re.findall('datetime="(.*?)"', same) == ["2026-12-25T02:30:00Z"] * 2
    assert "2026-12-25</time> UTC" in other


def test_a_zoom_into_an_old_day_shows_the_whole_day_and_says_why(bench):
    bench.add_days(0, range(99, 102), 8)
    day = MIDNIGHT - 100 * DAY
    page = bench.get(f"/servers/ID?from={day + 3 * HOUR}&to={day + 9 * HOUR}")
    assert (chart(page)["start"], chart(page)["end"], chart(page)["means"]) == (
        day,
        day + DAY - 1,
        [8],
    )
    assert "only the sums of each UTC day are kept" in words(page, "only-sums", "p")
    assert "only-sums" not in bench.get("/servers/ID?range=year")


def test_a_day_that_was_mostly_down_is_no_busy_day(new_bench):
    bench = new_bench(interval=10 * MINUTE, now=MIDNIGHT - DAY - 10 * MINUTE)
    bench.add_days(0, range(2, 9), 20)
    bench.see(*[up(48)] * 18, *[down()] * 126, up(0))
    assert json.loads(bench.get("/api/compare?range=year"))["total"][-4:-1] == [20, 20, 6]
    assert "12.5% uptime, down for 21 h" in bench.get("/servers/ID").replace("12.50", "12.5")
    assert bench.read("busy_hours")[3][:4] == [48, 48, 48, 0]


def test_a_total_that_lacks_a_server_is_marked(bench):
    bench.add_days(0, range(1, 31), 10)
    bench.add_days(1, [*range(1, 6), *range(26, 31)], 5)
    query = f"from={MIDNIGHT - 100 * DAY}&to={MIDNIGHT}"
    data, page = json.loads(bench.get(f"/api/compare?{query}")), bench.get(f"/compare?{query}")
    assert data["total"][-30:] == [15] * 5 + [10] * 20 + [15] * 5
    assert data["total_lacks"][-30:] == chart(page)["missing"][-30:] == [0] * 5 + [1] * 20 + [0] * 5
    assert 'id="partial"' in page


def test_a_total_counts_the_players_behind_a_proxy_once(new_bench):
    behind = [ListedServer(f"{name}.test", name, behind="A") for name in "xy"]
    bench = new_bench(servers=[SERVERS[0], *behind], interval=150, now=START - 150)
    for round_ in (
        (up(48), up(30), up(15)),
        (up(48), down("local"), up(15)),
        (up(None), up(30), up(15)),
        (down(), up(2), down()),
    ):
        bench.see(round_, round_)
    data = json.loads(bench.get("/api/compare"))
    assert (data["total"][-4:], data["total_lacks"][-4:]) == ([48, 48, 45, 2], [0, 0, 1, 0])
    only_back_ends = ",".join(target.id for target in bench.targets[1:])
    assert json.loads(bench.get(f"/api/compare?show={only_back_ends}"))["total"][-4] == 45


def test_the_links_and_the_badge_of_a_merged_server_lead_to_the_new_one(bench):
    old = bench.targets[1].id
    bench.servers = SERVERS[:1]
    bench.restart()
    bench.see(up(17))
    access.merge(bench.path, old, "A")
    assert json.loads(bench.get(f"/api/servers/{old}"))["name"] == "A"
    assert bench.get(f"/api/servers/{old}/badge.svg") == bench.get("/api/servers/ID/badge.svg")
