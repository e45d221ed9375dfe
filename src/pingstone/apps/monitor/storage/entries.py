"""Reads the listed servers as they were last recorded. `HistoryReader` adds their history."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from pingstone.address import parse_address
from pingstone.apps.monitor.storage.schema import DAY, HOUR
from pingstone.apps.monitor.storage.spans import last
from pingstone.apps.monitor.storage.writer import decode_memory
from pingstone.apps.monitor.target import State, Target, TargetState
from pingstone.errors import AddressError
from pingstone.report import LIST_FIELDS, Report
from pingstone.results import Condition

SORTS = {
    "list": "position",
    "name": "natural_key(title)",
    "players": "players DESC NULLS LAST",
    "latency": "latency_ms NULLS LAST",
    "state": "state = 'up', state, condition = 'running'",
    "uptime": "uptime DESC NULLS LAST",
}
# The last day's rollups lie together, so one pass over them beats a look-up for each.
_JOIN_UPTIMES = f"""
    LEFT JOIN (
        SELECT server, sum(up_seconds) / sum(up_seconds + down_seconds) AS uptime FROM rollups
        WHERE width = {HOUR} AND start BETWEEN :day_start AND :now GROUP BY server
    ) ON server = number
"""

# Every query reads the servers through this view of them. So what is stale is unknown everywhere,
# and in public mode no search, order or total can depend on anything that is not shown.
_LISTED = """
    WITH listed AS (
        SELECT number, position, id AS private_id, public_id, address, name, edition, color,
            hidden, muted, maintenance, problems, checked_at, first_seen, last_up,
            record_players, record_at, memory, report,
            iif(:public, public_id, id) AS id,
            iif(:public, public_title, coalesce(name, address)) AS title,
            iif(:public, public_group, group_name) AS group_name,
            iif(:public, public_title, address || ' ' || coalesce(name, '') || ' ' || search)
                AS searched,
            iif(checked_at >= :stale_before, state, 'unknown') AS state,
            iif(checked_at >= :stale_before, condition, NULL) AS condition,
            iif(checked_at >= :stale_before, in_maintenance, FALSE) AS in_maintenance,
            iif(checked_at >= :stale_before, players, NULL) AS players,
            iif(checked_at >= :stale_before, latency_ms, NULL) AS latency_ms
        FROM servers
        WHERE (position NOT NULL OR :unlisted)
            AND NOT (:public AND hidden)
            AND NOT (:public AND :is_list_old AND is_withheld(servers.id, name))
    )
"""
_MATCHES = """
    (:group IS NULL OR coalesce(group_name, '') = :group)
    AND (:search = '' OR instr(casefold(searched || ' ' || coalesce(group_name, '')), :search))
"""
_DIGITS = re.compile(r"[0-9]+")
_EMPTY_REPORT = Report(address="", online=None).to_json(LIST_FIELDS)


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A listed server. In public mode only `id`, `title` and `group` are made safe to show."""

    number: int
    id: str
    address: str
    name: str | None
    title: str
    edition: str
    state: State
    condition: Condition | None
    in_maintenance: bool
    players: int | None
    """The latest count, if the server is up and the count is plausible."""
    group: str | None
    color: str | None
    hidden: bool
    muted: bool
    maintenance: str | None
    problems: tuple[str, ...]
    record_players: int | None
    record_at: float | None
    first_seen: float | None
    last_up: float | None
    """None if it has never answered."""
    memory: TargetState
    report: dict[str, Any]

    @property
    def shown_condition(self) -> Condition | None:
        """The condition for people. Inside its maintenance window, being down is no fault."""
        if self.in_maintenance and self.state != "unknown":
            return "maintenance"
        return self.condition

    @property
    def secrets(self) -> tuple[str, ...]:
        """The words to mask in the server's own texts for the public: its host and its players."""
        try:
            host = parse_address(self.address).host
        except AddressError:
            host = self.address
        return host, *(player["name"] for player in self.report["players"] or ())


class Group(msgspec.Struct, frozen=True):
    """The totals of the servers that share a `group`. Those that sleep also count as up."""

    name: str | None
    servers: int
    up: int
    down: int
    """Not counting those that are in a maintenance window."""
    players: int
    sleeping: int


class EntryReader:
    """Searches, sorts and counts the servers of the list."""

    def __init__(
        self,
        database: sqlite3.Connection,
        stale_before: float,
        now: float,
        *,
        public: bool = False,
        unlisted: bool = False,
        unstored_list: Sequence[Target] | None = None,
    ) -> None:
        """`unlisted` also shows the servers that are not in the list.

        `unstored_list` is the writer's. An edit that hides, removes or names a server takes
        something from the public, and that must not wait until the edit can be stored. So in
        public mode such a server is left out.
        """
        self._unlisted = unlisted
        self.now = now
        self.public = public
        self._database = database
        self._stale_before = stale_before
        self._is_list_old = unstored_list is not None
        still_public = {
            (target.id, target.server.name) for target in unstored_list or () if not target.hidden
        }
        database.create_function("is_withheld", 2, lambda *row: row not in still_public)
        database.create_function("casefold", 1, str.casefold, deterministic=True)
        database.create_function("natural_key", 1, _natural_key, deterministic=True)

    def totals(self) -> tuple[Counter[str], int]:
        """The number of servers in each state, and the players on all of them."""
        rows = self._query("SELECT state, count(*), total(players) FROM listed GROUP BY 1")
        states, players = Counter[str](), 0
        for state, count, players_in_state in rows:
            states[state] = count
            players += int(players_in_state)
        return states, players

    def conditions(self) -> Counter[str]:
        """The number of servers in each condition or `unknown`. A window is `maintenance`."""
        rows = self._query(
            "SELECT iif(in_maintenance, 'maintenance', coalesce(condition, 'unknown')), count(*) "
            "FROM listed GROUP BY 1"
        )
        return Counter(dict(rows))

    def newest_check(self) -> float | None:
        newest: float | None = self._query("SELECT max(checked_at) FROM listed").fetchone()[0]
        return newest

    def groups(self) -> list[Group]:
        """In the order in which the list first names them."""
        rows = self._query(
            "SELECT group_name, count(*), sum(state = 'up'), "
            "sum(state = 'down' AND NOT in_maintenance), "
            "coalesce(sum(players), 0), sum(condition IS 'sleeping') "
            "FROM listed GROUP BY 1 ORDER BY min(position)"
        )
        return [Group(*row) for row in rows]

    def identities(self) -> dict[str, tuple[str, str, str | None]]:
        """The id, title and group to show for each server, by the id of its `Target`."""
        rows = self._query(
            "SELECT private_id, id, title, group_name FROM listed ORDER BY position NULLS LAST"
        )
        return {key: (shown_id, title, group) for key, shown_id, title, group in rows}

    def page(
        self,
        search: str,
        sort: str,
        limit: int,
        offset: int,
        *,
        group: str | None = None,
        grouped: bool = False,
    ) -> tuple[list[Entry], int]:
        """Some of the servers that match, and how many match in all.

        `group` picks one group, where "" is the servers without any. `grouped` keeps each group's
        servers together, and sorts within it.
        """
        join = _JOIN_UPTIMES if sort == "uptime" else ""
        rows = self._query(
            f"SELECT number, group_name FROM listed {join} WHERE {_MATCHES} "
            f"ORDER BY {SORTS[sort]}, position",
            search=search.casefold(),
            group=group,
            day_start=last(DAY, HOUR, self.now).start,
            now=self.now,
        ).fetchall()
        if grouped:
            ranks = {found.name: rank for rank, found in enumerate(self.groups())}
            rows.sort(key=lambda row: ranks[row[1]])
        entries = [
            entry
            for number, _ in rows[offset : offset + limit]
            for entry in self._entries("WHERE number = :number", number=number)
        ]
        return entries, len(rows)

    def entries(self) -> Iterator[Entry]:
        """All servers, in the list's order."""
        return self._entries("ORDER BY position")

    def entry(self, key: str) -> Entry | None:
        """A server by either of its ids, so that links outlive a change to or from public mode."""
        return next(self._entries("WHERE private_id = :key OR public_id = :key", key=key), None)

    def was_listed(self, key: str) -> bool:
        """Whether this is a server that has left the list. The public is not told."""
        query = "SELECT 1 FROM servers WHERE (id = ?1 OR public_id = ?1) AND position IS NULL"
        return not self.public and bool(self._database.execute(query, (key,)).fetchall())

    def icon(self, entry: Entry) -> bytes | None:
        query = "SELECT png FROM icons WHERE digest = ?"
        row = self._database.execute(query, (entry.memory.icon,)).fetchone()
        return row[0] if row else None

    def _query(self, query: str, **arguments: object) -> sqlite3.Cursor:
        """Run a query in which `listed` is the servers that this reader may show."""
        arguments |= {
            "public": self.public,
            "unlisted": self._unlisted,
            "is_list_old": self._is_list_old,
            "stale_before": self._stale_before,
        }
        return self._database.execute(_LISTED + query, arguments)

    def _entries(self, clauses: str, **arguments: object) -> Iterator[Entry]:
        rows = self._query(f"SELECT * FROM listed {clauses}", **arguments)
        return (_entry(sqlite3.Row(rows, row)) for row in rows)


def _entry(row: sqlite3.Row) -> Entry:
    # A report that an earlier version stored lacks the newer fields.
    report = json.loads(_EMPTY_REPORT) | json.loads(row["report"] or "{}")
    report |= {"address": row["address"], "name": row["name"], "condition": row["condition"]}
    if row["state"] == "unknown":
        report["online"] = None
    return Entry(
        number=row["number"],
        id=row["id"],
        address=row["address"],
        name=row["name"],
        title=row["title"],
        edition=row["edition"],
        state=row["state"],
        condition=row["condition"],
        in_maintenance=bool(row["in_maintenance"]),
        players=row["players"],
        group=row["group_name"],
        color=row["color"],
        hidden=bool(row["hidden"]),
        muted=bool(row["muted"]),
        maintenance=row["maintenance"],
        problems=tuple(json.loads(row["problems"])),
        record_players=row["record_players"],
        record_at=row["record_at"],
        first_seen=row["first_seen"],
        last_up=row["last_up"],
        memory=decode_memory(row["memory"]),
        report=report,
    )


def _natural_key(title: str) -> str:
    """Pads numbers, so that "Lobby 2" sorts before "lobby 10"."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), title.casefold())
