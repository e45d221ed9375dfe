"""The status message, against a mock that enforces Discord's documented rules."""

import logging
from contextlib import closing
from io import BytesIO

import pytest
from PIL import Image

from pingstone import Player, Server, Text
from pingstone.apps.monitor.alerts.channel import ChannelContext
from pingstone.apps.monitor.alerts.discord import DiscordStatus
from pingstone.apps.monitor.alerts.discord_message import compose
from pingstone.apps.monitor.alerts.discord_webhook import parse_webhook
from pingstone.apps.monitor.behind import link
from pingstone.apps.monitor.board import Board
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.server import ListedServer
from tests.support import servers, wire
from tests.support.discord import TOKEN, Discord
from tests.support.history import Bench, down, dump, sql, up, with_icon
from tests.support.servers import eventually


def by_id(bench):
    targets = {target.id: target for target in bench.targets}
    link(targets)
    return targets


class Channel:
    """A monitor of two servers and its Discord, on one clock that the test moves."""

    def __init__(self, path):
        self.time = 0.0
        self.bench, self.discord = Bench(path), Discord(lambda: self.time)
        self.url = self.discord.url
        self.start()

    def start(self, interval=30):
        bench = self.bench
        config = MonitorConfig(db=bench.path, discord_status=self.url, interval=interval)
        self.status = DiscordStatus(config, lambda: self.time)
        self.status.open(
            ChannelContext(
                bench.writer, lambda: by_id(bench), lambda: bench.watching_since, lambda: None
            )
        )

    def run(self, seconds=20):
        """Take steps as the thread does, and return the calls that they made."""
        before, until = len(self.discord.calls), self.time + seconds
        while self.time < until and (pause := self.status.step()) is not None:
            self.time += pause
        return self.discord.calls[before:]

    def see(self, first, second=None, seconds=20):
        self.bench.see((first, second or down()))
        return self.run(seconds)

    @property
    def text(self):
        return self.discord.message["embeds"][0]["description"]


@pytest.fixture
def channel(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    channel = Channel(tmp_path / "history.db")
    with closing(channel.bench), closing(channel.discord):
        yield channel
        assert TOKEN not in str(dump(channel.bench.path))
    assert channel.discord.violations == []
    assert not any(TOKEN in record.getMessage() for record in caplog.get_records("call"))


def test_one_message_is_edited_only_when_something_changed(channel):
    assert channel.run() == []
    assert channel.see(up(3, players_max=20)) == ["POST"]
    assert channel.text == (
        "**1 of 2 servers online · 3 players**\n\n🟢 **A** · online · 3/20\n🔴 **B** · offline"
    )
    assert channel.see(up(3, players_max=20, latency_ms=700.0), down("timeout")) == []
    assert channel.see(up(0, "sleeping")) == ["PATCH"]
    assert "💤 **A** · sleeping\n" in channel.text
    ((_, picture),) = channel.discord.message["files"]
    assert Image.open(BytesIO(picture)).size == (610, 144)


def test_a_restart_neither_posts_nor_edits(channel):
    channel.see(up(3))
    channel.bench.restart()
    channel.start()
    assert channel.run() + channel.see(up(3)) + channel.see(up(4)) == ["GET", "PATCH"]


def test_what_stays_unknown_is_said_in_the_end(channel):
    channel.see(up(3))
    channel.bench.restart()
    channel.start()
    assert channel.run(100) == ["PATCH"] and "⚪ **A** · unknown" in channel.text


def test_a_deleted_message_is_posted_anew(channel):
    channel.see(up(3))
    channel.discord.messages.clear()
    assert channel.see(up(4)) == ["PATCH", "POST"]
    channel.discord.messages.clear()
    assert channel.run(150) == ["GET", "POST"] and "4 players" in channel.text


def test_an_archived_thread_is_reopened_with_one_message(channel):
    channel.discord.thread_id, channel.url = "77", f"{channel.url}?thread_id=77"
    channel.start()
    channel.see(up(3))
    channel.discord.is_archived = True
    assert channel.see(up(4)) == ["PATCH", "POST", "DELETE"] and "4 players" in channel.text


def test_the_rate_limit_is_never_passed(channel):
    channel.discord.limit, channel.discord.window = 2, 60
    channel.start(interval=1)
    for players in range(5):
        channel.see(up(players), seconds=0.5)
    assert channel.time >= 120 and "4 players" in channel.text


@pytest.mark.parametrize(
    "failure",
    [
        (429, {"retry_after": 90.5, "global": True}),
        (429, {"code": 30046, "retry_after": 40}),
        (429, "a proxy's page"),
        (502, f"no upstream for {TOKEN}"),
        (404, "a proxy's page"),
        (302, None),
    ],
)
def test_a_failed_edit_is_tried_again_later(channel, failure):
    channel.see(up(3))
    channel.discord.failures = [failure] * 2
    assert channel.see(up(4), seconds=200)[:3] == ["PATCH"] * 3
    assert "4 players" in channel.text and channel.status.trouble is None


def test_an_unreachable_discord_is_said_once_and_tried_ever_less(channel, caplog):
    channel.discord.close()
    channel.bench.see((up(), up()))
    assert [channel.status.step() for _ in range(10)][-3:] == [256, 512, 600]
    assert caplog.text.count("cannot be reached") == 1


@pytest.mark.parametrize("fault", ["deleted", "token"])
def test_a_dead_webhook_is_not_called_again(channel, fault):
    channel.discord.is_deleted = fault == "deleted"
    if fault == "token":
        channel.url = channel.url.replace(TOKEN, "wrong")
        channel.start()
    assert channel.see(up(), seconds=5000) == ["POST"]
    assert "given up" in channel.status.trouble.message


def test_a_long_list_of_ugly_names_fits_and_mentions_nobody(channel):
    name = "@everyone <@1> [a](http://b) " + "*😀" * 200
    channel.bench.servers = [ListedServer(f"{n}.test", name, group=f"{n}{name}") for n in range(99)]
    channel.bench.restart()
    channel.start()
    channel.time += 100
    assert channel.run() == ["POST"]
    assert "@everyone" not in channel.text and "<@1>" not in channel.text
    assert channel.text.endswith(f"and {99 - channel.text.count('⚪')} more")


def test_the_command_keeps_one_message_across_a_restart(daemon, start, tmp_path):
    server = start(lambda peer: servers.java(players={"online": server.players, "max": 9})(peer))
    (tmp_path / "list.csv").write_text(f"name,address\nLobby,{server.address}\n")
    flags = "--db", tmp_path / "history.db", "--port", 0, "--interval", 0.2

    def shows(text):
        return discord.messages and text in discord.message["embeds"][0]["description"]

    with closing(Discord()) as discord:
        for server.players in (3, 4):
            monitor = daemon(
                "monitor", tmp_path / "list.csv", *flags, "--discord-status", discord.url
            )
            eventually(lambda: shows(f"**Lobby** · online · {server.players}/9"), 60)
            eventually(lambda: sql(tmp_path / "history.db", "SELECT * FROM notes"))
            assert monitor.stop() == 0 and TOKEN not in monitor.log
    assert discord.calls.count("POST") == 1 and discord.violations == []


def composed(tmp_path, *rows_and_outcomes):
    rows, outcomes = zip(*rows_and_outcomes, strict=True)
    with closing(Bench(tmp_path / "history.db", rows)) as bench:
        bench.see(outcomes)
        return compose("Ours", Board(by_id(bench), 0, bench.now, public=True), lambda _: None)


def test_only_what_was_chosen_is_shown(tmp_path):
    def says(words):
        player = Player("Notch_99", wire.UUID)
        return up(1, motd=words, motd_text=Text(words), version=f"v-{words}") | {
            "players": (player,)
        }

    message = composed(
        tmp_path,
        (Server("secret.test", "A"), says("unchosen")),
        (ListedServer("secret2.test", "B", join="play.test"), says("mods.Enjoy!")),
        (ListedServer("b.test", "Staff", hidden=True), up(40)),
        (ListedServer("c.test", "Doubtful", may_be_hidden="a comma is missing"), up(40)),
        (Server("192.0.2.7"), down(message="192.0.2.7 refused")),
        (Server("secret.lan"), up(0, ip="10.0.0.2")),
    )
    shown = f"{message.payload(0)} {[card.to_json() for card in message.cards]}"
    assert "3 of 4 servers online · 2 players" in shown and "play.test" in shown
    assert (message.cards[1].motd_text.plain(), message.cards[1].version) == (
        "mods.Enjoy!",
        "v-mods.Enjoy!",
    )
    secrets = "secret", "unchosen", "Staff", "Doubtful", "192.0.2", "Notch"
    assert not [secret for secret in secrets if secret in shown]


@pytest.mark.parametrize(
    ("proxy", "settings", "players"),
    [(up(60), {}, 60), (up(None), {}, 55), (up(60), {"hidden": True}, 55)],
)
def test_players_are_counted_once(tmp_path, proxy, settings, players):
    message = composed(
        tmp_path,
        (ListedServer("l.test", "Lobby", behind="Proxy"), up(15)),
        (ListedServer("p.test", "Proxy", **settings), proxy),
        (ListedServer("s.test", "Survival", behind="Proxy"), up(40)),
    )
    assert f" · {players} players**" in message.embed["description"]


def test_back_ends_stand_under_their_proxy_and_a_note_stays_text(tmp_path):
    note, window = "# [Free](http://a) *ranks*\n@everyone", "2026-12-25 11:00-13:00"
    message = composed(
        tmp_path,
        (ListedServer("l.test", "Lobby", behind="Proxy", group="B", maintenance=window), down()),
        (ListedServer("p.test", "Proxy", group="A", join="play.test", note=note), up(6)),
    )
    assert message.embed["description"].splitlines()[3:] == [
        "**A**",
        "🟢 **Proxy** · online · 6 · play.test",
        "> \\# \\[Free](http\\://a) \\*ranks\\* @\u200beveryone",
        "↳ 🟠 **Lobby** · maintenance until <t:1798203600:f>",
    ]


def test_a_card_has_its_servers_icon(channel):
    channel.see(up())
    without = channel.discord.message["files"]
    assert channel.see(with_icon()) == ["PATCH"] and channel.discord.message["files"] != without


@pytest.mark.parametrize(
    "url",
    [
        f"https://discord.com/api/webhooks/123/{TOKEN}",
        f" https://ptb.discordapp.com/api/v9/webhooks/123/{TOKEN}/?wait=false\n",
        f"discord://123/{TOKEN}",
    ],
)
def test_the_forms_of_a_url(url):
    webhook = parse_webhook(url)
    assert webhook.url == f"https://discord.com/api/v10/webhooks/123/{TOKEN}"
    assert TOKEN not in repr(webhook)


@pytest.mark.parametrize(
    "url", ["{}", "file:///webhooks/1/{}", "https://a:b/webhooks/1/{}", "https://a/channels/1/{}"]
)
def test_a_wrong_url_is_refused_without_being_quoted(url):
    with pytest.raises(ValueError, match="webhook's URL") as refused:
        parse_webhook(url.format(TOKEN))
    assert TOKEN not in str(refused.value)
