"""The little that a task needs of an event loop, and a loop that offers no more."""

import heapq
import selectors
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import perf_counter as now
from typing import Protocol

Callback = Callable[[], object]

_LONGEST_SLEEP = 3600.0
_STALL = 0.1


class Timer(Protocol):
    def cancel(self) -> None: ...


class Loop(Protocol):
    """A subset of asyncio's interface."""

    def add_reader(self, fd: int, callback: Callback, /) -> object: ...
    def add_writer(self, fd: int, callback: Callback, /) -> object: ...
    def remove_reader(self, fd: int, /) -> object: ...
    def remove_writer(self, fd: int, /) -> object: ...
    def call_later(self, delay: float, callback: Callback, /) -> Timer: ...
    def call_soon_threadsafe(self, callback: Callback, /) -> object: ...


class _Timer:
    __slots__ = ("callback",)

    def __init__(self, callback: Callback | None) -> None:
        self.callback = callback

    def cancel(self) -> None:
        self.callback = None


class SelectorLoop:
    def __init__(self) -> None:
        self._stalled = 0.0
        self._busy_since: float | None = now()
        self._watchers: dict[int, list[Callback | None]] = {}  # [reader, writer]
        self._timers: list[tuple[float, int, _Timer]] = []
        self._sweep_at = 256
        self._serial = count()
        self._posted: deque[Callback] = deque()
        self._selector = selectors.DefaultSelector()
        try:
            self._bell, self._bell_push = socket.socketpair()
        except OSError:
            self._selector.close()
            raise
        self._bell.setblocking(False)
        self._bell_push.setblocking(False)
        self.add_reader(self._bell.fileno(), self._run_posted)

    @property
    def is_busy(self) -> bool:
        return self._busy_since is not None

    @property
    def stalled(self) -> float:
        """Seconds so far in which the loop was held up, and could not have noticed a reply."""
        busy = 0.0 if self._busy_since is None else now() - self._busy_since
        return self._stalled + (busy if busy > _STALL else 0.0)

    def add_reader(self, fd: int, callback: Callback) -> None:
        self._watch(fd, 0, callback)

    def add_writer(self, fd: int, callback: Callback) -> None:
        self._watch(fd, 1, callback)

    def remove_reader(self, fd: int) -> None:
        self._watch(fd, 0, None)

    def remove_writer(self, fd: int) -> None:
        self._watch(fd, 1, None)

    def _watch(self, fd: int, index: int, callback: Callback | None) -> None:
        watchers = self._watchers.get(fd)
        if watchers is None:
            if callback:
                watchers = [None, callback] if index else [callback, None]
                self._selector.register(fd, _EVENTS[index], watchers)
                self._watchers[fd] = watchers
            return
        watchers[index] = callback
        if events := (_EVENTS[0] if watchers[0] else 0) | (_EVENTS[1] if watchers[1] else 0):
            self._selector.modify(fd, events, watchers)
        else:
            self._selector.unregister(fd)
            del self._watchers[fd]

    def call_later(self, delay: float, callback: Callback) -> _Timer:
        timers = self._timers
        if len(timers) > self._sweep_at:
            # Nearly every timer is a deadline that was met; they must not pile up until it is due.
            timers[:] = [entry for entry in timers if entry[2].callback]
            heapq.heapify(timers)
            self._sweep_at = 2 * len(timers) + 256
        timer = _Timer(callback)
        heapq.heappush(timers, (now() + delay, next(self._serial), timer))
        return timer

    def call_soon_threadsafe(self, callback: Callback) -> None:
        self._posted.append(callback)
        with suppress(OSError):  # the bell is already ringing, or the loop is closed
            self._bell_push.send(b"\0")

    def _run_posted(self) -> None:
        with suppress(BlockingIOError):
            self._bell.recv(4096)
        while self._posted:
            self._posted.popleft()()

    def run_once(self, patience: float = _LONGEST_SLEEP) -> None:
        """Wait for something to happen, and deal with all that has."""
        timers = self._timers
        started = now()
        if timers:
            patience = max(0.0, min(patience, timers[0][0] - started))
        self._stalled, self._busy_since = self.stalled, None
        ready = self._selector.select(patience)
        woke = now()
        self._busy_since = min(woke, started + patience)  # oversleeping is a stall too
        for key, events in ready:
            watchers = key.data
            if events & selectors.EVENT_READ and watchers[0]:
                watchers[0]()
            if events & selectors.EVENT_WRITE and watchers[1]:
                watchers[1]()
        # Only timers that were due when we looked: a reply that came in time beats its deadline.
        while timers and timers[0][0] <= woke:
            if callback := heapq.heappop(timers)[2].callback:
                callback()

    def close(self) -> None:
        self._selector.close()
        self._bell.close()
        self._bell_push.close()


_EVENTS = selectors.EVENT_READ, selectors.EVENT_WRITE
