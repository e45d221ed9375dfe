"""Reports as JSON lines, CSV or a table. Each format turns a batch into text, so lists stream."""

import csv
import io
from collections.abc import Sequence
from typing import Protocol

from pingstone.report import LIST_FIELDS, Failure, Report
from pingstone.text import Text, one_line, printable, safe_json

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Format(Protocol):
    def header(self) -> str: ...
    def rows(self, reports: Sequence[Report]) -> str: ...


class JsonLines:
    def __init__(self, fields: Sequence[str] | None) -> None:
        self._fields = fields or LIST_FIELDS

    def header(self) -> str:
        return ""

    def rows(self, reports: Sequence[Report]) -> str:
        return "".join([report.to_json(self._fields) + "\n" for report in reports])


class Csv:
    def __init__(self, fields: Sequence[str] | None) -> None:
        self._fields = fields or LIST_FIELDS

    def header(self) -> str:
        return ",".join(self._fields) + "\n"

    def rows(self, reports: Sequence[Report]) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [_csv_cell(getattr(report, name)) for name in self._fields] for report in reports
        )
        return text.getvalue()


def _csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else safe_json(value)
    # A spreadsheet would run the cell as a formula, even after leading spaces.
    is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
    return "'" * is_formula + printable(value)


class Table:
    """Columns of fixed width, since later rows are not known when the first is printed."""

    def __init__(self, fields: Sequence[str] | None, width: int, color: bool) -> None:
        self._fields = fields
        self._color = color
        if fields:
            self._titles = [name.upper() for name in fields]
            self._widths = [max(len(name), min(30, width // len(fields) - 2)) for name in fields]
        else:
            self._titles = ["SERVER", "STATE", "PLAYERS", "LATENCY", "VERSION", "MOTD OR CAUSE"]
            self._widths = [max(21, min(36, width // 4)), 11, 11, 8, 10 if width < 100 else 16, 0]
        self._widths[-1] = max(10, width - sum(self._widths[:-1]) - 2 * len(self._widths) + 1)

    def header(self) -> str:
        return self._paint("1", self._line(self._titles).rstrip()) + "\n"

    def rows(self, reports: Sequence[Report]) -> str:
        return "".join([self._row(report).rstrip() + "\n" for report in reports])

    def _row(self, report: Report) -> str:
        if self._fields:
            return self._line([_table_cell(getattr(report, name)) for name in self._fields])
        error = report.error
        online, maximum = report.players_online, report.players_max
        return self._line(
            [
                report.name or report.address,
                error.kind if error else "online",
                "" if online is None else f"{online}/{'?' if maximum is None else maximum}",
                "" if report.latency_ms is None else f"{report.latency_ms:.0f} ms",
                Text(report.version or "").plain(),
                error.message if error else " ".join((report.motd or "")[:1000].split()),
            ],
            state_color={True: "32", False: "31", None: "33"}[report.online],
        )

    def _line(self, cells: Sequence[str], state_color: str = "") -> str:
        from rich.cells import cell_len, set_cell_size

        fitted = []
        for cell, width in zip(cells, self._widths, strict=True):
            cell = one_line(cell[: 4 * width])
            fitted.append(
                set_cell_size(cell, width - 1) + "…"
                if cell_len(cell) > width
                else set_cell_size(cell, width)
            )
        if state_color:
            fitted[1] = self._paint(state_color, fitted[1])
        return "  ".join(fitted)

    def _paint(self, code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._color else text


def _table_cell(value: object) -> str:
    if isinstance(value, Failure):
        return f"{value.kind}: {value.message}"
    if isinstance(value, tuple):
        return ", ".join(
            getattr(item, "name", None) or getattr(item, "id", item) or "" for item in value
        )
    return "" if value is None else value if isinstance(value, str) else safe_json(value)
