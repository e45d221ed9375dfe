"""Looks for damage in the database's file, on a thread of its own, for `LiveDatabase`.

The writer touches only the newest pages, and has those in its cache. It could go on for months
with a file that no reader can use, so somebody has to read all of it now and then.
"""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path
from time import monotonic, thread_time
from weakref import WeakValueDictionary

from pingstone.apps.monitor.storage import files

SHORTEST_PAUSE = 2.0
# The pause grows with each second that the last inspection cost, so that a large file takes no
# larger a share of the processor than a small one. A reader's failure shortens it.
_USUAL_PAUSE_FACTOR, _SUSPICIOUS_PAUSE_FACTOR = 1000, 5

_inspectors: WeakValueDictionary[Path, "Inspector"] = WeakValueDictionary()


def suspect(path: Path) -> None:
    """Ask for an inspection soon, because using the file has failed."""
    if inspector := _inspectors.get(path):
        inspector.is_suspicious = True


class Inspector:
    """Sets `found_damage`, and ends, when the file at a path fails SQLite's own check."""

    def __init__(self, path: Path, pause: float) -> None:
        self.found_damage = False
        self.is_suspicious = False
        self._path, self._pause = path, pause
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pingstone", daemon=True)
        self._database: sqlite3.Connection | None = None
        _inspectors[path] = self
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        while self._thread.is_alive():
            if database := self._database:
                with suppress(sqlite3.ProgrammingError):  # The thread has just closed it.
                    database.interrupt()
            self._thread.join(0.05)

    def _run(self) -> None:
        while not self._stopped.is_set():
            self.is_suspicious = False
            started = thread_time()
            if self._is_damaged():
                self.found_damage = True
                return
            cost, ended = thread_time() - started, monotonic()
            while not self._stopped.wait(self._pause):
                factor = _SUSPICIOUS_PAUSE_FACTOR if self.is_suspicious else _USUAL_PAUSE_FACTOR
                if monotonic() - ended >= self._pause * factor * cost:
                    break

    def _is_damaged(self) -> bool:
        try:
            with closing(files.open_for_reading(self._path)) as database:
                self._database = database
                return not files.is_sound(database)
        except sqlite3.Error as error:
            # Being out of descriptors, say, is no reason to give up a file.
            return files.is_damage(error)
