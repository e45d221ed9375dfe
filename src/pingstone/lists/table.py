"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pingstone.lists.columns import (
    ADDRESS_COLUMNS,
    VAGUE_COLUMNS,
    column_name,
    is_address,
    is_plainly_an_address,
)
from pingstone.lists.hiding import misalignment
from pingstone.lists.lines import NumberedLine, Warn, check_length
from pingstone.lists.rows import RowReader, Wanted
from pingstone.server import BadRow, Server

_DELIMITERS = ",;\t|"
_LONGEST_QUOTED_CELL = 4096
# A comment, alone or after an address. A `#` that ends its cell is part of a column's name.
_COMMENTED = re.compile(r"\s*(?:[^\s,;|#]+ +)?#(?!\s*[,;\t|])")
_TRAILING_COMMENT = re.compile(r"\s#.*", re.DOTALL)
# A row's first cell may start with # too, as in "#1 Survival", "# 1 Survival" or "#ff8800".
_COMMENTED_ROW = re.compile(r"# +[^\s0-9]")
# Markdown underlines its headings.
_UNDERLINE = re.compile(r":?--+:?")

_Record = tuple[int, list[str], bool]
"""The line on which a row starts, its cells, and whether a line break ends it."""


class Header(NamedTuple):
    """The line of a table that names its columns."""

    line: int
    delimiter: str
    headings: list[str]


def read_header(number: int, line: str) -> Header | None:
    """The header on this line, if it names several columns, and an address among them."""
    if _COMMENTED.match(line):
        return None
    for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        headings = [cell.strip() for cell in cells]
        names = set(map(column_name, headings)).intersection(ADDRESS_COLUMNS)
        # `server,25565` is a row of a list that has no header.
        is_row = names.issubset(VAGUE_COLUMNS) and any(map(_is_a_value, headings))
        if names and not is_row and sum(map(bool, headings)) > 1:
            return Header(number, delimiter, headings)
    return None


def _is_a_value(cell: str) -> bool:
    return cell.isdigit() or is_plainly_an_address(cell)


def read_table(
    header: Header, lines: Iterable[NumberedLine], wanted: Wanted, warn: Warn
) -> Iterator[Server]:
    """The servers in the `lines` below a header."""
    headings = header.headings
    reader = RowReader(headings, wanted)
    for record in _records(lines, header.delimiter):
        if isinstance(record, BadRow):
            yield record
            continue
        number, cells, is_ended = record
        cells = [cell.strip() for cell in cells]
        row = cells + [""] * (len(headings) - len(cells))
        likeliest = next((row[at] for at in reader.addresses.places if row[at]), "")
        # Files that were joined repeat the header.
        if not any(row) or row == headings or _UNDERLINE.fullmatch(likeliest):
            continue
        if row[0][:1] == "#" and (likeliest in ("", row[0]) or _COMMENTED_ROW.match(row[0])):
            if is_address(likeliest):
                warn(f"line {number} starts with #, so {likeliest[:80]!r} is left out")
            continue
        column = reader.addresses.place_in(row)
        address = row[column]
        if "#" in address:
            row[column] = _TRAILING_COMMENT.sub("", address).rstrip()
        if any(row[len(headings) :]) and column and not is_plainly_an_address(row[column]):
            # A delimiter in an earlier cell has moved a part of that cell under the address.
            problem = f"the row has too many cells; quote any cell that holds {header.delimiter!r}"
            yield BadRow(address, None, None, number, problem=problem)
        else:
            doubt = misalignment(headings, cells, is_ended) if wanted.monitor_columns else None
            yield reader.read(number, row, column, may_be_hidden=doubt)


def _records(lines: Iterable[NumberedLine], delimiter: str) -> Iterator[_Record | BadRow]:
    pending: list[NumberedLine] = []
    for number, line in lines:
        # Text that was pasted from a web page has no-break spaces, which would split a group.
        line = check_length(number, line).replace("\xa0", " ")
        if pending or '"' in line:
            pending.append((number, line))
            yield from _take_quoted(pending, delimiter, is_end=False)
        else:
            yield number, line.split(delimiter), line.endswith("\n")
    yield from _take_quoted(pending, delimiter, is_end=True)


def _take_quoted(
    pending: list[NumberedLine], delimiter: str, is_end: bool
) -> Iterator[_Record | BadRow]:
    """Take the whole rows out of `pending`. A quoted cell may go on over several lines.

    A quote that is left open costs its own line, and not all those that follow.
    """
    while pending:
        texts = [text for _, text in pending]
        # The reader goes on to the added empty line only if a quote is still open.
        reader = csv.reader([*texts, ""], delimiter=delimiter, skipinitialspace=True)
        row = next(reader)
        size = reader.line_num
        is_open = size > len(texts)
        if is_open and not is_end and sum(map(len, texts)) < _LONGEST_QUOTED_CELL:
            return
        number = pending[0][0]
        if is_open or (size > 1 and not _is_one_record(texts[:size], delimiter)):
            start = pending.pop(0)[1].strip()[:200]
            yield BadRow(start, None, None, number, problem="a quote in this row never ends")
        else:
            del pending[:size]
            yield number, row, texts[size - 1].endswith("\n")


def _is_one_record(lines: list[str], delimiter: str) -> bool:
    """False if a stray quote was closed by one in a later row, and has swallowed rows."""
    try:
        row = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    inner_rows = [line.split(delimiter) for cell in row for line in cell.split("\n")[1:]]
    return not any(
        len(cells) >= len(row) and any(map(is_plainly_an_address, cells)) for cells in inner_rows
    )
