"""How a server's time counts: wakes, maintenance, our own troubles, and time nobody watched."""

from contextlib import closing

import pytest

from pingstone import Failure
from pingstone.server import ListedServer
from tests.support.history import START, Bench, down, up

ASLEEP = up(7, "sleeping")
RANGES = ("hour", "day", "week", "all")


def away(condition):
    return {"online": False, "condition": condition, "error": Failure("rejected", "status", "no")}


@pytest.fixture
def bench(tmp_path):
    with closing(Bench(tmp_path / "history.db", interval=60, now=START - 60)) as bench:
        yield bench


def seconds(bench):
    """Up, down, asleep and in maintenance, which every range must agree on."""
    (found,) = {
        tuple(round(sum(each)) for each in zip(*(p.seconds for p in points), strict=True))
        for points in (bench.read("history", name) for name in RANGES)
    }
    return found


def outages(bench):
    return [
        (each["start"] - START, round(each["seconds"]), round(each["unwatched_seconds"]))
        for each in bench.read("outages")
    ]


def test_a_wake_is_no_outage_and_costs_no_uptime(bench):
    bench.see(up(), ASLEEP, down(), away("starting"), down(), up(), up())
    assert (seconds(bench), outages(bench)) == ((120, 0, 240, 0), [])
    assert {bench.read("summary", name).uptime for name in RANGES} == {1}


def test_a_wake_that_fails_is_an_outage_from_the_first_silence(bench):
    bench.see(up(), *[ASLEEP] * 7, *[down()] * 5)
    assert (seconds(bench), outages(bench)) == ((60, 0, 660, 0), [])
    bench.see(down(), up())
    assert (seconds(bench), outages(bench)) == ((60, 360, 420, 0), [(480, 360, 0)])


@pytest.mark.parametrize(
    ("afterwards", "counted", "found"),
    [([up()], (0, 0, 180, 0), []), ([down(), up()], (0, 180, 60, 0), [(60, 180, 180)])],
)
def test_a_wake_outlives_a_restart(bench, afterwards, counted, found):
    bench.see(ASLEEP, down(), down())
    bench.now += 120
    bench.restart()
    bench.see(down(), *afterwards)
    assert (seconds(bench), outages(bench)) == (counted, found)


def test_stopped_is_never_excused(bench):
    bench.see(ASLEEP, away("stopped"), ASLEEP, down(), away("stopped"), up())
    assert (seconds(bench), outages(bench)) == ((0, 180, 120, 0), [(180, 120, 0), (60, 60, 0)])


def test_a_wake_that_fails_in_a_window_is_an_outage_only_once_the_window_ends(bench):
    bench.servers = [ListedServer("a.test", maintenance="daily 12:00-12:10 UTC")]
    bench.restart()
    bench.see(ASLEEP, *[down()] * 10, up())
    assert (seconds(bench), outages(bench)) == ((0, 60, 0, 600), [(600, 60, 0)])
    assert bench.read("history", "day")[1].players_online == 0


def test_maintenance_that_a_reply_declares_counts_neither_way_in_any_range(bench):
    bench.see(*[up(3, "maintenance")] * 3)
    assert seconds(bench) == (0, 0, 0, 120)
    assert {bench.read("summary", name).uptime for name in RANGES} == {None}


def test_our_own_trouble_is_unknown_time_inside_an_outage_too(bench):
    bench.see(up(), up(), down("local"), up(), down(), down(), down("local"), down(), up())
    assert (seconds(bench), outages(bench)) == ((120, 120, 0, 0), [(240, 120, 120)])


def test_checks_that_a_full_disk_lost_leave_unknown_time(bench, monkeypatch):
    bench.see(up(), up())
    with monkeypatch.context() as patch:
        patch.setattr(bench.writer, "record", list)
        bench.see(down(), down(), down())
    bench.see(up(), up())
    assert round(sum(point.up_seconds for point in bench.read("history", "hour"))) == 120
