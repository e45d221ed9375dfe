"""Finds the stored server that each row of a list stands for, so that its history follows it.

A row that keeps its name is the same server, and so is one that keeps its address. The rules below
are tried in turn, the surest first, on the rows and servers that are still unmatched. No I/O.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from pingstone.address import parse_address
from pingstone.apps.monitor.target import Target, target_id
from pingstone.errors import AddressError


class KnownServer(NamedTuple):
    """What a list last said of a server."""

    id: str
    name: str | None
    address: str
    edition: str
    virtual_host: str | None
    """Empty if it has none, and None if it was stored before format 3, which did not note that."""
    is_listed: bool = True
    is_merged: bool = False
    """Whether its history has gone to another server, so that only its id is left."""

    @classmethod
    def of(cls, target: Target) -> "KnownServer":
        return cls(target.id, target.server.name, *target.route)

    @property
    def route(self) -> tuple[str, str, str | None]:
        return self.address, self.edition, self.virtual_host


def assign_ids(targets: Sequence[Target], known: Sequence[KnownServer]) -> None:
    """Give each target the id of the server that it is, or else an id that no server has."""
    rows = {index: KnownServer.of(target) for index, target in enumerate(targets)}
    free = {server.id: server for server in known if not server.is_merged}
    listed = [server for server in free.values() if server.is_listed]
    unlisted = [server for server in free.values() if not server.is_listed]

    def match(servers: Iterable[KnownServer], key: Callable[[KnownServer], Hashable]) -> None:
        """Pair rows and servers that agree in `key`, in the order of the list."""
        waiting: dict[Hashable, list[str]] = {}
        for server in servers if rows else ():
            if server.id in free:
                waiting.setdefault(key(server), []).append(server.id)
        for index, row in list(rows.items()) if waiting else ():
            if ids := waiting.get(key(row)):
                targets[index].id = free.pop(ids.pop(0)).id
                del rows[index]

    names = _unique_names(rows.values())
    match(listed, lambda server: (server.name, server.route))
    match(_named(listed, names), lambda server: server.name)
    match([*listed, *unlisted], lambda server: server.route)
    # A proxy serves another server for each virtual host, so one that has left keeps its own.
    host_unknown = [server for server in unlisted if server.virtual_host is None]
    match([*listed, *host_unknown], lambda server: (server.address, server.edition))
    match(listed, lambda server: _normal_form(server.address))
    # A row with a mistyped address leaves the list until it is corrected.
    match(_named([each for each in unlisted if each.id in free], names), lambda server: server.name)
    # Of a server that was salvaged from a damaged file, only the id may be left.
    match([server for server in unlisted if not server.address], lambda server: server.id)

    taken = {server.id for server in known}
    for index in rows:
        target = targets[index]
        address, _, virtual_host = target.route
        others = (target_id(f"{address} {virtual_host} {n}", target.edition) for n in count())
        while target.id in taken:
            target.id = next(others)
        taken.add(target.id)


def _unique_names(servers: Iterable[KnownServer]) -> set[str]:
    uses = Counter(server.name for server in servers)
    return {name for name, times in uses.items() if name and times == 1}


def _named(servers: Sequence[KnownServer], names: set[str]) -> list[KnownServer]:
    """Those that have one of these names to themselves."""
    names = names & _unique_names(servers)
    return [server for server in servers if server.name in names]


def _normal_form(address: str) -> str:
    try:
        return str(parse_address(address))
    except AddressError:
        return address
