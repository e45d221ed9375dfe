"""Imports Minetrack's history, for `pingstone history import`. A monitor may be running."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pingstone._common.formatting import plural
from pingstone.address import parse_address
from pingstone.apps.monitor.storage import listing, sums
from pingstone.apps.monitor.storage.imported_server import ImportedServer
from pingstone.apps.monitor.storage.matching import assign_ids
from pingstone.apps.monitor.storage.minetrack import BATCH_SIZE, CEILING, MinetrackFile
from pingstone.apps.monitor.target import Target
from pingstone.errors import AddressError
from pingstone.server import Server

_MOST_HOSTS_NAMED = 50
_OTHER_HOSTS = "other hosts"


class Importer:
    """Finds whose pings are whose, and keeps count of what became of them.

    Minetrack files a ping under the host alone, without the port or the edition.
    """

    def __init__(self, database: sqlite3.Connection, servers: Iterable[Server], now: float) -> None:
        self._database = database
        self._now = now
        rows = [Target(server, server.edition or "auto") for server in servers]
        self._targets = list({row.route: row for row in rows}.values())
        self._as_typed: defaultdict[str, list[Target]] = defaultdict(list)
        self._normalised: defaultdict[str, list[Target]] = defaultdict(list)
        for target in self._targets:
            address = target.server.address
            spellings = {address, parse_address(address).host}
            for spelling in spellings:
                self._as_typed[spelling].append(target)
            for spelling in set(map(_normalise, spellings)):
                self._normalised[spelling].append(target)
        with self._transaction():
            known = listing.known_servers(database)
            assign_ids(self._targets, known)
            listing.add_unlisted(database, self._targets)
            self._numbers = dict(database.execute("SELECT id, number FROM servers"))
        self._addresses = {server.id: server.address for server in known}

        self._tallies: defaultdict[Target, Counter[str]] = defaultdict(Counter)
        self._unplaced = Counter[str]()
        self._bad_records: set[str] = set()
        self._misdated = 0

    def add_file(self, source: MinetrackFile, batch_size: int = BATCH_SIZE) -> Iterator[int]:
        """Import a file, and yield the number of pings in each batch once it is committed."""
        servers: dict[str, ImportedServer] = {}
        for batch in source.batches(batch_size):
            with self._transaction():
                for host, pings in batch:
                    if target := self._place(host, len(pings.times)):
                        if host not in servers:
                            number, tally = self._numbers[target.id], self._tallies[target]
                            servers[host] = ImportedServer(self._database, number, self._now, tally)
                        servers[host].add(pings)
            yield sum(len(pings.times) for _, pings in batch)

        records = source.records()
        self._misdated += source.count_misdated()
        with self._transaction():
            for server in servers.values():
                server.finish()
            for record in records:
                self._add_record(*record)

    def summary(self) -> str:
        total = sum(self._tallies.values(), Counter[str]())
        servers = sum(tally["added"] > 0 for tally in self._tallies.values())
        text = f"Imported {plural(total['added'], 'ping')} of {plural(servers, 'server')}."
        if total["known"]:
            text += f" The history already had {plural(total['known'], 'ping')}."
        return text

    def remarks(self) -> Iterator[str]:
        """A sentence for each thing that was left out, with the reason, or that was assumed."""
        for host, count in self._unplaced.items():
            what = plural(count, "ping") if count else "the record"
            if sharing := self._candidates(host):
                names = " and ".join(target.title for target in sharing)
                yield (
                    f"could not place {what} of {host}: {names} share that host, "
                    "and Minetrack did not note which was which"
                )
            else:
                yield f"could not place {what} of {host}: not in the list"
        for target in self._targets:
            tally = self._tallies.get(target, Counter())
            address = self._addresses.get(target.id) or target.server.address
            if tally["added"] and address != target.server.address:
                yield f"took {target.title} to be the server that the history has at {address}"
            if tally["mixed"]:
                yield (
                    f"could not place {plural(tally['mixed'], 'ping')} of {target.title}: "
                    "they are mixed with those of another server on the same host"
                )
            if tally["disbelieved"]:
                counts = plural(tally["disbelieved"], "count")
                yield f"left out {counts} of {target.title}: implausible, or a single spike"
            host = parse_address(target.server.address).host
            if not tally.total() and len(self._candidates(host)) == 1:
                yield f"found no history of {target.title}"
        for title in sorted(self._bad_records):
            yield f"left out the record of {title}: it is implausible"
        if self._misdated:
            yield f"could not place {plural(self._misdated, 'ping')}: before 2009, or in the future"

    def _add_record(self, host: str, players: object, time: float | None) -> None:
        target = self._place(host, 0)
        if target is None:
            return
        self._tallies[target]["records"] += 1
        if isinstance(players, int) and 0 <= players < CEILING:
            sums.raise_records(self._database, [(self._numbers[target.id], players, time)])
        else:
            self._bad_records.add(target.title)

    def _candidates(self, host: str) -> list[Target]:
        # Spelling a host in two ways is how Minetrack's users keep two servers on it apart.
        return self._as_typed.get(host) or self._normalised.get(_normalise(host), [])

    def _place(self, host: str, pings: int) -> Target | None:
        candidates = self._candidates(host)
        if len(candidates) == 1:
            return candidates[0]
        is_named = candidates or host in self._unplaced or len(self._unplaced) < _MOST_HOSTS_NAMED
        self._unplaced[host if is_named else _OTHER_HOSTS] += pings
        return None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        # The write lock is taken at once, since what is written depends on what is read first.
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield


def _normalise(host: str) -> str:
    try:
        return str(parse_address(host))
    except AddressError:
        return host
