"""Writes spans as `§` text, a JSON component, HTML or ANSI, for the methods of `Text`."""

import os
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any, Literal

from pingstone.text.codes import COLOR_CODES, FORMAT_CODES
from pingstone.text.safety import printable
from pingstone.text.style import FORMATS, NAMED_COLORS, PLAIN, Span, Style, channels, nearest_named

ColorDepth = Literal[0, 4, 8, 24]

_COLOR_NAMES = {color: name for name, color in NAMED_COLORS.items()}
_ANSI_COLORS = (30, 34, 32, 36, 31, 35, 33, 37, 90, 94, 92, 96, 91, 95, 93, 97)
_ANSI_FORMATS = {"bold": "1", "italic": "3", "underlined": "4", "strikethrough": "9"}
# A 256-colour terminal has a cube of colours, with these six levels for each channel.
_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)


def to_legacy(spans: Sequence[Span]) -> str:
    parts = []
    current = ""
    for text, style in spans:
        codes = f"§{COLOR_CODES[nearest_named(style.color)]}" if style.color else ""
        codes += "".join(f"§{code}" for code, key in FORMAT_CODES.items() if getattr(style, key))
        if codes != current:
            # A colour resets the formats by itself. Without one, earlier codes must be undone.
            if current and not style.color:
                parts.append("§r")
            parts.append(codes)
            current = codes
        parts.append(text)
    return "".join(parts)


def to_component(spans: Sequence[Span]) -> dict[str, Any]:
    """A component that every version of the game accepts."""
    parts = [{"text": text, **_style_keys(style)} for text, style in spans]
    if not parts:
        return {"text": ""}  # The current game refuses an empty `extra`.
    return parts[0] if len(parts) == 1 else {"text": "", "extra": parts}


@lru_cache(maxsize=4096)
def _style_keys(style: Style) -> dict[str, Any]:
    color = {"color": _COLOR_NAMES.get(style.color, style.color)} if style.color else {}
    return color | {key: True for key in FORMATS if getattr(style, key)}


def to_html(spans: Sequence[Span]) -> str:
    parts = []
    for text, style in spans:
        escaped = escape(text).replace("\n", "<br>")
        parts.append(escaped if style == PLAIN else f"<span{_attributes(style)}>{escaped}</span>")
    return "".join(parts)


@lru_cache(maxsize=4096)
def _attributes(style: Style) -> str:
    lines = ["underline"] * style.underlined + ["line-through"] * style.strikethrough
    rules = (
        style.color and f"color:{style.color}",
        style.bold and "font-weight:bold",
        style.italic and "font-style:italic",
        lines and f"text-decoration:{' '.join(lines)}",
    )
    css = ";".join(rule for rule in rules if isinstance(rule, str))
    return (f' style="{css}"' if css else "") + (' class="obfuscated"' if style.obfuscated else "")


def to_ansi(spans: Sequence[Span], depth: ColorDepth) -> str:
    parts = []
    for text, style in spans:
        codes = [code for key, code in _ANSI_FORMATS.items() if getattr(style, key)]
        if style.color:
            codes.append(_ansi_color(style.color, depth))
        safe = printable(text)
        parts.append(f"\x1b[{';'.join(codes)}m{safe}\x1b[0m" if codes and depth else safe)
    return "".join(parts)


def terminal_depth() -> ColorDepth:
    """The bits of colour that the environment says the terminal has."""
    terminal = os.environ.get("TERM", "")
    if os.environ.get("NO_COLOR") or terminal == "dumb":
        return 0
    if os.environ.get("COLORTERM") in ("truecolor", "24bit") or "WT_SESSION" in os.environ:
        return 24
    return 8 if "256" in terminal else 4


def _ansi_color(color: str, depth: ColorDepth) -> str:
    if depth == 24:
        return "38;2;{};{};{}".format(*channels(color))
    if depth == 8:
        red, green, blue = map(_cube_index, channels(color))
        return f"38;5;{16 + 36 * red + 6 * green + blue}"
    return str(_ANSI_COLORS[nearest_named(color)])


def _cube_index(channel: int) -> int:
    return min(range(6), key=lambda index: abs(_CUBE_LEVELS[index] - channel))
