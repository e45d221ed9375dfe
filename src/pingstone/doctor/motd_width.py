"""Finds what the server list cuts off a MOTD, with the card's glyph widths, for `motd_rules`."""

from collections.abc import Iterable
from itertools import islice, takewhile

from pingstone.doctor.findings import Finding, warning
from pingstone.drawing.layout import MOTD_LINES, MOTD_WIDTH, Letter, letters_of, width_of, wrap
from pingstone.text import Text

_LONGEST_QUOTE = 40
# A line with more letters than this is far too wide, and is not measured to its end.
_MOST_MEASURED = 2000


def judge_width(motd: Text) -> Finding | None:
    lost_lines = islice(wrap(motd, MOTD_WIDTH), MOTD_LINES, _MOST_MEASURED)
    lost = next(filter(None, map(_words, lost_lines)), None)
    if lost is None:
        return None
    quote = lost if len(lost) <= _LONGEST_QUOTE else lost[:_LONGEST_QUOTE].rstrip() + "…"
    return warning(
        "motd-cut",
        f"{_reason(motd)}. The server list shows {MOTD_LINES} lines, so it cuts off “{quote}”.",
        "Shorten it. Spaces count, even at the end of a line, and bold adds a pixel a letter.",
    )


def _reason(motd: Text) -> str:
    letters = letters_of(motd)
    for number in range(1, MOTD_LINES + 1):
        line = list(islice(takewhile(lambda each: each.character != "\n", letters), _MOST_MEASURED))
        width = width_of(line)
        if width > MOTD_WIDTH:
            how_wide = f"over {width:,}" if len(line) == _MOST_MEASURED else f"{width:,}"
            return f"Line {number} of the MOTD is {how_wide} pixels wide, and wraps at {MOTD_WIDTH}"
    return "The MOTD has too many lines"


def _words(line: Iterable[Letter]) -> str:
    return "".join(letter.character for letter in line).strip()
