"""Streams the history as CSV or JSON lines, for `history export` and the page's download alike."""

import csv
import io
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from time import time
from typing import NamedTuple

from pingstone._common.formatting import moment
from pingstone.apps.monitor.storage import files
from pingstone.apps.monitor.storage.reader import HistoryReader, Point
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.text import one_line, safe_json, spreadsheet_cell

MEDIA_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/x-ndjson"}

_POINT_FIELDS = Point.__struct_fields__
_PRIVATE_FIELDS = ("address", "error")

_Rows = Sequence[Sequence[object]]


class Alias(NamedTuple):
    """What the public calls a server."""

    id: str
    name: str
    group: str | None


def export(
    path: Path,
    range_name: str = "all",
    format: str = "csv",
    *,
    server_ids: Sequence[str] | None = None,
    aliases: Mapping[str, Alias] | None = None,
    between: tuple[float, float] | None = None,
) -> Iterator[bytes]:
    """One piece for each server, with a row for each point of the range, or of `between`.

    The database is not held between pieces, so a slow reader does not make its log grow.
    `aliases` makes it an export for the public, and must have each of `server_ids`.
    """
    public = aliases is not None
    names = ["id", "name", "address", "group", "date", *_POINT_FIELDS]
    shown = [index for index, name in enumerate(names) if not (public and name in _PRIVATE_FIELDS)]
    names = [names[index] for index in shown]
    encode: Callable[[_Rows], bytes] = _csv if format == "csv" else lambda rows: _jsonl(names, rows)
    try:
        with closing(files.open_for_reading(path)) as database:
            # Servers that were imported, or that have left the list, have a history too.
            reader = HistoryReader(database, time())
            keys = reader.ids() if server_ids is None else server_ids
            span = reader.span_between(*between) if between else range_name
            if format == "csv":
                yield _csv([names])
            for entry in filter(None, map(reader.entry, keys)):
                own = (entry.id, entry.name, entry.group) if aliases is None else aliases[entry.id]
                rows = [_row(*own, entry.address, point) for point in reader.history(entry, span)]
                if rows:
                    yield encode([[row[index] for index in shown] for row in rows])
    except sqlite3.Error as error:
        raise DatabaseError(f"the database cannot be read: {error}") from None


def _row(
    key: str, name: str | None, group: str | None, address: str | None, point: Point
) -> list[object]:
    date = moment(point.time, "%Y-%m-%d %H:%M:%S")
    values = (getattr(point, field) for field in _POINT_FIELDS)
    return [key, name, address, group, date, *values]


def _jsonl(names: Sequence[str], rows: _Rows) -> bytes:
    return "".join(safe_json(dict(zip(names, row, strict=True))) + "\n" for row in rows).encode()


def _csv(rows: _Rows) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return spreadsheet_cell(one_line(value)) if isinstance(value, str) else value
