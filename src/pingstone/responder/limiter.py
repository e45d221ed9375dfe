"""The caps on a responder's open TCP connections."""

from collections import OrderedDict
from collections.abc import Collection
from itertools import islice
from typing import Protocol

from pingstone._common.callers import caller_of


class LimitedConnection(Protocol):
    """What the limiter needs of a connection."""

    opened_at: float
    busy: bool
    """True while the client waits for our answer, and false while we wait for the client."""

    def abort(self) -> None: ...


class ConnectionLimiter:
    """Caps open connections, overall and for each address.

    At a cap the oldest idle connection is closed: refusing new ones would let idle clients lock
    everyone else out. Connections add and remove themselves, and `Responder` enforces the deadline.
    """

    def __init__(self, limit: int, limit_per_address: int) -> None:
        self.limit = limit
        self._limit_per_address = limit_per_address
        # Oldest first. The value is the connection's key in `_by_address`, if it is counted there.
        self._open: OrderedDict[LimitedConnection, str | None] = OrderedDict()
        self._by_address: dict[str, list[LimitedConnection]] = {}

    def __len__(self) -> int:
        return len(self._open)

    def add(self, connection: LimitedConnection) -> None:
        if len(self._open) >= self.limit:
            self._evict_one_of(self._open)
        self._open[connection] = None

    def count_address(self, connection: LimitedConnection, ip: str) -> None:
        """Count a connection against its address, which a PROXY header may name only later."""
        # Loopback is exempt, because a local proxy brings every client from there.
        if ip.startswith("127.") or ip == "::1" or connection not in self._open:
            return
        key = caller_of(ip)
        if len(self._by_address.get(key, ())) >= self._limit_per_address:
            self._evict_one_of(self._by_address[key])
        self._open[connection] = key
        self._by_address.setdefault(key, []).append(connection)

    def remove(self, connection: LimitedConnection) -> None:
        key = self._open.pop(connection, None)
        if key:
            self._by_address[key].remove(connection)
            if not self._by_address[key]:
                del self._by_address[key]

    def evict_opened_before(self, time: float) -> None:
        while self._open:
            oldest = next(iter(self._open))
            if oldest.opened_at >= time:
                return
            self._evict(oldest)

    def _evict_one_of(self, connections: Collection[LimitedConnection]) -> None:
        oldest = next(iter(connections))
        # Only the older half is searched. If waiting joins filled the cap, each new connection
        # would otherwise evict the one before it, and nobody would get a status.
        older_half = islice(connections, len(connections) // 2 + 1)
        idle = (connection for connection in older_half if not connection.busy)
        self._evict(next(idle, oldest))

    def _evict(self, connection: LimitedConnection) -> None:
        self.remove(connection)
        connection.abort()
