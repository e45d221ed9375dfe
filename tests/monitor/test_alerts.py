"""Which checks become alerts, outages and uptime, and how alerts become messages. No I/O."""

import msgspec
import pytest

from pingstone import Server
from pingstone.apps.monitor.alerts.alert import Alert
from pingstone.apps.monitor.alerts.digest import next_digest
from pingstone.apps.monitor.alerts.gathering import Gathering
from pingstone.apps.monitor.alerts.recipients import read_recipients
from pingstone.apps.monitor.alerts.rules import AlertRules
from pingstone.apps.monitor.alerts.troubles import TroubleAlerts
from pingstone.apps.monitor.target import Target, TargetState
from pingstone.engine.blame.trouble import Trouble
from pingstone.server import ListedServer
from tests.support import wire
from tests.support.reports import failed, online

MIDNIGHT = 1_798_243_200
DOWN = "A (a.test) is down (refused): it was refused"


class Bench:
    """One target that is checked every minute from midnight on."""

    def __init__(self, **settings):
        self.row = ListedServer("a.test", "A", **settings)
        self.target = Target(self.row, "auto")
        self.now = self.since = MIDNIGHT
        self.checks = []

    def see(self, *reports):
        alerts = []
        for report in reports:
            self.now += 60
            self.checks.append(self.target.observe(report, self.now, self.since))
            alerts += AlertRules(2, players=True).apply(self.target, self.checks[-1], {})
        return [alert.text for alert in alerts]

    def restart(self, away=0):
        stored = msgspec.json.encode(self.target.memory)
        self.target = Target(self.row, "auto")
        self.target.memory = msgspec.json.decode(stored, type=TargetState)
        self.now = self.since = self.now + away

    def seconds(self, kind):
        stretches = [each for check in self.checks for each in check.stretches]
        return round(sum(each.end - each.start for each in stretches if each.availability == kind))

    def outages(self):
        return list(
            {check.outage.start: check.outage for check in self.checks if check.outage}.values()
        )


def test_an_outage_across_a_restart_is_one_with_one_alert_and_all_its_causes():
    bench = Bench()
    assert bench.see(online(), failed(), failed()) == [DOWN]
    bench.restart(away=60)
    assert bench.see(failed(), failed("local"), failed("timeout")) == []
    bench.restart()
    assert bench.see(online()) == ["A (a.test) is up again after 1 min, plus 5 min unknown"]
    (outage,) = bench.outages()
    assert (outage.seconds, outage.unwatched, outage.kind) == (60, 300, "refused")
    assert [cause.kind for cause in outage.causes] == ["refused", "timeout"]
    assert (bench.seconds("up"), bench.seconds("down")) == (60, 60)


def test_an_outage_is_not_stretched_over_a_long_absence_of_ours():
    bench = Bench()
    bench.see(failed(), failed())
    bench.restart(away=86_400)
    assert bench.see(online()) == ["A (a.test) is up again after 1 min, plus 1 d unknown"]


@pytest.mark.parametrize(
    ("checks_before", "length"), [(0, "2 min"), (2, "4 min, plus 2 min unknown")]
)
def test_a_clock_that_was_a_year_ahead_does_not_decide_an_outages_length(checks_before, length):
    bench, year = Bench(), 365 * 86_400
    bench.see(*[failed()] * checks_before)
    bench.restart(away=year)
    bench.see(failed(), failed())
    bench.restart(away=-year)
    assert bench.see(failed(), failed(), online()) == [f"A (a.test) is up again after {length}"]


def test_what_the_first_format_stored_repeats_no_alert():
    bench = Bench()
    stored = '{"state":"down","failures":5,"alerted":true,"names":null,"record_players":9}'
    bench.target.memory = msgspec.json.decode(stored, type=TargetState)
    assert bench.see(failed(), failed(), online()) == ["A (a.test) is up again after 2 min"]


def test_ids_are_those_of_the_first_release():
    assert Target(Server("MC.Example.org.:25565"), "auto").id == "c0569209b281"


def test_a_server_that_is_down_for_only_the_first_check_gets_no_alert():
    assert Bench().see(failed(), online()) == []


def test_sleeping_is_neither_an_outage_nor_uptime():
    bench = Bench()
    assert bench.see(online(), *[online(condition="sleeping")] * 3, online()) == []
    assert (bench.outages(), bench.seconds("up"), bench.seconds("sleeping")) == ([], 60, 180)


def test_java_replaces_bedrock_as_the_edition_but_not_the_reverse():
    bench = Bench()
    editions = []
    for edition in ("bedrock", "java", "bedrock"):
        bench.see(online(edition=edition))
        editions.append(bench.target.memory.edition)
    assert editions == ["bedrock", "java", "java"]


def test_joins_from_the_first_player_on_and_why_they_stop():
    bench = Bench()
    assert bench.see(online(), online("b", "a")) == ["a, b joined A"]
    (why,) = bench.see(online("a", count=40), online("b", count=41))
    assert why.startswith("On A, joins and leaves cannot be named: 40 are on")
    bench.restart()
    assert bench.see(online("c", count=42), online("a"), online()) == ["a left A"]


def test_maintenance_has_no_alerts_no_outage_and_no_uptime():
    bench = Bench(maintenance="daily 00:02-00:06")
    assert bench.see(online(), online("a"), *[failed()] * 3, online("b")) == []
    assert (bench.outages(), bench.seconds("down"), bench.seconds("maintenance")) == ([], 0, 240)


def test_what_is_still_true_after_maintenance_is_announced():
    bench = Bench(maintenance="daily 00:02-00:05; daily 00:07-00:10")
    assert bench.see(online(), *[failed()] * 4) == []
    assert bench.see(failed()) == [DOWN]
    assert bench.see(failed(), online(), online()) == []
    assert bench.see(online()) == ["A (a.test) is up again after 3 min"]


def test_muted_only_silences():
    bench = Bench(muted=True)
    assert bench.see(online(), online("a"), failed(), failed(), failed(), online()) == []
    assert (len(bench.outages()), bench.seconds("down")) == (1, 180)


def test_a_bad_window_costs_only_itself():
    bench = Bench(maintenance="Sun 02:00-04:00 Mars/Olympus", group="Lobbies")
    assert "'mars/olympus' is not a time zone" in bench.target.problems[0]
    assert (bench.target.group, bench.see(failed(), failed())) == ("Lobbies", [DOWN])


def test_a_servers_text_cannot_mention_anyone():
    report = failed("rejected")
    error = msgspec.structs.replace(
        report.error, message=f"@everyone <!here> [a](b) {wire.HOSTILE}"
    )
    (text,) = Bench().see(*[msgspec.structs.replace(report, error=error)] * 2)
    assert not set(text) & set("@<[\t") and wire.is_harmless(text)


def test_troubles_that_follow_each_other_are_one_and_survive_a_restart():
    link, resolver = Trouble("network", "no link", 10), Trouble("resolver", "silent", 20)
    alerts = TroubleAlerts(5, None, 0)
    timeline = {9: [], 10: [link], 14: [], 17: [resolver], 19: []}
    said = [alerts.apply(troubles, True, now, now) for now, troubles in timeline.items()]
    assert [alert and alert.kind for alert in said] == [None, "trouble", None, None, None]
    alerts = TroubleAlerts(5, alerts.announced_since, 20)
    timeline = {21: [], 28: [link], 40: [link], 41: []}
    assert not any(alerts.apply(troubles, True, now, now) for now, troubles in timeline.items())
    assert alerts.apply([], True, 46, 46).text.endswith("can reach its servers again, after 30 s")
    assert alerts.apply([], True, 47, 47) is None


def test_alerts_wait_for_the_rest_of_a_rack_but_not_for_a_healthy_list():
    targets = [Target(Server(f"s{number}.test"), "auto") for number in range(4)]
    by_id, gathering = {target.id: target for target in targets}, Gathering(AlertRules(2), 5)

    def is_waiting_after(number, report, now):
        check = targets[number].observe(report, now, 0)
        alerts = AlertRules(2, False).apply(targets[number], check, by_id)
        gathering.note(targets[number], check, alerts, by_id, now)
        return gathering.is_waiting(now + 3)

    def round_of(report, start):
        return [is_waiting_after(number, report, start + 10 * number) for number in range(3)]

    assert round_of(failed(), 0) == [False, False, False]
    assert round_of(failed(), 30) == round_of(online(), 60) == [True, True, False]
    assert [is_waiting_after(3, failed(), now) for now in (90, 120)] == [False, False]


def alerts_of(kind, count):
    return [
        Alert(kind, 0, f"server{n}.test", f"is {kind} for a reason", str(n)) for n in range(count)
    ]


def messages(waiting, fits, now=0):
    texts = []
    while waiting:
        text, taken = next_digest(waiting, fits, now)
        waiting = [alert for alert in waiting if alert not in taken]
        texts.append(text)
    return texts


@pytest.mark.parametrize(
    ("limit", "ending"),
    [
        (50_000, "\nserver299.test is down for a reason"),
        (5000, ", server299.test"),
        (70, "down: server0.test, server1.test and 298 more"),
        (25, "300 servers are down"),
    ],
)
def test_many_outages_are_one_message_with_as_much_as_fits(limit, ending):
    (text,) = messages(alerts_of("down", 300), lambda text: len(text) <= limit)
    assert text.startswith("300 servers are down") and text.endswith(ending) and len(text) <= limit


def test_a_backlog_keeps_each_servers_order_and_says_when():
    again = [msgspec.structs.replace(alert, time=9) for alert in alerts_of("down", 5)]
    texts = messages([*alerts_of("down", 5), *alerts_of("up", 5), *again], bool, now=900)
    assert [text.split(":")[0].split()[-1] for text in texts] == ["down", "back", "down"]
    assert texts[0].endswith("(at 1970-01-01 00:00 UTC)")


@pytest.mark.parametrize(
    "url",
    [
        f"discord://{'1' * 24}/{'a' * 64}?overflow=split",
        "tgram://123456789:abcdefg_hijklmnop/1?overflow=split",
        f"twilio://AC{'a' * 32}:{'b' * 32}@15551230000/15551230001?overflow=split",
    ],
)
def test_apprise_splits_no_digest(url, monkeypatch):
    (destination,) = read_recipients([url])
    parts = []
    monkeypatch.setattr(destination.service, "send", lambda body, **_: not parts.append(body))
    monkeypatch.setattr(destination.service, "throttle", lambda *_, **__: None)
    waiting = [*alerts_of("players", 150), Alert("players", 0, "long", "a & b " * 900)]
    texts = messages(waiting, destination.fits)
    for text in texts:
        assert destination.send(text, "info").is_taken
    assert len(parts) == len(texts) > 1
    assert all("".join(parts).count(f"server{number}.test") == 1 for number in range(150))
