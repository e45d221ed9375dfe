"""Minetrack's `servers.json`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pingstone.lists.rows import ADDRESS_COLUMNS, server_from, word
from pingstone.server import Server
from pingstone.text import well_formed

LARGEST_JSON = 32 * 2**20


def read_json(text: str) -> Iterator[Server]:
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
    decoder, element = json.JSONDecoder(), re.compile(r"[^\s,]")
    counted, line, end = 0, 1, text.index("[") + 1
    while (first := element.search(text, end)) and first[0] != "]":
        start = first.start()
        line += text.count("\n", counted, start)
        counted, (_, end) = start, decoder.raw_decode(text, start)
        yield line


def _json_server(entry: dict[str, Any], line: int) -> Server:
    given = {word(key): value for key, value in entry.items() if value is not None}
    fields = {key: well_formed(str(value)).strip() for key, value in given.items()}
    address = next((fields[key] for key in ADDRESS_COLUMNS if key in fields), "")
    edition = fields.get("edition", fields.get("type", ""))
    return server_from(line, address, fields.get("port", ""), fields.get("name", ""), edition)
