"""Opens and closes our ports as the games come and go.

Java's port is shared by all the servers. It goes to the game only in a hand-over. The side ports,
Query's and Bedrock's, each belong to one server, and always go to its game while that runs.
"""

import asyncio
import logging
from typing import Any

from pingstone.errors import LocalError
from pingstone.responder.joins import JoinDecider
from pingstone.responder.server import DecidingResponder, ForwardingSource

PortOptions = dict[str, Any]
"""The arguments of a `DecidingResponder` that say where it listens."""


class PortGroup:
    """Some ports, on which a responder answers while they are wanted."""

    def __init__(
        self, answer_ping: ForwardingSource, decide_join: JoinDecider, log: logging.Logger
    ) -> None:
        self._answer_ping = answer_ping
        self._decide_join = decide_join
        self._log = log
        self._lock = asyncio.Lock()
        self._options: PortOptions | None = None
        self._last_failure: str | None = None
        self.responder: DecidingResponder | None = None
        """None while the ports are not ours."""

    def matches(self, wanted: PortOptions | None) -> bool:
        return wanted == self._options and not self._lock.locked()

    async def hold(self, wanted: PortOptions | None) -> None:
        """Have these ports, or none. Raises `LocalError` if one is in use."""
        async with self._lock:
            if wanted == self._options:
                return
            if self.responder:
                await self.responder.close()
            self.responder = self._options = None
            if wanted is not None:
                responder = DecidingResponder(
                    self._answer_ping, decide_join=self._decide_join, **wanted
                )
                await responder.start()
                self.responder, self._options, self._last_failure = responder, wanted, None

    async def try_to_hold(self, wanted: PortOptions | None, *, may_be_taken: bool) -> None:
        """The same, but a failure is logged, once, unless a stopping game explains it."""
        try:
            await self.hold(wanted)
        except LocalError as error:
            if not may_be_taken and error.message != self._last_failure:
                self._last_failure = error.message
                self._log.error("%s; trying again until it is free", error)
