"""A Discord bot with a /status command, and a feed of who joins your server.

pip install discord.py
DISCORD_TOKEN=... python examples/discord_bot.py mc.example.org CHANNEL_ID

Invite it with the scopes `bot` and `applications.commands`. It needs no privileged intents.
"""

import asyncio
import io
import logging
import os
import sys

import aiohttp
import discord

import pingstone

FEED = {
    "joined": "{player} joined",
    "left": "{player} left",
    "down": "The server is down",
    "up": "The server is back",
}


async def send_status(interaction: discord.Interaction, address: str, *, is_ours: bool) -> None:
    # Discord waits three seconds for a first answer, and a check may take five.
    await interaction.response.defer()
    # Without `public_only`, anyone could use the bot to look around its own network.
    report = await pingstone.aio.check(address, public_only=not is_ours)
    picture = io.BytesIO(pingstone.card(report, players=True))
    await interaction.followup.send(file=discord.File(picture, "status.png"))


async def run_feed(channel: discord.abc.Messageable, address: str, interval: float = 30) -> None:
    async for event in pingstone.aio.watch(address, interval=interval):
        if event.kind in FEED:
            player = pingstone.Text(event.player or "").markdown()
            try:
                await channel.send(FEED[event.kind].format(player=player))
            except (discord.HTTPException, aiohttp.ClientError, OSError):
                logging.exception("Discord did not take a message")  # The feed must go on.


class Bot(discord.Client):
    def __init__(self, server: str, channel_id: int) -> None:
        super().__init__(intents=discord.Intents(guilds=True))
        self.server, self.channel_id = server, channel_id
        self.tree = discord.app_commands.CommandTree(self)

        @self.tree.command(description="Show our Minecraft server, or another")
        async def status(interaction: discord.Interaction, address: str | None = None) -> None:
            await send_status(interaction, address or server, is_ours=not address)

    async def setup_hook(self) -> None:
        await self.tree.sync()
        channel = self.get_partial_messageable(self.channel_id)
        self.feed = asyncio.create_task(run_feed(channel, self.server))


if __name__ == "__main__":
    Bot(sys.argv[1], int(sys.argv[2])).run(os.environ["DISCORD_TOKEN"], root_logger=True)
