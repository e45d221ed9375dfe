"""One row of a list of servers."""

from collections.abc import Mapping
from typing import Any

import msgspec

from pingstone._common.options import EDITIONS, EditionChoice, Options


class Server(msgspec.Struct, frozen=True):
    """An address for `check_many`, with a name, a line and data that come back in its report."""

    address: str
    name: str | None = None
    edition: EditionChoice | None = None
    """Overrides the `edition` of the whole list."""
    line: int | None = None
    data: Mapping[str, Any] | None = None
    """Anything of the caller's own, such as a database id."""

    def __post_init__(self) -> None:
        if self.edition is not None and self.edition not in EDITIONS:
            raise ValueError(f"edition must be auto, java or bedrock, not {self.edition!r}")


class ListedServer(Server, frozen=True, kw_only=True):
    """A row of a list file, with the settings that only a file can give."""

    options: tuple[tuple[str, Any], ...] = ()
    """(name, value) for each option of `check` that the row sets. The values are valid."""
    group: str | None = None
    color: str | None = None
    """`#rrggbb`, for graphs."""
    maintenance: str | None = None
    """The maintenance windows, as typed. The monitor reads them."""
    muted: bool = False
    hidden: bool = False
    problems: tuple[str, ...] = ()
    """A sentence for each setting that was dropped because its value was bad."""


class BadRow(Server, frozen=True, kw_only=True):
    """A row of a file that names no server. It still gets a report."""

    problem: str = ""


def options_for(server: Server, defaults: Options) -> Options:
    """The options of one row: its own where it has them, and otherwise the list's."""
    changes = dict(server.options) if isinstance(server, ListedServer) else {}
    if server.edition and server.edition != defaults.edition:
        changes["edition"] = server.edition
    return msgspec.structs.replace(defaults, **changes) if changes else defaults
