"""Reads the codes, such as `§c`, that change the style in the middle of a string, for `Text`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pingstone.text.style import NAMED_COLORS, Span, Style

COLOR_CODES = "0123456789abcdef"
FORMAT_CODES = {
    "l": "bold",
    "o": "italic",
    "n": "underlined",
    "m": "strikethrough",
    "k": "obfuscated",
}

_JAVA_COLORS = dict(zip(COLOR_CODES, NAMED_COLORS.values(), strict=True))
# Bedrock has no strikethrough or underline, and uses their letters for colours.
_BEDROCK_COLORS = _JAVA_COLORS | {
    "g": "#DDD605",
    "h": "#E3D4D1",
    "i": "#CECACA",
    "j": "#443A3B",
    "m": "#971607",
    "n": "#B4684D",
    "p": "#DEB12D",
    "q": "#11A036",
    "s": "#2CBAA8",
    "t": "#21497B",
    "u": "#9A5CC6",
    "v": "#EB7214",
    "w": "#8CB3FF",
}
# §x§R§R§G§G§B§B is how plugins write a hex colour. An unknown code vanishes, as does a final §.
_CODE = re.compile(r"§([xX](?:§[0-9a-fA-F]){6}|.?)", re.DOTALL)


def strip_codes(text: str) -> str:
    """The characters of `text` without its codes."""
    return _CODE.sub("", text)


def apply_codes(text: str, base: Style, bedrock: bool) -> Iterator[Span]:
    """Split `text` at its codes. `§r` returns to `base`, the style of its component."""
    style = base
    first, *rest = _CODE.split(text)
    yield Span(first, style)
    for code, run in zip(map(str.lower, rest[::2]), rest[1::2], strict=True):
        style = base if code == "r" else _after_code(style, code, bedrock)
        yield Span(run, style)


@lru_cache(maxsize=1024)
def _after_code(style: Style, code: str, bedrock: bool) -> Style:
    if code.startswith("x§"):
        color: str | None = "#" + code[2::2].upper()
    else:
        color = (_BEDROCK_COLORS if bedrock else _JAVA_COLORS).get(code)
    if color:
        # In Java Edition a colour clears the formats. In Bedrock Edition it does not.
        return style._replace(color=color) if bedrock else Style(color)
    if code in FORMAT_CODES:
        return style._replace(**{FORMAT_CODES[code]: True})  # type: ignore[arg-type]
    return style
