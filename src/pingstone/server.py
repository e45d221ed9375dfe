"""One row of a list of servers, and who the server is that it names."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from pingstone._common.options import EDITIONS, EditionChoice, Options
from pingstone.address import BEDROCK_PORT, parse_address
from pingstone.errors import AddressError


class Server(msgspec.Struct, frozen=True):
    """An address for `check_many`, with a name, a line and data that come back in its report.

    Example:
        ```python
        [report] = pingstone.check_many([pingstone.Server("mc.example.org", data={"id": 7})])
        assert report.data == {"id": 7}
        ```
    """

    address: str
    """In any form that `parse_address` reads."""
    name: str | None = None
    """What people call the server."""
    edition: EditionChoice | None = None
    """Overrides the `edition` of the whole list."""
    line: int | None = None
    """Where the row stands in its list."""
    data: Mapping[str, Any] | None = None
    """Anything of the caller's own, such as a database id."""

    def __post_init__(self) -> None:
        if not isinstance(self.address, str):
            raise TypeError(f"an address must be a string, not {type(self.address).__name__}")
        if self.edition is not None and self.edition not in EDITIONS:
            raise ValueError(f"edition must be auto, java or bedrock, not {self.edition!r}")

    def __hash__(self) -> int:
        # `data` is left out because it is usually a dict.
        return hash((self.address, self.name, self.edition, self.line))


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
    behind: str | None = None
    """The name of the row that already counts this row's players."""
    join: str | None = None
    """The address that players type, which may be published."""
    note: str | None = None
    """A sentence for players."""
    notify: tuple[str, ...] = ()
    """The tags whose destinations get this row's alerts."""
    start_grace: float | None = None
    """Overrides the `start_grace` of the whole list."""
    may_be_hidden: str | None = None
    """Why this row may have been meant to be hidden, although `hidden` does not say so."""
    problems: tuple[str, ...] = ()
    """A sentence for each setting that was dropped because its value was bad."""


class BadRow(Server, frozen=True, kw_only=True):
    """A row of a file that names no server. It still gets a report."""

    problem: str = ""


def options_for(server: Server, defaults: Options) -> Options:
    """The options of one row: its own where it has them, and otherwise the list's."""
    changes = {}
    if isinstance(server, ListedServer):
        changes = {name: value for name, value in server.options if _may_set(name, value, defaults)}
    if server.edition and server.edition != defaults.edition:
        changes["edition"] = server.edition
    return msgspec.structs.replace(defaults, **changes) if changes else defaults


class Identity(NamedTuple):
    """Who a server is. Rows with the same identity reach the same server in the same way."""

    address: str
    """The normal form, which is the same for every spelling."""
    is_bedrock: bool
    """A Bedrock server beside a Java one is another server."""
    virtual_host: str | None
    """One proxy serves a different server for each host name in the handshake."""


def identify(server: Server, defaults: Options) -> Identity:
    """Raises `AddressError` for a row that names no server."""
    if isinstance(server, BadRow):
        raise AddressError(server.problem, "address")
    address, options = parse_address(server.address), options_for(server, defaults)
    if options.edition != "bedrock":
        return Identity(str(address), False, options.virtual_host)
    # The normal form leaves out Java's default port, which is not Bedrock's.
    host = msgspec.structs.replace(address, port=None)
    return Identity(f"{host} {address.port or BEDROCK_PORT}", True, None)


def problems_of(server: Server, defaults: Options) -> tuple[str, ...]:
    """A sentence for each setting of a row that is ignored, because it is bad or not allowed."""
    if not isinstance(server, ListedServer):
        return ()
    refused = [name for name, value in server.options if not _may_set(name, value, defaults)]
    reason = "cannot be set by a row under --public-only; the setting is ignored"
    return (*server.problems, *(f"{name} {reason}" for name in refused))


def _may_set(name: str, value: object, defaults: Options) -> bool:
    """Whoever asks for `public_only` does not trust the list, so no row may undo it.

    A row's own proxy or name server would undo it too, since those may be private addresses.
    """
    if not defaults.public_only:
        return True
    return bool(value) if name == "public_only" else name not in ("socks", "dns")
