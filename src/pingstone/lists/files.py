"""Opens a list, and tells its form from its first lines."""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

from pingstone.address import Address, parse_address
from pingstone.errors import AddressError
from pingstone.lists.minetrack import LARGEST_JSON, read_json
from pingstone.lists.table import read_header, read_table_below
from pingstone.server import Server

LONGEST_LINE = 65_536
_MOST_TITLE_LINES = 20
_JSON_START = re.compile(r'\s*(?:\{|\[\s*(?:[{"\]]|$))')
_COMMENT = re.compile(r"(?:^|\s)#.*", re.DOTALL)


class ListError(Exception):
    """The file as a whole cannot be read."""


def read_list(path: str) -> Iterator[Server]:
    """The rows of a file, or of standard input for `-`, as they are read."""
    name = "standard input" if path == "-" else path
    try:
        # The descriptor rather than `sys.stdin`, whose lock a blocked thread would hold at exit.
        source = sys.stdin.fileno() if path == "-" else Path(path)
        with open(source, encoding="utf-8-sig", closefd=path != "-") as file:
            yield from read_rows(file)
    except OSError as error:
        raise ListError(f"cannot read {name}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise ListError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise ListError(f"cannot read {name}: {error}") from None


def read_rows(file: TextIO) -> Iterator[Server]:
    # Hold back only what might be a title, so that a list of addresses streams from its first line.
    held: list[str] = []
    titles, holds_a_domain = 0, False
    while titles < _MOST_TITLE_LINES and (line := file.readline(LONGEST_LINE + 1)):
        if not holds_a_domain and _JSON_START.match(line):
            return read_json("".join(held) + line + file.read(LARGEST_JSON))
        held.append(_within_limit(line, len(held) + 1))
        text = _COMMENT.sub("", line).strip()
        if address := _likely_address(text):
            # `servers.csv` may be a title. A pipe is not made to wait for the line that would tell.
            if address.is_ip or address.port or holds_a_domain or not file.seekable():
                break
            holds_a_domain = True
        # Below a domain, a lone `host` may be one more server.
        elif (header := read_header(line)) and (len(header[1]) > 1 or not holds_a_domain):
            return read_table_below(header, _lines(file, len(held)), len(held))
        titles += bool(text)
    return _read_plain(chain(held, _lines(file, len(held))))


def _lines(file: TextIO, number: int) -> Iterator[str]:
    while line := file.readline(LONGEST_LINE + 1):
        number += 1
        yield _within_limit(line, number)


def _within_limit(line: str, number: int) -> str:
    if len(line) > LONGEST_LINE:
        raise ValueError(f"line {number} is longer than {LONGEST_LINE:,} characters")
    if "\0" in line:
        raise ValueError(f"line {number} has a NUL character; save it as UTF-8 text")
    return line


def _likely_address(text: str) -> Address | None:
    """One word alone could as well be a title."""
    try:
        address = parse_address(text)
    except AddressError:
        return None
    return address if address.is_ip or address.port or "." in text or text == "localhost" else None


def _read_plain(lines: Iterable[str]) -> Iterator[Server]:
    for number, line in enumerate(lines, 1):
        if address := (_COMMENT.sub("", line) if "#" in line else line).strip().strip('"'):
            yield Server(address, None, None, number)
