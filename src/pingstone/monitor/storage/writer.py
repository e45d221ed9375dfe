"""Writes to the database. Each method is one transaction."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from pingstone._common.favicon import to_png
from pingstone.monitor.storage import schema
from pingstone.monitor.target import Check, Target, TargetState
from pingstone.report import LIST_FIELDS

_ADD_TO_ROLLUP = """
    INSERT INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        up_seconds = up_seconds + excluded.up_seconds,
        down_seconds = down_seconds + excluded.down_seconds,
        answers = answers + excluded.answers,
        latency_sum = latency_sum + excluded.latency_sum,
        counts = counts + excluded.counts,
        players_sum = players_sum + excluded.players_sum,
        players_peak = coalesce(
            max(players_peak, excluded.players_peak), players_peak, excluded.players_peak
        )
"""
_LONGEST_SEARCHED = 300


class HistoryWriter:
    def __init__(self, path: Path) -> None:
        self._database = schema.open_for_writing(path)
        self._numbers: dict[str, int] = {}
        self._path = path
        try:
            self._lock = schema.lock(path)
        except schema.DatabaseError:
            self._database.close()
            raise

    def memories(self) -> dict[str, TargetState]:
        try:
            rows = self._database.execute("SELECT id, memory FROM servers")
            return {key: msgspec.json.decode(memory, type=TargetState) for key, memory in rows}
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise schema.DatabaseError(f"cannot read {self._path}: {error}") from None

    def set_list(self, servers: Iterable[Target]) -> None:
        """A server that leaves the list keeps its history, in case it comes back."""
        with self._database as database:
            database.execute("UPDATE servers SET position = NULL")
            database.executemany(
                "INSERT INTO servers (id, address, edition, name, position) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET name = excluded.name, position = excluded.position",
                [
                    (w.id, w.server.address, w.edition, w.server.name, n)
                    for n, w in enumerate(servers)
                ],
            )
        self._numbers = dict(database.execute("SELECT id, number FROM servers"))

    def record(self, checks: Sequence[tuple[Target, Check]]) -> None:
        with self._database:
            for watched, check in checks:
                if (number := self._numbers.get(watched.id)) is not None:
                    self._add_history(number, check)
                    self._set_latest(number, watched.memory, check)

    def _add_history(self, number: int, check: Check) -> None:
        execute, report, time = self._database.execute, check.report, check.time
        players, latency = report.players_online, report.latency_ms
        online = None if check.state == "unknown" else check.state == "up"
        error = report.error and report.error.kind
        execute(
            "INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?, ?)",
            (int(time) // schema.SLOT, number, time, online, players, latency, error),
        )
        if online is not None:
            seconds = check.up_seconds, check.down_seconds
            sums = (*seconds, online, latency or 0, players is not None, players or 0, players)
            for width in schema.ROLLUPS_KEPT:
                execute(_ADD_TO_ROLLUP, (width, int(time) // width * width, number, *sums))
        if outage := check.outage:
            row = (number, outage.start, outage.end, outage.kind, outage.message)
            execute("INSERT OR REPLACE INTO outages VALUES (?, ?, ?, ?, ?)", row)

    def _set_latest(self, number: int, memory: TargetState, check: Check) -> None:
        execute, report = self._database.execute, check.report
        if check.new_icon and memory.icon:
            execute(
                "INSERT OR IGNORE INTO icons VALUES (?, ?)", (memory.icon, to_png(check.new_icon))
            )
        execute(
            "UPDATE servers SET state = ?, checked_at = ?, players = ?, latency_ms = ?, icon = ?, "
            "search = ?, memory = ?, report = ? WHERE number = ?",
            (
                *(check.state, check.time, report.players_online, report.latency_ms, memory.icon),
                f"{memory.version} {(report.motd or '')[:_LONGEST_SEARCHED]}",
                msgspec.json.encode(memory).decode(),
                report.to_json(LIST_FIELDS),
                number,
            ),
        )

    def prune(self, now: float) -> None:
        """Drop what is past its time. SQLite reuses the pages, so the file stops growing."""
        with self._database as database:
            oldest_slot = int(now - schema.CHECKS_KEPT) // schema.SLOT
            database.execute("DELETE FROM checks WHERE slot < ?", (oldest_slot,))
            for width, kept in schema.ROLLUPS_KEPT.items():
                database.execute(
                    "DELETE FROM rollups WHERE width = ? AND start < ?", (width, now - kept)
                )
            database.execute("DELETE FROM outages WHERE end < ?", (now - schema.OUTAGES_KEPT,))
            database.execute(
                "DELETE FROM servers WHERE position IS NULL AND coalesce(checked_at, 0) < ?",
                (now - schema.OUTAGES_KEPT - schema.DAY,),
            )
            database.execute(
                "DELETE FROM icons "
                "WHERE digest NOT IN (SELECT icon FROM servers WHERE icon NOT NULL)"
            )

    def close(self) -> None:
        self._database.close()
        self._lock.close()
