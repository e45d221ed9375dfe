"""All that a site's routes may know. For the public site, nothing private gets past this file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import time
from typing import Any

from msgspec.structs import asdict, replace

from pingstone.apps.monitor.board import Board, Row
from pingstone.apps.monitor.checking.recorder import Recorder
from pingstone.apps.monitor.checking.server_list import RowNote
from pingstone.apps.monitor.site.disclosure import public_entry, public_outage, public_trouble
from pingstone.apps.monitor.storage import spans
from pingstone.apps.monitor.storage.export import Alias, export
from pingstone.apps.monitor.storage.reader import Entry, HistoryReader, Timespan
from pingstone.engine.blame.trouble import Trouble

_FIELDS_OF_THE_MOMENT = (
    *("online", "condition", "latency_ms"),
    *("players_online", "players", "players_complete"),
)


class ShownEntry(Entry, frozen=True, kw_only=True):
    """What is stored of a server, with its row for how it is now. Its `id` is the row's."""

    row: Row


class MonitorView:
    """The running monitor, as one site's visitors may see it. It works without the database."""

    def __init__(self, recorder: Recorder, *, public: bool) -> None:
        self._recorder = recorder
        self.is_public = public
        self.interval = recorder.config.interval
        self.longest_gap = recorder.config.longest_gap

    @property
    def storage_works(self) -> bool:
        return self._recorder.storage_works

    @property
    def watching_since(self) -> float:
        return self._recorder.watching_since

    def lag(self) -> float:
        return self._recorder.lag()

    def troubles(self) -> list[Trouble]:
        troubles = self._recorder.troubles
        return list(map(public_trouble, troubles) if self.is_public else troubles)

    def list_notes(self) -> Sequence[RowNote]:
        """The list's problems. They quote its rows, and even their number counts hidden ones."""
        return () if self.is_public else self._recorder.list_state.notes

    def board(self) -> Board:
        recorder = self._recorder
        return Board(recorder.targets, recorder.stale_before(), time(), public=self.is_public)

    def export(
        self, range_name: str | None, span: Timespan, file_format: str, rows: Sequence[Row] | None
    ) -> Iterator[bytes]:
        """A named range, as `history export` gives it, or else the span. None is all servers."""
        aliases = None
        if self.is_public:
            rows = self.board().listed if rows is None else rows
            aliases = {row.key: Alias(row.id, row.title, row.group) for row in rows}
        return export(
            self._recorder.path,
            range_name or "all",
            file_format,
            server_ids=None if rows is None else [row.key for row in rows],
            aliases=aliases,
            between=None if range_name else (span.start, span.end),
        )

    @contextmanager
    def snapshot(self) -> Iterator["Snapshot"]:
        """Raises `DatabaseError` if the database cannot be read."""
        with HistoryReader.open(self._recorder.path) as reader:
            yield Snapshot(self, reader, self._recorder.stale_before())


class Snapshot:
    """The board and one consistent view of the database, for one request."""

    def __init__(self, monitor: MonitorView, reader: HistoryReader, stale_before: float) -> None:
        self._reader, self._stale_before = reader, stale_before
        self.monitor = monitor
        self.board = monitor.board()
        self.now = reader.now

        # These give only figures about entries that the caller already has, so they go unfiltered.
        self.span_between = reader.span_between
        self.history = reader.history
        self.summary = reader.summary
        self.player_counts = reader.player_counts
        self.busy_hours = reader.busy_hours
        self.outage_count = reader.outage_count
        self.downtimes = reader.downtimes

    def entry(self, shown_id: str) -> ShownEntry | None:
        """The id of a server that was merged into another gives that other."""
        row = self.board.find(shown_id)
        if not row and (key := self._reader.successor(shown_id, public=self.board.is_public)):
            row = next((row for row in self.board.listed if row.key == key), None)
        return self.entry_of(row) if row else None

    def entry_of(self, row: Row) -> ShownEntry:
        entry = self._reader.entry(row.key) or Entry(id=row.key)
        if self.board.is_public:
            entry = public_entry(entry, row)
        # A server that goes by its address has no name.
        name = row.name if row.address else row.title
        report = entry.report | {"address": row.address, "name": name}
        if report["online"] is None or (entry.memory.checked_at or 0) < self._stale_before:
            # An old latency or player list must never pass for a current one.
            report |= dict.fromkeys(_FIELDS_OF_THE_MOMENT)
        return ShownEntry(**asdict(replace(entry, report=report)), row=row)

    def was_listed(self, shown_id: str) -> bool:
        return not self.board.is_public and self._reader.was_listed(shown_id)

    def span(self, range_name: str, entries: Sequence[Entry] = ()) -> Timespan:
        """`all` starts on the first day of these servers, or else of any on the board."""
        if entries or range_name != "all":
            return self._reader.span(range_name, entries)
        firsts = self._reader.first_checks()
        shown = (firsts[row.key] for row in self.board.listed if row.key in firsts)
        return spans.for_range(range_name, min(shown, default=None), self.now)

    def uptimes(self, rows: Sequence[Row]) -> dict[str, float | None]:
        """The last day's, by each row's `key`."""
        uptimes = self._reader.uptimes()
        return {row.key: uptimes.get(row.key) for row in rows}

    def motds(self, rows: Sequence[Row]) -> dict[str, str | None]:
        """As plain text, by `key`, for those of the rows that show theirs."""
        motds = self._reader.motds()
        return {row.key: motds.get(row.key) for row in rows if row.shows_own_words}

    def icon(self, row: Row) -> bytes | None:
        return self._reader.icon(row.icon)

    def outages(self, entry: Entry, limit: int, offset: int) -> list[dict[str, Any]]:
        outages = self._reader.outages(entry, limit, offset)
        return list(map(public_outage, outages)) if self.board.is_public else outages
