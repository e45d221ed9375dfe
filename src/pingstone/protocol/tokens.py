"""Numbers that prove the sender of a datagram: Query's challenge tokens and RakNet's cookies."""

from hashlib import blake2s
from struct import Struct
from typing import Any

# A token holds for the period in which it was issued and for the next, so for 15 to 30 seconds.
PERIOD = 15
_pack_port_and_period = Struct("Hd").pack


class Tokens:
    """Issues and checks tokens for the responder.

    A token is a keyed hash of the client's address and the time. Only someone who receives at that
    address can learn it, and a flood of requests takes no memory.
    """

    def __init__(self, secret: bytes) -> None:
        self._keyed = blake2s(key=secret, digest_size=4)

    def issue(self, peer: Any, now: float) -> int:
        digest = self._keyed.copy()
        digest.update(_pack_port_and_period(peer[1], now // PERIOD) + peer[0].encode())
        # The top bit stays clear, because some clients cannot send a negative token back.
        return int.from_bytes(digest.digest()) >> 1

    def accepts(self, token: bytes, peer: Any, now: float) -> bool:
        number = int.from_bytes(token)
        return number == self.issue(peer, now) or number == self.issue(peer, now - PERIOD)
