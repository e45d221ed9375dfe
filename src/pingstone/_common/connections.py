"""The caps on the open connections of a responder or a site. It has no socket and no clock."""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from math import inf
from typing import Generic, Protocol, TypeVar

from pingstone._common.callers import caller_of

# Choosing among more idle connections than this would make each connection of a flood costly.
_MOST_CANDIDATES = 512


class LimitedConnection(Protocol):
    """What the limiter needs of a connection."""

    busy: bool
    """True while the client waits for our answer, and false while we wait for the client."""

    def abort(self) -> None: ...


Connection = TypeVar("Connection", bound=LimitedConnection)


class ConnectionLimiter(Generic[Connection]):
    """Caps open connections, overall and for each caller. Iterating gives them, oldest first.

    At a cap, the caller who holds the most loses their oldest idle connection. Refusing the new one
    instead would let idle clients lock everyone else out.
    """

    def __init__(self, limit: int, limit_per_caller: float = inf) -> None:
        self.limit = limit
        self._limit_per_caller = limit_per_caller
        self._callers: OrderedDict[Connection, str | None] = OrderedDict()
        self._held: dict[str | None, dict[Connection, None]] = {}

    def __len__(self) -> int:
        return len(self._callers)

    def __iter__(self) -> Iterator[Connection]:
        return iter(self._callers)

    def add(self, connection: Connection) -> None:
        if len(self._callers) >= self.limit:
            self._evict_one_of(self._callers)
        self._callers[connection] = None

    def count_address(self, connection: Connection, ip: str) -> None:
        """Count a connection against its address, which a PROXY header may name only later."""
        if connection not in self._callers:
            return
        caller = caller_of(ip)
        # Loopback is exempt, because a local proxy brings every client from there.
        is_exempt = caller.startswith("127.") or ip == "::1"
        if not is_exempt and len(self._held.get(caller, ())) >= self._limit_per_caller:
            self._evict_one_of(self._held[caller])
        self._callers[connection] = caller
        self._held.setdefault(caller, {})[connection] = None

    def remove(self, connection: Connection) -> None:
        caller = self._callers.pop(connection, None)
        if caller is not None:
            del self._held[caller][connection]
            if not self._held[caller]:
                del self._held[caller]

    def evict(self, connections: Iterable[Connection]) -> None:
        for connection in list(connections):
            self.remove(connection)
            connection.abort()

    def _evict_one_of(self, connections: Collection[Connection]) -> None:
        # The newest are spared. If waiting joins filled the cap, each new connection would
        # otherwise evict the one before it, and nobody would get a status.
        older = islice(connections, most_busy(len(connections)) + 1)
        idle = list(islice((each for each in older if not each.busy), _MOST_CANDIDATES))
        candidates = idle or islice(connections, _MOST_CANDIDATES)
        self.evict([max(candidates, key=self._held_by_caller_of)])

    def _held_by_caller_of(self, connection: Connection) -> int:
        return len(self._held.get(self._callers[connection], ()))


def most_busy(limit: int) -> int:
    """How many connections may be busy at once, if none of them is ever to be evicted."""
    return max(1, limit * 3 // 4)
