"""Writes text in Discord's Markdown, for `Text.markdown` and the monitor's messages."""

import re
from collections.abc import Sequence

from pingstone.text.safety import printable
from pingstone.text.spans import merge_spans, split_lines
from pingstone.text.style import Span

_ZERO_WIDTH_SPACE = "\u200b"
# From the innermost to the outermost. A spoiler is the nearest thing to obfuscated text.
_MARKERS = {
    "italic": "*",
    "bold": "**",
    "underlined": "__",
    "strikethrough": "~~",
    "obfuscated": "||",
}

# Emphasis, code, spoilers, links, and <...> for mentions, channels and times. A colon counts where
# it starts an :emoji: or makes a URL, inside which Discord would show our backslashes.
_INLINE_SYNTAX = re.compile(r"[\\*_~`|\[<]|:(?=//|[\w+-]+:)")
# Quotes, headings, small print and the two kinds of list.
_LINE_SYNTAX = re.compile(r"^([^\S\n]*)([>#+-])", re.MULTILINE)
_NUMBERED_ITEM = re.compile(r"^([^\S\n]*[0-9]+)(\.)(?!\S)", re.MULTILINE)
_MENTION = re.compile(r"@(?=everyone|here|[!&]?[0-9])")


def escape_markdown(text: str) -> str:
    """A string as Discord must be sent it to show just that string, and to notify nobody."""
    text = _INLINE_SYNTAX.sub(r"\\\g<0>", printable(text))
    text = _LINE_SYNTAX.sub(r"\1\\\2", text)
    text = _NUMBERED_ITEM.sub(r"\1\\\2", text)
    # A backslash changes only how a mention looks. To notify nobody, it must be broken up.
    return _MENTION.sub("@" + _ZERO_WIDTH_SPACE, text)


def to_markdown(spans: Sequence[Span]) -> str:
    # Discord has no colours. Runs that differ only in colour are joined before they are escaped,
    # or a gradient could spell out a mention.
    colorless = merge_spans((printable(text), style._replace(color=None)) for text, style in spans)
    return "\n".join(map(_line_to_markdown, split_lines(colorless)))


def _line_to_markdown(spans: Sequence[Span]) -> str:
    parts = []
    ends_in_marker = False
    for text, style in spans:
        escaped = escape_markdown(text)
        # Discord ignores some markers that have a space on their inner side.
        words = marked = escaped.strip()
        for name, marker in _MARKERS.items():
            if words and getattr(style, name):
                marked = marker + marked + marker
        has_markers = marked != words
        if ends_in_marker and has_markers and not escaped[0].isspace():
            # Markers that touch would be read as one longer marker.
            parts.append(_ZERO_WIDTH_SPACE)
        parts.append(escaped.replace(words, marked, 1))
        ends_in_marker = has_markers and not escaped[-1].isspace()
    return "".join(parts)
