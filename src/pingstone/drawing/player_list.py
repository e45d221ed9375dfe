"""Arranges who is on into columns, for the panel under a card."""

from typing import NamedTuple

from pingstone.drawing.layout import MOTD_WIDTH, Line, shorten, width_of
from pingstone.drawing.words import Words
from pingstone.report import Report
from pingstone.results import Players
from pingstone.text import Text

MAX_ROWS = 10
_MAX_COLUMNS = 4
_GAP = 8
_WIDEST_NAME = (MOTD_WIDTH - _GAP) // 2


class Cell(NamedTuple):
    """A name or a remark, and its place in the panel."""

    x: int
    row: int
    line: Line


def cells_of(report: Report, words: Words) -> list[Cell]:
    """The panel's contents, by rows. A server that is not online has none."""
    if not report.online:
        return []
    known = Players(sample=report.players).names
    shown = sorted(set(known), key=lambda name: (name.lower(), name))[: MAX_ROWS * _MAX_COLUMNS]
    names = [shorten(Text(name, color="white"), _WIDEST_NAME) for name in shown]
    widest = max(map(width_of, names), default=0)
    columns = min(_MAX_COLUMNS, (MOTD_WIDTH + _GAP) // (widest + _GAP))
    cells = [
        Cell(index % columns * ((MOTD_WIDTH + _GAP) // columns), index // columns, name)
        for index, name in enumerate(names[: MAX_ROWS * columns])
    ]
    remark = _remark(report.players_online, len(set(known)), len(cells), words)
    if remark:
        row = cells[-1].row + 1 if cells else 0
        cells.append(Cell(0, row, shorten(remark, MOTD_WIDTH)))
    return cells


def _remark(online: int | None, known: int, shown: int, words: Words) -> Text | None:
    """What to say of the players who are not named."""
    if not shown:
        return words.text("nobody" if online == 0 else "unnamed")
    others = max(online or 0, known) - shown
    # Other languages take a comma for the decimal mark.
    digits = str(others) if "more" in words.own else f"{others:,}"
    return words.text("more", count=digits) if others else None
