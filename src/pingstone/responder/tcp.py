"""Accepts a responder's TCP connections, in a way that no single client can bring to an end."""

import asyncio
import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Protocol

from pingstone.conversations.failures import is_shortage

ProtocolFactory = Callable[[], asyncio.Protocol]

# This many connections are accepted before the limiter sees any, so they must fit in the
# descriptors that the responder keeps spare.
_ACCEPT_BATCH = 8
_PAUSE_AFTER_SHORTAGE = 0.1


class Listener(Protocol):
    """An open port."""

    async def close(self) -> None:
        """Free the port. Connections that were accepted stay open."""


async def listen_tcp(sock: socket.socket, factory: ProtocolFactory) -> Listener:
    """Take over a listening socket, and give each of its connections a protocol."""
    if sys.platform == "win32":
        return ThreadListener(sock, factory)
    with sock.dup() as same_socket:
        loop = asyncio.get_running_loop()
        server = await loop.create_server(factory, sock=sock, backlog=_ACCEPT_BATCH)
        # asyncio uses one number for the batch and for the kernel's queue, which should be long.
        same_socket.listen(socket.SOMAXCONN)
    return LoopListener(server)


class LoopListener:
    """The event loop's own server, which is the fastest where it is sound."""

    def __init__(self, server: asyncio.Server) -> None:
        self._server = server

    async def close(self) -> None:
        with closing(self._server):
            # asyncio leaks a socket that it has accepted but not yet given a transport. After a
            # timer there is none: those of the last turn are set up, and this turn's not taken.
            await asyncio.sleep(0.001)


class ThreadListener:
    """Accepts connections itself, for Windows.

    There, asyncio's server closes its listening socket for good when one accept fails, and a client
    causes that by resetting its connection early. Windows' event loop cannot wait for a socket to
    become readable, so a thread does the waiting.
    """

    def __init__(self, sock: socket.socket, factory: ProtocolFactory) -> None:
        sock.setblocking(False)
        self._sock = sock
        self._factory = factory
        # Closing the first of this pair makes the second readable, which ends the thread's wait.
        self._stop_sender, self._stop_receiver = socket.socketpair()
        self._stopping = False
        self._task = asyncio.create_task(self._accept_until_stopped())

    async def close(self) -> None:
        self._stopping = True
        self._stop_sender.close()
        await asyncio.shield(self._task)

    async def _accept_until_stopped(self) -> None:
        with self._sock, self._stop_receiver, self._stop_sender:
            while not self._stopping:
                try:
                    await self._accept_batch()
                except OSError as error:
                    # Any other error is about one client that has gone, and the next may be fine.
                    await asyncio.sleep(_PAUSE_AFTER_SHORTAGE if is_shortage(error) else 0)
                except RuntimeError:
                    await asyncio.sleep(_PAUSE_AFTER_SHORTAGE)  # We are out of threads.

    async def _accept_batch(self) -> None:
        try:
            clients = [self._sock.accept()[0]]
        except BlockingIOError:
            await _wait_until_readable([self._sock, self._stop_receiver])
            return
        with suppress(OSError):
            while len(clients) < _ACCEPT_BATCH:
                clients.append(self._sock.accept()[0])
        await asyncio.gather(*map(self._give_protocol, clients))

    async def _give_protocol(self, accepted: socket.socket) -> None:
        client = _ResettableSocket(fileno=accepted.detach())
        try:
            await asyncio.get_running_loop().connect_accepted_socket(self._factory, client)
        except OSError:
            client.close()


async def _wait_until_readable(sockets: list[socket.socket]) -> None:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()

    def wait() -> None:
        # If our caller is cancelled, the sockets and then the loop may close while we wait.
        with suppress(OSError, ValueError):
            select.select(sockets, [], [])
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(readable.set)

    # This is not an executor's thread, because Python waits for those before it exits, and a
    # program may well leave a responder running in the background.
    threading.Thread(target=wait, name="pingstone", daemon=True).start()
    await readable.wait()


class _ResettableSocket(socket.socket):
    """A socket whose `shutdown` does not raise once the client has reset the connection.

    Windows' event loop calls it just before `close`, and on an error logs a traceback and leaks.
    """

    def shutdown(self, how: int, /) -> None:
        with suppress(OSError):
            super().shutdown(how)
