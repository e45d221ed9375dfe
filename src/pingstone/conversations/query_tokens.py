"""Lets the Query sessions of this process share a token, at servers that keep only one for us.

Vanilla keeps a token for each client port. Proxies keep one for each IP address, so Queries that
run at the same time replace each other's tokens, and most of them get no answer. When that may have
happened, one session renews the token while the others wait, and then they all try it.

The state is for the whole process, because the server cannot tell our threads and loops apart. Two
threads that race here cost each other one more try, so there is no lock.
"""

import msgspec

Challenge = tuple[bytes, bytes]
"""A token, and the padding that asks this server for a full stat."""

# A proxy's token lasts for 30 seconds.
_LONGEST_REUSE = 20.0
_MOST_REMEMBERED = 4096


class SharedToken(msgspec.Struct, gc=False):
    """The token of one server that has left a stat request unanswered."""

    challenge: Challenge | None = None
    received_at: float = 0.0
    renewing_until: float = 0.0
    """Until then, one session waits for a new token, and no other should ask for one."""
    works_for_all: bool = False
    """Whether the server accepted the last token that one session took from another."""

    def worth_trying(self, needed_since: float, now: float) -> Challenge | None:
        is_new = self.received_at > needed_since
        is_good = self.works_for_all and now - self.received_at < _LONGEST_REUSE
        return self.challenge if is_new or is_good else None

    def renew(self, challenge: Challenge, now: float) -> None:
        self.challenge, self.received_at, self.renewing_until = challenge, now, 0.0


_tokens: dict[tuple[str, int], SharedToken] = {}
find = _tokens.get


def start_sharing(server: tuple[str, int]) -> SharedToken:
    if len(_tokens) >= _MOST_REMEMBERED:
        _tokens.clear()
    return _tokens.setdefault(server, SharedToken())
