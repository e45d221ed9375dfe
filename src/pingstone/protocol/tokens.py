"""Query's challenge tokens, for the server. They prove an address and take no memory."""

from hashlib import blake2s
from typing import Any

# A token holds for the period in which it was issued and the next: 15 to 30 seconds.
PERIOD = 15


class Tokens:
    def __init__(self, secret: bytes) -> None:
        self._keyed = blake2s(key=secret, digest_size=4)

    def issue(self, peer: Any, now: float) -> int:
        digest = self._keyed.copy()
        digest.update(f"{peer[0]} {peer[1]} {int(now) // PERIOD}".encode())
        # Not negative: some clients cannot send a negative token back.
        return int.from_bytes(digest.digest()) >> 1

    def accepts(self, token: bytes, peer: Any, now: float) -> bool:
        number = int.from_bytes(token)
        return number == self.issue(peer, now) or number == self.issue(peer, now - PERIOD)
