"""Gives each relayed player a loopback address of their own to come from.

If all came from 127.0.0.1, `/ban-ip` on one would ban the others in their place, and a throttle on
logins would take them all for one. So a player's *source* is an address in 127.0.0.0/8, made from
their real one with a secret. It stays the same from one run to the next, and nobody can choose an
address that has another player's. Held players who share a real address each get a source of their
own, since they all reach the game in the same moment.

When the game bans a source, we repeat the ban on its console for the real address, and then lift
the first. Where that cannot be done, the ban on the source does the same job.
"""

import hashlib
import socket
from collections.abc import Callable, Iterator
from ipaddress import IPv4Address
from itertools import count
from time import monotonic

from pingstone._common.callers import caller_of
from pingstone.apps.supervisor.context import Context
from pingstone.responder.user_lists import UserList
from pingstone.text import one_line

# The sources of one real address that are checked for a ban.
_CHECKED_SOURCES = 8
_MOST_REMEMBERED = 4096
# 127.0.0.0/16 is left out, since other programs use it.
_FIRST_SOURCE, _SOURCES = IPv4Address("127.1.0.0"), 254 * 2**16


class Sources:
    """One server's sources."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._real_of: dict[str, str] = {}
        self._free_at: dict[str | None, float] = {}
        """When each address, as the game sees it, may next log in without being throttled."""
        self._repeated: set[str] = set()

    def of(self, ip: str) -> Iterator[str]:
        """The sources whose ban is a ban of this real address."""
        return (self._source(ip, number) for number in range(_CHECKED_SOURCES))

    def choose(self, ip: str, *, was_held: bool) -> tuple[str | None, float]:
        """The source for a login, if it can have one, and the time before which it must wait."""
        now = monotonic()
        self._free_at = {key: time for key, time in self._free_at.items() if time > now}
        source = None
        if self._can_choose():
            sources = (self._source(ip, number) for number in count())
            source = next(each for each in sources if not (was_held and each in self._free_at))
            self._real_of.pop(source, None)
            self._real_of[source] = ip
            if len(self._real_of) > _MOST_REMEMBERED:
                del self._real_of[next(iter(self._real_of))]
        # Held players whom the game cannot tell apart take turns.
        seen_as = ip if self._context.config.proxy_protocol else source
        turn = max(self._free_at.get(seen_as, now), now) if was_held else now
        next_turn = turn + self._context.config.pace.throttle
        self._free_at[seen_as] = max(self._free_at.get(seen_as, now), next_turn)
        return source, turn

    def repeat_bans(self, banned: UserList, send: Callable[[bytes], bool]) -> None:
        """Move each ban of a source to the real address, one step for each call."""
        for source, ip in self._real_of.items():
            bans = banned.with_ip(source)
            # The game cannot ban an IPv6 address, and its command cannot set an end to a ban.
            if not bans or source == ip or ":" in ip or bans[0].expires:
                self._repeated.discard(source)
            elif source in self._repeated and banned.with_ip(ip):
                send(f"pardon-ip {source}".encode())
            elif send(f"ban-ip {ip} {one_line(bans[0].reason)[:200]}".strip().encode()):
                self._context.log.info("the game banned %s, which stands for %s", source, ip)
                self._repeated.add(source)
                if banned.with_ip(ip):
                    send(f"pardon-ip {source}".encode())

    def _source(self, ip: str, number: int) -> str:
        if number == 0 and ip.startswith("127."):
            return ip
        text = f"{self._context.lifecycle.memory.source_key} {caller_of(ip)} {number}"
        digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
        return str(_FIRST_SOURCE + int.from_bytes(digest) % _SOURCES)

    def _can_choose(self) -> bool:
        """Only a game on this machine can be reached so, and macOS has no address but 127.0.0.1."""
        layout = self._context.layout
        if self._context.config.proxy_protocol or not layout.is_local or ":" in layout.game_host:
            return False
        try:
            with socket.socket(type=socket.SOCK_DGRAM) as sock:
                sock.bind((str(_FIRST_SOURCE + 1), 0))
                sock.connect((layout.game_host, layout.server_port))  # This sends nothing.
        except OSError:
            return False
        return True
