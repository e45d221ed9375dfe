"""A chat bot's status command, for an address that a stranger typed.

python examples/chat_bot.py mc.example.org
"""

import asyncio
import re
import sys

import pingstone


def quoted(text: str) -> str:
    """A server's text for a chat that reads Markdown and mentions: one line, as code."""
    return "`{}`".format(re.sub(r"[`\s]+", " ", pingstone.Text(text).plain()).strip()[:200] or " ")


async def status_command(typed: str, *, public_only: bool = True) -> str:
    # Without `public_only`, a stranger could use the bot to look around its own network.
    report = await pingstone.aio.check(typed, timeout=3, public_only=public_only)
    if report.error:
        verdict = "could not be checked" if report.online is None else "is offline"
        return f"{quoted(typed)} {verdict}: {quoted(report.error.message)}"
    lines = [f"{quoted(typed)} is online: {quoted(report.motd or '')}"]
    if report.players_online is not None:
        lines.append(f"{report.players_online} playing")
    if names := [player.name for player in report.players or () if player.kind == "player"]:
        lines.append(quoted(", ".join(names)) + ("" if report.players_complete else " and others"))
    return "\n".join(lines)


if __name__ == "__main__":
    print(asyncio.run(status_command(sys.argv[1])))
