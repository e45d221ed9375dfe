"""Our outage against theirs: the judge and the schedule, on a simulated network and clock."""

from ipaddress import ip_address

import pytest

from pingstone.engine.blame.judge import OutageJudge, Probe
from pingstone.engine.blame.trouble import LocalTroubles
from pingstone.engine.schedule import Schedule
from tests.support.reports import failed, online

TIMEOUT, TICK, END = 5, 0.25, 150
CANARY = "9.9.9.9"
RACK = [f"5.1.1.{host}" for host in range(1, 11)]
UNRELATED = [f"{20 + number}.1.1.1" for number in range(30)]


class Simulation:
    """`outcome(ip, now)` is None for an answer, a kind of failure, or the seconds an answer takes.

    A dropped connection is tried again after 1 and 3 seconds, as TCP does.
    """

    def __init__(self, ips, outcome, interval=10, canaries=(), named=False, was_down=()):
        self.blamed, self.excused, self.troubles, self.probes = set(), set(), [], 0
        judge, schedule, flights = OutageJudge(TIMEOUT, canaries), Schedule(interval), []
        for number, ip in enumerate(ips):
            judge.add(ip, f"mc.domain{number}.test" if named else ip, ip in was_down)
        schedule.add(ips, 0)
        self.judge, trouble = judge, None
        for now in (step * TICK for step in range(int(END / TICK))):
            for flight in [flight for flight in flights if flight[0] <= now]:
                flights.remove(flight)
                ended, purpose, report = flight
                if isinstance(purpose, Probe):
                    judge.probe_finished(purpose, report)
                else:
                    judge.finished(purpose, report, ended)
            for ip, report in judge.decide(now):
                schedule.finish(ip)
                if not report.online:
                    (self.excused if report.online is None else self.blamed).add(ip)
            if judge.trouble and not trouble:
                self.troubles.append(judge.trouble.kind)
            trouble = judge.trouble
            for probe in judge.take_probes():
                self.probes += 1
                flights.append(self.fly(probe, probe.key or probe.canary, outcome, now))
            for ip in schedule.take(now):
                judge.started(ip, TIMEOUT, now)
                flights.append(self.fly(ip, ip, outcome, now))
        self.ends_in_trouble = trouble is not None

    def fly(self, purpose, ip, outcome, now):
        for delay in (0, 1, 3):
            result = outcome(ip, now + delay)
            if isinstance(result, str) and result != "timeout":
                return now + delay + 0.01, purpose, failed(result, ip="" if result == "dns" else ip)
            if result != "timeout":
                return now + delay + (result or 0.05), purpose, online(ip=ip)
        return now + TIMEOUT, purpose, failed("timeout", ip=ip)


def during(start, end, kind="timeout", only=None):
    return lambda ip, now: kind if start <= now < end and (only is None or ip in only) else None


@pytest.mark.parametrize("kind", ["timeout", "unreachable"])
@pytest.mark.parametrize("seconds", [9, 60])
@pytest.mark.parametrize(("count", "interval"), [(2, 5), (3, 2), (30, 4), (30, 30)])
def test_our_link_going_down_blames_nobody(count, interval, seconds, kind):
    run = Simulation(UNRELATED[:count], during(40.3, 40.3 + seconds, kind), interval)
    assert (run.blamed, run.troubles, run.ends_in_trouble) == (set(), ["network"], False)
    assert run.excused


def test_a_start_without_a_link_blames_nobody():
    run = Simulation(UNRELATED, during(0, 40))
    assert (run.blamed, run.troubles, run.excused) == (set(), ["network"], set(UNRELATED))


def test_a_server_on_the_lan_does_not_vouch_for_the_internet():
    run = Simulation([*UNRELATED, "192.168.1.5", "127.0.0.1"], during(40, 80, only=UNRELATED))
    assert (run.blamed, run.troubles) == (set(), ["network"])


def test_a_lone_server_on_the_lan_goes_with_the_rest_when_the_cable_is_out():
    run = Simulation([*UNRELATED, "192.168.1.5"], during(40, 80))
    assert (run.blamed, run.troubles) == (set(), ["network"])


def test_losing_only_ipv6_is_ours_but_never_having_it_is_not():
    sixes = [f"2a0{number}::1" for number in range(4)]
    assert all(ip_address(ip).is_global for ip in sixes)
    run = Simulation([*UNRELATED, *sixes], during(40, 80, "unreachable", sixes))
    assert (run.blamed, run.excused) == (set(), set(sixes))
    assert not Simulation([*UNRELATED, *sixes], during(0, END, "unreachable", sixes)).troubles


def test_a_trouble_ends_when_the_last_server_that_shows_it_leaves_the_list():
    sixes = ["2a01::1", "2a02::1"]
    judge = Simulation([*UNRELATED, *sixes], during(40, END, "unreachable", sixes)).judge
    judge.remove(sixes[0])
    assert "IPv6" in judge.trouble.message
    judge.remove(sixes[1])
    assert judge.trouble is None


@pytest.mark.parametrize("kind", ["timeout", "unreachable"])
@pytest.mark.parametrize(
    ("ips", "dead"),
    [
        (RACK[:1], RACK[:1]),
        (RACK, RACK),
        ([*RACK, UNRELATED[0]], RACK),
        (UNRELATED[:2], UNRELATED[:1]),
        (UNRELATED[:3], UNRELATED[:2]),
        (UNRELATED, UNRELATED[:20]),
    ],
)
def test_machines_and_racks_that_die_are_outages(ips, dead, kind):
    run = Simulation(ips, during(40, 100, kind, dead))
    assert (run.blamed, run.excused, run.troubles) == (set(dead), set(), [])


def test_a_refusal_never_points_at_us():
    run = Simulation(UNRELATED, during(40, 100, "refused"))
    assert (run.blamed, run.troubles) == (set(UNRELATED), [])


def test_servers_that_die_one_after_another_are_outages():
    dies_at = dict(zip(UNRELATED, (20, 60, 100), strict=False))
    run = Simulation(list(dies_at), lambda ip, now: "timeout" if now > dies_at[ip] else None)
    assert (run.blamed, run.troubles) == (set(dies_at), [])


def test_servers_that_were_down_before_a_restart_are_still_down():
    run = Simulation(UNRELATED[:4], during(0, END), was_down=UNRELATED)
    assert (len(run.blamed), run.troubles) == (4, [])


def test_a_slow_witness_does_not_excuse_the_dead_for_ever():
    def outcome(ip, now):
        return 3 if ip == UNRELATED[2] else during(40, END)(ip, now)

    run = Simulation(UNRELATED[:3], outcome)
    assert run.blamed == set(UNRELATED[:2]) and len(run.troubles) <= 1


@pytest.mark.parametrize("kind", ["timeout", "unreachable"])
@pytest.mark.parametrize("ips", [RACK[:1], RACK, UNRELATED])
def test_a_canary_settles_it(ips, kind):
    ours = Simulation(ips, during(40, 100, kind), canaries=[CANARY])
    assert (ours.blamed, ours.troubles, ours.ends_in_trouble) == (set(), ["network"], False)
    theirs = Simulation(ips, during(40, 100, kind, ips), canaries=[CANARY])
    assert (theirs.blamed, theirs.troubles) == (set(ips), [])


def test_a_dead_canary_hides_no_outage_while_others_answer():
    run = Simulation(UNRELATED[:3], during(40, 100, only=[CANARY, UNRELATED[0]]), canaries=[CANARY])
    assert (run.blamed, run.troubles) == ({UNRELATED[0]}, [])


def test_names_that_all_stop_resolving_are_ours_and_one_that_does_is_not():
    run = Simulation(UNRELATED, during(40, 100, "dns"), named=True)
    assert (run.blamed, run.troubles, run.ends_in_trouble) == (set(), ["resolver"], False)
    run = Simulation(UNRELATED, during(40, 100, "dns", UNRELATED[:1]), named=True)
    assert (run.blamed, run.troubles) == ({UNRELATED[0]}, [])


def test_other_servers_are_not_probed_again_for_one_that_stays_dead():
    assert Simulation(UNRELATED[:3], lambda ip, now: None).probes == 0
    assert Simulation(UNRELATED[:3], during(20, END, only=UNRELATED[:1]), 15).probes == 2


def test_one_slow_domain_is_not_a_silent_resolver():
    troubles = LocalTroubles()
    for key in "abcdefgh":
        troubles.add(key, needs_resolver=True, needs_proxy=False)

    def kinds_after(keys, report):
        for key in keys:
            troubles.note(key, report)
        return [trouble.kind for trouble in troubles.current(0)]

    assert kinds_after("a", failed("local", "dns")) == []
    assert kinds_after("bcd", failed("local", "dns")) == ["resolver"]
    assert kinds_after("ab", online()) == ["resolver"]
    assert kinds_after("c", online()) == []
    assert kinds_after("a", failed("local", "internal")) == []
    assert kinds_after("a", failed("local", "connect")) == ["machine"]
