"""What a task needs of an event loop, and a small loop that offers just that.

Blocking calls and the list engine use `SelectorLoop` because it costs less for each socket than
asyncio or uvloop, and because it can tell how long this process was held up.
"""

import heapq
import socket
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import perf_counter as now
from typing import Protocol

import msgspec

from pingstone.net.pollers import READ, WRITE, open_poller

Callback = Callable[[], object]
Clock = Callable[[], float]

# On Windows, Ctrl-C is noticed only when a wait for sockets ends.
_LONGEST_SLEEP = 0.25 if sys.platform == "win32" else 3600.0
# A turn of the loop that takes longer than this counts as a stall.
_LONGEST_NORMAL_TURN = 0.1
_SPARE_TIMERS = 256


class Timer(Protocol):
    """What `call_later` gives."""

    def cancel(self) -> None: ...


class Loop(Protocol):
    """The part of asyncio's interface that tasks and the resolver use."""

    def add_reader(self, fd: int, callback: Callback, /) -> object: ...
    def add_writer(self, fd: int, callback: Callback, /) -> object: ...
    def remove_reader(self, fd: int, /) -> object: ...
    def remove_writer(self, fd: int, /) -> object: ...
    def call_soon(self, callback: Callback, /) -> object: ...
    def call_soon_threadsafe(self, callback: Callback, /) -> object: ...
    def call_later(self, delay: float, callback: Callback, /) -> Timer: ...


class _Timer(msgspec.Struct):
    """Stays in the heap after it is cancelled, but without its callback."""

    callback: Callback | None

    def cancel(self) -> None:
        self.callback = None


class SelectorLoop:
    """A `Loop` whose owner calls `run_once` over and over."""

    def __init__(self) -> None:
        self._stalled = 0.0
        self._busy_since: float | None = now()
        self._readers: dict[int, Callback] = {}
        self._writers: dict[int, Callback] = {}
        self._timers: list[tuple[float, int, _Timer]] = []
        self._timer_limit = _SPARE_TIMERS
        self._serial = count()
        self._soon: deque[Callback] = deque()
        self._poller = open_poller()
        try:
            # Another thread ends our sleep by writing a byte to this pair of sockets.
            self._wake_reader, self._wake_writer = socket.socketpair()
        except OSError:
            self._poller.close()
            raise
        self._wake_reader.setblocking(False)
        self._wake_writer.setblocking(False)
        self.add_reader(self._wake_reader.fileno(), self._discard_wake_bytes)

    @property
    def is_busy(self) -> bool:
        """Whether the loop is running callbacks, rather than waiting for something to happen."""
        return self._busy_since is not None

    @property
    def stalled(self) -> float:
        """Seconds so far in which the loop was held up, and could not have noticed a reply."""
        busy_since = self._busy_since
        if busy_since is None:
            return self._stalled
        busy = now() - busy_since
        return self._stalled + busy if busy > _LONGEST_NORMAL_TURN else self._stalled

    def add_reader(self, fd: int, callback: Callback) -> None:
        if fd in self._writers:
            self._poller.modify(fd, READ | WRITE)
        else:
            self._poller.register(fd, READ)
        self._readers[fd] = callback

    def add_writer(self, fd: int, callback: Callback) -> None:
        if fd in self._readers:
            self._poller.modify(fd, READ | WRITE)
        else:
            self._poller.register(fd, WRITE)
        self._writers[fd] = callback

    def remove_reader(self, fd: int) -> None:
        if self._readers.pop(fd, None) is None:
            return
        if fd in self._writers:
            self._poller.modify(fd, WRITE)
        else:
            self._poller.unregister(fd)

    def remove_writer(self, fd: int) -> None:
        if self._writers.pop(fd, None) is None:
            return
        if fd in self._readers:
            self._poller.modify(fd, READ)
        else:
            self._poller.unregister(fd)

    def call_soon(self, callback: Callback) -> None:
        self._soon.append(callback)

    def call_soon_threadsafe(self, callback: Callback) -> None:
        self._soon.append(callback)
        self.wake()

    def wake(self) -> None:
        """End the current sleep, or the next one. Any thread may call this."""
        with suppress(OSError):  # Either enough bytes are waiting already, or the loop is closed.
            self._wake_writer.send(b"\0")

    def _discard_wake_bytes(self) -> None:
        with suppress(BlockingIOError):
            self._wake_reader.recv(4096)

    def call_later(self, delay: float, callback: Callback) -> _Timer:
        timers = self._timers
        if len(timers) > self._timer_limit:
            # Nearly every timer is cancelled long before it is due, so we clear those out early.
            timers[:] = [entry for entry in timers if entry[2].callback]
            heapq.heapify(timers)
            self._timer_limit = 2 * len(timers) + _SPARE_TIMERS
        timer = _Timer(callback)
        heapq.heappush(timers, (now() + delay, next(self._serial), timer))
        return timer

    def run_once(self, longest_wait: float = _LONGEST_SLEEP) -> None:
        """Wait until something happens, and deal with everything that has."""
        timers, soon = self._timers, self._soon
        started = now()
        wait = 0.0 if soon else min(longest_wait, _LONGEST_SLEEP)
        if timers:
            wait = max(0.0, min(wait, timers[0][0] - started))
        self._stalled = self.stalled
        self._busy_since = None
        ready = self._poller.poll(wait)
        woke = now()
        # Sleeping for longer than we asked, as when the process is suspended, is a stall too.
        self._busy_since = min(woke, started + wait)

        readers, writers = self._readers, self._writers
        for fd, events in ready:
            # An error or a hang-up goes to whoever is watching, whichever way they watch.
            if events != WRITE and fd in readers:
                readers[fd]()
            if events != READ and fd in writers:
                writers[fd]()
        # Timers come after sockets, so that a reply that came in time beats its deadline.
        while timers and timers[0][0] <= woke:
            callback = heapq.heappop(timers)[2].callback
            if callback:
                callback()
        for _ in range(len(soon)):
            soon.popleft()()

    def close(self) -> None:
        self._poller.close()
        self._wake_reader.close()
        self._wake_writer.close()
