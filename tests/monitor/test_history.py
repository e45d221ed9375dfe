"""What the writer stores and the reader makes of it."""

from datetime import timedelta, timezone

import pytest

from pingstone import Server, Text
from pingstone.apps.monitor.storage.outbox import Message
from pingstone.apps.monitor.storage.reader import Summary, Timespan
from pingstone.apps.monitor.storage.schema import DAY, HOUR, MINUTE
from pingstone.apps.monitor.storage.sums import Sums
from tests.support import wire
from tests.support.history import START, Bench, down, sql, up, with_icon


@pytest.fixture
def new_bench(tmp_path):
    made = []

    def new_bench(**options):
        made.append(Bench(tmp_path / "history.db", **options))
        return made[-1]

    yield new_bench
    for bench in made:
        bench.close()


@pytest.fixture
def bench(new_bench):
    return new_bench()


def test_outages_uptime_peak_and_record(bench):
    bench.see(up(1), up(9), down(), down("timeout"), up(), up(), up(), down("dns"))
    outages = bench.read("outages")
    assert [([c["kind"] for c in o["causes"]], o["seconds"], o["end"]) for o in outages] == [
        (["dns"], 0, None),
        (["refused", "timeout"], 60, START + 150),
    ]
    assert bench.read("summary", "day").uptime == pytest.approx(5 / 7, abs=1e-4)
    assert (bench.read().record_players, bench.read().record_at) == (9, START + 60)
    points = bench.read("history", "hour")
    assert [(p.online, p.players_online, p.error, p.condition) for p in points[1:3]] == [
        (True, 9, None, "running"),
        (False, None, "refused", "down"),
    ]


@pytest.mark.parametrize("range_name", ["day", "week", "month", "year", "all"])
def test_every_range_has_the_mean_the_peak_and_the_time_down(bench, range_name):
    bench.see(up(0), up(24), down(), up(0), up(0))
    (point,) = bench.read("history", range_name)
    assert (point.online, point.players_online, point.players_peak) == (True, 4.5, 24)
    assert (round(point.up_seconds), round(point.down_seconds), point.latency_ms) == (90, 30, 20)


def test_an_outage_that_spans_a_restart_is_one_and_the_gap_is_unknown(bench):
    bench.see(up(), down(), down())
    bench.now += 600
    bench.restart()
    assert bench.targets[0].latest is None
    assert [outage["end"] for outage in bench.read("outages")] == [None]
    bench.see(down("timeout"), up())
    (outage,) = bench.read("outages")
    assert (outage["start"], outage["end"], len(outage["causes"])) == (START + 60, START + 750, 2)
    assert bench.read("summary", "day").uptime == pytest.approx(1 / 3, abs=1e-3)


def test_outages_come_in_pages(bench):
    bench.see(*[down(), up()] * 120)
    assert bench.read("outage_count") == 120
    starts = [o["start"] for offset in (0, 100) for o in bench.read("outages", 100, offset)]
    assert starts == [START + 30 + 60 * n for n in reversed(range(120))]


@pytest.mark.parametrize(
    ("claimed", "believed"),
    [
        ([5, -1, 2_000_000_000, 2**70, 6], [5, None, None, None, 6]),
        ([5, 9000, 6, 9000], [5, None, 6, None]),
        ([9000, 5, 5], [None, 5, 5]),
        ([40_000, 41_000, 0, 40_500, 40_000], [40_000, 41_000, 0, 40_500, 40_000]),
        ([5, 300, 900, 950], [5, 300, 900, 950]),
        ([0, 40, 0], [0, 40, 0]),
    ],
)
def test_implausible_counts_and_single_spikes_are_left_out(bench, claimed, believed):
    for count in claimed:
        bench.see(up(count))
    assert [point.players_online for point in bench.read("history", "hour")] == believed
    known = [count for count in believed if count is not None]
    (day,) = bench.read("history", "all")
    assert day.players_online == round(sum(known) / len(known), 1)
    assert day.players_peak == bench.read().record_players == max(known)


def test_a_change_of_colour_alone_is_noticed(bench):
    for color in ("red", "red", "gold"):
        bench.see(up(motd_text=Text("Hi", color=color)))
        assert color in bench.writer.memories()[bench.targets[0].id].motd


def test_each_icon_is_stored_once(bench):
    bench.see((with_icon(), with_icon()), with_icon(), down())
    assert sql(bench.path, "SELECT png FROM icons") == [(wire.image(),)]
    assert bench.icon() == wire.image()


def test_alerts_and_notes_outlive_a_restart(bench):
    messages = [Message(destination, START, "failure", "A is down") for destination in "xyx"]
    bench.writer.record([], messages, {"message": "17"})
    bench.restart()
    outbox = bench.writer.outbox
    assert [message.id for message in outbox.waiting("x")] == [1, 3]
    outbox.remove([3])
    assert (outbox.keep_only(["x"]), outbox.counts()) == (1, {"x": 1})
    outbox.add(messages[:1])
    assert [message.id for message in outbox.waiting("x")] == [1, 4]
    assert (bench.writer.note("message"), bench.writer.note("other")) == ("17", None)


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [
        (HOUR, 0, 0),
        (9 * HOUR, 8 * HOUR, 5 * MINUTE),
        (4 * DAY, 3 * DAY, HOUR),
        (200 * DAY, 199 * DAY, DAY),
        (10**18, -(10**18), DAY),
    ],
)
def test_any_span_gets_the_finest_data_that_is_kept(bench, start, end, step):
    with bench.reader() as reader:
        span = reader.span_between(START - start, START - end)
    assert span.step == step and 0 <= span.start <= span.end <= START


@pytest.mark.parametrize("outcomes", [(up(1), up(9), down(), up(2)), (up(condition="sleeping"),)])
def test_a_summary_of_sums_is_the_databases_own(bench, outcomes):
    bench.see(*outcomes)
    with bench.reader() as reader:
        span = reader.span("week")
    assert Summary.of(bench.read("history", span)) == bench.read("summary", span)


def test_a_span_of_dates_ends_at_midnight(bench):
    first = START // DAY * DAY - 500 * DAY
    days = [Sums(first + n * DAY, DAY, 0, 1, 1, 1, n, n) for n in range(500)]
    bench.writer.add_sums(bench.targets[0].id, DAY, days)
    with bench.reader() as reader:
        span = reader.span_between(first + 10 * DAY, first + 13 * DAY)
    assert [point.players_peak for point in bench.read("history", span)] == [10, 11, 12]
    assert [len(bench.read("history", name)) for name in ("year", "all")] == [364, 500]


def test_busy_hours_are_in_the_zone_asked_for(bench):
    fridays = [Sums(START - n * 7 * DAY, HOUR, 0, 1, 1, 1, 10 * n, 10 * n) for n in (1, 3)]
    bench.writer.add_sums(bench.targets[0].id, HOUR, fridays)
    assert bench.read("busy_hours")[4][12] == 20
    in_auckland = bench.read("busy_hours", timezone(timedelta(hours=13)))
    assert (in_auckland[5][1], in_auckland[4][12]) == (20, None)


def fill(bench, days):
    """Rows of every kind for each moment of the latest days, as if the monitor had run."""
    for width in (5 * MINUTE, HOUR, DAY):
        since = bench.now - min(days * DAY, 2300 * width)
        rows = [Sums(start, width, 0, 1, 1, 1, 1, 1) for start in range(since, bench.now, width)]
        bench.writer.add_sums(bench.targets[0].id, width, rows)
    bench.now -= 7 * HOUR
    bench.watching_since, bench.interval = 0, 600
    bench.see(down(), *[up()] * 41)


def kept(bench):
    rollups = sql(bench.path, "SELECT count(*) FROM rollups GROUP BY width")
    others = [
        sql(bench.path, f"SELECT count(*) FROM {table}")[0] for table in ("checks", "outages")
    ]
    return [count for (count,) in rollups + others]


def test_detail_is_dropped_and_days_and_outages_stay_for_good(bench):
    fill(bench, 400)
    bench.writer.set_list([])
    bench.writer.prune(bench.now)
    assert kept(bench) == [2 * 288 + 1, 92 * 24 + 1, 401, 37, 1]
    with bench.reader() as reader:
        assert reader.was_listed(bench.targets[0].id) and not reader.was_listed("0" * 12)


@pytest.mark.parametrize("jump", [365 * DAY, 3 * DAY, -365 * DAY])
def test_nothing_is_pruned_on_a_clock_that_jumped(bench, jump):
    fill(bench, 400)
    bench.writer.prune(bench.now)
    before = set(sql(bench.path, "SELECT width, start FROM rollups")), kept(bench)[3]
    bench.now += jump
    for _ in range(2):
        bench.restart()
        bench.see(up(), up())
        bench.writer.prune(bench.now)
    assert before[0] <= set(sql(bench.path, "SELECT width, start FROM rollups"))
    assert kept(bench)[3] == before[1] + 4


def test_a_clock_that_starts_in_1970_does_not_stretch_the_history(bench):
    for now in (0, START, 0, START + DAY):
        bench.now = now
        bench.see(up())
    assert [point.time // DAY - START // DAY for point in bench.read("history", "all")] == [0, 1]


def test_what_is_kept_for_good_takes_under_100_kb_for_a_server_and_year(new_bench):
    servers, days = [Server(f"{n}.test") for n in range(25)], 73
    bench = new_bench(servers=servers, interval=DAY / 2 + 0.125)
    empty = bench.path.stat().st_size
    busy = tuple(up(40_000, latency_ms=20.123) for _ in servers)
    for _ in range(days):
        bench.see(busy, busy)
    sql(bench.path, f"DELETE FROM rollups WHERE width < {DAY}")
    sql(bench.path, "DELETE FROM checks")
    query = "SELECT * FROM pragma_page_size, pragma_page_count, pragma_freelist_count"
    ((page_size, pages, free_pages),) = sql(bench.path, query)
    grown = (pages - free_pages) * page_size - empty
    assert 0 < grown / len(servers) * 365 / days < 100_000


def test_a_monitor_that_runs_only_now_and_then_still_prunes(new_bench):
    bench = new_bench(interval=5 * HOUR)
    bench.see(*[up()] * 200)
    bench.writer.prune(bench.now)
    assert kept(bench)[3] == 72
    assert len(bench.read("history", Timespan(START, bench.now, HOUR))) == 5 * 199 + 1
