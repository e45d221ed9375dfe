"""Starts queued conversations as tasks, within the limits on concurrency and rate."""

from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any

from pingstone.conversations.steps import Conversation, Park
from pingstone.net.task import BeforeDial, Scheduler, Task

OnDone = Callable[[Task[Any]], object]
Queued = tuple[Conversation[Any], OnDone, BeforeDial | None]

# Checks that start together are sent together, and their replies then queue behind each other.
# A larger batch costs a little less CPU, and adds that queue to every latency.
_BATCH_SIZE = 32
# Timers are coarse, so this many seconds' worth of starts may be made up for at once.
_CATCH_UP = 0.005


class _Waiter:
    """A check that has given up its place, and the function that makes it go on."""

    def park(self, resume: Callable[[object], None]) -> None:
        self.resume = resume


class Dispatcher:
    """The engine's queue. Only `queue` may be touched from another thread."""

    def __init__(self, scheduler: Scheduler, concurrency: int, rate: float | None) -> None:
        self.queue: deque[Queued] = deque()
        self.waiting_for_descriptors = 0
        """Checks that lack a descriptor or a port. While there are any, no new one starts."""
        self.clock, self.loop = scheduler.clock, scheduler.loop
        self._scheduler = scheduler
        self._free_places = concurrency
        self._interval = 1 / rate if rate else 0.0
        self._next_start = -inf
        self._running: dict[Task[Any], OnDone] = {}
        self._returning: deque[_Waiter] = deque()

    def start_next(self) -> float:
        """Start a batch, and give the seconds until more can start without any other event."""
        while self._returning and self._free_places > 0:
            self._free_places -= 1
            self._returning.popleft().resume(None)
        if self.waiting_for_descriptors:
            return inf
        now = self.clock()
        for _ in range(_BATCH_SIZE):
            if not (self.queue and self._free_places > 0):
                return inf
            if now < self._next_start:
                return self._next_start - now
            self._next_start = max(self._next_start, now - _CATCH_UP) + self._interval
            self.start_at_once(*self.queue.popleft())
        return 0.0

    def start_at_once(
        self,
        conversation: Conversation[Any],
        on_done: OnDone,
        before_dial: BeforeDial | None = None,
    ) -> None:
        """Start a conversation whatever the limits say. Those in the queue make up for it."""
        self._free_places -= 1
        self._running[Task(conversation, self._scheduler, self._finish, before_dial)] = on_done

    def wait_aside(self, enlist: Callable[[Callable[[], None]], object]) -> Conversation[None]:
        """Give up this check's place until the function that `enlist` receives is called.

        The check then goes on ahead of the queue, as soon as there is a place for it.
        """
        self._free_places += 1
        waiter = _Waiter()
        # We enlist now, because other tasks run before our step is performed.
        enlist(lambda: self._returning.append(waiter))
        yield Park(waiter.park)

    def cancel_all(self) -> None:
        for task in self._running:
            task.cancel()
        self._running.clear()
        self.queue.clear()

    def _finish(self, task: Task[Any]) -> None:
        self._free_places += 1
        self._running.pop(task)(task)
