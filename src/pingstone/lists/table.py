"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from pingstone.lists.rows import ADDRESS_COLUMNS, server_from, word
from pingstone.server import BadRow, Server

_LONGEST_QUOTE = 4096
_DELIMITERS = ",;\t|"
_DETAILS = ("port", "name", "edition")
# A comment, alone or after an address. A `#` that ends its cell is part of a column's name.
_COMMENTED = re.compile(r"\s*(?:[^\s,;|#]+ +)?#(?!\s*[,;\t|])")


def read_header(line: str) -> tuple[str, list[str]] | None:
    """The delimiter and the columns' names, if this line names an address column."""
    if _COMMENTED.match(line):
        return None
    delimiter = max(_DELIMITERS, key=line.count)
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    names = list(map(_column_name, cells))
    return (delimiter, names) if any(name in ADDRESS_COLUMNS for name in names) else None


def _column_name(cell: str) -> str:
    # `server.ip` and `host-name:1` are addresses.
    return "" if re.search(r"[.:]\w", cell) else word(cell)


def read_table_below(
    header: tuple[str, list[str]], lines: Iterator[str], number: int
) -> Iterator[Server]:
    """A title such as "Server IP" looks like a header, until the real one follows it."""
    for line in lines:
        if line.strip():
            if not (later := read_header(line)) or len(header[1]) > 1:
                return _read_table(chain([line], lines), *header, number)
            header = later
        number += 1
    return iter(())


def _read_table(
    lines: Iterable[str], delimiter: str, names: list[str], header_line: int
) -> Iterator[Server]:
    wanted: list[str | None] = [next(name for name in ADDRESS_COLUMNS if name in names)]
    wanted += [next((n for n in (key, f"server{key}") if n in names), None) for key in _DETAILS]
    columns = [names.index(name) if name else None for name in wanted]
    number = header_line + 1
    for row, text in _records(lines, delimiter):
        if row is None:
            yield BadRow(
                text[0].strip()[:200], None, None, number, problem="a quote in this row never ends"
            )
        elif any(map(str.strip, row)):
            cells = [row[i].strip() if i is not None and i < len(row) else "" for i in columns]
            # In a table, a server's name may start with # too.
            is_comment = row[0].startswith("# " if cells[0] and columns[0] else "#")
            # Files that were joined repeat the header.
            if not is_comment and _column_name(cells[0]) != wanted[0]:
                yield server_from(number, *cells)
        number += len(text)


def _records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[list[str] | None, list[str]]]:
    """Each row and its lines. A quote that is left open costs its own line, not all that follow."""
    pending: list[str] = []
    for line in chain(lines, [""]):
        pending += [line] if line else []
        while pending:
            reader = csv.reader([*pending, ""], delimiter=delimiter, skipinitialspace=True)
            row = next(reader)
            is_closed = reader.line_num <= len(pending)
            if not is_closed and line and sum(map(len, pending)) < _LONGEST_QUOTE:
                break
            if is_closed and reader.line_num > 1:
                is_closed = _is_one_record(pending[: reader.line_num], delimiter)
            size = reader.line_num if is_closed else 1
            yield row if is_closed else None, pending[:size]
            del pending[:size]


def _is_one_record(lines: list[str], delimiter: str) -> bool:
    """False if a stray quote was closed by the start of a later row's quoted cell."""
    try:
        return bool(
            next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
        )
    except csv.Error:
        return False
