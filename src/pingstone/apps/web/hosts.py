"""Keeps other people's web pages out of a site that has no login.

A page can have its own host name resolve to 127.0.0.1, and its scripts may then read whatever
answers there. This is called DNS rebinding. Such a request still carries that name as its `Host`.
"""

import socket
from collections.abc import Iterable
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_REFUSAL = "This site answers only to local host names. To allow another, use --allow-host NAME.\n"


def only_known_hosts(app: ASGIApp, allowed: Iterable[str]) -> ASGIApp:
    """Answer to IP addresses, `localhost`, this machine's name and `allowed`, on any port."""
    names = {_name_in(host) for host in ("localhost", socket.gethostname(), *allowed)}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        # Every browser sends the header, so a request without it comes from no web page.
        name = _name_in(Headers(scope=scope).get("Host", "localhost"))
        is_known = name in names or name.endswith(".localhost") or _is_ip(name)
        await (app if is_known else PlainTextResponse(_REFUSAL, 421))(scope, receive, send)

    return guarded


def _name_in(host: str) -> str:
    """The name alone, from a `Host` header or from a URL that the operator pasted."""
    host = host.strip().lower().rpartition("://")[2].partition("/")[0]
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.removesuffix(".")


def _is_ip(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
