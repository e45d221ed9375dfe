"""Opens a list, and tells its form from its first lines.

A line that could name a server is either a row or the subject of a warning. None is dropped unseen.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, count
from pathlib import Path

from pingstone.lists.columns import (
    ADDRESS_COLUMNS,
    VAGUE_COLUMNS,
    column_name,
    is_address,
    is_plainly_an_address,
)
from pingstone.lists.json_lists import read_json, starts_json
from pingstone.lists.lines import FORMS, NumberedLine, Warn, check_length, read_lines
from pingstone.lists.rows import Wanted
from pingstone.lists.table import read_header, read_table
from pingstone.server import BadRow, Server

_BLOCK_SIZE = 65_536
_MOST_WARNINGS = 20
_MOST_FIRST_LINES = 20
_FEWEST_FOREIGN_LINES = 3
_COMMENT = re.compile(r"(?:^|\s)#.*", re.DOTALL)
# `port: 25565` could pass for an address, and `tags: [pvp, server]` for a header.
_SETTING = re.compile(r"(?:- )?[\w-]+: (?!Port)")
_DELIMITER = re.compile(r"[,;\t|]")


class ListError(Exception):
    """The file as a whole cannot be read."""


def source_name(path: str) -> str:
    """What messages call the list at `path`."""
    return "standard input" if path == "-" else path


def read_list(
    path: str,
    *,
    encoding: str | None = None,
    keep_columns: bool = False,
    for_monitor: bool = True,
    warn: Warn = lambda warning: None,
) -> Iterator[Server]:
    """The rows of a file, or of standard input for `-`, as they are read.

    A row with settings of its own is a `ListedServer`, and one that names no server is a `BadRow`.
    `keep_columns` puts a row's other columns into its `data`. `warn` is called with a sentence for
    each line that lost a character, or was left out although it could name a server. Without
    `for_monitor`, the monitor's columns are like any other, since a list site may have a `note` or
    a `join` of its own.
    """
    name = source_name(path)
    warnings = count(1)

    def warn_of_a_few(warning: str) -> None:
        if (number := next(warnings)) <= _MOST_WARNINGS:
            rest = "; later lines are not listed" if number == _MOST_WARNINGS else ""
            warn(f"{name}: {warning}{rest}")

    try:
        # `sys.stdin` has a lock, which a thread that is blocked on it would still hold at exit.
        source = sys.stdin.fileno() if path == "-" else Path(path)
        with open(source, "rb", closefd=path != "-") as file:
            blocks = iter(partial(file.read1, _BLOCK_SIZE), b"")
            lines = read_lines(blocks, encoding, warn_of_a_few)
            wanted = Wanted(keep_columns, for_monitor)
            yield from read_rows(lines, wanted, warn_of_a_few, is_pipe=not file.seekable())
    except OSError as error:
        raise ListError(f"cannot read {name}: {error.strerror or error}") from None
    except ValueError as error:
        raise ListError(f"cannot read {name}: {error}") from None


def read_rows(
    lines: Iterator[NumberedLine], wanted: Wanted, warn: Warn, is_pipe: bool
) -> Iterator[Server]:
    """Find the form of a list, and read it. Raises `ValueError` if it cannot be read at all.

    Lines are held back only while they might be a title above a header, so that a plain list of
    addresses streams from its first line.
    """
    # A list that was copied from a chat may still have its code fence.
    lines = (line for line in lines if not line[1].startswith("```"))
    held: list[NumberedLine] = []
    addresses = 0
    for number, line in lines:
        if not addresses and starts_json(line):
            return read_json(held, (number, line), lines, wanted)
        text = _bare(check_length(number, line))
        is_setting = _SETTING.match(text)
        is_plain = not is_setting and is_plainly_an_address(text)
        if not is_plain and not is_setting and (header := read_header(number, line)):
            _warn_of_titles(held, warn)
            return read_table(header, lines, wanted, warn)
        if text:
            held.append((number, text))
        if is_plain:
            addresses += 1
            # `servers.csv` may be a title, but a pipe is not made to wait for the line that tells.
            if is_pipe or addresses > 1 or ":" in text or not re.search("[a-zA-Z]", text):
                break
        if len(held) == _MOST_FIRST_LINES:
            break
    foreign = sum(not is_address(text) for _, text in held)
    if not addresses and foreign >= max(_FEWEST_FOREIGN_LINES, len(held) / 2):
        raise ValueError(f"it is not in a form that we read; {FORMS}")
    heading = _take_heading(held, warn)
    return _read_plain(chain(held, lines), heading)


def _bare(line: str) -> str:
    """What a line of a plain list says. It is empty for a comment, or the line under a heading."""
    if "#" in line:
        line = _COMMENT.sub("", line)
    # A spreadsheet may quote a lone column, and add empty cells after it.
    text = line.strip().rstrip(",;").strip('"')
    return text if text.strip("-") else ""


def _warn_of_titles(titles: list[NumberedLine], warn: Warn) -> None:
    for number, text in titles:
        if any(map(is_address, _DELIMITER.split(text))):
            warn(f"line {number}, {text[:80]!r}, is above the header, so it is taken for a title")


def _take_heading(held: list[NumberedLine], warn: Warn) -> str | None:
    """Remove the heading of a single column, and any title above it. Returns the heading."""
    heading = None
    for place, (number, text) in enumerate(held):
        name, could_be_a_server = column_name(text), is_address(text)
        if could_be_a_server and name in VAGUE_COLUMNS:
            # A container may well be called `server`, and then its neighbours have such names too.
            if any(is_plainly_an_address(below) for _, below in held[place + 1 : place + 2]):
                warn(f"line {number}, {text!r}, is taken for a heading; call it `address`")
                heading = number, text
        elif name in ADDRESS_COLUMNS:
            heading = number, text
        if could_be_a_server:
            break
    if heading:
        _warn_of_titles(held[: held.index(heading)], warn)
        del held[: held.index(heading) + 1]
    return heading[1] if heading else None


def _read_plain(lines: Iterable[NumberedLine], heading: str | None) -> Iterator[Server]:
    for number, line in lines:
        address = _bare(check_length(number, line))
        # Files that were joined repeat the heading.
        if not address or (address == heading and column_name(address) not in VAGUE_COLUMNS):
            continue
        if _DELIMITER.search(address) and not is_address(address):
            problem = "the row has several cells, but no header above it names an `address` column"
            yield BadRow(address, None, None, number, problem=problem)
        else:
            yield Server(address, None, None, number)
