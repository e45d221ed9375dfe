"""The list as it is now: each row's status, what is public of it, the totals and the headline."""

import random

import pytest

from pingstone import Text
from pingstone.apps.monitor.behind import link
from pingstone.apps.monitor.board import Row
from tests.support.board import ALWAYS, board, target
from tests.support.history import down, up

ASLEEP, CLOSED, UNKNOWN = up(9, "sleeping"), up(0, "maintenance"), down("local")
STOPPED, STARTING = down() | {"condition": "stopped"}, down() | {"condition": "starting"}


def alike(number, *outcomes, **settings):
    return [target(f"S{index}", *outcomes, **settings) for index in range(number)]


def network(proxy, **settings):
    return [
        target("Proxy", proxy, **settings),
        target("Lobby", up(20), behind="Proxy"),
        target("Arena", up(35), behind="proxy"),
    ]


@pytest.mark.parametrize(
    ("targets", "headline", "tone"),
    [
        ([], "The list is empty", "unknown"),
        (alike(2), "Nothing is known right now", "unknown"),
        (alike(1, up()), "The server is online", "up"),
        (alike(2, up(), maintenance=ALWAYS), "All 2 servers are online", "up"),
        (alike(2, CLOSED), "Closed for maintenance", "maintenance"),
        (alike(4, STOPPED, maintenance=ALWAYS), "Closed for maintenance", "maintenance"),
        (alike(1, ASLEEP), "The server is asleep until someone joins", "up"),
        (alike(1, ASLEEP, down()), "The server is waking up", "up"),
        (alike(1, ASLEEP, STOPPED), "The server is offline", "down"),
        (alike(1, STARTING), "The server is starting", "warn"),
        ([*alike(2, down()), target("T", STOPPED)], "All 3 servers are offline", "down"),
        ([*alike(2, up()), target("T", ASLEEP, down())], "All 3 servers are online", "up"),
        ([*alike(2, up()), target("T", CLOSED)], "2 of 3 servers online", "maintenance"),
        ([*alike(2, up()), target("T")], "2 of 3 servers online", "unknown"),
        ([*alike(2, CLOSED), target("T", down())], "0 of 3 servers online", "down"),
        (
            alike(1, UNKNOWN, answers_from=("far.test",)),
            "The server answers from elsewhere, but not from here",
            "unknown",
        ),
        (network(down()), "Proxy is offline, so nobody can join", "down"),
        (network(CLOSED), "Proxy is closed for maintenance, so nobody can join", "maintenance"),
        (
            [*network(down()), target("Direct", up(), behind="Proxy", join="direct.test")],
            "Proxy is offline, so 2 servers cannot be joined",
            "down",
        ),
    ],
)
def test_the_headline_tells_whether_one_can_play(targets, headline, tone):
    for public in (False, True):
        totals = board(*targets, public=public).totals
        assert (totals.headline, totals.tone) == (headline, tone)


@pytest.mark.parametrize(
    ("proxy", "players"), [(up(60), 60), (up(None), 55), (up(-1), 55), (down(), 55), (UNKNOWN, 55)]
)
def test_back_ends_count_only_while_their_proxys_count_is_unknown(proxy, players):
    assert board(*network(proxy)).totals.players == players


def test_a_hidden_proxy_leaves_no_trace():
    public = board(*network(down(), hidden=True), public=True)
    assert (public.totals.headline, public.totals.players) == ("All 2 servers are online", 55)
    assert [row.proxies for row in public.rows] == [(), ()]


@pytest.mark.parametrize("seed", range(50))
def test_a_total_of_true_counts_never_exceeds_the_real_players(seed):
    chance = random.Random(seed)
    parents = [None, *(chance.choice([None, *range(index)]) for index in range(1, 8))]
    counts = [chance.randrange(1, 50) for _ in parents]
    real = sum(counts)
    for index in reversed(range(8)):
        if parents[index] is not None:
            counts[parents[index]] += counts[index]

    def total(share_known):
        targets = [
            target(
                f"S{index}",
                up(count) if chance.random() < share_known else UNKNOWN,
                behind=None if parent is None else f"S{parent}",
                hidden=chance.random() > share_known,
            )
            for index, (parent, count) in enumerate(zip(parents, counts, strict=True))
        ]
        chance.shuffle(targets)
        return board(*targets, public=True).totals.players

    assert total(0.7) <= total(1) == real


def test_a_row_stands_under_its_proxy_wherever_it_is_listed():
    rows = board(
        target("Geyser", behind="Lobby"),
        target("Island", group="Own"),
        target("Lobby", behind="Proxy", group="Own"),
        target("Proxy", group="Network"),
        target("Cabin", group="Own"),
    ).rows
    assert [(row.title, len(row.proxies)) for row in rows] == [
        *(("Island", 0), ("Cabin", 0), ("Proxy", 0), ("Lobby", 1), ("Geyser", 2))
    ]


def test_a_bad_behind_costs_only_that_setting():
    targets = [
        *(target(name, behind=other) for name, other in ("AB", "BA", "CA", "DD", "EZ", "FG")),
        *(target("G", address=address) for address in ("one.test", "two.test")),
        *(target(f"R{index}", behind=f"R{(index + 1) % 5000}") for index in range(5000)),
    ]
    faults = {each.title: why for each, why in link({each.id: each for each in targets})}
    assert {name: faults.get(name) for name in "ABCDEF"} == {
        "A": "behind 'B' is ignored: it leads in a circle back to this row",
        "B": "behind 'A' is ignored: it leads in a circle back to this row",
        "C": None,
        "D": "behind 'D' is ignored: it leads in a circle back to this row",
        "E": "behind 'Z' is ignored: no row has that name",
        "F": "behind 'G' is ignored: 2 rows have that name",
    }
    assert [each.title for each in targets if each.behind] == ["C"]


def test_a_window_excuses_absence_but_takes_no_count_away():
    running, stopped = board(
        target("A", up(5), maintenance=ALWAYS), target("B", STOPPED, maintenance=ALWAYS)
    ).rows
    assert (running.status, running.players, running.in_window) == ("running", 5, True)
    assert (stopped.status, stopped.failure) == ("maintenance", None)


def public_row(name, *outcomes, **settings):
    return board(target(name, *outcomes, **settings), public=True).rows[0]


def test_all_that_a_public_row_has_is_free_of_secrets():
    chatty = up(motd="secret", motd_text=Text("secret"), version="secret", ip="10.0.0.1")
    settings = {"address": "secret.test", "maintenance": "secret", "answers_from": ("secret",)}
    names = [name for name in dir(Row) if not name.startswith("_") and name != "key"]
    for last in (chatty, down(message="secret"), down("local", "secret")):
        row = public_row("Lobby", chatty, last, options=(("virtual_host", "secret"),), **settings)
        assert "secret" not in repr([getattr(row, name) for name in names])


def test_a_row_with_a_join_address_shows_its_words_unchanged():
    words = "Now with mods.Enjoy! Hi Notch_99"
    row = public_row("A", up(motd=words, motd_text=Text(words)), join="play.example.org")
    assert (Text.from_json(row.motd).plain(), row.version) == (words, "26.2")
    assert (row.join, row.address) == ("play.example.org", None)


@pytest.mark.parametrize(
    ("name", "address", "ip", "title"),
    [
        (None, "mc.example.org", "93.184.216.34", "mc.example.org"),
        (None, "token@mc.example.org:7", "93.184.216.34", "mc.example.org:7"),
        (None, "backend.example.org", "10.0.0.1", "Server 7"),
        (None, "tailnet.example.org", "100.64.0.1", "Server 7"),
        (None, "never.example.org", None, "Server 7"),
        (None, "93.184.216.34", "93.184.216.34", "Server 7"),
        ("backend.lan", "backend.lan", "10.0.0.1", "Server 7"),
        ("Lobby (10.0.0.1)", "10.0.0.1:25566", "10.0.0.1", "Server 7"),
        ("Example.org 1.21", "10.0.0.1", "10.0.0.1", "Example.org 1.21"),
    ],
)
def test_what_the_public_calls_a_row(name, address, ip, title):
    assert public_row(name, up(ip=ip), down(), address=address).title == title
