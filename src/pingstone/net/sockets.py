"""The system calls that a task makes on its non-blocking sockets, on every platform."""

import errno
import os
import socket
import sys
from contextlib import suppress
from typing import Any

if sys.platform == "win32":
    import ctypes

Socket = socket.SocketType
"""The built-in type under `socket.socket`. It is quicker to make, and has all that we use."""

# Plain numbers, because combining the enum's members costs about as much as a system call.
TCP, UDP = int(socket.SOCK_STREAM), int(socket.SOCK_DGRAM)
_IPV4, _IPV6 = int(socket.AF_INET), int(socket.AF_INET6)
_NON_BLOCKING = int(getattr(socket, "SOCK_NONBLOCK", 0))

_STILL_CONNECTING = errno.EWOULDBLOCK if sys.platform == "win32" else errno.EINPROGRESS
_LARGEST_READ = 65_535
_MOST_DISCARDED = 1024
# Windows sets no limit of its own. This one keeps a turn of our loop there short.
_WINDOWS_SOCKETS = 2048


def open_socket(ip: str, kind: int) -> Socket:
    sock = Socket(_IPV6 if ":" in ip else _IPV4, kind | _NON_BLOCKING)
    if not _NON_BLOCKING:
        sock.setblocking(False)
    return sock


def socket_address(ip: str, port: int) -> Any:
    if "%" in ip:  # The name of an IPv6 zone must be turned into its number.
        return socket.getaddrinfo(ip, port, flags=socket.AI_NUMERICHOST)[0][4]
    return ip, port


def start_connecting(sock: Socket, ip: str, port: int) -> None:
    code = sock.connect_ex(socket_address(ip, port))
    if code and code != _STILL_CONNECTING:
        raise _error_for(code)


def send_if_connected(sock: Socket, request: bytes) -> bool:
    """Send if the connection is made already, as it is when the server is on this machine."""
    if sys.platform != "linux":
        return False  # Elsewhere, a failed send does not say why the connection failed.
    try:
        sock.send(request)
    except (BlockingIOError, BrokenPipeError, ConnectionResetError):
        return False
    return True


def finish_connecting(sock: Socket, request: bytes) -> None:
    """Once the socket is writable, raise if the connection failed, and otherwise send."""
    code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    # A reset means that the server took the connection and then hung up, which reading will show.
    if code and code not in (errno.ECONNRESET, errno.EPIPE):
        raise _error_for(code)
    if request:
        with suppress(OSError):
            sock.sendall(request)


def _error_for(code: int) -> OSError:
    if sys.platform == "win32":
        # `os.strerror` has no text for Winsock's codes.
        return ctypes.WinError(code)
    return OSError(code, os.strerror(code))


def receive(sock: Socket) -> bytes:
    return sock.recv(_LARGEST_READ)


def receive_from(sock: Socket) -> tuple[bytes, Any]:
    return sock.recvfrom(_LARGEST_READ)


def join_group(sock: Socket, group: str, port: int, interface: str) -> None:
    # The port is shared, because the game may be listening on it too.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(("", port))
    membership = socket.inet_aton(group) + socket.inet_aton(interface)
    sock.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)


def discard_waiting(sock: Socket) -> None:
    # The count is limited, because a peer can send as fast as we read.
    with suppress(OSError):
        for _ in range(_MOST_DISCARDED):
            receive(sock)


def descriptor_limit() -> int:
    """How many sockets and files this process may have open."""
    if sys.platform == "win32":
        return _WINDOWS_SOCKETS
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
