"""`Request`, which tells a responder's callbacks who is asking."""

from typing import Any, Literal

import msgspec

from pingstone.results import Edition

RequestKind = Literal["status", "legacy", "query", "raknet", "nethernet", "join"]


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """One client's request. All but `via`, `peer` and `edition` is the client's own word.

    Example:
        ```python
        from pingstone.testing import FakeServer

        def greet(request: pingstone.Request) -> pingstone.Listing:
            return pingstone.Listing(f"You asked for {request.virtual_host}")

        with FakeServer(greet) as server:
            print(pingstone.status(server.address, virtual_host="Play.Example.org").motd.plain())
        ```
    """

    via: RequestKind
    """What is asked for: `status`, `legacy`, `query`, `raknet`, `nethernet` or `join`."""
    peer: tuple[str, int]
    """The client's IP address and port; behind a PROXY header, those in the header."""
    virtual_host: str = ""
    """The host that the player typed, in lower case. UDP and the oldest pings have none.

    It is without `id@`, `?key=value`, and what Forge, proxies and DDoS filters append.
    """
    protocol: int | None = None
    """The client's protocol number, if it sent one."""
    player: str | None = None
    """The name given in a join. Nobody has verified it, and a Bedrock join has none."""
    edition: Edition = "java"
    """The edition whose protocol the client speaks."""


def plain_endpoint(address: Any) -> tuple[str, int]:
    """The IP address and port of a socket address.

    A socket that takes both families shows its IPv4 clients as `::ffff:1.2.3.4`. This undoes that.
    """
    ip: str = address[0]
    if "." in ip:
        ip = ip.removeprefix("::ffff:")
    return ip, address[1]
