"""The engine's limits and retries, on a fake clock and loop."""

from functools import cache

import pytest

from pingstone import Server
from pingstone._common.options import Options
from pingstone.engine.dispatcher import Dispatcher
from pingstone.engine.retries import RetryingChecker
from pingstone.net.task import Scheduler
from tests.support.simulation import HangsUp, Java, Router, Silent, Throttled

ONE, OTHER = "192.0.2.1", "192.0.2.2"


@pytest.fixture
def check_all(loop):
    """Gives (time, report) for each row, in the order in which they finish."""

    @cache
    def engine(concurrency, per_server, rate):
        dispatcher = Dispatcher(Scheduler(loop, None, loop.clock), concurrency, rate)
        return dispatcher, RetryingChecker(dispatcher, per_server, lambda: loop.stalled)

    def check_all(rows, concurrency=1000, per_server=None, rate=None, **options):
        dispatcher, checker = engine(concurrency, per_server, rate)
        options, finished = Options(edition="java", **options), []

        def on_done(task):
            finished.append((loop.time, task.result()))

        dispatcher.queue.extend((checker.check(row, options), on_done, None) for row in rows)
        while len(finished) < len(rows):
            loop.run_once(dispatcher.start_next())
        return finished

    return check_all


def outcomes(finished):
    return [report.error.kind if report.error else "online" for _, report in finished]


@pytest.mark.parametrize("limit", ["concurrency", "per_server"])
def test_a_limit_is_reached_and_kept_and_waiting_is_not_part_of_the_deadline(
    loop, check_all, limit
):
    server = loop.servers[ONE] = Java(delay=1)
    assert outcomes(check_all([ONE] * 60, **{limit: 3})) == ["online"] * 60
    assert (server.most_open, loop.time) == (3, 60)


def test_rate(loop, check_all):
    server = loop.servers[ONE] = Java()
    check_all([ONE] * 21, rate=2)
    assert server.accepted_at == pytest.approx([n / 2 for n in range(21)], abs=0.01)


def test_rows_that_wait_for_one_server_do_not_hold_up_another(loop, check_all):
    loop.servers |= {ONE: Silent(), OTHER: Java()}
    time, report = check_all([ONE] * 20 + [OTHER], concurrency=5, per_server=1)[0]
    assert (report.address, report.online) == (OTHER, True) and time < 0.1


def test_a_row_keeps_its_own_name_line_and_data(loop, check_all):
    loop.servers[ONE] = Java()
    ((_, report),) = check_all([Server(ONE, "One", line=7, data={"id": 1})])
    assert (report.name, report.line, report.data) == ("One", 7, {"id": 1})


@pytest.mark.parametrize("renews", [False, True])
@pytest.mark.parametrize("ping", [True, False])
@pytest.mark.parametrize(("per_server", "limit"), [(3, 3), (None, 3), (1, 3), (3, 1)])
def test_a_throttle_is_waited_out(loop, check_all, per_server, limit, ping, renews):
    loop.servers[ONE] = Throttled(limit, renews)
    assert outcomes(check_all([ONE] * 200, per_server=per_server, ping=ping)) == ["online"] * 200
    assert loop.time < 20


def test_a_server_that_always_hangs_up_is_tried_once_more_and_then_believed(loop, check_all):
    loop.servers[ONE] = HangsUp()
    assert outcomes(check_all([ONE] * 200)) == ["closed"] * 200
    assert loop.time < 5


def test_a_longer_throttle_is_waited_out_too(loop, check_all):
    loop.servers[ONE] = Throttled(seconds=8)
    assert outcomes(check_all([ONE] * 30, per_server=10)) == ["online"] * 30


def test_names_that_a_router_refuses_are_not_a_throttle(loop, check_all):
    loop.servers[ONE] = Router()
    unknown = f"{ONE}?unknown=1"
    finished = check_all([unknown, ONE, ONE] * 30, per_server=3)
    assert sorted(outcomes(finished)) == ["closed"] * 30 + ["online"] * 60
    assert loop.time < 20


def test_a_proxy_that_was_starting_may_still_have_a_throttle(loop, check_all):
    loop.servers[ONE] = Throttled(up_at=5)
    assert outcomes(check_all([ONE] * 3)) == ["closed"] * 3
    loop.time = 12
    assert outcomes(check_all([ONE])) == ["online"]
    assert outcomes(check_all([ONE] * 30)) == ["online"] * 30


def test_a_lone_hang_up_is_believed_at_once(loop, check_all):
    loop.servers[ONE] = HangsUp()
    assert outcomes(check_all([ONE])) == ["closed"] and loop.time < 0.1


def test_a_shortage_of_descriptors_is_waited_out(loop, check_all):
    loop.servers[ONE], loop.most_sockets = Java(delay=1), 2
    assert outcomes(check_all([ONE] * 40)) == ["online"] * 40


def test_a_shortage_that_never_ends_is_ours(loop, check_all):
    loop.servers[ONE], loop.most_sockets = Java(), 0
    assert [report.online for _, report in check_all([ONE] * 3)] == [None] * 3


@pytest.mark.parametrize(("stalls", "outcome"), [(0, "timeout"), (1, "timeout"), (9, "local")])
def test_a_timeout_counts_only_if_we_were_not_held_up(loop, check_all, stalls, outcome):
    class SilentWhileWeStall(Silent):
        def accept(self, sock):
            super().accept(sock)
            if len(self.accepted_at) <= stalls:
                loop.call_later(1, lambda: loop.stall(10))

    server = loop.servers[ONE] = SilentWhileWeStall()
    assert outcomes(check_all([ONE])) == [outcome]
    assert loop.time - server.accepted_at[0] >= 5 + 10 * min(stalls, 3)


def test_a_bug_costs_one_report(loop, check_all, monkeypatch):
    loop.servers[ONE] = Java()
    monkeypatch.setattr("pingstone.conversations.status.decode_status", lambda *_: 1 / 0)
    finished = check_all([ONE, OTHER])
    assert outcomes(finished) == ["refused", "local"]
    assert "ZeroDivisionError" in finished[1][1].error.message


@pytest.mark.parametrize("count", [60, 1200])
def test_a_silent_gateway_does_not_hold_a_round(loop, check_all, count):
    server = loop.servers[ONE] = Silent()
    rows = [f"{ONE}?name={number}" for number in range(count)]
    assert outcomes(check_all(rows, per_server=3)) == ["timeout"] * count
    assert loop.time <= 4 * 5 and len(server.accepted_at) >= count


@pytest.mark.parametrize(
    "is_dead", [lambda n: n < 9, lambda n: n % 2, lambda n: n > 0, lambda n: n < 59]
)
def test_a_gateway_that_answers_for_any_name_keeps_its_cap(loop, check_all, is_dead):
    class Gateway(Java):
        """It counts only modern requests, since a check that meets silence tries old ones too."""

        def accept(self, sock):
            pass

        def receive(self, sock, data):
            if data[0] == 0xFE:
                return
            super().accept(sock)
            if b"dead" not in data:
                super().receive(sock, data)

    server = loop.servers[ONE] = Gateway()
    rows = [f"{ONE}?name={'dead' if is_dead(n) else 'live'}" for n in range(60)]
    expected = ["timeout" if is_dead(n) else "online" for n in range(60)]
    assert sorted(outcomes(check_all(rows, per_server=3))) == sorted(expected)
    assert server.most_open == 3 and loop.time >= expected.count("timeout") / 3 * 5
