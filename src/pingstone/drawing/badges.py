"""The SVG badge that the monitor and the look-up service offer for READMEs and forum posts."""

import unicodedata
from html import escape

from pingstone.drawing.layout import letters_of, width_of
from pingstone.results import Condition
from pingstone.text import Text, one_line

_LONGEST_LABEL = 40
_MARGIN = 7
# At 11px, a browser's letters are about this much wider than the game's, in every script.
_BROWSER_SCALE = 1.2
_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF))

_LABEL_COLOR = "#3a3f45"
_MESSAGES: dict[Condition | None, tuple[str, str]] = {
    "running": ("online", "#2c7d32"),
    "maintenance": ("maintenance", "#a85a00"),
    "sleeping": ("sleeping", "#3b62c4"),
    "starting": ("starting", "#8a6d00"),
    "stopped": ("stopped", "#c62f2f"),
    "down": ("offline", "#c62f2f"),
    None: ("unknown", "#6a717a"),
}

# The viewer's fonts are unknown, so `textLength` holds each text to the room that we gave it.
_SVG = """\
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" \
aria-label="{label}: {message}">
  <clipPath id="corners"><rect width="{width}" height="20" rx="3"/></clipPath>
  <g clip-path="url(#corners)">
    <rect width="{left}" height="20" fill="{label_color}"/>
    <rect x="{left}" width="{right}" height="20" fill="{color}"/>
  </g>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
    <text x="{label_middle:g}" y="14" textLength="{label_width}" \
lengthAdjust="spacingAndGlyphs">{label}</text>
    <text x="{message_middle:g}" y="14" textLength="{message_width}" \
lengthAdjust="spacingAndGlyphs">{message}</text>
  </g>
</svg>
"""


def badge_message(
    condition: Condition | None, players_online: int | None = None
) -> tuple[str, str]:
    """The words on a badge's right half, and its colour. A condition of None is "unknown"."""
    words, color = _MESSAGES[condition]
    if condition == "running" and players_online is not None:
        words = f"{players_online:,} {words}"
    return words, color


def badge(
    label: str,
    condition: Condition | None,
    players_online: int | None = None,
    *,
    message: str | None = None,
) -> str:
    """Draw a badge.

    Args:
        label: The left half. It may be any text, and is cleaned, shortened and escaped.
        condition: Gives the right half its words and its colour. None is "unknown".
        players_online: The count, which is shown only for `running`.
        message: Words to show in place of the condition's own.

    Returns:
        A whole SVG document.
    """
    label = " ".join(one_line(Text(label).plain()).translate(_NOT_IN_XML).split())
    if len(label) > _LONGEST_LABEL:
        label = label[: _LONGEST_LABEL - 1].rstrip() + "…"
    usual_message, color = badge_message(condition, players_online)
    message = message or usual_message
    label_width, message_width = _browser_width(label), _browser_width(message)
    left = label_width + 2 * _MARGIN
    right = message_width + 2 * _MARGIN
    return _SVG.format(
        width=left + right,
        left=left,
        right=right,
        label=escape(label),
        label_color=_LABEL_COLOR,
        label_middle=left / 2,
        label_width=label_width,
        message=escape(message),
        color=color,
        message_middle=left + right / 2,
        message_width=message_width,
    )


def _browser_width(text: str) -> int:
    # Unlike the game, a browser joins a letter's parts, and gives a combining mark no room.
    letters = letters_of(Text(unicodedata.normalize("NFC", text)))
    spacing = (letter for letter in letters if unicodedata.category(letter.character) != "Mn")
    return round(width_of(spacing) * _BROWSER_SCALE)
