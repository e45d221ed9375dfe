"""Wakes, reminders, unstable servers, proxies and second opinions, as a team hears of them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pingstone.server import ListedServer
from tests.support.alerting import Team, row

STEADY = "." * 30
DOWN = "A (a.test) is down (refused): it was refused"


def verbs(messages):
    """Each message's first word after `is`, `has` or `can`."""
    return [re.search(r" (?:is|are|has|can) (\w+)", message)[1] for message in messages]


@pytest.fixture(params=[False, True], ids=["in one run", "with a restart after every check"])
def restarts(request):
    return request.param


@pytest.mark.parametrize("after", [1, 3])
@pytest.mark.parametrize("wake", ["zxxxxxx.", "zssssss.", "zttxx?ss.", "zxz"])
def test_an_ordinary_wake_is_no_news_however_often(wake, after, restarts):
    assert Team(after=after, remind=30, restarts=restarts).see(wake * 10 + STEADY) == []


def test_going_to_sleep_does_not_make_a_server_unstable():
    assert Team().see("..xzs" * 10) == []


def test_a_wake_that_never_ends_is_an_outage(restarts):
    team = Team(restarts=restarts)
    assert team.see("z" + "x" * 10) == [] and team.see("xx") == [DOWN]


def test_an_outage_that_goes_on_is_repeated_on_time(restarts):
    team = Team(remind=300, restarts=restarts)
    assert team.see("xxx") == [DOWN]
    for _ in range(3):
        assert team.see("x" * 9) == [] and verbs(team.see("t")) == ["still"]
    assert verbs(team.see(STEADY)) == ["up"]


def test_a_reminder_says_for_how_long_and_why():
    assert Team(remind=60).see("xxxxt")[1:] == [
        "A (a.test) is still down after 2 min (timeout): it was timeout"
    ]


def test_a_long_absence_of_ours_gives_one_reminder_and_is_not_called_downtime():
    team = Team(remind=300)
    team.see("xxx")
    team.now += 86_400
    team.restart()
    (reminder,) = team.see("xxx")
    assert "is still down after 1 min, plus 1 d unknown" in reminder


def test_a_clock_that_is_set_back_does_not_end_reminders():
    team = Team(remind=300)
    team.see("xxx")
    team.now -= 86_400
    assert verbs(team.see("x" * 15)) == ["still"]


@pytest.mark.parametrize("settings", [{"muted": True}, {"maintenance": "daily 00:00-12:00"}])
def test_a_silenced_row_has_no_alert_of_any_kind(settings):
    assert Team(row("A", **settings), remind=30).see("x.x.x.x.eeee.xxxxxx" + STEADY) == []


def test_nobody_is_reminded_of_what_we_cannot_see():
    assert Team(remind=60).see("xxx" + "?" * 20) == [DOWN]


def test_short_outages_give_one_alert_and_one_when_they_end(restarts):
    team = Team(restarts=restarts)
    assert team.see(".xx.x..") == []
    assert team.see("tt.") == ["A (a.test) is unstable (timeout): 3 short outages in 3 min"]
    assert team.see("xx...." * 20 + "x" + STEADY[1:]) == []
    assert team.see(".") == ["A (a.test) has settled, after 24 short outages"]
    assert team.see(STEADY) == [] and verbs(team.see("x.x.x.")) == ["unstable"]


def test_rare_short_outages_are_not_instability():
    assert Team().see(("x.x" + STEADY) * 10) == []


def test_an_unstable_server_that_dies_is_down_and_does_not_settle_meanwhile():
    messages = Team().see("x.x.x." + "x" * 50 + STEADY)
    assert verbs(messages) == ["unstable", "down", "up", "settled"]


def test_a_server_that_answers_only_from_elsewhere_is_said_once(restarts):
    team = Team(remind=30, restarts=restarts)
    assert team.see(".ee.e.") == []
    assert team.see("e" * 20 + "te?tte" * 5) == [
        "A (a.test) is silent from here, but answers from far.test; "
        "it counts as unknown, and not as down"
    ]
    assert team.see(STEADY) == ["A (a.test) can be reached from here again"]


def test_a_second_opinion_corrects_an_alert_and_hides_no_later_outage():
    messages = Team().see("ttt" + "eee" + "ttt" + ".")
    assert verbs(messages) == ["down", "silent", "down", "up"]


@given(st.text(".xtzs?e", max_size=60), st.integers(1, 3))
def test_a_restart_changes_no_alert_and_every_alert_is_closed(script, after):
    plain, restarted = (
        verbs(Team(after=after, remind=100, restarts=restarts).see(script + STEADY))
        for restarts in (False, True)
    )
    assert plain == restarted
    assert re.fullmatch(r"(unstable settled )*", only(plain, "unstable", "settled"))
    outages = only(plain, "down", "still", "up", "silent", "be")
    assert re.fullmatch(r"((down (still )*|silent )+(up |be ))*", outages)
    assert "down down" not in outages and "silent silent" not in outages


def only(words, *wanted):
    return "".join(f"{word} " for word in words if word in wanted)


NETWORK = [
    row("Lobby", behind="Proxy"),
    row("Geyser", behind="Lobby"),
    row("Other"),
    row("Survival", behind="Proxy"),
    row("Proxy"),
]


@pytest.mark.parametrize("after", [1, 2, 3])
@pytest.mark.parametrize("first", range(5))
def test_a_proxy_and_its_back_ends_are_one_alert_whichever_is_checked_first(after, first):
    rows = NETWORK[first:] + NETWORK[:first]
    scripts = ["." * 16 if each.name == "Other" else "." + "x" * 12 + "..." for each in rows]
    down, reminder, up = Team(*rows, after=after, remind=210).see(*scripts)
    assert down.splitlines()[0] == "Proxy (proxy.test) is down, with 3 servers behind it:"
    names = " ".join(line.split()[0] for line in down.splitlines()[1:])
    assert names in ("Proxy Lobby Geyser Survival", "Proxy Survival Lobby Geyser")
    assert reminder.startswith("Proxy (proxy.test) is still down, with 3 servers behind it:")
    assert up.startswith("Proxy (proxy.test) is back, with 3 servers behind it:")


def test_a_check_that_times_out_just_after_the_others_return_does_not_split_their_alert():
    team = Team(row("Proxy"), *(row(f"S{number}", behind="Proxy") for number in range(12)))
    _, up = team.see("ttt...", "tttt..", *["ttt..."] * 11)
    assert up.startswith("Proxy (proxy.test) is back, with 12 servers behind it:")


def test_an_access_token_stays_out_of_an_alert():
    (message,) = Team(ListedServer("s3cret@a.test?key=s3cret")).see("xxx")
    assert message.startswith("a.test is down")


def test_the_proxy_leads_when_others_fail_too():
    (message,) = Team(*NETWORK).see(*[".xxxx"] * 5)
    assert message.startswith("Proxy (proxy.test) is down, with 3 servers behind it and 1 other:")


def test_a_back_end_that_fails_alone_waits_for_nothing():
    assert Team(*NETWORK).see(".xxx", *["...."] * 4) == [DOWN.replace("A (a", "Lobby (lobby")]


@pytest.mark.parametrize(
    ("script", "headings"),
    [
        (".eeee..", ["reachable only from elsewhere", "reachable from here again"]),
        (".x.x.x." + STEADY, ["unstable", "steady again"]),
        ("x" * 14 + "..", ["down", "still down", "still down", "back"]),
    ],
)
def test_what_befalls_many_servers_together_is_one_message(script, headings):
    team = Team(*(row(f"S{number}") for number in range(6)), remind=150)
    messages = team.see(*[script] * 6)
    assert [each.partition(":")[0] for each in messages] == [f"6 servers are {h}" for h in headings]
