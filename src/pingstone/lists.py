"""Reads a list of servers: an address a line, CSV or TSV, or Minetrack's `servers.json`."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from pingstone.address import join_address, parse_address
from pingstone.errors import AddressError
from pingstone.options import EditionChoice
from pingstone.server import BadRow, Server
from pingstone.text import well_formed

LONGEST_LINE = 65_536
LARGEST_JSON = 32 * 2**20

_MOST_TITLE_LINES = 20
_LONGEST_QUOTE = 4096
_DELIMITERS = ",;\t|"
# In order of preference, for a table that has several.
_ADDRESS_COLUMNS = ("address", "serveraddress", "host", "hostname", "ip", "ipaddress", "serverip")
_DETAILS = ("port", "name", "edition")
_EDITIONS: dict[str, EditionChoice | None] = {
    "": None,
    "auto": "auto",
    **dict.fromkeys(("java", "javaedition", "pc", "je"), "java"),
    **dict.fromkeys(("bedrock", "bedrockedition", "pe", "be"), "bedrock"),
}
_JSON_START = re.compile(r'\s*(?:\{|\[\s*(?:[{"\]]|$))')
_COMMENT = re.compile(r"(?:^|\s)#.*", re.DOTALL)
# Spreadsheets save 25565 as 25565.0, or with a thousands separator.
_PORT = re.compile(r"([0-9]{1,2}[,.'\s]?[0-9]{3}|[0-9]{1,5})(?:[.,]0{1,2})?")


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
    titles = 0
    while titles < _MOST_TITLE_LINES and (line := file.readline(LONGEST_LINE + 1)):
        if _JSON_START.match(line):
            return _read_json("".join(held) + line + file.read(LARGEST_JSON))
        held.append(_within_limit(line, len(held) + 1))
        if header := _read_header(line):
            return _read_below(header, _lines(file, len(held)), len(held))
        if _is_surely_an_address(line):
            break
        titles += bool(_COMMENT.sub("", line).strip())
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


def _is_surely_an_address(line: str) -> bool:
    """One word alone could as well be a title."""
    text = _COMMENT.sub("", line).strip()
    try:
        address = parse_address(text)
    except AddressError:
        return False
    return address.is_ip or address.port is not None or "." in text or text == "localhost"


def _read_plain(lines: Iterable[str]) -> Iterator[Server]:
    for number, line in enumerate(lines, 1):
        if address := (_COMMENT.sub("", line) if "#" in line else line).strip().strip('"'):
            yield Server(address, None, None, number)


def _word(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


def _column_name(cell: str) -> str:
    # `server.ip` and `host-name:1` are addresses.
    return "" if re.search(r"[.:]\w", cell) else _word(cell)


def _read_header(line: str) -> tuple[str, list[str]] | None:
    """The delimiter and the columns' names, if this line names an address column."""
    if line.lstrip().startswith("#") and not re.match(r"\s*#\s*[,;\t]", line):
        return None
    delimiter = max(_DELIMITERS, key=line.count)
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    names = list(map(_column_name, cells))
    return (delimiter, names) if any(name in _ADDRESS_COLUMNS for name in names) else None


def _read_below(
    header: tuple[str, list[str]], lines: Iterator[str], number: int
) -> Iterator[Server]:
    """A title such as "Server IP" looks like a header, until the real one follows it."""
    for line in lines:
        if line.strip():
            if not (later := _read_header(line)) or len(header[1]) > 1:
                return _read_table(chain([line], lines), *header, number)
            header = later
        number += 1
    return iter(())


def _read_table(
    lines: Iterable[str], delimiter: str, names: list[str], header_line: int
) -> Iterator[Server]:
    wanted: list[str | None] = [next(name for name in _ADDRESS_COLUMNS if name in names)]
    wanted += [next((n for n in (key, f"server{key}") if n in names), None) for key in _DETAILS]
    columns = [names.index(name) if name else None for name in wanted]
    number = header_line + 1
    for row, text in _records(lines, delimiter):
        if row is None:
            yield BadRow(
                text[0].strip()[:200], None, None, number, "a quote in this row never ends"
            )
        elif any(map(str.strip, row)):
            cells = [row[i].strip() if i is not None and i < len(row) else "" for i in columns]
            # In a table, a server's name may start with # too.
            is_comment = row[0].startswith("# " if cells[0] and columns[0] else "#")
            # Files that were joined repeat the header.
            if not is_comment and _column_name(cells[0]) != wanted[0]:
                yield _server(number, *cells)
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


def _server(line: int, address: str, port: str, name: str, edition: str) -> Server:
    try:
        if _word(edition) not in _EDITIONS:
            raise ValueError(f"the edition must be java, bedrock or auto, not {edition[:40]!r}")
        address = _with_port(address, port) if port else address
    except ValueError as error:
        return BadRow(address, name or None, None, line, str(error))
    return Server(address, name or None, _EDITIONS[_word(edition)], line)


def _with_port(text: str, port: str) -> str:
    match = _PORT.fullmatch(port)
    if not (match and 0 < (number := int(re.sub(r"\D", "", match[1]))) <= 0xFFFF):
        raise ValueError(f"the port must be a number from 1 to 65535, not {port[:40]!r}")
    address = parse_address(text)
    if address.port not in (None, number):
        raise ValueError(f"the address has port {address.port}, but its row says {number}")
    if address.port:
        return text
    return join_address(address.host if address.is_ip else text, number)


def _read_json(text: str) -> Iterator[Server]:
    if len(text) > LARGEST_JSON:
        raise ValueError(f"a JSON list may be {LARGEST_JSON // 2**20} MB at most; use CSV")
    try:
        entries = json.loads(text)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    if not isinstance(entries, list):
        raise ValueError("a JSON list must be an array of servers, like Minetrack's servers.json")
    for entry, line in zip(entries, _element_lines(text), strict=False):
        yield _json_server(entry if isinstance(entry, dict) else {"address": entry}, line)


def _element_lines(text: str) -> Iterator[int]:
    """The line on which each element of a valid JSON array starts."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    counted, line, end = 0, 1, text.index("[") + 1
    while text[start := end + len(gap.match(text, end)[0])] != "]":  # type: ignore[index]
        line += text.count("\n", counted, start)
        counted, (_, end) = start, decoder.raw_decode(text, start)
        yield line


def _json_server(entry: dict[str, Any], line: int) -> Server:
    given = {_word(key): value for key, value in entry.items() if value is not None}
    fields = {key: well_formed(str(value)).strip() for key, value in given.items()}
    address = next((fields[key] for key in _ADDRESS_COLUMNS if key in fields), "")
    edition = fields.get("edition", fields.get("type", ""))
    return _server(line, address, fields.get("port", ""), fields.get("name", ""), edition)
