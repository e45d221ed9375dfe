"""Opens non-blocking sockets."""

import errno
import os
import socket
import sys
from contextlib import suppress
from typing import Any

Socket = socket.SocketType
"""The bare type under `socket.socket`, which adds only things that we do not use."""

_NON_BLOCKING: int = getattr(socket, "SOCK_NONBLOCK", 0)
_IN_PROGRESS = (
    (errno.EINPROGRESS, errno.EWOULDBLOCK) if sys.platform == "win32" else (errno.EINPROGRESS,)
)
_IPV4, _IPV6 = int(socket.AF_INET), int(socket.AF_INET6)
TCP, UDP = int(socket.SOCK_STREAM), int(socket.SOCK_DGRAM)


def open_socket(ip: str, kind: int) -> Socket:
    sock = Socket(_IPV6 if ":" in ip else _IPV4, kind | _NON_BLOCKING)
    if not _NON_BLOCKING:
        sock.setblocking(False)
    return sock


def socket_address(ip: str, port: int) -> Any:
    if "%" in ip:  # the zone's name must become a number
        return socket.getaddrinfo(ip, port, flags=socket.AI_NUMERICHOST)[0][4]
    return ip, port


def start_connecting(sock: Socket, ip: str, port: int) -> bool:
    """Whether it is connected already, as it is when the server is on this machine."""
    code = sock.connect_ex(socket_address(ip, port))
    if code and code not in _IN_PROGRESS:
        raise OSError(code, os.strerror(code))
    try:
        # Windows names the peer of a socket that is still connecting.
        return sys.platform != "win32" and bool(sock.getpeername())
    except OSError:
        return False


def finish_connecting(sock: Socket) -> Socket:
    code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    # A reset means that the server took the connection, which reading will show.
    if code and code not in (errno.ECONNRESET, errno.EPIPE):
        raise OSError(code, os.strerror(code))
    return sock


def join_group(sock: Socket, group: str, port: int, interface: str) -> None:
    # The game may be listening too.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(("", port))
    membership = socket.inet_aton(group) + socket.inet_aton(interface)
    sock.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)


def discard_waiting(sock: Socket) -> None:
    with suppress(OSError):
        for _ in range(1024):  # bounded, since a peer can send as fast as we drop
            sock.recv(1)


def descriptor_limit() -> int:
    if sys.platform == "win32":
        return 512  # all that `select` can watch there
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
