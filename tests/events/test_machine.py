"""Which events a server's reports amount to."""

from itertools import chain

import pytest

from pingstone import Player
from pingstone.engine.events.machine import EventMachine
from pingstone.engine.events.names import QueryFallback
from pingstone.engine.events.wake import Wake
from pingstone.engine.schedule import Schedule
from pingstone.results import NIL_UUID
from tests.support.reports import failed, online

ADVERT = Player("§6Visit our shop", NIL_UUID)
ANONYMOUS = Player("Anonymous Player", NIL_UUID)
ASLEEP = online(ADVERT, count=1, condition="sleeping")
STARTING = failed("rejected", condition="starting")
OURS = failed("local")
TWELVE = [f"p{number}" for number in range(12)]


def events_of(*reports, confirm=3):
    machine = EventMachine(confirm)
    return [event for time, report in enumerate(reports) for event in machine.advance(report, time)]


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([online("a"), online("a")], "first"),
        ([online(), failed(), failed(), online(), failed(), failed()], "first"),
        ([online("a", "b"), *[failed()] * 5, online(), online()], "first down up"),
        ([online("a"), *[failed()] * 3, online("a", "b"), online("a", "b")], "first down up"),
        ([ASLEEP, *[STARTING] * 3, online("a")], "first condition down up players joined:a"),
        ([failed(), online()], "first up"),
        ([*[failed()] * 4, online()], "first down up"),
        ([online("a"), *[OURS] * 5, failed("proxy"), online("a")], "first"),
        ([online(), failed(), OURS, failed(), OURS, failed(), OURS], "first down"),
        ([OURS, OURS, online()], "first condition"),
        ([OURS, failed(), online()], "first condition"),
        ([online(), online("a")], "first players joined:a"),
        ([online(ADVERT, count=0), online(ADVERT, "a", count=1)], "first players joined:a"),
        ([online("a"), online("b")], "first joined:b left:a"),
        ([online("a"), failed(), online()], "first players left:a"),
        ([online(ANONYMOUS), online(ANONYMOUS, "a")], "first players joined:a"),
        ([online(), online(ADVERT), online(ADVERT, ADVERT)], "first players players"),
        ([online(*TWELVE, count=30), online("z", *TWELVE[1:], count=30)], "first"),
        ([online(*TWELVE), online(*TWELVE, count=13), online("z")], "first players players"),
        ([online(), *[ASLEEP] * 4], "first condition"),
        ([ASLEEP, STARTING, online("a")], "first condition condition players joined:a"),
        ([online(), *[STARTING] * 3, failed(), online()], "first condition down condition up"),
        ([online(), online(condition="maintenance"), online()], "first condition condition"),
    ],
)
def test_events(reports, expected):
    told = [f"{e.kind}:{e.player}" if e.player else e.kind for e in events_of(*reports)]
    assert " ".join(told) == expected


def test_an_event_has_its_time_and_the_report_before():
    before, lost, after = online("a"), failed(), online("a", "b")
    first, players, joined, down = events_of(before, lost, after, lost, OURS, lost, confirm=2)
    assert (first.report, first.previous, first.time) == (before, None, 0)
    assert (players.report, players.previous, joined.time) == (after, before, 2)
    assert (down.previous, down.time) == (lost, 5)


def test_why_names_stopped_is_said_once():
    full, crowded = online(*TWELVE), online(*TWELVE, count=13)
    said = [event.report.warnings for event in events_of(full, crowded, full, crowded)]
    assert [len(warnings) for warnings in said] == [0, 1, 0, 0]
    assert "13 are on" in said[1][0] and "enable-query" in said[1][0]


def test_a_server_without_query_is_asked_only_now_and_then():
    fallback, crowded = QueryFallback(), online(*TWELVE, count=13)
    assert not fallback.needs_second_check(online("a"), 0) and not fallback.is_on
    assert fallback.needs_second_check(crowded, 1) and fallback.is_on
    assert not fallback.needs_second_check(crowded, 2) and not fallback.is_on
    assert not fallback.needs_second_check(crowded, 500)
    assert fallback.needs_second_check(crowded, 700)
    fallback.needs_second_check(online(*TWELVE, "z"), 701)
    fallback.needs_second_check(crowded, 730)
    assert fallback.is_on, "one lost datagram is not the end of Query"


def test_the_schedule_starts_at_once_then_spreads_out_and_never_piles_up():
    schedule = Schedule(30)
    schedule.add("abc", 0)
    assert schedule.take(0) == ["a", "b", "c"] and schedule.oldest_due(1) == 0
    schedule.finish("a")
    schedule.finish("b")
    assert [schedule.take(now) for now in (29, 30, 40, 50)] == [[], ["a"], ["b"], []]
    for key in "abc":
        schedule.finish(key)
    schedule.remove("b")
    schedule.add("d", 1000)
    assert schedule.take(1000) == ["a", "c", "d"]


def test_servers_that_are_left_for_later_stay_due_in_order():
    schedule = Schedule(30)
    schedule.add("abc", 0)
    assert schedule.take(5, most=0) == [] and schedule.oldest_due(5) == 0
    assert [schedule.take(5, most=2) for _ in range(3)] == [["a", "b"], ["c"], []]


@pytest.mark.parametrize(("count", "interval"), [(5000, 10), (50_000, 300), (3000, 1)])
def test_a_long_list_is_not_started_all_at_once_and_is_level_afterwards(count, interval):
    schedule, step = Schedule(interval), interval / 100
    schedule.add(range(count), 0)
    rounds = [[], [], []]
    for tick in range(300):
        rounds[tick // 100].append(schedule.take((tick + 0.999) * step))
        for key in rounds[tick // 100][-1]:
            schedule.finish(key)
    assert all(sorted(chain(*due)) == list(range(count)) for due in rounds)
    assert max(map(len, rounds[0])) <= max(500, count / interval) * (1 + step) + 1
    assert max(map(len, rounds[2])) <= count / 100 + 1


STOPPED = failed("rejected", condition="stopped")


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([ASLEEP, *[failed()] * 5, online()], "0:first 6:condition"),
        ([ASLEEP, failed(), *[STARTING] * 4, online()], "0:first 2:condition 6:condition"),
        ([ASLEEP, *[failed("timeout")] * 7, online()], "0:first 6:down 8:up"),
        ([ASLEEP, OURS, OURS, *[failed()] * 6], "0:first 8:down"),
        ([ASLEEP, *[STOPPED] * 3], "0:first 1:condition 3:down"),
        ([ASLEEP, STOPPED, failed(), failed()], "0:first 1:condition 3:down"),
        ([ASLEEP, *[failed()] * 4, ASLEEP, *[failed()] * 4], "0:first"),
        ([ASLEEP, online(), *[failed()] * 3], "0:first 1:condition 4:down"),
    ],
)
def test_a_wake_is_no_outage_unless_it_outlasts_its_grace(reports, expected):
    machine, wake, told = EventMachine(3), Wake(), []
    for time, report in enumerate(reports):
        events = machine.advance(report, time, wake.excuses(report, time, grace=5))
        told += [f"{time}:{event.kind}" for event in events]
    assert " ".join(told) == expected
