"""Tests the Discord bot's handlers against fake servers, with mocks in Discord's place."""

import asyncio
from contextlib import asynccontextmanager
from io import BytesIO
from unittest.mock import AsyncMock, Mock, patch

import discord
import pytest
from PIL import Image

import pingstone
from examples.discord_bot import MOST_IN_A_CHANNEL, Bot
from pingstone import Listing
from pingstone.testing import FakeServer


@pytest.fixture
def running(tmp_path):
    """A bot that has logged in. What it sends comes out of `bot.sent`, as (channel, text)."""

    @asynccontextmanager
    async def running(public_only=False, failures=()):
        bot = Bot(tmp_path / "watched.json", public_only=public_only, interval=0.05)
        bot.sent, failures = asyncio.Queue(), list(failures)

        def channel(number):
            async def send(text):
                bot.sent.put_nowait((number, text))
                if failures:
                    raise failures.pop(0)

            return Mock(send=send)

        with patch.object(bot.tree, "sync"), patch.object(bot, "get_partial_messageable", channel):
            async with asyncio.timeout(60), bot:
                await bot.setup_hook()
                yield bot
            await bot.feed

    return running


@pytest.fixture
def server():
    """A server that another player has joined at every check."""
    names = []

    def listing(request):
        names.append(f"a_b_{len(names)}")
        return Listing(players=names[-1:])

    with FakeServer(listing) as server:
        yield server


async def use(bot, command, address, channel=1):
    interaction = AsyncMock(channel_id=channel)
    await bot.tree.get_command(command).callback(interaction, address)
    return interaction


async def answer_to(bot, command, address, channel=1):
    return (await use(bot, command, address, channel)).response.send_message.call_args.args[0]


async def channels_of_the_next(bot, count):
    return {(await bot.sent.get())[0] for _ in range(count)}


def without_bars(png):
    """The ping bars depend on the machine's load."""
    image = Image.open(BytesIO(png))
    return image.crop((0, 0, 570, image.height)).tobytes()


@pytest.mark.parametrize("public_only", [False, True])
def test_status_posts_a_card_or_refuses_a_private_address(running, public_only):
    async def main():
        async with running(public_only) as bot:
            return await use(bot, "status", server.address)

    with FakeServer(Listing("§aHello", players=["a_b_c"])) as server:
        interaction = asyncio.run(main())
        report = pingstone.check(server.address, public_only=public_only)
    assert report.online is not public_only
    assert [call[0] for call in interaction.mock_calls] == ["response.defer", "followup.send"]
    sent = interaction.followup.send.call_args.kwargs["file"].fp.read()
    assert without_bars(sent) == without_bars(pingstone.card(report, players=True))


def test_servers_are_added_and_removed_while_it_runs_and_outlast_a_restart(running, server):
    async def main():
        async with running() as bot:
            assert "1 of at most" in await answer_to(bot, "watch", f"<tcp://{server.address}/>")
            channel, text = await bot.sent.get()
            assert channel == 1 and text.startswith(r"a\_b\_") and str(server.port) in text
            await use(bot, "watch", server.address, channel=2)
            while await channels_of_the_next(bot, 1) != {2}:
                pass
            assert (await answer_to(bot, "unwatch", server.address)).endswith("nothing")
            await channels_of_the_next(bot, bot.sent.qsize())
            assert await channels_of_the_next(bot, 8) == {2}
        async with running() as bot:
            assert await channels_of_the_next(bot, 8) == {2}

    asyncio.run(main())


def test_the_feed_outlives_a_failed_message_and_forgets_a_deleted_channel(running, server):
    async def main():
        failures = ConnectionResetError(), discord.NotFound(Mock(status=404), "Unknown Channel")
        async with running(failures=failures) as bot:
            await use(bot, "watch", server.address)
            await channels_of_the_next(bot, 2)
            assert not bot.watched

    asyncio.run(main())


def test_watch_explains_a_bad_address_and_has_a_limit(running, server):
    async def main():
        async with running() as bot:
            assert "several words" in await answer_to(bot, "watch", "my server")
            for number in range(MOST_IN_A_CHANNEL + 1):
                await use(bot, "watch", f"{server.address}?n={number}")
            assert len(bot.watched) == MOST_IN_A_CHANNEL

    asyncio.run(main())
