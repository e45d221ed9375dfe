"""Asks the operating system which sockets are ready, for `SelectorLoop`.

On Linux the loop uses epoll directly, because the `selectors` module adds several microseconds to
each call. `PortablePoller` offers the same methods everywhere else.
"""

import select
import selectors
import sys
from typing import Protocol

# These are epoll's numbers. It reports an error or a hang-up with other bits.
READ, WRITE = 1, 4

_WINDOWS_SELECT_LIMIT = 512
_GROUP_WAIT = 0.002


class Poller(Protocol):
    """The part of `select.epoll` that the loop uses."""

    def register(self, fd: int, events: int, /) -> None: ...
    def modify(self, fd: int, events: int, /) -> None: ...
    def unregister(self, fd: int, /) -> None: ...
    def poll(self, timeout: float, /) -> list[tuple[int, int]]: ...
    def close(self) -> None: ...


def open_poller() -> Poller:
    if sys.platform == "linux":
        return select.epoll()
    return PortablePoller(_WINDOWS_SELECT_LIMIT if sys.platform == "win32" else sys.maxsize)


class PortablePoller:
    """Watches any number of sockets with the `selectors` module.

    On Windows one selector takes only 512 sockets, so they are spread over groups of `group_size`.
    """

    def __init__(self, group_size: int) -> None:
        self._group_size = group_size
        self._groups = [selectors.DefaultSelector()]
        self._group_of: dict[int, selectors.BaseSelector] = {}

    def register(self, fd: int, events: int) -> None:
        for group in self._groups:
            if len(group.get_map()) < self._group_size:
                break
        else:
            group = selectors.DefaultSelector()
            self._groups.append(group)
        group.register(fd, _TO_SELECTORS[events])
        self._group_of[fd] = group

    def modify(self, fd: int, events: int) -> None:
        self._group_of[fd].modify(fd, _TO_SELECTORS[events])

    def unregister(self, fd: int) -> None:
        self._group_of.pop(fd).unregister(fd)

    def poll(self, timeout: float) -> list[tuple[int, int]]:
        first, *others = self._groups
        others = [group for group in others if group.get_map()]
        ready = [event for group in others for event in group.select(0)]
        if others:
            # We can sleep on only one group, so the sleep is short and the loop asks again.
            timeout = 0 if ready else min(timeout, _GROUP_WAIT)
        ready += first.select(timeout)
        return [(key.fd, _FROM_SELECTORS[events]) for key, events in ready if events]

    def close(self) -> None:
        for group in self._groups:
            group.close()


_TO_SELECTORS = {
    READ: selectors.EVENT_READ,
    WRITE: selectors.EVENT_WRITE,
    READ | WRITE: selectors.EVENT_READ | selectors.EVENT_WRITE,
}
_FROM_SELECTORS = {theirs: ours for ours, theirs in _TO_SELECTORS.items()}
