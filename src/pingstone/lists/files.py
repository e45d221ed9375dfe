"""Opens a list, and tells its form from its first lines."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from pingstone.address import parse_address
from pingstone.lists.columns import is_plainly_an_address
from pingstone.lists.json_lists import read_json, starts_json
from pingstone.lists.lines import LONGEST_LINE, Line, Warn, read_lines, too_long
from pingstone.lists.rows import Wanted
from pingstone.lists.table import Header, read_header, read_table
from pingstone.server import BadRow, Server

_BLOCK_SIZE = 65_536
_MOST_TITLE_LINES = 20
_COMMENT = re.compile(r"(?:^|\s)#.*", re.DOTALL)
_SEVERAL_CELLS = re.compile(r"[,;\t|]")
_UNDERLINED_HEADINGS = re.compile(r"-+(?: +-+)+")


class ListError(Exception):
    """The file as a whole cannot be read."""


def _ignore(warning: str) -> None:
    pass


def source_name(path: str) -> str:
    """What messages call the list at `path`."""
    return "standard input" if path == "-" else path


def read_list(
    path: str,
    *,
    encoding: str | None = None,
    keep_columns: bool = False,
    for_monitor: bool = True,
    warn: Warn = _ignore,
) -> Iterator[Server]:
    """The rows of a file, or of standard input for `-`, as they are read.

    A row with settings of its own is a `ListedServer`, and one that names no server is a `BadRow`.
    `keep_columns` puts a row's other columns into its `data`. `warn` is called with a sentence for
    each line that could not be decoded in full. Without `for_monitor`, the monitor's columns are
    like any other, since a list site may have a `note` or a `join` of its own.
    """
    name = source_name(path)
    try:
        # `sys.stdin` has a lock, which a thread that is blocked on it would still hold at exit.
        source = sys.stdin.fileno() if path == "-" else Path(path)
        with open(source, "rb", closefd=path != "-") as file:
            blocks = iter(partial(file.read1, _BLOCK_SIZE), b"")
            lines = read_lines(blocks, encoding, lambda warning: warn(f"{name}: {warning}"))
            yield from read_rows(
                lines, Wanted(keep_columns, for_monitor), is_pipe=not file.seekable()
            )
    except OSError as error:
        raise ListError(f"cannot read {name}: {error.strerror or error}") from None
    except ValueError as error:
        raise ListError(f"cannot read {name}: {error}") from None


def read_rows(lines: Iterator[Line], wanted: Wanted, is_pipe: bool) -> Iterator[Server]:
    """Find the form of a list, and read it. Raises `ValueError` if it cannot be read at all.

    Lines are held back only while they might be a title above a header, so that a plain list of
    addresses streams from its first line.
    """
    # A list that was copied from a chat may still have its code fence.
    lines = (line for line in lines if not line[1].startswith("```"))
    held: list[Line] = []
    lone_heading: Header | None = None
    title_lines = 0
    holds_a_domain = False
    for number, line in lines:
        if not holds_a_domain and starts_json(line):
            return read_json(held, (number, line), lines, wanted)
        if len(line) > LONGEST_LINE:
            raise too_long(number)
        text = _COMMENT.sub("", line).strip()
        is_address = is_plainly_an_address(text)
        header = None if is_address else read_header(number, line)
        if header and header.has_several_columns:
            return read_table(header, lines, wanted)
        if header and not holds_a_domain:
            # "Server IP" is the header of one column, unless a fuller header follows it.
            lone_heading = header
        if text or held:
            held.append((number, line))
        if _UNDERLINED_HEADINGS.fullmatch(text):
            raise ValueError("its columns are lined up with spaces; save it as CSV (Export-Csv)")
        if is_address:
            # `servers.csv` may be a title, but a pipe is not made to wait for the line that tells.
            if is_pipe or holds_a_domain or not _could_be_a_title(text):
                break
            holds_a_domain = True
        title_lines += bool(text)
        if title_lines == _MOST_TITLE_LINES:
            break
    if lone_heading:
        below = [line for line in held if line[0] > lone_heading.line]
        return read_table(lone_heading, chain(below, lines), wanted)
    return _read_plain(chain(held, lines))


def _could_be_a_title(text: str) -> bool:
    address = parse_address(text)
    return not address.is_ip and address.port is None


def _read_plain(lines: Iterable[Line]) -> Iterator[Server]:
    for number, line in lines:
        if len(line) > LONGEST_LINE:
            raise too_long(number)
        if "#" in line:
            line = _COMMENT.sub("", line)
        # A spreadsheet may quote a lone column, and add empty cells after it.
        address = line.strip().rstrip(",;").strip('"')
        if not address:
            continue
        if _SEVERAL_CELLS.search(address) and "?" not in address:
            problem = "the row has several cells, but no header above it names an `address` column"
            yield BadRow(address, None, None, number, problem=problem)
        else:
            yield Server(address, None, None, number)
