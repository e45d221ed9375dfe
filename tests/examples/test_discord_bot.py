"""Tests the Discord bot's handlers against a fake server, with mocks in Discord's place."""

import asyncio
from io import BytesIO
from unittest.mock import AsyncMock, patch

import discord
import pytest
from PIL import Image

import pingstone
from examples.discord_bot import Bot, run_feed
from pingstone import Listing, Request
from pingstone.testing import FakeServer


class StopFeedError(Exception):
    """Ends the endless feed, once a test has seen enough."""


def without_bars(png: bytes) -> bytes:
    image = Image.open(BytesIO(png))
    return image.crop((0, 0, 570, image.height)).tobytes()


def picture_sent(bot: Bot, address: str | None) -> bytes:
    command = bot.tree.get_command("status")
    assert isinstance(command, discord.app_commands.Command)
    interaction = AsyncMock()
    asyncio.run(command.callback(interaction, address))
    assert [call[0] for call in interaction.mock_calls] == ["response.defer", "followup.send"]
    return bytes(interaction.followup.send.call_args.kwargs["file"].fp.read())


def test_status_posts_our_servers_card() -> None:
    with FakeServer(Listing("§aHello", players=["a_b_c"])) as server:
        expected = pingstone.card(pingstone.check(server.address), players=True)
        # The ping bars are left out of the comparison, since they depend on the machine's load.
        assert without_bars(picture_sent(Bot(server.address, 1), None)) == without_bars(expected)


def test_status_refuses_a_private_address_that_a_user_typed() -> None:
    with FakeServer() as server:
        refused = pingstone.check(server.address, public_only=True)
        assert refused.error and refused.error.kind == "forbidden"
        assert picture_sent(Bot("mc.example.org", 1), server.address) == pingstone.card(refused)


def test_the_feed_names_players_and_outlives_a_failed_message() -> None:
    comings_and_goings = iter([[], ["lost"], ["lost", "a_b_c"]])

    def listing(request: Request) -> Listing:
        return Listing(players=next(comings_and_goings, ["lost"]))

    channel = AsyncMock()
    channel.send.side_effect = [ConnectionResetError(), None, StopFeedError()]
    with FakeServer(listing) as server, pytest.raises(StopFeedError):
        asyncio.run(asyncio.wait_for(run_feed(channel, server.address, interval=0.1), 30))
    sent = [call.args[0] for call in channel.send.call_args_list]
    assert sent == ["lost joined", r"a\_b\_c joined", r"a\_b\_c left"]


def test_logging_in_registers_the_command_and_starts_the_feed() -> None:
    async def log_in(bot: Bot) -> None:
        await bot.setup_hook()
        await bot.feed

    bot = Bot("mc.example.org", 42)
    with patch.object(bot.tree, "sync") as sync, patch("examples.discord_bot.run_feed") as feed:
        asyncio.run(log_in(bot))
    sync.assert_awaited_once()
    assert (feed.call_args.args[0].id, feed.call_args.args[1]) == (42, "mc.example.org")
