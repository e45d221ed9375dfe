"""Writes the monitor's checks, alerts and notes to the database, for the recorder."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from pingstone.apps.monitor.storage import inspector, listing, retention, sums
from pingstone.apps.monitor.storage.batch import Batch
from pingstone.apps.monitor.storage.counts import SpikeFilter
from pingstone.apps.monitor.storage.live import LiveDatabase, Recovery
from pingstone.apps.monitor.storage.matching import KnownServer
from pingstone.apps.monitor.storage.outbox import Message, Outbox, insert_messages
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.target import Check, Target, TargetState


class HistoryWriter:
    """Each method is one transaction, and any thread may call it.

    A failure is raised as `sqlite3.Error` or `DatabaseError`, and shows in `trouble` until a write
    works again.
    """

    def __init__(self, path: Path, inspection_pause: float = inspector.SHORTEST_PAUSE) -> None:
        self._live = LiveDatabase(path, inspection_pause)
        self.outbox = Outbox(self._live.transaction)
        self._targets: list[Target] = []
        self._is_list_stored = True
        # A MOTD can be long and seldom changes, so it is stored apart, and only when it has.
        self._motds: dict[int, bytes | None] = {}
        self._filters: defaultdict[str, SpikeFilter] = defaultdict(SpikeFilter)
        with self._live.transaction() as database:
            for key, players in database.execute("SELECT id, players FROM servers WHERE players"):
                self._filters[key] = SpikeFilter(players)

    @property
    def trouble(self) -> str | None:
        """Why history is not being kept at the moment, without naming any path."""
        return self._live.trouble

    @property
    def recovery(self) -> Recovery | None:
        """The last time that the file was lost and made anew."""
        return self._live.recovery

    def heal(self) -> None:
        """Make the file anew if it was deleted, replaced or damaged. Call this every second."""
        if self._live.heal():
            self._motds = {}
            # If this fails, it shows in `trouble`, and the next checks try it again.
            with suppress(sqlite3.Error):
                self.set_list(self._targets)

    def known_servers(self) -> list[KnownServer]:
        """Every server that has a history, or has had one."""
        with self._reading() as database:
            return listing.known_servers(database)

    def memories(self) -> dict[str, TargetState]:
        """What each server's `memory` was at its last stored check, by id."""
        with self._reading() as database:
            rows = database.execute("SELECT id, memory FROM servers")
            memories = {key: decode_memory(memory) for key, memory in rows}
            query = "SELECT id, component FROM motds JOIN servers ON number = server"
            for key, component in database.execute(query):
                memories[key].motd = component
        return memories

    def set_list(self, targets: Iterable[Target]) -> None:
        """A server that leaves the list keeps its history, in case it comes back."""
        self._targets, self._is_list_stored = list(targets), False
        self._store_list()

    def record(
        self,
        checks: Sequence[tuple[Target, Check]],
        messages: Sequence[Message] = (),
        notes: Mapping[str, str | None] | None = None,
    ) -> None:
        """Store checks together with the alerts that they caused, so a crash keeps both or none."""
        self._store_list()
        batch, motds = Batch(), {}
        for target, check in checks:
            if number := target.number:
                batch.add(number, target.memory, check, self._filters[target.id])
                if self._motds.get(number, b"") != target.packed_motd:
                    batch.motds[number], motds[number] = target.motd, target.packed_motd
        with self._live.transaction() as database:
            batch.write(database)
            insert_messages(database, messages)
            for key, text in (notes or {}).items():
                database.execute("DELETE FROM notes WHERE key = ?", (key,))
                if text is not None:
                    database.execute("INSERT INTO notes VALUES (?, ?)", (key, text))
        self._motds |= motds

    def add_sums(self, key: str, width: int, rows: Sequence[Sums]) -> None:
        """Add ready-made history of one width to a listed server, as the demo does."""
        (number,) = (each.number for each in self._targets if each.id == key and each.number)
        peaks = [(number, row.players_peak, row.start) for row in rows if row.players_peak]
        with self._live.transaction() as database:
            sums.add_sums(database, [width], ((number, row) for row in rows))
            sums.raise_records(database, peaks)
            if rows:
                sums.note_first_seen(database, number, min(row.start for row in rows))

    def note(self, key: str) -> str | None:
        """A small text that outlives a restart, such as the id of the Discord message."""
        with self._live.transaction() as database:
            row = database.execute("SELECT text FROM notes WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def set_note(self, key: str, text: str | None) -> None:
        self.record((), notes={key: text})

    def prune(self, now: float) -> None:
        """Drop the detail that is past its time. This is safe even if `now` is wrong."""
        with self._live.transaction() as database:
            retention.prune(database, now)

    def close(self) -> None:
        self._live.close()

    def _store_list(self) -> None:
        """Checks are filed under the numbers that this gives, so it is tried until it works."""
        if not self._is_list_stored:
            with self._live.transaction() as database:
                listing.store_list(database, self._targets)
            # Only now is it certain that the numbers are kept.
            with self._live.transaction() as database:
                listing.read_numbers(database, self._targets)
            self._is_list_stored = True

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._live.transaction() as database:
                yield database
        except sqlite3.Error as error:
            raise DatabaseError(f"cannot read {self._live.path}: {error}") from None


def decode_memory(stored: str) -> TargetState:
    """A memory that was damaged costs only what it held, which the next checks learn again."""
    try:
        return msgspec.json.decode(stored, type=TargetState)
    except (msgspec.DecodeError, TypeError):
        return TargetState()
