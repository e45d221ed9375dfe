"""Opens the sockets that a server listens on."""

import errno
import socket
import sys

from pingstone.address import join_address
from pingstone.errors import LocalError

_ADVICE = {
    errno.EADDRINUSE: "the port is already in use; stop what holds it, or choose another",
    errno.EACCES: "permission denied; a port below 1024 needs privileges",
    errno.EADDRNOTAVAIL: "this machine has no such address",
}


def bind(host: str, port: int, kind: socket.SocketKind) -> socket.socket:
    """An empty host is every address, IPv4 and IPv6. May block, to look a name up."""
    sock = None
    try:
        ip = host.strip("[]") or ("::" if socket.has_dualstack_ipv6() else "0.0.0.0")
        candidates = socket.getaddrinfo(ip, port, type=kind)
        family, *_, address = min(candidates, key=lambda info: info[0] != socket.AF_INET)
        sock = socket.socket(family, kind)
        if family == socket.AF_INET6 and ip == "::":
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
        protocol = "TCP" if kind == socket.SOCK_STREAM else "UDP"
        where = join_address(host, port) if host else f"port {port}"
        reason = _ADVICE.get(getattr(error, "errno", 0), error)
        raise LocalError(f"cannot listen on {protocol} {where}: {reason}", "listen") from None
    return sock
