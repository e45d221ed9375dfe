"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from pingstone.lists.columns import (
    ADDRESS_COLUMNS,
    address_candidates,
    choose_address_column,
    column_name,
    is_plainly_an_address,
)
from pingstone.lists.hiding import misalignment
from pingstone.lists.lines import LONGEST_LINE, Line, too_long
from pingstone.lists.rows import RowReader, Wanted
from pingstone.server import BadRow, Server

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 20
_LONGEST_QUOTED_CELL = 4096
# A comment, alone or after an address. A `#` that ends its cell is part of a column's name.
_COMMENTED = re.compile(r"\s*(?:[^\s,;|#]+ +)?#(?!\s*[,;\t|])")
_TRAILING_COMMENT = re.compile(r"\s#.*", re.DOTALL)
# Markdown and PowerShell underline their headings.
_UNDERLINE = re.compile(r":?--+:?")

_Record = tuple[int, list[str], bool]
"""The line on which a row starts, its cells, and whether a line break ends it."""


class Header(NamedTuple):
    """The line of a table that names its columns."""

    line: int
    delimiter: str
    headings: list[str]

    @property
    def has_several_columns(self) -> bool:
        return sum(map(bool, self.headings)) > 1


def read_header(number: int, line: str) -> Header | None:
    """The header on this line, if it names an address column."""
    if _COMMENTED.match(line):
        return None
    for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        if not set(ADDRESS_COLUMNS).isdisjoint(map(column_name, cells)):
            return Header(number, delimiter, [cell.strip() for cell in cells])
    return None


def read_table(header: Header, lines: Iterable[Line], wanted: Wanted) -> Iterator[Server]:
    """The servers in the `lines` below a header."""
    headings = header.headings
    records = _records(lines, header.delimiter)
    # Only a table with several likely columns has to wait for some rows before it can be read.
    is_ambiguous = len(address_candidates(headings)) > 1
    first = list(islice(records, _SAMPLE_ROWS if is_ambiguous else 0))
    sample = [_padded(record[1], headings) for record in first if not isinstance(record, BadRow)]
    column = choose_address_column(headings, [row for row in sample if _is_data(row, headings)])
    reader = RowReader(headings, column, wanted)
    heading = headings[column].lower()
    for record in chain(first, records):
        if isinstance(record, BadRow):
            yield record
            continue
        number, cells, is_ended = record
        row = _padded(cells, headings)
        address = row[column]
        # In a table, a server's name or colour may start with # too.
        is_comment = row[0].startswith("# " if address and column else "#")
        # Files that were joined repeat the header.
        if is_comment or address.lower() == heading or _UNDERLINE.fullmatch(address):
            continue
        if "#" in address:
            row[column] = _TRAILING_COMMENT.sub("", address).rstrip()
        if any(row[len(headings) :]) and column and not is_plainly_an_address(row[column]):
            # A delimiter in an earlier cell has moved a part of that cell under the address.
            problem = f"the row has too many cells; quote any cell that holds {header.delimiter!r}"
            yield BadRow(address, None, None, number, problem=problem)
        else:
            doubt = misalignment(headings, cells, is_ended) if wanted.monitor_columns else None
            yield reader.read(number, row, may_be_hidden=doubt)


def _padded(cells: list[str], headings: list[str]) -> list[str]:
    return cells + [""] * (len(headings) - len(cells))


def _is_data(row: list[str], headings: list[str]) -> bool:
    return row != headings and not row[0].startswith("# ")


def _records(lines: Iterable[Line], delimiter: str) -> Iterator[_Record | BadRow]:
    """Each row that is not empty, with stripped cells."""
    for record in _split_records(lines, delimiter):
        if isinstance(record, BadRow):
            yield record
            continue
        row = [cell.strip() for cell in record[1]]
        if any(row):
            yield record[0], row, record[2]


def _split_records(lines: Iterable[Line], delimiter: str) -> Iterator[_Record | BadRow]:
    pending: list[Line] = []
    for number, line in lines:
        if len(line) > LONGEST_LINE:
            raise too_long(number)
        # Text that was pasted from a web page has no-break spaces, which would split a group.
        line = line.replace("\xa0", " ")
        if pending or '"' in line:
            pending.append((number, line))
            yield from _take_quoted(pending, delimiter, is_end=False)
        else:
            yield number, line.split(delimiter), line.endswith("\n")
    yield from _take_quoted(pending, delimiter, is_end=True)


def _take_quoted(pending: list[Line], delimiter: str, is_end: bool) -> Iterator[_Record | BadRow]:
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
    """False if a stray quote was closed by the start of a later row's quoted cell."""
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
