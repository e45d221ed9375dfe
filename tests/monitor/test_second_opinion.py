"""Which silences are asked about elsewhere, for how long they wait, and what the answers do.

The addresses here are only text. The one socket is that of a mock on loopback.
"""

import json
import threading
from contextlib import closing, contextmanager
from time import monotonic, time

import pytest

from pingstone._common.options import Options
from pingstone.apps.monitor.checking.instances import Instance
from pingstone.apps.monitor.checking.second_opinion import (
    OpinionRequest,
    SecondOpinions,
    Silence,
)
from pingstone.apps.monitor.target import Target
from pingstone.engine.events import Event
from pingstone.server import ListedServer
from tests.support import servers
from tests.support.reports import failed, online
from tests.support.servers import eventually
from tests.support.webhook import http_service

PUBLIC = "11.0.0.1"
SILENT = failed("timeout", ip=PUBLIC)


class Scripted:
    """An instance that answers when the test says so."""

    def __init__(self, host):
        self.url = self.host = host
        self.asked, self.busy_until = [], 0

    def ask(self, silence):
        self.asked.append(silence)

    def is_busy(self, time):
        return time < self.busy_until

    def answer(self, is_reached, now, age=0, kept_for=60):
        for silence in self.asked:
            if self.url in silence.waits_for:
                silence.note(self.url, is_reached, now - age, now + kept_for)
                silence.waits_for.remove(self.url)


class Bench:
    def __init__(self, *rows, hosts=("far",)):
        rows = rows or [ListedServer("a.test")]
        self.targets = {each.id: each for each in (Target(row, "auto") for row in rows)}
        self.instances = [Scripted(host) for host in hosts]
        self.far = self.instances[0]
        self.opinions = SecondOpinions(self.instances, Options(timeout=5))

    def at(self, now, report=None):
        """Every server gives this report. Return who reached each, or else its `online`."""
        checks = [(key, Event("checked", now, report)) for key in self.targets if report]
        released = self.opinions.review(checks, self.targets, now)
        assert all(each.event.report.online is None for each in released if each.answers_from)
        return [each.answers_from or each.event.report.online for each in released]


def test_a_server_that_one_instance_reaches_is_unknown_without_waiting_for_the_other():
    bench = Bench(hosts=("far", "slow"))
    assert bench.at(0, SILENT) == []
    bench.far.answer(True, 1)
    assert bench.at(1) == [("far",)] and bench.at(30, SILENT) == [("far",)]
    assert [len(each.asked) for each in bench.instances] == [1, 1]


def test_our_verdict_stands_as_soon_as_every_instance_agrees():
    bench = Bench(hosts=("far", "other"))
    bench.at(0, SILENT)
    bench.far.answer(False, 1)
    assert bench.at(1) == []
    bench.instances[1].answer(False, 2)
    assert bench.at(2) == [False]


def test_a_thousand_servers_wait_one_timeout_between_them_and_late_answers_count_next_time():
    bench = Bench(*(ListedServer(f"s{number}.test") for number in range(1000)))
    assert bench.at(0, SILENT) == bench.at(4.9) == [] and bench.opinions.next_release == 5
    assert bench.at(5) == [False] * 1000
    bench.far.answer(True, 20)
    assert bench.at(30, SILENT) == [("far",)] * 1000 and len(bench.far.asked) == 1000


def test_a_servers_reports_keep_their_order_and_delays_do_not_add_up():
    bench = Bench()
    assert bench.at(0, SILENT) + bench.at(1, SILENT) + bench.at(2, online()) == []
    assert bench.at(5) == [False] and bench.at(6) == [False, True]


def test_an_answer_from_before_the_silence_hides_no_crash():
    bench = Bench()
    bench.at(100, SILENT)
    bench.far.answer(True, 100, age=20)
    assert bench.at(100) == [False]


def test_an_opinion_ends_with_its_silence_and_with_its_time():
    bench = Bench()
    bench.at(0, SILENT)
    bench.far.answer(True, 0)
    assert bench.at(1) + bench.at(2, online()) + bench.at(3, SILENT) == [("far",), True]
    bench.far.answer(True, 3)
    assert bench.at(3) + bench.at(64, SILENT) == [("far",)]
    bench.far.answer(False, 65)
    assert bench.at(65) == [False]


def test_nothing_waits_for_a_busy_instance_and_its_last_word_lasts_for_a_while():
    bench = Bench()
    bench.far.busy_until = 10
    assert bench.at(0, SILENT) == [False]
    bench.far.answer(True, 10)
    bench.far.busy_until = 1000
    assert bench.at(100, SILENT) + bench.at(400, SILENT) == [("far",), False]


def test_a_dead_server_is_asked_about_ever_less():
    bench = Bench()
    for now in range(0, 86_400, 30):
        bench.at(now, SILENT)
        bench.far.answer(False, now)
    assert 24 <= len(bench.far.asked) < 40


def test_one_miss_of_an_instance_costs_a_long_blocked_server_one_check():
    bench, results = Bench(), []
    for now in range(0, 9000, 30):
        results += bench.at(now, SILENT)
        bench.far.answer(now < 8000 or False in results, now)
        results += bench.at(now + 1)
    assert results.count(False) == 1 and len(results) == 300


def test_a_row_that_leaves_the_list_is_forgotten():
    bench = Bench()
    bench.at(0, SILENT)
    bench.targets = {}
    assert bench.at(9) == [] and bench.far.asked[0].is_over


@pytest.mark.parametrize(
    ("row", "report"),
    [
        (ListedServer("a.test"), failed("refused", ip=PUBLIC)),
        (ListedServer("a.test"), failed("dns", ip=None)),
        (ListedServer("a.test"), failed("timeout", ip=None)),
        (ListedServer("a.test"), failed("timeout", ip="10.0.0.5")),
        (ListedServer("a.test"), failed("timeout", ip="a.test")),
        (ListedServer("192.168.1.2"), failed("timeout", ip="192.168.1.2")),
        (ListedServer("[fd00::1]"), failed("unreachable", ip="fd00::1")),
        (ListedServer("lobby"), SILENT),
        (ListedServer("Lobby.Corp.Internal."), SILENT),
        (ListedServer("s3cret@a.test"), SILENT),
        (ListedServer("a.test?token=s3cret"), SILENT),
        (ListedServer("a.test", options=(("virtual_host", "b.test"),)), SILENT),
    ],
)
def test_only_the_silence_of_a_public_address_is_sent(row, report):
    bench = Bench(row)
    assert bench.at(0, report) == [False] and bench.far.asked == []


def test_a_bedrock_port_cannot_vouch_for_a_java_server():
    bench = Bench(ListedServer("A.test:25566", "Name", options=(("timeout", 2),)))
    (target,) = bench.targets.values()
    target.observe(online(), 0, 0)
    bench.at(0, SILENT)
    assert bench.far.asked[0].question == ("a.test:25566", "java", 2)


@contextmanager
def instance_of(answer):
    with http_service(answer) as service:
        url = f"http://user:s3cret@{service.address}/prefix/"
        with closing(Instance(url)) as instance:
            yield instance, service


def ask(instance, address="a.test"):
    silence = Silence(
        OpinionRequest(address, "java", 30), monotonic() - 30, waits_for={instance.url}
    )
    instance.ask(silence)
    return silence


def opinion_of(instance, **question):
    silence = ask(instance, **question)
    eventually(lambda: not silence.waits_for)
    return silence.opinions.get(instance.url)


def verdict(headers=None, **fields):
    return lambda _: (200, headers or {}, json.dumps(fields).encode())


def test_the_question_and_the_times_of_an_answer():
    answer = verdict(
        {"Cache-Control": "public, max-age=99999"}, online=True, checked_at=time() - 900
    )
    with instance_of(answer) as (instance, service):
        opinion = opinion_of(instance, address="[2a00::1]:1")
    assert opinion.is_reached and opinion.checked_at < monotonic() - 890
    assert opinion.fresh_until <= monotonic() + 60
    (call,) = service.calls
    assert call.path == "/prefix/v1/check/%5B2a00%3A%3A1%5D%3A1?edition=java&timeout=30"
    assert call.headers["Authorization"].startswith("Basic ") and instance.host == "127.0.0.1"


@pytest.mark.parametrize(
    "answer",
    [
        verdict(online="yes"),
        verdict(online=1),
        verdict(online=True, checked_at="<script>"),
        verdict(online=True, motd="s3cret" * 2**20),
        lambda _: (200, {}, b"<html>s3cret"),
        lambda _: (200, {}, b'{"online": true, "a": ' + b"[" * 100_000),
        lambda _: (200, {"Content-Length": 999}, b'{"online"'),
        lambda _: (500, {}, b'{"online": true}'),
        lambda _: (302, {"Location": "/elsewhere"}, b""),
    ],
)
def test_a_bad_answer_is_no_opinion_and_is_said_once(answer, caplog):
    with instance_of(answer) as (instance, service):
        assert opinion_of(instance) is opinion_of(instance) is None
    assert len(service.calls) == 2 and caplog.text.count("our own verdicts stand") == 1
    assert "s3cret" not in caplog.text


def test_an_instance_that_cannot_be_reached_has_no_opinion(start, caplog):
    with closing(Instance(f"http://{start().address}")) as instance:
        assert opinion_of(instance) is None and "cannot be reached" in caplog.text


@pytest.mark.parametrize(
    ("status", "headers"), [(429, {"Retry-After": 900}), (429, {}), (503, {"Retry-After": 900})]
)
def test_only_calls_that_were_on_their_way_follow_a_refusal(status, headers):
    answer_now = threading.Event()
    with instance_of(lambda _: answer_now.wait() and (status, headers, b"")) as (instance, service):
        silences = [ask(instance) for _ in range(500)]
        eventually(lambda: len(service.calls) == 16)
        answer_now.set()
        eventually(lambda: instance.is_busy(monotonic() + 1))
        with instance_of(verdict(online=True)) as (other, _):
            assert all(opinion_of(other) for _ in range(10))
    assert len(service.calls) == 16 and sum(bool(each.waits_for) for each in silences) >= 484


def test_a_question_is_put_again_after_the_wait():
    answers = iter([(429, {"Retry-After": "0.05"}, b""), (200, {}, b'{"online": true}')])
    with instance_of(lambda _: next(answers)) as (instance, _):
        assert opinion_of(instance).is_reached


def test_it_understands_the_real_service(daemon, start):
    api = daemon("api", "--port", 0, "--allow-private")
    alive, dead = start(servers.java()).address, start().address
    with closing(Instance(api.url)) as instance:
        reached = [opinion_of(instance, address=each).is_reached for each in (alive, dead)]
    assert reached == [True, False]


@pytest.mark.parametrize(
    "url", ["s3cret.test", "ftp://s3cret.test", "http://", "http://a:s3cret", "http://a/?s3cret"]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(ValueError, match="--second-opinion") as refused:
        Instance(url)
    assert "s3cret" not in str(refused.value)
