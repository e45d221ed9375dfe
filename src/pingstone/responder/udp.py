"""A responder's UDP ports, for Query and RakNet.

asyncio's datagram transport falls short in two ways. It cannot choose the address that a reply
leaves from, and a client ignores a reply from another address than the one it asked. And on Windows
it stops reading for good after one reply to a client that has gone.
"""

import asyncio
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from pingstone.responder.tcp import Listener

SendReply = Callable[[bytes], None]
DatagramAnswer = bytes | Callable[[SendReply], None] | None
"""A reply; or, where a callback must be asked, a function that will send one; or no reply."""
DatagramHandler = Callable[[bytes, Any], DatagramAnswer]
"""Takes a datagram and its sender's socket address."""

# No request is longer than RakNet's first, which fills one Ethernet frame.
_LONGEST_REQUEST = 2048
_LONGEST_DATAGRAM = 65_535
# After this many datagrams the event loop gets a turn, so that a flood cannot starve TCP.
_READ_BATCH = 64


def listen_udp(sock: socket.socket, handle: DatagramHandler) -> Listener:
    """Take over a bound socket, and pass each datagram to `handle`."""
    sock.setblocking(False)
    if sys.platform == "win32":
        return TaskReader(sock, handle)
    return ReadinessReader(sock, handle)


def _send(sock: socket.socket, peer: Any, data: bytes) -> None:
    # A reply that cannot be sent is dropped, as UDP allows: a queue would grow under a flood.
    with suppress(OSError):
        sock.sendto(data, peer)


class TaskReader:
    """Reads a socket in a task, which works on Windows' event loop."""

    def __init__(self, sock: socket.socket, handle: DatagramHandler) -> None:
        self._sock = sock
        self._task = asyncio.create_task(self._read_forever(handle))

    async def close(self) -> None:
        self._task.cancel()
        try:
            await asyncio.wait([self._task])
        finally:
            self._sock.close()

    async def _read_forever(self, handle: DatagramHandler) -> None:
        loop = asyncio.get_running_loop()
        while True:
            # Windows reports here that an earlier reply found its client's port closed.
            with suppress(OSError):
                data, peer = await loop.sock_recvfrom(self._sock, _LONGEST_DATAGRAM)
                answer = handle(data, peer)
                if isinstance(answer, bytes):
                    _send(self._sock, peer, answer)
                elif answer:
                    answer(partial(_send, self._sock, peer))
            await asyncio.sleep(0)


if sys.platform != "win32":
    # Python names this option only from 3.12 on.
    _IP_PKTINFO = getattr(socket, "IP_PKTINFO", {"linux": 8, "darwin": 26}.get(sys.platform))
    _CONTROL_SPACE = socket.CMSG_SPACE(20)
    _ANY_INTERFACE = bytes(4)
    _Control = tuple[int, int, bytes]

    class ReadinessReader:
        """Reads a socket when the event loop finds it readable.

        On a socket that is bound to every address, the kernel tells us with each datagram which of
        them was asked, and we give that back as the source of the reply.
        """

        def __init__(self, sock: socket.socket, handle: DatagramHandler) -> None:
            self._sock = sock
            self._handle = handle
            self._loop = asyncio.get_running_loop()
            _report_destinations(sock)
            self._loop.add_reader(sock.fileno(), self._answer_batch)

        async def close(self) -> None:
            self._loop.remove_reader(self._sock.fileno())
            self._sock.close()

        def _answer_batch(self) -> None:
            # Reading all, then answering all, then sending all takes a sixth less CPU than taking
            # each datagram through the three.
            answers = [
                (self._handle(data, peer), _as_source(*control), peer)
                for data, control, _, peer in self._read_batch()
            ]
            for answer, source, peer in answers:
                if isinstance(answer, bytes):
                    self._send_from(source, peer, answer)
                elif answer:
                    answer(partial(self._send_from, source, peer))

        def _read_batch(self) -> list[tuple[bytes, list[_Control], int, Any]]:
            batch = []
            for _ in range(_READ_BATCH):
                try:
                    batch.append(self._sock.recvmsg(_LONGEST_REQUEST, _CONTROL_SPACE))
                except OSError:
                    break
            return batch

        def _send_from(self, source: list[_Control], peer: Any, data: bytes) -> None:
            try:
                self._sock.sendmsg((data,), source, 0, peer)
            except OSError:
                # Nothing can be sent from a broadcast address, which Bedrock's LAN search asks.
                _send(self._sock, peer, data)

    def _report_destinations(sock: socket.socket) -> None:
        """Have the kernel name each datagram's destination, if that is needed and possible."""
        ip = sock.getsockname()[0]
        if ip == "::":
            sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
        elif ip == "0.0.0.0" and _IP_PKTINFO is not None:
            sock.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)

    @lru_cache(maxsize=64)
    def _as_source(*destinations: _Control) -> list[_Control]:
        """Clear the interface in an `in_pktinfo` or `in6_pktinfo`, so that routing chooses it."""
        sources = []
        for level, kind, info in destinations:
            is_ipv4 = level == socket.IPPROTO_IP
            source = _ANY_INTERFACE + info[4:] if is_ipv4 else info[:16] + _ANY_INTERFACE
            sources.append((level, kind, source))
        return sources
