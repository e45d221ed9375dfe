"""A loop with a fake clock, and TCP servers that exist only in it. Nothing here ever waits."""

import errno
import heapq
import itertools
from collections import deque
from math import inf

from tests.support import wire


class FakeTimer:
    def __init__(self, callback):
        self.callback = callback

    def cancel(self):
        self.callback = None


class FakeLoop:
    """When nothing is ready, its clock jumps to the next timer."""

    def __init__(self):
        self.time = 0.0
        self.stalled = 0.0
        self.readers, self.writers, self.sockets = {}, {}, {}
        self.servers = {}
        self.most_sockets = inf
        self._soon, self._timers, self._serial = deque(), [], itertools.count()

    def clock(self):
        return self.time

    def add_reader(self, fd, callback):
        assert fd not in self.readers
        self.readers[fd] = callback

    def add_writer(self, fd, callback):
        assert fd not in self.writers
        self.writers[fd] = callback

    def remove_reader(self, fd):
        del self.readers[fd]

    def remove_writer(self, fd):
        del self.writers[fd]

    def call_soon(self, callback):
        self._soon.append(callback)

    call_soon_threadsafe = call_soon

    def call_later(self, delay, callback):
        timer = FakeTimer(callback)
        heapq.heappush(self._timers, (self.time + delay, next(self._serial), timer))
        return timer

    @property
    def is_idle(self):
        return not (self.readers or self.writers or any(t.callback for *_, t in self._timers))

    def stall(self, seconds):
        self.time += seconds
        self.stalled += seconds

    def run_once(self, longest_wait=inf):
        ready = [(self.readers, fd) for fd in self.readers if self.sockets[fd].is_readable]
        ready += [(self.writers, fd) for fd in self.writers if self.sockets[fd].is_writable]
        if not ready and not self._soon:
            wake_at = min(self.time + longest_wait, self._timers[0][0] if self._timers else inf)
            assert wake_at < inf, "the loop would sleep for ever"
            self.time = max(self.time, wake_at)
        for callbacks, fd in ready:
            callbacks[fd]()
        while self._timers and self._timers[0][0] <= self.time:
            callback = heapq.heappop(self._timers)[2].callback
            if callback:
                callback()
        for _ in range(len(self._soon)):
            self._soon.popleft()()

    def open_socket(self, _ip, _kind):
        if len(self.sockets) >= self.most_sockets:
            raise OSError(errno.EMFILE, "Too many open files")
        return FakeSocket(self, next(self._serial))


class FakeSocket:
    """Connects to `loop.servers[ip]` after that server's `delay`, and is refused without one."""

    def __init__(self, loop, fd):
        self.loop, self.fd, self.server = loop, fd, None
        self.is_writable, self._incoming = False, deque()
        loop.sockets[fd] = self

    @property
    def is_readable(self):
        return bool(self._incoming)

    def fileno(self):
        return self.fd

    def connect_ex(self, address):
        self.server = self.loop.servers.get(address[0])
        if self.server is None:
            raise OSError(errno.ECONNREFUSED, "Connection refused")
        self.server.accept(self)
        self.loop.call_later(self.server.delay, lambda: setattr(self, "is_writable", True))
        return 0

    def send(self, _data):
        raise BlockingIOError  # A simulated connection is never made at once.

    def getsockopt(self, *_):
        return 0

    def sendall(self, data):
        self.server.receive(self, data)

    def reply(self, data):
        self.loop.call_later(self.server.delay, lambda: self._incoming.append(data))

    def recv(self, _size):
        if not self._incoming:
            raise BlockingIOError
        return self._incoming.popleft()

    def close(self):
        assert self.fd not in self.loop.readers and self.fd not in self.loop.writers
        if self.loop.sockets.pop(self.fd, None) and self.server:
            self.server.open.discard(self)


class Java:
    """Answers a status and a ping, each after `delay`."""

    def __init__(self, delay=0.01):
        self.delay, self.open, self.accepted_at, self.most_open = delay, set(), [], 0

    def accept(self, sock):
        self.open.add(sock)
        self.most_open = max(self.most_open, len(self.open))
        self.accepted_at.append(sock.loop.time)

    def receive(self, sock, data):
        sock.reply(data if is_ping(data) else wire.response())


class Silent(Java):
    def receive(self, sock, data):
        pass


class HangsUp(Java):
    def receive(self, sock, data):
        sock.reply(b"")


class Router(Java):
    """Hangs up on the host name `unknown`."""

    def receive(self, sock, data):
        if b"unknown" in data or data[0] == 0xFE:
            sock.reply(b"")
        else:
            super().receive(sock, data)


class Throttled(Java):
    """BungeeCord's rule: `limit` connections in four seconds, less those that ended with a ping.

    In its older form, `renews`, each connection starts the four seconds again. Until `up_at` it is
    starting, and hangs up on everyone.
    """

    def __init__(self, limit=3, renews=False, seconds=4, up_at=0):
        super().__init__()
        self.limit, self.renews, self.seconds, self.up_at = limit, renews, seconds, up_at
        self.count, self.expires_at, self.dropped = 0, 0, set()

    def accept(self, sock):
        super().accept(sock)
        if sock.loop.time >= self.expires_at:
            self.count = 0
        if self.renews or sock.loop.time >= self.expires_at:
            self.expires_at = sock.loop.time + self.seconds
        self.count += 1
        if self.count > self.limit or sock.loop.time < self.up_at:
            self.dropped.add(sock)

    def receive(self, sock, data):
        if sock in self.dropped:
            sock.reply(b"")
        else:
            self.count -= is_ping(data)
            super().receive(sock, data)


def is_ping(data):
    return data[:2] == b"\x09\x01"
