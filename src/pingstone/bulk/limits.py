"""How much of a list may be in flight: overall, a second, and at one server."""

from collections import deque
from collections.abc import Callable

import msgspec

from pingstone._common.options import Options
from pingstone.conversations.route import Route
from pingstone.conversations.steps import NOW, Conversation, Park
from pingstone.net.sockets import descriptor_limit

_MOST_BY_DEFAULT = 1000
_SPARE_DESCRIPTORS = 64


class Limits(msgspec.Struct, frozen=True):
    concurrency: int | None = None
    per_server: int | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if value is not None and not value > 0:
                raise ValueError(f"{name} must be above 0")

    def fitted_concurrency(self, options: Options) -> int:
        """What was asked for, as far as descriptors allow with room for each check's fallbacks."""
        limit = descriptor_limit()
        available = limit - min(_SPARE_DESCRIPTORS, limit // 2)
        # A server that is slow to answer has Java, RakNet and NetherNet open at once.
        per_check = 2 if options.edition == "java" else 3
        return max(1, min(self.concurrency or _MOST_BY_DEFAULT, available // per_check))


class PerServerLimit:
    """Caps the checks in flight to one IP address and port."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._inside: dict[tuple[str, int], int] = {}
        self._queues: dict[tuple[str, int], deque[Callable[[], None]]] = {}

    def enter(self, server: tuple[str, int]) -> Conversation[None]:
        inside = self._inside.get(server, 0)
        if inside < self._limit:
            self._inside[server] = inside + 1
        else:
            yield Park(self._queues.setdefault(server, deque()).append)

    def leave(self, server: tuple[str, int]) -> None:
        if queue := self._queues.get(server):
            queue.popleft()()  # the place passes straight to the next in line
            if not queue:
                del self._queues[server]
        elif self._inside[server] > 1:
            self._inside[server] -= 1
        else:
            del self._inside[server]


class Slot:
    """One check's place behind a gate."""

    def __init__(self, gate: PerServerLimit) -> None:
        self._gate = gate
        self._server: tuple[str, int] | None = None

    def take_turn(self, route: Route) -> Conversation[float]:
        self.give_back()
        arrived = yield NOW
        server = route.ips[0], route.port
        yield from self._gate.enter(server)
        self._server = server
        waited: float = (yield NOW) - arrived
        return waited

    def give_back(self) -> None:
        if self._server:
            self._gate.leave(self._server)
            self._server = None
