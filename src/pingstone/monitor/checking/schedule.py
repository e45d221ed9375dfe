"""Which servers are watched, and when each is due."""

import heapq
import threading
from collections.abc import Iterable, Iterator, Mapping
from time import monotonic

from msgspec.structs import replace

from pingstone._common.options import EditionChoice
from pingstone.monitor.target import Target, TargetState
from pingstone.server import Server

_TICK = 0.05


class Schedule:
    def __init__(self, interval: float, edition: EditionChoice) -> None:
        self.interval = interval
        self.watched: dict[str, Target] = {}
        """By id, in the list's order. Replaced and never changed, so any thread may read it."""
        self._edition = edition
        self._stopped = threading.Event()

    def update(self, servers: Iterable[Server], memories: Mapping[str, TargetState]) -> None:
        watched: dict[str, Target] = {}
        for server in servers:
            fresh = Target(server, server.edition or self._edition)
            if fresh.id not in watched:
                fresh.memory = memories.get(fresh.id, fresh.memory)
                watched[fresh.id] = self.watched.get(fresh.id, fresh)
                watched[fresh.id].server = server
        self.watched = watched

    def due_servers(self) -> Iterator[Server]:
        """Each server whenever it is due, for ever. Its name is its id, to match its report by."""
        queue: list[tuple[float, str]] = []
        known: dict[str, Target] = {}
        while True:
            now = monotonic()
            if known is not self.watched:
                previous, known = known, self.watched
                queue = [entry for entry in queue if entry[1] in known]
                new = [key for key in known if key not in previous]
                # All at once at first, then spread evenly over the interval.
                for index, key in enumerate(new):
                    queue.append((now + self.interval * (1 + index / len(new)), key))
                    yield self._start(known[key], now)
                heapq.heapify(queue)
            while queue and queue[0][0] <= now:
                due, key = queue[0]
                missed = (now - due) // self.interval
                heapq.heapreplace(queue, (due + (missed + 1) * self.interval, key))
                if not known[key].in_flight:
                    yield self._start(known[key], due)
            if self._stopped.wait(_TICK):
                return

    def _start(self, watched: Target, due: float) -> Server:
        watched.due, watched.in_flight = due, True
        return replace(
            watched.server, name=watched.id, edition=watched.memory.edition or watched.edition
        )

    def lag(self, allowed: float) -> float:
        """How long the most overdue check has run past its turn and the time that it is allowed."""
        dues = [watched.due for watched in self.watched.values() if watched.in_flight]
        return max(0.0, monotonic() - min(dues) - allowed) if dues else 0.0

    def stop(self) -> None:
        self._stopped.set()
