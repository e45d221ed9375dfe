"""Section-sign codes, which style text from the inside."""

import re
from collections.abc import Iterator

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
    return _CODE.sub("", text)


def apply_codes(text: str, base: Style, bedrock: bool) -> Iterator[Span]:
    """Split `text` at its codes. `§r` returns to `base`, the style of its component."""
    colors = _BEDROCK_COLORS if bedrock else _JAVA_COLORS
    style = base
    first, *rest = _CODE.split(text)
    yield Span(first, style)
    for code, run in zip(map(str.lower, rest[::2]), rest[1::2], strict=True):
        is_hex = code.startswith("x§")
        if color := "#" + code[2::2].upper() if is_hex else colors.get(code):
            # In Java Edition a colour clears the formats; in Bedrock it does not.
            style = style._replace(color=color) if bedrock else Style(color)
        elif code in FORMAT_CODES:
            style = style._replace(**{FORMAT_CODES[code]: True})  # type: ignore[arg-type]
        elif code == "r":
            style = base
        yield Span(run, style)
