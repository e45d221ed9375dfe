"""Words and draws the status message, for `DiscordStatus`.

It is made from the public board alone, so it shows nothing that the public site does not.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from io import BytesIO
from typing import Any

import msgspec
from PIL import Image

from pingstone._common.favicon import to_uri
from pingstone._common.formatting import count, plural
from pingstone.apps.monitor.alerts.discord_webhook import PICTURE_NAME
from pingstone.apps.monitor.board import WORDS, Board, Row, Standing
from pingstone.apps.monitor.board.totals import Tone
from pingstone.drawing import public_card
from pingstone.protocol.framing import utf16_units
from pingstone.report import Report
from pingstone.results import Condition
from pingstone.text import Text, escape_markdown, one_line

_MOST_LINES, _MOST_CARDS = 40, 8
# Discord allows 256 and 4,096 characters. These leave room for the last line.
_LONGEST_TITLE, _LONGEST_DESCRIPTION = 60, 3900
_LONGEST_NAME, _LONGEST_NOTE = 60, 300
_COLORS: dict[Tone, int] = {
    "up": 0x2EA043,
    "warn": 0xD29922,
    "maintenance": 0xD29922,
    "down": 0xDA3633,
    "unknown": 0x6E7681,
}
# Each status has a mark for its line, and a condition for its card.
_LOOKS: dict[Standing, tuple[str, Condition | None]] = {
    "running": ("🟢", "running"),
    "maintenance": ("🟠", "maintenance"),
    "sleeping": ("💤", "sleeping"),
    "waking": ("🟡", "starting"),
    "starting": ("🟡", "starting"),
    "stopped": ("🔴", "stopped"),
    "down": ("🔴", "down"),
    "elsewhere": ("⚪", None),
    "unknown": ("⚪", None),
}


class StatusMessage(msgspec.Struct, frozen=True):
    """What the message should show now."""

    embed: dict[str, Any]
    cards: list[Report]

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


def compose(title: str, board: Board, read_icon: Callable[[str], bytes | None]) -> StatusMessage:
    """`board` must be the public's. `read_icon` gives the PNG file for an icon's digest."""
    assert board.is_public
    totals, rows = board.totals, board.rows
    headline = _words(totals.headline, 3 * _LONGEST_NAME)
    description = f"**{headline} · {plural(totals.players, 'player')}**\n"
    shown = 0
    for entry in _entries(rows[:_MOST_LINES]):
        # UTF-16 units are the stricter of the ways in which Discord may count.
        if utf16_units(description + entry) > _LONGEST_DESCRIPTION:
            break
        description += entry
        shown += 1
    if shown < len(rows):
        description += f"\n… and {count(len(rows) - shown)} more"
    embed = {
        "title": _words(title, _LONGEST_TITLE) or "Server status",
        "description": description.strip(),
        "color": _COLORS[totals.tone],
    }
    return StatusMessage(embed, [_card(row, read_icon) for row in rows[:_MOST_CARDS]])


def _entries(rows: Sequence[Row]) -> Iterator[str]:
    """Each server's line and note, with its group's heading above where the group changes."""
    group = None
    for row in rows:
        entry = f"\n{_line(row)}"
        if row.group != group and not row.proxies:
            entry = f"\n\n**{_words(row.group or 'Other', _LONGEST_NAME)}**{entry}"
            group = row.group
        yield f"{entry}\n> {_words(row.note, _LONGEST_NOTE)}" if row.note else entry


def _line(row: Row) -> str:
    indent = "↳ " * len(row.proxies)
    parts = [f"{indent}{_LOOKS[row.status][0]} **{_words(row.title, _LONGEST_NAME)}**"]
    parts.append(WORDS[row.status])
    if row.status == "maintenance" and row.window and row.in_window:
        # Discord shows this in the reader's own time.
        parts[-1] += f" until <t:{int(row.window.end)}:f>"
    if row.shows_count:
        parts.append(count(row.players) + (f"/{count(row.players_max)}" if row.players_max else ""))
    if row.join and row.join != row.title:
        parts.append(_words(row.join, _LONGEST_NOTE))
    return " · ".join(parts)


def _card(row: Row, read_icon: Callable[[str], bytes | None]) -> Report:
    condition = _LOOKS[row.status][1]
    icon = row.icon and read_icon(row.icon)
    return Report(
        address="",
        name=row.title,
        online=None if condition is None else row.answers,
        condition=condition,
        edition=row.edition,
        version=row.version,
        motd_text=Text.from_json(row.motd) if row.motd and row.answers else None,
        players_online=row.players,
        players_max=row.players_max,
        latency_ms=row.latency_ms,
        favicon=to_uri(icon) if icon else None,
    )


def _words(text: str, longest: int) -> str:
    return escape_markdown(one_line(Text(text).plain())[:longest].strip())
