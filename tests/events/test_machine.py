"""Which events a server's reports amount to."""

import pytest

from pingstone import Player
from pingstone.engine.events.machine import EventMachine
from pingstone.engine.events.names import QueryFallback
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
    schedule.set_servers("abc", 0)
    assert schedule.take(0, 2) == ["a", "b"] and schedule.has_backlog
    assert schedule.take(1, 9) == ["c"] and schedule.oldest_due == 0
    schedule.finish("a")
    schedule.finish("b")
    assert [schedule.take(now, 9) for now in (29, 30, 40, 50)] == [[], ["a"], ["b"], []]
    for key in "abc":
        schedule.finish(key)
    schedule.set_servers("acd", 1000)
    assert schedule.take(1000, 9) == ["d", "a", "c"]
