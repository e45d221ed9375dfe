"""Keeps the watcher's servers and the database's list in step with the list file."""

import logging
from collections.abc import Iterable, Mapping
from time import time

from msgspec.structs import replace

from pingstone.apps.monitor.behind import link
from pingstone.apps.monitor.checking.history import HistoryKeeper
from pingstone.apps.monitor.checking.server_list import ListState, LoadedList, RowNote
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.storage.matching import KnownServer, assign_ids
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Target
from pingstone.engine.blame.trouble import Trouble
from pingstone.engine.watching import WatcherCore
from pingstone.text import one_line

logger = logging.getLogger("pingstone")


class Roster:
    """The list that is in use. Its attributes are replaced and never changed, for other threads."""

    def __init__(
        self,
        config: MonitorConfig,
        watcher: WatcherCore,
        writer: HistoryWriter,
        history: HistoryKeeper,
    ) -> None:
        self.targets: Mapping[str, Target] = {}
        """By id, in the list's order. The watcher knows them by the same ids."""
        self.state = ListState()
        self.trouble: Trouble | None = None
        self._config, self._watcher, self._writer, self._history = config, watcher, writer, history

    def use(self, loaded: LoadedList) -> None:
        """Raises `DatabaseError` if what is known of the new servers cannot be read."""
        targets = self._carry_over(list(loaded.targets.values()))
        notes = self._with_own_notes(loaded.notes, targets)
        self._history.set_list(targets.values())
        for key in self.targets.keys() - targets.keys():
            self._watcher.drop(key)
        for key, target in targets.items():
            has_java, was_down = target.memory.edition == "java", target.memory.outage is not None
            self._watcher.put(key, target.server, has_java=has_java, was_down=was_down)
        self.targets, self.state = targets, ListState(notes)
        self.trouble = None if targets else Trouble("list", "the list is empty", time())
        for note in notes:
            where = f"line {note.line} of " if note.line else ""
            verb = "skipping " if note.kind == "skipped" else ""
            logger.warning("%s%s%s: %s", verb, where, self._config.list_file, note.message)

    def _with_own_notes(
        self, notes: Iterable[RowNote], targets: Mapping[str, Target]
    ) -> tuple[RowNote, ...]:
        """Link the rows to their proxies. Add what fails there, and the rows withheld in doubt."""
        faults = link(targets)
        if self._config.has_public_site or self._config.discord_status:
            faults += [
                (target, one_line(f"{target.title} is not published, because {doubt}"))
                for target in targets.values()
                if (doubt := target.settings.may_be_hidden) and not target.settings.hidden
            ]
        own = (RowNote(target.server.line, "setting", fault) for target, fault in faults)
        return tuple(sorted((*notes, *own), key=lambda note: note.line or 0))

    def _carry_over(self, rows: list[Target]) -> dict[str, Target]:
        """Find the server that each row stands for, with all that is remembered of it."""
        # The list in use comes first, since a full disk may have kept it from being stored.
        known = {key: KnownServer.of(target) for key, target in self.targets.items()}
        try:
            for server in self._writer.known_servers():
                known.setdefault(
                    server.id, server._replace(is_listed=False) if self.targets else server
                )
        except DatabaseError:
            # An edit that adds no address must take effect even so, since it may hide a row.
            if not {row.route for row in rows} <= {each.route for each in self.targets.values()}:
                raise
        assign_ids(rows, list(known.values()))
        has_stored = any(row.id in known and row.id not in self.targets for row in rows)
        memories = self._writer.memories() if has_stored else {}
        targets = {}
        for row in rows:
            target = targets[row.id] = self.targets.get(row.id, row)
            if target is not row:
                target.set_row(row.server, row.edition, self._config.options)
            elif row.id in memories:
                target.recall(memories.pop(row.id))
            before = known.get(row.id)
            if before and (before.address, before.edition) != (row.server.address, row.edition):
                target.forget_address()
        return targets

    def keep_last_good(self, error: Exception) -> None:
        reason = one_line(str(error))
        logger.warning("keeping the last good list: %s", reason)
        self.state = replace(self.state, error=reason)
        self.trouble = Trouble("list", f"the last good list is kept: {reason}", time())
