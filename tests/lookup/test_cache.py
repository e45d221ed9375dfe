"""The look-up service's cache and counters, on a fake clock."""

import asyncio
import tracemalloc

import pytest

from pingstone import Report
from pingstone.apps.lookup.cache import AnswerCache, Rendering
from pingstone.apps.lookup.limits import DialPermit, MinuteCounter
from pingstone.apps.lookup.questions import Question
from pingstone.errors import LocalError


class World:
    """A clock, and servers whose MOTD is as long as `size`."""

    def __init__(self, size=10, **settings):
        self.now, self.checks, self.size, self.check_takes = 0, 0, size, 0
        defaults = {"seconds": 60, "max_bytes": 500_000, "max_in_flight": 10}
        self.cache = AnswerCache(self.find_out, clock=lambda: self.now, **defaults | settings)

    async def find_out(self, question, _timeout):
        self.checks += 1
        self.now += self.check_takes
        await asyncio.sleep(0)
        return Report(address=question.address, online=True, motd="x" * self.size)

    def ask(self, timeout=5):
        return asyncio.run(self.cache.answer(Question("a"), timeout))


def test_an_answer_lasts_its_time_even_if_it_is_rendered_later():
    world = World()
    answer, _ = world.ask()
    world.now = 59
    world.cache.add_rendering(answer, "view", Rendering(b"body", b"tag"))
    assert world.ask() == (answer, True) and world.cache.seconds_left(answer) == 1
    world.now = 60
    assert world.ask()[1] is False and world.checks == 2


@pytest.mark.parametrize(("seconds", "checks"), [(0.1, 1), (0.9, 2)])
def test_an_answer_that_used_up_its_time_is_not_given_to_a_more_patient_caller(seconds, checks):
    world = World()
    world.check_takes = seconds
    for timeout in (1, 1, 0.5, 5, 1, 5):
        world.ask(timeout)
    assert world.checks == checks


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
            answer, _ = await world.cache.answer(Question(f"n{number}.test"), 5)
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
        first, second = (asyncio.create_task(world.cache.answer(Question("a"), 5)) for _ in "12")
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


def test_half_of_the_dials_are_kept_for_checks_that_have_begun():
    dials = MinuteCounter(lambda: 0)
    first, second, late = (DialPermit(dials, 4) for _ in range(3))
    first.before_dial("2001:db8::1", 1)
    second.before_dial("2001:db8::2", 2)
    with pytest.raises(LocalError):
        late.before_dial("2001:db8::3", 3)
    first.before_dial("2001:db8::1", 4)
    first.before_dial("2001:db8::1", 5)
    with pytest.raises(LocalError):
        second.before_dial("2001:db8::2", 6)
    assert (first.retry_after, second.retry_after, late.retry_after) == (0, 60, 60)


def test_a_check_that_nobody_waits_for_dials_no_more():
    permit = DialPermit(MinuteCounter(), 0)
    permit.is_withdrawn = True
    with pytest.raises(LocalError):
        permit.before_dial("192.0.2.1", 1)
