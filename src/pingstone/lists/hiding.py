"""Finds the rows that may have been meant to be hidden, so that a slip never publishes one."""

import re
from collections.abc import Sequence, Set

from pingstone.lists.cells import BOOLEANS
from pingstone.lists.columns import as_ascii, bare_word

_MEANS_HIDDEN = re.compile(r"hid+[ed]|priv|secret|internal|unlisted|invisible|staff")
_MEANS_SHOWN = re.compile(r"publi|visib|show|listed|display")
_SAYS_HIDDEN = re.compile(r'(hid+en|hide|private|secret|unlisted)$|.*"(hidden|private)": true')
# A 1 under these headings counts rows, and says nothing about hiding.
_COUNTS = re.compile(r"|(server)?(id|no|nr|number|rank|index|order|position|priority|tier|slot)")


def misalignment(headings: Sequence[str], cells: Sequence[str], is_ended: bool) -> str | None:
    """Why a table's row may have its `hidden` in another cell, or may have lost it."""
    names = [bare_word(heading) for heading in headings]
    named = max(place for place, heading in enumerate(headings, 1) if heading)
    if "hidden" not in names:
        is_yes = any(BOOLEANS.get(cell.lower()) for cell in cells[len(headings) :])
        return "it says yes in a cell that has no heading" if is_yes else None
    if not named <= len(cells) <= len(headings) or any(cells[named:]):
        return f"it has {len(cells)} cells, but the header has {named}"
    if not is_ended and not cells[-1] and names[len(cells) - 1] == "hidden":
        return "the file stops just before its `hidden` value; write no there, or end the line"
    return None


def hint_of_hiding(
    headings: Sequence[str], row: Sequence[str], yes_or_no: Set[int], text: Set[int | None]
) -> str | None:
    """What in a row looks like a wish to hide it, outside `hidden`.

    `yes_or_no` and `text` are the places of the columns that we know, by what they hold.
    """
    for place, (heading, cell) in enumerate(zip(headings, row, strict=False)):
        word = as_ascii(cell).lower()
        if place in text:
            if word in ("true", "yes"):
                return f"it says {cell!r} under {heading!r}, as if a cell had slipped"
        elif word and place not in yes_or_no and _may_hide(bare_word(heading), word):
            return f"it says {cell[:40]!r} under {heading!r}, which is not a column that we know"
    return None


def _may_hide(column: str, word: str) -> bool:
    answer = BOOLEANS.get(word)
    if _MEANS_HIDDEN.search(column):
        return answer is not False
    if answer is False:
        return _MEANS_SHOWN.search(column) is not None
    if answer:
        return not (word[0] == "1" and _COUNTS.fullmatch(column))
    return _SAYS_HIDDEN.match(word) is not None
