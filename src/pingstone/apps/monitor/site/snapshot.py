"""All that the site's routes may know, each value already passed through the disclosure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from time import time
from typing import Any

import msgspec
from msgspec.structs import replace

from pingstone.apps.monitor.checking.recorder import Recorder
from pingstone.apps.monitor.checking.server_list import RowNote
from pingstone.apps.monitor.site.disclosure import Disclosure
from pingstone.apps.monitor.site.series import ServerSeries, series_name, series_of
from pingstone.apps.monitor.storage.export import export
from pingstone.apps.monitor.storage.reader import Entry, Group, HistoryReader, Timespan
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.target import Target
from pingstone.engine.blame.trouble import Trouble

_FIELDS_OF_THE_MOMENT = ("latency_ms", "players_online", "players", "players_complete")


class MonitorView:
    """The running monitor, as visitors may see it. It works without the database."""

    def __init__(self, recorder: Recorder, disclosure: Disclosure) -> None:
        self._recorder = recorder
        self._disclosure = disclosure
        self._is_public = recorder.config.public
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
        return [self._disclosure.trouble(trouble) for trouble in self._recorder.troubles]

    def list_notes(self) -> Sequence[RowNote]:
        """The rows of the list that were skipped or repeated, or had a bad value."""
        return self._disclosure.list_notes(self._recorder.list_state.notes)

    def series(self) -> list[ServerSeries]:
        """The figures for the metrics. They come from memory, so a full disk does not stop them."""
        now, targets = time(), self._recorder.targets
        found = []
        for key, (shown_id, title, group) in self._identities().items():
            target = targets.get(key)
            if target is None:
                continue
            edition = target.memory.edition or target.edition
            version = target.memory.version
            name = series_name(target.server.address, edition, version, title, group or "")
            name = self._disclosure.series_name(name, target.server.address, shown_id)
            report = None if target.memory.state == "unknown" else target.latest
            in_maintenance = target.maintenance_until(now) is not None
            figures = series_of(name, report)
            found.append(
                replace(figures, in_maintenance=in_maintenance, failures=dict(target.failures))
            )
        return found

    def export(
        self,
        range_name: str | None,
        span: Timespan,
        file_format: str,
        entries: Sequence[Entry] | None,
    ) -> Iterator[bytes]:
        """A named range, as `history export` gives it, or else the span. None is all servers."""
        return export(
            self._recorder.path,
            range_name or "all",
            file_format,
            server_ids=None if entries is None else [entry.id for entry in entries],
            public=self._is_public,
            unstored_list=self._recorder.writer.unstored_list,
            between=None if range_name else (span.start, span.end),
        )

    def maintenance(self, entry: Entry) -> tuple[float | None, tuple[float, float] | None]:
        """The end of the window that a server is in, and the start and end of its next one."""
        target = self._target(entry)
        if target is None:
            return None, None
        now = time()
        return target.maintenance_until(now), target.next_maintenance(now)

    @contextmanager
    def snapshot(self) -> Iterator["Snapshot"]:
        """Raises `DatabaseError` if the database cannot be read."""
        with self._open_reader() as reader:
            yield Snapshot(self, reader, self._disclosure)

    def _target(self, entry: Entry) -> Target | None:
        if not self._is_public:
            return self._recorder.targets.get(entry.id)
        for key, (shown_id, _, _) in self._identities().items():
            if shown_id == entry.id:
                return self._recorder.targets.get(key)
        return None

    def _identities(self) -> dict[str, tuple[str, str, str | None]]:
        """For each server that may be shown, by its real id: the id, title and group to show."""
        if not self._is_public:
            targets = self._recorder.targets
            return {key: (key, target.title, target.group) for key, target in targets.items()}
        # Only the database knows the public ids, so without it no server is shown.
        with suppress(DatabaseError), self._open_reader() as reader:
            return reader.identities()
        return {}

    def _open_reader(self) -> AbstractContextManager[HistoryReader]:
        recorder = self._recorder
        return HistoryReader.open(
            recorder.path,
            recorder.stale_before(),
            public=self._is_public,
            unstored_list=recorder.writer.unstored_list,
        )


class Totals(msgspec.Struct, frozen=True):
    """The whole list at a glance."""

    conditions: Counter[str]
    """How many servers are in each condition, `unknown` included."""
    online: int
    players: int


class Snapshot:
    """One consistent view of the database, for one request."""

    def __init__(self, monitor: MonitorView, reader: HistoryReader, disclosure: Disclosure) -> None:
        self._reader = reader
        self._disclosure = disclosure
        self.monitor = monitor
        self.now = reader.now

        # These give only figures about entries that the caller already has, so they go unfiltered.
        self.span = reader.span
        self.span_between = reader.span_between
        self.history = reader.history
        self.summary = reader.summary
        self.player_counts = reader.player_counts
        self.busy_hours = reader.busy_hours
        self.outage_count = reader.outage_count
        self.icon = reader.icon
        # The reader itself leaves hidden rows out of these.
        self.newest_check = reader.newest_check
        self.was_listed = reader.was_listed

    def totals(self) -> Totals:
        states, players = self._reader.totals()
        return Totals(self._reader.conditions(), states["up"], players)

    def groups(self) -> list[Group]:
        return self._reader.groups()

    def entry(self, shown_id: str) -> Entry | None:
        entry = self._reader.entry(shown_id)
        if entry is None or not self._disclosure.answers_to(entry, shown_id):
            return None
        return self._shown(entry)

    def places(self) -> dict[str, int]:
        """Each server's place in the list, by its id. Hidden rows leave no gap in public mode."""
        identities = self._reader.identities().values()
        return {shown_id: place for place, (shown_id, _, _) in enumerate(identities)}

    def page(
        self, search: str, sort: str, limit: int, offset: int, group: str | None, grouped: bool
    ) -> tuple[list[Entry], int]:
        """Some of the servers that match, and how many match in all."""
        entries, matches = self._reader.page(
            search, sort, limit, offset, group=group, grouped=grouped
        )
        return [self._shown(entry) for entry in entries], matches

    def outages(self, entry: Entry, limit: int, offset: int) -> list[dict[str, Any]]:
        # The reader tells an outage that goes on by a field that a public entry lacks.
        stored = self._reader.entry(entry.id)
        outages = self._reader.outages(stored, limit, offset) if stored else []
        return [self._disclosure.outage(outage) for outage in outages]

    def _shown(self, entry: Entry) -> Entry:
        entry = self._disclosure.entry(entry)
        if entry.state != "unknown":
            return entry
        # An old latency or player list must never pass for a current one.
        return replace(entry, report=entry.report | dict.fromkeys(_FIELDS_OF_THE_MOMENT))
