"""Lists in JSON: an array such as Minetrack's `servers.json`, or an object on each line."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from pingstone.lists.lines import LONGEST_JSON, NumberedLine
from pingstone.lists.rows import RowReader, Wanted
from pingstone.server import BadRow, Server
from pingstone.text import well_formed

# `[::1]` is an address, so an array is told by what follows its bracket.
_START = re.compile(r'\s*(?:\{|\[\s*(?:[{"\]]|$))')
_NEXT_VALUE = re.compile(r"[^\s,]")

# Data tools write NaN for an empty cell.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def starts_json(line: str) -> bool:
    return _START.match(line) is not None


def read_json(
    above: list[NumberedLine], first: NumberedLine, rest: Iterable[NumberedLine], wanted: Wanted
) -> Iterator[Server]:
    """Read a list from its `first` line of JSON on. `above` is whatever came before that."""
    start, lines = first[1].strip(), chain(above, [first], rest)
    if start.startswith("{") and not start.endswith(("{", "[", ",")):
        return _read_json_lines(lines, _EntryReader(wanted))
    return _read_document(lines, _EntryReader(wanted))


class _EntryReader:
    """Makes a server of each JSON value. Objects with the same keys share one `RowReader`."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._reader_for = lru_cache(maxsize=256)(
            lambda keys: RowReader([well_formed(key) for key in keys], wanted)
        )

    def read(self, entry: object, line: int) -> Server:
        if not isinstance(entry, dict):
            return Server(_as_cell(entry), None, None, line)
        reader, values = self._reader_for(tuple(entry)), list(entry.values())
        if all(isinstance(values[place], list | dict) for place in reader.addresses.places):
            # Such as `{"servers": [...]}`, where the list is one level too deep.
            if line == 1 and any(isinstance(value, list | dict) for value in values):
                raise ValueError("a JSON list must be an array of servers, or one on each line")
            problem = "the object has no `address`, `host` or `ip` key"
            return BadRow("", None, None, line, problem=problem)
        row = [_as_cell(value) for value in values]
        kept = _without_surrogates(values) if self._wanted.other_columns else None
        return reader.read(line, row, reader.addresses.place_in(row), kept)


def _as_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    return well_formed(str(value)).strip()


def _without_surrogates(values: list[Any]) -> list[Any]:
    cleaned: list[Any] = json.loads(well_formed(json.dumps(values, ensure_ascii=False)))
    return cleaned


def _read_json_lines(lines: Iterable[NumberedLine], reader: _EntryReader) -> Iterator[Server]:
    for number, line in lines:
        text = line.strip()
        if not text or text.startswith("#"):
            continue
        try:
            yield reader.read(_DECODER.decode(text), number)
        except json.JSONDecodeError as error:
            problem = f"the line is not valid JSON: {error.msg}"
            yield BadRow(text[:200], None, None, number, problem=problem)
        except RecursionError:
            yield BadRow(text[:200], None, None, number, problem="its JSON is nested too deeply")


def _read_document(lines: Iterable[NumberedLine], reader: _EntryReader) -> Iterator[Server]:
    text = _join(lines)
    try:
        # All of it is read first: half of a list that an editor is still saving is no list.
        servers = [reader.read(entry, line) for entry, line in _entries(text)]
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    return iter(servers)


def _join(lines: Iterable[NumberedLine]) -> str:
    parts = []
    size, last_number = 0, 1
    for number, line in lines:
        # Each line keeps its number, for the rows and for JSON's own errors.
        parts.append("\n" * (number - last_number) + line.removesuffix("\n"))
        last_number = number
        size += len(line) + 1
        if size > LONGEST_JSON:
            raise ValueError(f"a JSON array may be {LONGEST_JSON // 2**20} MB; use JSON Lines")
    return "".join(parts)


def _entries(text: str) -> Iterator[tuple[object, int]]:
    """Each entry with its line: an array's elements, or objects in a row, as `jq` prints them."""
    is_array = text.lstrip().startswith("[")
    if is_array:
        _DECODER.decode(text)  # the loop below would pass over a missing comma or bracket
    end = text.index("[") + 1 if is_array else 0
    counted, line = 0, 1
    while True:
        found = _NEXT_VALUE.search(text, end)
        if not found or (is_array and found[0] == "]"):
            return
        line += text.count("\n", counted, found.start())
        counted = found.start()
        entry, end = _DECODER.raw_decode(text, counted)
        yield entry, line
