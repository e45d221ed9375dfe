"""Reports as JSON lines, CSV or a table. Each report is written by itself, so lists stream."""

import csv
import io
from collections.abc import Sequence
from typing import Protocol

from rich.cells import cell_len, set_cell_size

from pingstone._common.formatting import latency
from pingstone.report import LIST_FIELDS, Failure, Report, row_maker
from pingstone.text import Text, one_line, safe_json, spreadsheet_cell

_STATE_COLORS = {
    "online": "32",
    "maintenance": "33",
    "sleeping": "34",
    "starting": "33",
    "local": "33",
}
_RED = "31"


def state_of(report: Report) -> str:
    """One word for a report: `online`, another condition, or else the kind of its error."""
    if report.condition == "running":
        return "online"
    if report.error and report.condition in (None, "down"):
        return report.error.kind
    return report.condition or "online"


class Format(Protocol):
    """What `run_list` needs of an output format."""

    def header(self) -> str: ...
    def line(self, report: Report) -> str: ...


class JsonLines:
    """One JSON object on each line."""

    def __init__(self, fields: Sequence[str] | None) -> None:
        self._make_row = row_maker(*(fields or LIST_FIELDS))

    def header(self) -> str:
        return ""

    def line(self, report: Report) -> str:
        return safe_json(self._make_row(report)) + "\n"


class Csv:
    """CSV that is safe to open in a spreadsheet. A cell that is not text holds JSON."""

    def __init__(self, fields: Sequence[str] | None) -> None:
        self._fields = fields or LIST_FIELDS

    def header(self) -> str:
        return ",".join(self._fields) + "\n"

    def line(self, report: Report) -> str:
        text = io.StringIO()
        cells = [_csv_cell(getattr(report, name)) for name in self._fields]
        csv.writer(text, lineterminator="\n").writerow(cells)
        return text.getvalue()


def _csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else safe_json(value)
    return spreadsheet_cell(value)


class Table:
    """Columns of fixed width, since later rows are not known when the first is printed."""

    def __init__(self, fields: Sequence[str] | None, width: int, color: bool) -> None:
        self._fields = fields
        self._color = color
        if fields:
            self._titles = [name.upper() for name in fields]
            self._widths = [max(len(name), min(30, width // len(fields) - 2)) for name in fields]
        else:
            self._titles = ["SERVER", "STATE", "PLAYERS", "LATENCY", "VERSION", "MOTD"]
            self._widths = [max(21, min(36, width // 4)), 11, 9, 8, 9 if width < 100 else 16, 0]
        self._widths[-1] = max(4, width - sum(self._widths[:-1]) - 2 * len(self._widths) + 1)

    def header(self) -> str:
        return self._paint("1", "  ".join(map(_fit, self._titles, self._widths)).rstrip()) + "\n"

    def line(self, report: Report) -> str:
        return "  ".join(self._cells(report)).rstrip() + "\n"

    def _cells(self, report: Report) -> list[str]:
        widths, error = self._widths, report.error
        if self._fields:
            return list(map(_fit, (_table_cell(getattr(report, n)) for n in self._fields), widths))
        state = state_of(report)
        start = [
            _fit(report.name or report.address, widths[0]),
            self._paint(_STATE_COLORS.get(state, _RED), _fit(state, widths[1])),
        ]
        if error and not report.via:
            # Nothing answered, so the cause takes the room of the other columns.
            return [*start, _fit(error.message, sum(widths[2:]) + 2 * (len(widths) - 3))]
        online, maximum = report.players_online, report.players_max
        details = (
            "" if online is None else f"{online}/{'?' if maximum is None else maximum}",
            latency(report.latency_ms or 0),
            Text(report.version or "").plain(),
            " ".join((report.motd or "")[:1000].split()),
        )
        return [*start, *map(_fit, details, widths[2:])]

    def _paint(self, code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._color else text


def _fit(text: str, width: int) -> str:
    text = one_line(text[: 4 * width])
    if cell_len(text) > width:
        return set_cell_size(text, width - 1) + "…"
    return set_cell_size(text, width)


def _table_cell(value: object) -> str:
    if isinstance(value, Failure):
        return f"{value.kind}: {value.message}"
    if isinstance(value, tuple):
        return ", ".join(
            getattr(item, "name", None) or getattr(item, "id", item) or "" for item in value
        )
    if isinstance(value, str):
        return value
    return "" if value is None else safe_json(value)
