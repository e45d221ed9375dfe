"""Decides which web connections must be closed. `serving` uses it; it has no socket and no clock.

At any moment either we are working on a connection's request, or we are waiting for its client:
to send a request, or to read an answer. Only a connection that we wait for is ever closed, so a
client gains nothing by being idle or slow.
"""

from typing import Protocol


class Connection(Protocol):
    """What the limiter needs of a connection."""

    caller: str

    def has_unsent_data(self) -> bool: ...

    def abort(self) -> None: ...


class ConnectionLimiter:
    """Caps a site's open connections, and the time for which it waits for each client.

    At the cap, a connection that we wait for is closed to make room. Refusing the new one instead
    would let idle clients lock everyone else out.
    """

    def __init__(self, limit: int, request_timeout: float, send_timeout: float) -> None:
        self._limit = limit
        self._request_timeout = request_timeout
        self._send_timeout = send_timeout
        self._open: set[Connection] = set()
        # For each caller, the connections that we wait for and since when, oldest first.
        self._waiting: dict[str, dict[Connection, float]] = {}
        self._requests_in_progress = 0

    def add(self, connection: Connection, now: float) -> None:
        """Count a new connection. At the cap, the caller with the most idle ones loses one."""
        self._open.add(connection)
        self._wait_for(connection, now)
        if len(self._open) > self._limit:
            largest_group = max(self._waiting.values(), key=len)
            self._close(next(iter(largest_group)))

    def remove(self, connection: Connection) -> None:
        self._open.discard(connection)
        self._stop_waiting_for(connection)

    def begin_request(self, connection: Connection) -> bool:
        """Return whether there is room to work on a request. If so, `end_request` must follow.

        A quarter of the connections are kept free of work, so that a newcomer can always be let
        in and be told that we are busy.
        """
        if self._requests_in_progress >= most_requests(self._limit):
            return False
        self._requests_in_progress += 1
        self._stop_waiting_for(connection)
        return True

    def end_request(self, connection: Connection, now: float) -> None:
        """The answer is ready, so it is the client's turn again."""
        self._requests_in_progress -= 1
        if connection in self._open:
            self._wait_for(connection, now)

    def close_overdue(self, now: float) -> None:
        """Close the connections whose time is up. Bytes that trickle in or out do not add to it."""
        for group in list(self._waiting.values()):
            for connection, since in list(group.items()):
                is_sending = connection.has_unsent_data()
                timeout = self._send_timeout if is_sending else self._request_timeout
                if now - since >= timeout:
                    self._close(connection)

    def close_all(self) -> None:
        for connection in list(self._open):
            self._close(connection)

    def _wait_for(self, connection: Connection, now: float) -> None:
        self._waiting.setdefault(connection.caller, {})[connection] = now

    def _stop_waiting_for(self, connection: Connection) -> None:
        group = self._waiting.get(connection.caller)
        if group is not None:
            group.pop(connection, None)
            if not group:
                del self._waiting[connection.caller]

    def _close(self, connection: Connection) -> None:
        self.remove(connection)
        connection.abort()


def most_requests(connection_limit: int) -> int:
    """How many requests a site with this many connections works on at once."""
    return max(1, connection_limit * 3 // 4)
