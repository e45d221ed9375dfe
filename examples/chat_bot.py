"""A status command in words, for a chat that reads Markdown and an address that a stranger typed.

python examples/chat_bot.py mc.example.org
"""

import asyncio
import sys

import pingstone.aio
from pingstone import Text

LONGEST_MESSAGE = 2000


async def status_command(typed: str, *, public_only: bool = True) -> str:
    # Without `public_only`, a stranger could use the bot to look around its own network.
    report = await pingstone.aio.check(typed, timeout=3, public_only=public_only)
    # Whatever a user or a server wrote goes through `markdown`, so that it stays text.
    lines = [f"{Text(typed).markdown()} is {report.condition or 'unknown'}"]
    if report.error and report.error.kind == "forbidden":
        return "That is not a public address"  # The error's own message would name it.
    if report.error:
        return f"{lines[0]}: {Text(report.error.message).markdown()}"[:LONGEST_MESSAGE]
    if report.motd_text:
        lines += [f"> {line.markdown()}" for line in report.motd_text.strip().lines()[:2]]
    if report.players_online is not None:
        lines.append(f"{report.players_online} playing")
    names = [player.name for player in report.players or () if player.kind == "player"]
    if names:
        others = "" if report.players_complete else " and others"
        lines.append(Text(", ".join(names)).markdown() + others)
    return "\n".join(lines)[:LONGEST_MESSAGE]


if __name__ == "__main__":
    print(asyncio.run(status_command(sys.argv[1])))
