"""`Style` and `Span`, which describe styled text, and the game's named colours."""

import re
from functools import lru_cache
from typing import NamedTuple

# In the order of their codes, §0 to §f.
NAMED_COLORS = {
    "black": "#000000",
    "dark_blue": "#0000AA",
    "dark_green": "#00AA00",
    "dark_aqua": "#00AAAA",
    "dark_red": "#AA0000",
    "dark_purple": "#AA00AA",
    "gold": "#FFAA00",
    "gray": "#AAAAAA",
    "dark_gray": "#555555",
    "blue": "#5555FF",
    "green": "#55FF55",
    "aqua": "#55FFFF",
    "red": "#FF5555",
    "light_purple": "#FF55FF",
    "yellow": "#FFFF55",
    "white": "#FFFFFF",
}
FORMATS = ("bold", "italic", "underlined", "strikethrough", "obfuscated")

_HEX_COLOR = re.compile(r"#[0-9a-fA-F]{1,6}")


class Style(NamedTuple):
    """How a run of text looks.

    Attributes:
        color: `#RRGGBB`, or None for the default colour.
        bold: From `§l`.
        italic: From `§o`.
        underlined: From `§n`.
        strikethrough: From `§m`.
        obfuscated: From `§k`. The game shows such text as random, changing characters.

    Example:
        ```python
        assert pingstone.Text("§6Gold").spans()[0].style.color == "#FFAA00"
        ```
    """

    color: str | None = None
    bold: bool = False
    italic: bool = False
    underlined: bool = False
    strikethrough: bool = False
    obfuscated: bool = False


class Span(NamedTuple):
    """A run of text in one style, as `Text.spans` gives it.

    Example:
        ```python
        for text, style in pingstone.Text("§aMaple §lHollow").spans():
            print(text, style.color, style.bold)
        ```
    """

    text: str
    """The characters, without codes."""
    style: Style
    """How they look."""


PLAIN = Style()


def parse_color(color: str) -> str | None:
    """A colour's name or number as `#RRGGBB`, or None if it is neither."""
    if _HEX_COLOR.fullmatch(color):
        # The game reads a number, so #F00 is #000F00 and not red.
        return f"#{int(color[1:], 16):06X}"
    return NAMED_COLORS.get(color.lower())


def channels(color: str) -> bytes:
    """The red, green and blue of `#RRGGBB`."""
    return bytes.fromhex(color[1:])


@lru_cache(maxsize=1024)
def nearest_named(color: str) -> int:
    """The index of the closest of the sixteen named colours."""
    wanted = channels(color)
    distances = [
        sum((ours - theirs) ** 2 for ours, theirs in zip(wanted, channels(named), strict=True))
        for named in NAMED_COLORS.values()
    ]
    return distances.index(min(distances))
