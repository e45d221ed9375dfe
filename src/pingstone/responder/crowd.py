"""The open connections, and which of them must go."""

from collections import OrderedDict
from collections.abc import Iterable
from ipaddress import IPv6Address
from typing import Protocol


class Member(Protocol):
    opened_at: float
    busy: bool
    """Whether it is waiting for us, rather than we for it."""

    def abort(self) -> None: ...


class Crowd:
    """At a cap, the oldest idle connection makes room: refusing new ones would let idlers win."""

    def __init__(self, limit: int, limit_per_address: int) -> None:
        self._limit = limit
        self._limit_per_address = limit_per_address
        self._members: OrderedDict[Member, str | None] = OrderedDict()
        self._by_address: dict[str, list[Member]] = {}

    def __len__(self) -> int:
        return len(self._members)

    def add(self, member: Member) -> None:
        if len(self._members) >= self._limit:
            self._evict_from(self._members)
        self._members[member] = None

    def place(self, member: Member, ip: str) -> None:
        """Count a member against its address."""
        if ip.startswith("127.") or ip == "::1" or member not in self._members:
            return
        # One IPv6 customer has a whole /64.
        key = IPv6Address(ip).packed[:8].hex() if ":" in ip else ip
        if len(self._by_address.get(key, ())) >= self._limit_per_address:
            self._evict_from(self._by_address[key])
        self._members[member] = key
        self._by_address.setdefault(key, []).append(member)

    def remove(self, member: Member) -> None:
        if key := self._members.pop(member, None):
            self._by_address[key].remove(member)
            if not self._by_address[key]:
                del self._by_address[key]

    def evict_opened_before(self, time: float) -> None:
        while self._members and (oldest := next(iter(self._members))).opened_at < time:
            self._evict(oldest)

    def _evict_from(self, members: Iterable[Member]) -> None:
        self._evict(next((m for m in members if not m.busy), None) or next(iter(members)))

    def _evict(self, member: Member) -> None:
        self.remove(member)
        member.abort()
