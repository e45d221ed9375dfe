"""Opens the sockets that a server listens on, with errors that say what to do."""

import errno
import socket
import sys
from typing import Any

from pingstone.address import join_address
from pingstone.errors import LocalError

_ADVICE = {
    errno.EADDRINUSE: "the port is already in use; stop what holds it, or choose another",
    errno.EACCES: "permission denied; a port below 1024 needs privileges",
    errno.EADDRNOTAVAIL: "this machine has no such address",
}
if sys.platform == "win32":
    _ADVICE[errno.EACCES] = "permission denied; another program or Windows has reserved the port"


def bind(host: str, port: int, kind: socket.SocketKind) -> socket.socket:
    """An empty host is every address, IPv4 and IPv6. May block, to look a name up."""
    sock = None
    try:
        family, address = _local_address(host, port, kind)
        sock = socket.socket(family, kind)
        if address[0] == "::":
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        # For UDP, and on Windows, this option would let two servers share the port.
        if kind == socket.SOCK_STREAM and sys.platform != "win32":
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.bind(address)
        if kind == socket.SOCK_STREAM:
            sock.listen(socket.SOMAXCONN)
    except (OSError, UnicodeError) as error:
        if sock:
            sock.close()
        raise _cannot_listen(host, port, kind, error) from None
    return sock


def resolve(host: str, port: int) -> str:
    """Look a host up, so that `bind` will not block on it. The port is for the error message."""
    try:
        _, address = _local_address(host, port, socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, socket.SOCK_STREAM, error) from None
    # These two need no look-up, and would lose their meaning as a bare IP address.
    is_every_address_or_scoped = not host or "%" in host
    return host if is_every_address_or_scoped else str(address[0])


def _local_address(host: str, port: int, kind: socket.SocketKind) -> tuple[int, Any]:
    """The family and socket address to bind. Of a name's addresses, IPv4 comes first."""
    name = host.strip("[]")
    if not name:
        name = "::" if socket.has_dualstack_ipv6() else "0.0.0.0"
    candidates = socket.getaddrinfo(name, port, type=kind)
    family, *_, address = min(candidates, key=lambda info: info[0] != socket.AF_INET)
    return family, address


def _cannot_listen(host: str, port: int, kind: socket.SocketKind, error: Exception) -> LocalError:
    protocol = "TCP" if kind == socket.SOCK_STREAM else "UDP"
    where = join_address(host, port) if host else f"port {port}"
    reason = _ADVICE.get(getattr(error, "errno", 0), error)
    return LocalError(f"cannot listen on {protocol} {where}: {reason}", "listen")
