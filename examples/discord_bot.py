"""A Discord bot: /status posts a server's card, and /watch tells a channel who comes and goes.

pip install discord.py
DISCORD_TOKEN=... python examples/discord_bot.py

Invite it with the scopes `bot` and `applications.commands`. It needs no privileged intents.
With --allow-private it also reaches your own network, for everyone who can use the bot.
"""

import asyncio
import io
import json
import logging
import os
import sys
from pathlib import Path

import aiohttp
import discord
from discord import app_commands

# These are imported now, so that nothing is loaded while the event loop runs.
import pingstone.aio
from pingstone import AddressError, Server, Text, card, parse_address

MOST_IN_A_CHANNEL = 10
FEED = {
    "joined": "{player} joined {server}",
    "left": "{player} left {server}",
    "down": "{server} is down",
    "up": "{server} is back",
}


def escaped(text: str | None) -> str:
    """Whatever a user or a server wrote stays text, and notifies nobody."""
    return Text(text or "").markdown()


def row(channel: int, address: str) -> Server:
    # `data` comes back with each event, and lets two channels watch the same server.
    return Server(address, data={"channel": channel})


class Bot(discord.Client):
    def __init__(self, store: Path, *, public_only: bool = True, interval: float = 30) -> None:
        super().__init__(intents=discord.Intents(guilds=True))
        self.store = store
        saved = json.loads(store.read_bytes()) if store.exists() else []
        self.watched: set[tuple[int, str]] = {(channel, address) for channel, address in saved}
        rows = [row(*each) for each in self.watched]
        self.watcher = pingstone.aio.watch(rows, interval=interval, public_only=public_only)
        self.tree = app_commands.CommandTree(self)
        for_managers = app_commands.default_permissions(manage_channels=True)

        @self.tree.command(description="Show a Minecraft server")
        async def status(interaction: discord.Interaction, address: str) -> None:
            # Discord waits three seconds for a first answer, and a check may take five.
            await interaction.response.defer()
            report = await pingstone.aio.check(address, public_only=public_only)
            png = await asyncio.to_thread(card, report, players=True)
            await interaction.followup.send(file=discord.File(io.BytesIO(png), "status.png"))

        @self.tree.command(description="Tell this channel who comes and goes on a server")
        @for_managers
        async def watch(interaction: discord.Interaction, address: str) -> None:
            await self.answer(interaction, address, is_wanted=True)

        @self.tree.command(description="Stop telling this channel about a server")
        @for_managers
        async def unwatch(interaction: discord.Interaction, address: str) -> None:
            await self.answer(interaction, address, is_wanted=False)

    async def answer(self, interaction: discord.Interaction, typed: str, is_wanted: bool) -> None:
        try:
            address = str(parse_address(typed))
        except AddressError as error:
            await interaction.response.send_message(escaped(error.cause), ephemeral=True)
            return
        channel = interaction.channel_id or 0
        if not is_wanted:
            self.remove(channel, address)
        elif len(self.addresses_in(channel)) < MOST_IN_A_CHANNEL:
            self.add(channel, address)
        addresses = self.addresses_in(channel)
        listed = escaped(", ".join(addresses))[:1900]
        count = f"{len(addresses)} of at most {MOST_IN_A_CHANNEL}"
        await interaction.response.send_message(f"Watching {count}: {listed or 'nothing'}")

    def addresses_in(self, channel: int) -> list[str]:
        return sorted(address for each, address in self.watched if each == channel)

    def add(self, channel: int, address: str) -> None:
        self.watcher.add(row(channel, address))
        self.watched.add((channel, address))
        self.save()

    def remove(self, channel: int, address: str) -> None:
        self.watcher.remove(row(channel, address))
        self.watched.discard((channel, address))
        self.save()

    def save(self) -> None:
        # Renaming replaces the file in one step, so a crash never leaves half of it.
        draft = self.store.with_suffix(".new")
        draft.write_text(json.dumps(sorted(self.watched)), encoding="utf-8")
        draft.replace(self.store)

    async def run_feed(self) -> None:
        async for event in self.watcher:
            if event.kind not in FEED or not event.report.data:
                continue
            channel, address = event.report.data["channel"], event.report.address
            text = FEED[event.kind].format(player=escaped(event.player), server=escaped(address))
            try:
                await self.get_partial_messageable(channel).send(text)
            except discord.NotFound:
                self.remove(channel, address)  # The channel has been deleted.
            except (discord.HTTPException, aiohttp.ClientError, OSError):
                logging.exception("Discord did not take a message")  # The feed must go on.

    async def setup_hook(self) -> None:
        await self.tree.sync()
        self.feed = asyncio.create_task(self.run_feed())

    async def close(self) -> None:
        await self.watcher.aclose()
        await super().close()


if __name__ == "__main__":
    bot = Bot(Path("watched.json"), public_only="--allow-private" not in sys.argv)
    bot.run(os.environ["DISCORD_TOKEN"], root_logger=True)
