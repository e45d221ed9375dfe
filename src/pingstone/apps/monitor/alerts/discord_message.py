"""Words and draws the status message, for `DiscordStatus`.

A channel is read by players, so the message is always made as `--public` would show things.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from io import BytesIO
from typing import Any

import msgspec
from PIL import Image

from pingstone._common.favicon import to_uri
from pingstone._common.formatting import count, plural
from pingstone.apps.monitor.alerts.discord_webhook import PICTURE_NAME
from pingstone.apps.monitor.masking import mask_addresses
from pingstone.apps.monitor.storage.counts import plausible
from pingstone.apps.monitor.storage.reader import Entry, HistoryReader
from pingstone.drawing import public_card
from pingstone.protocol.framing import utf16_units
from pingstone.report import Report
from pingstone.results import Condition
from pingstone.text import Text, escape_markdown, one_line

_MOST_LINES, _MOST_CARDS = 40, 8
# Discord allows 256 and 4,096 characters. These leave room for the last line.
_LONGEST_TITLE, _LONGEST_NAME, _LONGEST_DESCRIPTION = 60, 60, 3900
_GREEN, _YELLOW, _RED, _GREY = 0x2EA043, 0xD29922, 0xDA3633, 0x6E7681
_CONDITIONS: dict[Condition | None, tuple[str, str]] = {
    "running": ("🟢", "online"),
    "maintenance": ("🟠", "maintenance"),
    "sleeping": ("💤", "sleeping"),
    "starting": ("🟡", "starting"),
    "stopped": ("🔴", "stopped"),
    "down": ("🔴", "down"),
    None: ("⚪", "unknown"),
}


class StatusMessage(msgspec.Struct, frozen=True):
    """What the message should show now."""

    embed: dict[str, Any]
    cards: list[Report]
    is_complete: bool
    """Whether the condition of every server is known."""

    def digest(self) -> str:
        """Changes only when the message should. So latency, which always differs, is left out."""
        fields = ("name", "condition", "motd_html", "players_online", "players_max", "favicon")
        cards = [report.to_json(fields) for report in self.cards]
        return sha256(msgspec.json.encode([self.embed, cards])).hexdigest()

    def payload(self, now: float) -> dict[str, Any]:
        dated = {
            "footer": {"text": "Last change"},
            "timestamp": datetime.fromtimestamp(int(now), UTC).isoformat(),
        }
        picture = {"image": {"url": f"attachment://{PICTURE_NAME}"}} if self.cards else {}
        return {"embeds": [self.embed | dated | picture]}

    def picture(self) -> bytes | None:
        """The cards, one below the other, as in the game's list."""
        if not self.cards:
            return None
        cards = [Image.open(BytesIO(public_card(report))) for report in self.cards]
        width, height = cards[0].size
        sheet = Image.new("RGB", (width, height * len(cards)))
        for row, card in enumerate(cards):
            sheet.paste(card, (0, row * height))
        png = BytesIO()
        sheet.save(png, "PNG")
        return png.getvalue()


def compose(title: str, reader: HistoryReader) -> StatusMessage:
    """`reader` must be in public mode."""
    assert reader.public
    entries, total = reader.page("", "list", _MOST_LINES, 0, grouped=True)
    conditions = reader.conditions()
    _, players = reader.totals()
    online, away = conditions["running"], conditions["down"] + conditions["stopped"]
    description = f"**{count(online)} of {count(total)} online · {plural(players, 'player')}**\n"
    shown = 0
    for line in _lines(entries):
        # UTF-16 units are the stricter of the ways in which Discord may count.
        if utf16_units(description + line) > _LONGEST_DESCRIPTION:
            break
        description += line
        shown += 1
    if shown < total:
        description += f"\n… and {count(total - shown)} more"

    if conditions["unknown"] == total:
        color = _GREY
    elif online + conditions["sleeping"] == total:
        color = _GREEN
    else:
        color = _RED if away == total else _YELLOW
    embed = {
        "title": _words(title, _LONGEST_TITLE) or "Server status",
        "description": description.strip(),
        "color": color,
    }
    cards = [_card(entry, reader.icon(entry)) for entry in entries[:_MOST_CARDS]]
    return StatusMessage(embed, cards, not conditions["unknown"])


def _lines(entries: Sequence[Entry]) -> Iterator[str]:
    """A line for each server, with its group's heading above it where the group changes."""
    group = None
    for entry in entries:
        heading = ""
        if entry.group != group:
            group = entry.group
            heading = f"\n\n**{_words(group or 'Other', _LONGEST_NAME)}**"
        mark, word = _CONDITIONS[entry.shown_condition]
        line = f"{mark} **{_words(entry.title, _LONGEST_NAME)}** · {word}"
        if entry.players is not None and entry.condition != "sleeping":
            limit = plausible(entry.report["players_max"])
            line += f" · {count(entry.players)}" + (f"/{count(limit)}" if limit else "")
        yield f"{heading}\n{line}"


def _card(entry: Entry, icon: bytes | None) -> Report:
    """A report with only what the public may see."""
    secrets = entry.secrets
    motd = None
    if entry.memory.motd and entry.state == "up":
        motd = mask_addresses(Text.from_json(entry.memory.motd), secrets)
    return Report(
        address="",
        name=entry.title,
        online=entry.report["online"],
        condition=entry.shown_condition,
        edition=entry.memory.edition,
        version=mask_addresses(Text(entry.memory.version), secrets).plain(),
        motd_text=motd,
        players_online=entry.players,
        players_max=plausible(entry.report["players_max"]),
        latency_ms=entry.report["latency_ms"],
        favicon=to_uri(icon) if icon else None,
    )


def _words(text: str, longest: int) -> str:
    return escape_markdown(one_line(Text(text).plain())[:longest].strip())
