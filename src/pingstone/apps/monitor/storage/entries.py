"""Reads what is stored of each server itself. `HistoryReader` adds its history."""

import json
import sqlite3
from typing import Any

import msgspec

from pingstone.apps.monitor.storage.writer import decode_memory
from pingstone.apps.monitor.target import TargetState
from pingstone.report import LIST_FIELDS, Report

_EMPTY_REPORT = Report(address="", online=None).to_json(LIST_FIELDS)
_LONGEST_SEARCHED = 300


def empty_report() -> dict[str, Any]:
    report: dict[str, Any] = json.loads(_EMPTY_REPORT)
    return report


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A server as it was last stored. The defaults are those of one that is not stored yet."""

    id: str
    number: int | None = None
    address: str | None = None
    name: str | None = None
    group: str | None = None
    record_players: int | None = None
    record_at: float | None = None
    first_seen: float | None = None
    last_up: float | None = None
    """None if it has never answered."""
    memory: TargetState = msgspec.field(default_factory=TargetState)
    report: dict[str, Any] = msgspec.field(default_factory=empty_report)
    """That of its last stored check, however old."""


class EntryReader:
    """Reads the servers of the list, and those that have left it or were only imported."""

    def __init__(self, database: sqlite3.Connection, now: float) -> None:
        self.now = now
        self._database = database

    def ids(self) -> list[str]:
        """Those of the list in its order, and then the others."""
        query = "SELECT id FROM servers WHERE merged_into IS NULL ORDER BY position NULLS LAST"
        return [key for (key,) in self._database.execute(query)]

    def entry(self, key: str) -> Entry | None:
        row = self._database.execute(
            "SELECT number, address, name, group_name, record_players, record_at, first_seen, "
            "last_up, memory, report FROM servers WHERE id = ?",
            (key,),
        ).fetchone()
        if row is None:
            return None
        number, address, name, group, record, record_at, first_seen, last_up, memory, report = row
        return Entry(
            id=key,
            number=number,
            address=address,
            name=name,
            group=group,
            record_players=record,
            record_at=record_at,
            first_seen=first_seen,
            last_up=last_up,
            memory=decode_memory(memory),
            # A report that an earlier version stored lacks the newer fields.
            report=empty_report() | json.loads(report or "{}"),
        )

    def was_listed(self, key: str) -> bool:
        """Whether this is either id of a server that has left the list."""
        query = "SELECT 1 FROM servers WHERE (id = ?1 OR public_id = ?1) AND position IS NULL"
        return bool(self._database.execute(query, (key,)).fetchall())

    def successor(self, shown_id: str, *, public: bool) -> str | None:
        """The id of the server into which this one was merged. The public has only a public id."""
        row = self._database.execute(
            "SELECT new.id FROM servers AS old JOIN servers AS new ON new.number = old.merged_into "
            "WHERE old.public_id = ?1 OR (old.id = ?1 AND NOT ?2)",
            (shown_id, public),
        ).fetchone()
        return row[0] if row else None

    def first_checks(self) -> dict[str, float]:
        """When each server's history begins, by id."""
        return dict(self._database.execute("SELECT id, first_seen FROM servers WHERE first_seen"))

    def motds(self) -> dict[str, str | None]:
        """The plain start of the MOTD in each server's last report, by id, for searching."""
        query = (
            f"SELECT id, substr(json_extract(report, '$.motd'), 1, {_LONGEST_SEARCHED}) "
            "FROM servers WHERE position NOT NULL AND json_valid(report)"
        )
        return dict(self._database.execute(query))

    def icon(self, digest: str | None) -> bytes | None:
        row = self._database.execute("SELECT png FROM icons WHERE digest = ?", (digest,)).fetchone()
        return row[0] if row else None
