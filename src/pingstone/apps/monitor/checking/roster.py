"""Keeps the watcher's servers and the database's list in step with the list file."""

import logging
from collections.abc import Mapping
from time import time

from msgspec.structs import replace

from pingstone.apps.monitor.checking.history import HistoryKeeper
from pingstone.apps.monitor.checking.server_list import ListState, LoadedList
from pingstone.apps.monitor.config import MonitorConfig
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
        has_new = not loaded.targets.keys() <= self.targets.keys()
        memories = self._writer.memories() if has_new else {}
        targets = {}
        for key, fresh in loaded.targets.items():
            target = targets[key] = self.targets.get(key, fresh)
            if target is fresh:
                target.memory = memories.get(key, target.memory)
            else:
                target.set_row(fresh.server, self._config.options)
        self._history.set_list(targets.values())
        for key in self.targets.keys() - targets.keys():
            self._watcher.drop(key)
        for key, target in targets.items():
            has_java, was_down = target.memory.edition == "java", target.memory.outage is not None
            self._watcher.put(key, target.server, has_java=has_java, was_down=was_down)
        self.targets, self.state = targets, ListState(loaded.notes)
        self.trouble = None if targets else Trouble("list", "the list is empty", time())
        for note in loaded.notes:
            where = f"line {note.line} of " if note.line else ""
            verb = "skipping " if note.kind == "skipped" else ""
            logger.warning("%s%s%s: %s", verb, where, self._config.list_file, note.message)

    def keep_last_good(self, error: Exception) -> None:
        reason = one_line(str(error))
        logger.warning("keeping the last good list: %s", reason)
        self.state = replace(self.state, error=reason)
        self.trouble = Trouble("list", f"the last good list is kept: {reason}", time())
