"""Brings reports from the engine's thread to the event loop, one in each round of the loop.

Checks that time out do so in crowds. If all were rendered and sent in one round, a caller whose
answer is in the cache would wait behind every one of them.
"""

import asyncio
from collections import deque

from pingstone.report import Report


class Handover:
    """The reports that the engine has made and the loop has not yet taken."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[asyncio.Future[Report], Report]] = deque()
        self._is_scheduled = False

    def deliver(self, future: asyncio.Future[Report], report: Report) -> None:
        """Have `future` get `report`. This is called on the engine's thread."""
        self._waiting.append((future, report))
        if not self._is_scheduled:
            self._is_scheduled = True
            future.get_loop().call_soon_threadsafe(self._take_one)

    def _take_one(self) -> None:
        if self._waiting:
            future, report = self._waiting.popleft()
            if not future.cancelled():
                future.set_result(report)
        # The flag is cleared before we look, so a report that comes meanwhile is never left behind.
        self._is_scheduled = False
        if self._waiting:
            self._is_scheduled = True
            asyncio.get_running_loop().call_soon(self._take_one)
