"""The look-up service's cache and counters, on a fake clock."""

import asyncio
import tracemalloc
from contextlib import suppress

import pytest

from pingstone import Report
from pingstone.apps.lookup.cache import AnswerCache, Rendering
from pingstone.apps.lookup.limits import DialAllowance, MinuteCounter
from pingstone.apps.lookup.outcomes import ShareSpentError, UnavailableError
from pingstone.apps.lookup.questions import Question
from pingstone.errors import LocalError


class World:
    """A clock, and servers whose MOTD is as long as `size`."""

    def __init__(self, size=10, **settings):
        self.now, self.checks, self.size = 0, 0, size
        defaults = {"seconds": 60, "max_bytes": 500_000, "max_in_flight": 10}
        self.cache = AnswerCache(self.find_out, clock=lambda: self.now, **defaults | settings)

    async def find_out(self, question, _timeout, caller):
        self.checks += 1
        await asyncio.sleep(0)
        if caller == "greedy":
            raise ShareSpentError("too often", 30)
        return Report(address=question.address, online=True, motd="x" * self.size)

    def ask(self, timeout=5, **options):
        return asyncio.run(self.cache.answer(Question("a"), timeout, "caller", **options))


def test_an_answer_lasts_its_time_even_if_it_is_rendered_later():
    world = World()
    answer, _ = world.ask()
    world.now = 59
    world.cache.add_rendering(answer, "view", Rendering(b"body", b"tag"))
    assert world.ask() == (answer, True) and world.cache.seconds_left(answer) == 1
    world.now = 60
    assert world.ask()[1] is False and world.checks == 2


def test_an_answer_is_not_given_to_a_more_patient_caller():
    world = World()
    hits = [world.ask(timeout)[1] for timeout in (1, 1, 0.5, 5, 1, 5)]
    assert hits == [False, True, True, False, True, True]


def test_a_newer_answer_can_be_demanded_and_then_serves_everyone():
    world = World()
    world.ask()
    world.now = 6
    answer, is_hit = world.ask(newer_than=1)
    assert not is_hit and world.ask() == world.ask(newer_than=1) == (answer, True)


def test_an_impatient_caller_cannot_push_a_patient_answer_out():
    world = World()
    answer, _ = world.ask()
    world.now = 6
    assert not world.ask(0.5, newer_than=1)[1] and world.ask() == (answer, True)


def test_whoever_shares_a_check_does_not_share_its_callers_limit():
    async def main():
        cache = World().cache
        asked = (cache.answer(Question("a"), 5, caller) for caller in ("greedy", "visitor"))
        return await asyncio.gather(*asked, return_exceptions=True)

    refusal, (answer, _) = asyncio.run(main())
    assert isinstance(refusal, ShareSpentError) and answer.outcome().online


def test_one_caller_cannot_take_every_check_in_flight():
    async def main():
        cache = World(max_in_flight=10).cache
        callers = enumerate(["busy"] * 20 + ["visitor"])
        asked = (cache.answer(Question(f"n{number}"), 5, caller) for number, caller in callers)
        return await asyncio.gather(*asked, return_exceptions=True)

    refused = [isinstance(each, UnavailableError) for each in asyncio.run(main())]
    assert refused == [False] * 6 + [True] * 14 + [False]


@pytest.mark.parametrize("settings", [{"seconds": 0}, {"size": 600_000}])
def test_an_answer_that_cannot_be_kept_is_still_given(settings):
    world = World(**settings)
    assert world.ask()[0].outcome().online and world.ask()[1] is False
    assert world.cache.bytes_used == 0


@pytest.mark.parametrize("size", [10, 50_000])
def test_the_real_memory_is_bounded_by_bytes(size):
    world = World(size)

    async def main():
        for number in range(600):
            answer, _ = await world.cache.answer(Question(f"n{number}.test"), 5, "caller")
            world.cache.add_rendering(answer, "view", Rendering(bytes(size), b"%28d" % number))
        for name in range(100):
            world.cache.add_rendering(answer, name, Rendering(bytes(size), b"tag"))

    tracemalloc.start()
    try:
        asyncio.run(main())
        assert 100_000 < tracemalloc.get_traced_memory()[0] < 550_000
    finally:
        tracemalloc.stop()


def test_a_caller_who_leaves_does_not_cancel_the_shared_check():
    world = World()

    async def main():
        first, second = (asyncio.create_task(world.cache.answer(Question("a"), 5, c)) for c in "12")
        await asyncio.sleep(0)
        first.cancel()
        assert (await second)[0].outcome().online

    asyncio.run(main())
    assert world.checks == 1


def test_a_minute_ends_when_retry_after_says():
    now = [0]
    counter = MinuteCounter(lambda: now[0])
    assert [counter.admit("a", 2) for _ in range(3)] == [0, 0, 60]
    now[0] = 44.5
    assert (counter.admit("a", 2), counter.admit("b", 2)) == (16, 0)
    now[0] = 60
    assert [counter.admit("a", 2) for _ in range(3)] == [0, 0, 60]


def dials_granted(permits):
    """Each check tries to dial three times, all side by side, each at another IP of one /64."""
    granted = 0
    for _ in range(3):
        for number, permit in enumerate(permits):
            with suppress(LocalError):
                permit.before_dial(f"2001:db8::{number:x}", 1)
                granted += 1
    return granted


def test_each_greedy_caller_gets_half_of_what_is_left_of_a_target():
    now = [0]
    dials = MinuteCounter(lambda: now[0])

    def spend(caller, checks=200):
        return dials_granted([DialAllowance(dials, 120, caller) for _ in range(checks)])

    assert [spend(caller) for caller in "abc"] == [60, 30, 15]
    assert (spend("a"), spend("visitor", checks=1)) == (0, 3)
    assert sum(map(spend, range(50))) == 120 - 108
    now[0] = 60
    assert spend("a") == 60


def test_a_check_that_has_begun_may_finish_when_no_other_may_begin():
    dials = MinuteCounter(lambda: 0)
    permits = [DialAllowance(dials, 12, "caller") for _ in range(3)]
    assert [dials_granted([permit]) for permit in permits] == [3, 3, 0]
    assert [permit.retry_after for permit in permits] == [0, 0, 60]


def test_a_check_that_nobody_waits_for_dials_no_more():
    permit = DialAllowance(MinuteCounter(), 0, "caller")
    permit.is_withdrawn = True
    with pytest.raises(LocalError):
        permit.before_dial("192.0.2.1", 1)
