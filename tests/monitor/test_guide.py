"""Follows docs/guides/monitoring-a-network.md, on servers and a webhook of our own."""

import re
from contextlib import ExitStack

from pingstone import Listing
from pingstone.testing import FakeServer
from tests.support.commands import Daemon
from tests.support.manual import Page
from tests.support.servers import eventually
from tests.support.site import Site
from tests.support.webhook import webhook

GUIDE = Page("docs/guides/monitoring-a-network.md")
PLAYERS = {25565: 60, 30001: 20, 30002: 38, 30003: 2}


def test_the_guide_from_the_list_to_an_alert(tmp_path):
    with ExitStack() as stack:
        hook, site = stack.enter_context(webhook()), stack.enter_context(Site(tmp_path))
        running, ours = {}, {}
        for port, players in PLAYERS.items():
            running[port] = stack.enter_context(ExitStack())
            listing = Listing(players=["Alex"] * players, players_max=100)
            ours[f"127.0.0.1:{port}"] = running[port].enter_context(FakeServer(listing)).address
        GUIDE.write_files(tmp_path, ours)

        def start(command):
            site.stop()
            swaps = {"8080": 0, "https://discord.com/api/webhooks/ID/TOKEN": hook.url}
            words = [*(swaps.get(word, word) for word in command), "--port", 0, "--interval", 0.2]
            site.running = Daemon(tmp_path / "log", words, cwd=tmp_path).ready()

        first, alerting, published = GUIDE.commands()
        start(first)
        eventually(lambda: "All 3 servers are online" in site.public.text("/"))
        page = site.public.text("/")
        assert "60 players" in page and "play.example.org" in page and "Build team" not in page
        assert "Build team" in site.running.text("/") and (tmp_path / "pingstone.db").exists()
        listed = tmp_path / "servers.csv"
        listed.write_text(listed.read_text().replace("on Friday", "today"))
        eventually(lambda: "Season two opens today!" in site.public.text("/"))

        start(alerting)
        running[30002].close()
        shown = GUIDE.blocks("text")[1].text.splitlines()[0]
        expected = re.sub(r"127\.0\.0\.1:\d+", lambda address: ours[address[0]], shown)
        eventually(lambda: expected in "\n".join(hook.messages))
        running[25565].close()
        headline = "Maple network is offline, so nobody can join"
        assert headline in GUIDE.text
        eventually(lambda: headline in site.public.text("/"))

        start(published)
        assert site.running.get("/", Host="staff.example.org")[0] == 200
