"""Reads the monitor's list file, and refuses a version that was emptied or half saved."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from pingstone._common.options import Options
from pingstone.apps.monitor.target import Target, TypedRoute
from pingstone.errors import AddressError
from pingstone.lists import ListError, read_list
from pingstone.server import Identity, Server, identify
from pingstone.text import one_line


class RowNote(msgspec.Struct, frozen=True):
    """Something in the list that its owner should know of."""

    line: int | None
    kind: Literal["skipped", "repeated", "setting"]
    message: str


class ListState(msgspec.Struct, frozen=True):
    """The list that is in use, for the site. Its text may hold addresses and paths."""

    notes: tuple[RowNote, ...] = ()
    error: str | None = None
    """Why the file as it is now is not used, and the last good list is kept."""


class LoadedList(msgspec.Struct, frozen=True):
    """The rows of one version of the list, as targets."""

    targets: dict[TypedRoute, Target]
    """In the list's order. Their ids are not settled yet."""
    notes: tuple[RowNote, ...]


class ListFile:
    """The list's file, and what it held when it was last good."""

    def __init__(self, path: str, encoding: str | None, options: Options) -> None:
        self._path, self._encoding, self._options = path, encoding, options
        self._good_bytes = b""
        self._good_routes: set[TypedRoute] = set()

    def load(self) -> LoadedList:
        """Raises `ListError` if the file is not fit to replace the last good list."""
        warnings: list[str] = []
        content = self._content()
        rows = read_list(self._path, encoding=self._encoding, warn=warnings.append)
        loaded = targets_of(rows, self._options)
        if not loaded.targets and (loaded.notes or self._good_routes):
            raise ListError(f"no row of {self._path} names a server")
        drops_a_server = not self._good_routes <= loaded.targets.keys()
        if drops_a_server and self._looks_cut_short(content, len(loaded.targets)):
            raise ListError(
                f"{self._path} stops in the middle of a row, as if half saved; "
                "if that is meant, end it with a line break"
            )
        self._good_bytes, self._good_routes = content, set(loaded.targets)
        about_the_file = (RowNote(None, "setting", one_line(text)) for text in warnings)
        return LoadedList(loaded.targets, (*about_the_file, *loaded.notes))

    def _content(self) -> bytes:
        path = Path(self._path)
        try:
            # A pipe can be read only once.
            return path.read_bytes() if path.is_file() else b""
        except OSError:
            return b""

    def _looks_cut_short(self, content: bytes, count: int) -> bool:
        """Whether the file ends in the first part of one of the last good list's lines.

        A file that was cut between two lines cannot be told from one whose last rows were deleted.
        """
        if not content or content.endswith((b"\n", b"\r")):
            return False
        last_line, good_lines = content.splitlines()[-1], self._good_bytes.splitlines()
        if last_line in good_lines or not any(line.startswith(last_line) for line in good_lines):
            return False
        return count < len(self._good_routes) or self._good_bytes.startswith(content)


def targets_of(rows: Iterable[Server], options: Options) -> LoadedList:
    targets: dict[TypedRoute, Target] = {}
    notes: list[RowNote] = []
    first_spellings: dict[tuple[Identity, str], Target] = {}
    for row in rows:
        try:
            identity = identify(row, options)
        except AddressError as error:
            notes.append(RowNote(row.line, "skipped", error.message))
            continue
        target = Target(row, row.edition or options.edition, options)
        first = first_spellings.setdefault((identity, target.edition), target)
        if target.route in targets:
            message = f"{row.address} is already on line {targets[target.route].server.line}"
            notes.append(RowNote(row.line, "repeated", one_line(message)))
            continue
        if first is not target:
            message = (
                f"{row.address} is another spelling of line {first.server.line}; "
                "both are checked, and each has its own history"
            )
            notes.append(RowNote(row.line, "repeated", one_line(message)))
        targets[target.route] = target
        notes += [RowNote(row.line, "setting", text) for text in target.problems]
    return LoadedList(targets, tuple(notes))
