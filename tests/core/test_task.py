"""The task, on a fake clock and loop."""

from math import inf

import pytest

from pingstone.conversations.steps import (
    NOW,
    UNIX_TIME,
    Cancel,
    Close,
    Connect,
    Keep,
    LookUp,
    Park,
    Receive,
    Records,
    Send,
    Start,
    Wait,
)
from pingstone.net.task import Scheduler, Task
from tests.support import wire
from tests.support.simulation import Java, Silent

IP = "192.0.2.1"


class FakeResolver:
    """Answers each look-up with its name, after as many seconds as the name says."""

    def __init__(self, loop):
        self.loop = loop

    def cached(self, step):
        return None

    def start(self, step, deliver):
        self.loop.call_later(float(step.name), lambda: deliver(Records("found", detail=step.name)))


@pytest.fixture
def scheduler(loop):
    return Scheduler(loop, FakeResolver(loop), loop.clock)


@pytest.fixture
def run(loop, scheduler):
    def run(conversation, **options):
        task = Task(conversation, scheduler, **options)
        while not task.done:
            loop.run_once()
        return task.result()

    return run


def exchange(until=inf):
    link, _ = yield Connect(IP, 1, until)
    yield Send(link, b"?")
    sent_at = yield NOW
    reply = yield Receive(link, until)
    return reply, (yield NOW) - sent_at


def test_an_exchange_leaves_nothing_behind(loop, run):
    loop.servers[IP] = Java(delay=2)
    assert run(exchange(until=60)) == (wire.response(), 2)
    assert loop.time == 4 and loop.is_idle


@pytest.mark.parametrize("server", [Silent(), Java(delay=4)])
def test_a_wait_ends_at_its_deadline(loop, run, server):
    loop.servers[IP] = server
    assert run(exchange(until=5))[0] is None
    assert loop.time == 5


@pytest.mark.parametrize(("second_deadline", "ends_at"), [(3, 3), (5, 5), (9, 9), (inf, 21)])
def test_each_wait_has_its_own_deadline(loop, run, second_deadline, ends_at):
    def conversation():
        yield LookUp("host", "1", None, 5)
        yield LookUp("host", "20", None, second_deadline)

    run(conversation())
    assert loop.time == ends_at


def test_sending_gives_the_time_of_the_send(loop, run):
    def conversation():
        link, _ = yield Connect(IP, 1, inf)
        loop.stall(7)
        return (yield Send(link, b"?"))

    loop.servers[IP] = Java(delay=1)
    assert run(conversation()) == 8


def test_a_first_request_goes_out_when_the_connection_is_made(loop, run):
    def conversation():
        link, sent_at = yield Connect(IP, 1, inf, b"?")
        reply = yield Receive(link, inf)
        return sent_at, reply, (yield NOW)

    loop.servers[IP] = Java(delay=3)
    assert run(conversation()) == (3, wire.response(), 6)


def test_a_reply_that_came_during_a_stall_beats_the_deadline(loop, run):
    loop.servers[IP] = Java(delay=1)
    loop.call_later(1.5, lambda: loop.stall(10))
    assert run(exchange(until=5))[0] == wire.response()


def test_other_tasks_work_is_not_part_of_a_latency(loop, scheduler):
    def slow_to_parse():
        link, _ = yield Connect(IP, 1, inf)
        loop.stall(7)
        yield Send(link, b"?")
        sent_at = yield NOW
        yield Receive(link, inf)
        loop.stall(7)
        return (yield NOW) - sent_at

    loop.servers[IP] = Java(delay=1)
    tasks = [Task(slow_to_parse(), scheduler) for _ in range(5)]
    while not all(task.done for task in tasks):
        loop.run_once()
    assert [task.result() for task in tasks] == [1] * 5


def test_ready_tasks_are_all_resumed_before_any_step_is_performed(loop, scheduler):
    def conversation(name):
        order.append(f"resume {name}")
        yield Park(lambda _: order.append(f"perform {name}"))

    order = []
    for name in "ab":
        Task(conversation(name), scheduler)
    loop.run_once()
    assert order == ["resume a", "resume b", "perform a", "perform b"]


def test_more_ready_tasks_than_a_batch_holds_all_run_in_order(loop, scheduler):
    def conversation(number):
        yield UNIX_TIME
        return number

    results = []
    for number in range(100):
        Task(conversation(number), scheduler, lambda task: results.append(task.result()))
    loop.run_once()
    assert results == list(range(100))


def test_a_failed_step_is_thrown_into_the_conversation(run):
    def conversation():
        with pytest.raises(ConnectionRefusedError):
            yield Connect(IP, 1, inf)
        raise KeyError

    with pytest.raises(KeyError):
        run(conversation())


def test_before_dial_can_forbid_a_connection(loop, run):
    def forbid(ip, port):
        raise PermissionError(f"{ip}:{port}")

    server = loop.servers[IP] = Java()
    with pytest.raises(PermissionError, match=f"{IP}:1"):
        run(exchange(), before_dial=forbid)
    assert not server.accepted_at


def test_cancelling_closes_the_children_too_and_reports_nothing(loop, scheduler):
    def parent():
        yield Wait([(yield Start(exchange(60))), (yield Start(exchange(60)))], 60)

    loop.servers[IP] = Silent()
    task = Task(parent(), scheduler, on_done=pytest.fail)
    while len(loop.readers) < 2:
        loop.run_once()
    task.cancel()
    assert task.done and loop.is_idle


def test_a_child_leaves_its_socket_to_its_parent_only_if_it_returns(loop, run):
    def connect(ip, fails=False):
        link, _ = yield Connect(ip, 1, inf)
        if fails:
            raise OSError
        return link

    def parent():
        winner = yield Start(connect(IP))
        failed = yield Start(connect(IP, fails=True))
        slow = yield Start(connect("192.0.2.2"))
        yield Wait([winner], inf)
        yield Wait([failed], inf)
        yield Cancel(slow)
        assert list(loop.sockets.values()) == [winner.result()]
        yield Send(winner.result(), b"?")
        return (yield Receive(winner.result(), inf))

    loop.servers |= {IP: Java(), "192.0.2.2": Java(delay=60)}
    assert run(parent()) == wire.response()


def test_a_kept_socket_outlives_the_task_and_a_closed_one_goes_at_once(loop, run):
    def conversation():
        yield Close((yield Connect(IP, 1, inf))[0])
        assert not loop.sockets
        link, _ = yield Connect(IP, 1, inf)
        yield Keep(link)
        return link

    loop.servers[IP] = Java()
    link = run(conversation())
    assert list(loop.sockets.values()) == [link]
    link.close()


def test_an_answer_that_is_too_late_does_not_end_the_next_wait(loop, run):
    def conversation():
        return (yield LookUp("host", "3", None, 2)), (yield LookUp("host", "5", None, 60)).detail

    assert run(conversation()) == (None, "5")
    assert loop.time == 7


def sleep_then_exchange():
    yield Wait((), 1)
    return (yield from exchange())


@pytest.mark.parametrize("head_start", [0, 0.5, 1, 1.5, 2, 2.5, 60])
@pytest.mark.parametrize(("child", "ends_at"), [(exchange, 2), (sleep_then_exchange, 3)])
def test_a_child_fares_the_same_wherever_its_head_start_ends(loop, run, child, ends_at, head_start):
    def parent():
        started = yield Start(child(), head_start)
        assert loop.time <= head_start
        yield Wait([started], inf)
        assert len(loop.sockets) == 1
        return started.result()

    server = loop.servers[IP] = Java(delay=1)
    assert run(parent()) == (wire.response(), 1)
    assert (loop.time, len(server.accepted_at)) == (ends_at, 1) and loop.is_idle


def test_a_child_that_fails_in_its_head_start_closes_only_its_own_socket(loop, run):
    def failing():
        yield from exchange(until=3)
        raise KeyError

    def parent():
        link, _ = yield Connect(IP, 1, inf)
        child = yield Start(failing(), 60)
        yield Wait([child], inf)
        assert loop.time == 3 and list(loop.sockets.values()) == [link]
        return child.result()

    loop.servers[IP] = Silent()
    with pytest.raises(KeyError):
        run(parent())


@pytest.mark.parametrize("turns", range(5))
def test_cancelling_during_a_head_start_ends_the_child_and_the_parent(loop, scheduler, turns):
    def parent():
        yield Connect(IP, 1, inf)
        yield Start(child, 600)

    loop.servers[IP] = Silent()
    child = exchange(60)
    task = Task(conversation := parent(), scheduler, on_done=pytest.fail)
    for _ in range(turns):
        loop.run_once()
    task.cancel()
    loop.run_once(0)
    assert not (loop.sockets or conversation.gi_suspended or child.gi_suspended)
