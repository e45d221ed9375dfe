"""What a callback learns about who is asking."""

from typing import Literal

import msgspec


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """One client's request. All but `via` and `peer` is the client's own word."""

    via: Literal["status", "legacy", "query", "join"]
    peer: tuple[str, int]
    """The client's IP address and port; behind a PROXY header, those in the header."""
    virtual_host: str = ""
    """The host that the player typed, in lower case. Query and the oldest pings have none."""
    protocol: int | None = None
    player: str | None = None
    """The name given in a join. Nobody has verified it."""
