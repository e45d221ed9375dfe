"""Makes a `Server` of each row of a table, or each object of a JSON list."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import msgspec

from pingstone._common.fields import value_types
from pingstone._common.options import EditionChoice, Options
from pingstone.address import join_address, parse_address, shown_address
from pingstone.lists import cells
from pingstone.lists.columns import AddressFinder, as_ascii, bare_word, column_name, is_own_output
from pingstone.lists.hiding import hint_of_hiding
from pingstone.server import BadRow, ListedServer, Server

T = TypeVar("T")
_Reader = Callable[[str], Any]

_READERS_BY_TYPE: dict[type, _Reader] = {
    bool: cells.read_boolean,
    int: cells.read_integer,
    float: cells.read_seconds,
    str: str,
}
_OPTION_COLUMNS = {
    name: _READERS_BY_TYPE[value_type]
    for name, value_type in value_types(Options).items()
    if name != "edition"
}
"""Every option of a check but `edition`, which is a field of `Server` itself."""
_MONITOR_COLUMNS: dict[str, _Reader] = {
    "group": str,
    "color": cells.read_color,
    "maintenance": str,
    "muted": cells.read_boolean,
    "hidden": cells.read_boolean,
    "behind": str,
    "join": cells.read_address,
    "note": str,
    "notify": cells.read_tags,
}
_SETTINGS: dict[str, _Reader] = (
    _OPTION_COLUMNS | {"start_grace": cells.read_grace} | _MONITOR_COLUMNS
)
_LONGEST_QUOTE = 40


class Wanted(NamedTuple):
    """What the caller wants of a row beside its server and its options."""

    other_columns: bool
    monitor_columns: bool


class RowReader:
    """Knows which column holds what, so that each row costs only a few look-ups."""

    def __init__(self, headings: Sequence[str], wanted: Wanted) -> None:
        self.addresses = AddressFinder(headings)
        is_own = is_own_output(headings)
        places: dict[str, int] = {}
        for place, name in enumerate(map(column_name, headings)):
            # A report's `port` and `protocol` say what was found, and not what to ask for.
            if not is_own or name in ("name", "edition", "data"):
                places.setdefault(name, place)
        self._port = places.get("port")
        self._name = places.get("name", places.get("server"))
        self._edition = places.get("edition")
        self._type = places.get("type")
        self._data = places.get("data") if is_own and wanted.other_columns else None
        self._settings = {
            name: places[bare_word(name)]
            for name in _SETTINGS
            if bare_word(name) in places
            and (wanted.monitor_columns or name not in _MONITOR_COLUMNS)
        }
        # A report has no field for the monitor's columns, so they are kept like any other.
        used = {self._port, self._name, self._edition}
        used.update(place for name, place in self._settings.items() if name in _OPTION_COLUMNS)
        is_kept = wanted.other_columns and not is_own
        self._kept = _keys_of_other_columns(headings, used) if is_kept else None
        self._headings = headings if wanted.monitor_columns and not is_own else ()
        self._yes_or_no = {
            place for name, place in self._settings.items() if _SETTINGS[name] is cells.read_boolean
        }
        known = {*used, *self.addresses.places, self._type, *self._settings.values()}
        self._text = known - self._yes_or_no

    def read(
        self,
        line: int,
        row: Sequence[str],
        column: int,
        values: Sequence[Any] | None = None,
        may_be_hidden: str | None = None,
    ) -> Server:
        """`row` has a stripped cell for each heading, and its address in `column`.

        `values` has the same cells as JSON gave them.
        """
        address = row[column]
        name = None if self._name is None or self._name == column else row[self._name] or None
        data = None if self._data is None else _earlier_data(row[self._data])
        if self._kept is not None:
            data = {key: (values or row)[at] for key, at in self._kept.items() if at != column}
        try:
            edition = self._read_edition(row)
            if self._port is not None and row[self._port]:
                address = _with_port(address, row[self._port])
        except ValueError as error:
            return BadRow(address, name, None, line, data, problem=str(error))
        given = tuple([(key, row[place]) for key, place in self._settings.items() if row[place]])
        if self._headings and not may_be_hidden:
            may_be_hidden = hint_of_hiding(self._headings, row, self._yes_or_no, self._text)
        if given or may_be_hidden:
            fields: dict[str, Any] = {"may_be_hidden": may_be_hidden} | _read_settings(given)
            return ListedServer(address, name, edition, line, data, **fields)
        return Server(address, name, edition, line, data)

    def _read_edition(self, row: Sequence[str]) -> EditionChoice | None:
        if self._edition is not None and row[self._edition]:
            return _read_cell("the edition", cells.read_edition, row[self._edition])
        # Minetrack's `type` is PC or PE. In other lists it is often the game mode.
        return None if self._type is None else cells.EDITIONS.get(bare_word(row[self._type]))


def _keys_of_other_columns(headings: Sequence[str], used: set[int | None]) -> dict[str, int]:
    keys: dict[str, int] = {}
    for place, heading in enumerate(headings):
        if place not in used and heading:
            keys[f"{heading} ({place + 1})" if heading in keys else heading] = place
    return keys


def _earlier_data(cell: str) -> dict[str, Any] | None:
    """The `data` of one of our own reports, which is carried on as it is."""
    try:
        data = msgspec.json.decode(cell)
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else None


def _read_cell(what: str, read: Callable[[str], T], cell: str) -> T:
    try:
        return read(cell if read is str else as_ascii(cell))
    except ValueError as error:
        raise ValueError(f"{what} {error}, not {cell[:_LONGEST_QUOTE]!r}") from None


def _with_port(text: str, cell: str) -> str:
    port = _read_cell("the port", cells.read_port, cell)
    address = parse_address(text)
    if address.port not in (None, port):
        raise ValueError(f"the address has port {address.port}, but its row says {port}")
    if address.port:
        return text
    if address.properties:
        return f"{join_address(address.host, port)}?{address.properties}"
    is_bare = address.is_ip or address.host == text
    return join_address(address.host if is_bare else shown_address(text), port)


# Most rows of a long list repeat the same few settings.
@lru_cache(maxsize=256)
def _read_settings(given: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    """The fields of a `ListedServer`. A bad value costs its own setting, and no other."""
    fields: dict[str, Any] = {}
    options, problems = [], []
    for name, cell in given:
        try:
            value = _read_cell(name, _SETTINGS[name], cell)
            if name in _OPTION_COLUMNS:
                Options(**{name: value})
                options.append((name, value))
            else:
                fields[name] = value
        except ValueError as error:
            if name == "hidden":
                # A typing mistake must not put a private server on the public page.
                fields |= {"hidden": True, "may_be_hidden": str(error)}
                problems.append(f"{error}; the row is hidden")
            else:
                problems.append(f"{error}; the setting is ignored")
    return fields | {"options": tuple(options), "problems": tuple(problems)}
