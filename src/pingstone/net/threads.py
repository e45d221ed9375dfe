"""Runs the few calls that can only block, on a bounded number of daemon threads.

We do not use an executor, because `getaddrinfo` cannot be cancelled, and the interpreter waits for
an executor's threads before it exits.
"""

import errno
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from pingstone.net.loop import Loop

_MOST_THREADS = 64


class _Pool:
    """Starts a thread for each job up to the limit. A thread ends when no job is waiting."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._jobs: deque[Callable[[], None]] = deque()
        self.threads = 0

    def submit(self, job: Callable[[], None]) -> None:
        with self._lock:
            if self.threads < _MOST_THREADS:
                try:
                    threading.Thread(target=self._work, name="pingstone", daemon=True).start()
                except RuntimeError as error:
                    raise OSError(errno.EAGAIN, str(error)) from None
                self.threads += 1
            self._jobs.append(job)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._jobs:
                    self.threads -= 1
                    return
                job = self._jobs.popleft()
            job()


_pool = _Pool()
_trust_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)
    os.register_at_fork(
        before=_trust_lock.acquire,
        after_in_parent=_trust_lock.release,
        after_in_child=_trust_lock.release,
    )


def has_spare() -> bool:
    """Whether enough threads are free for work that we could do without."""
    return _pool.threads < _MOST_THREADS // 2


def run(call: Callable[[], object], loop: Loop, deliver: Callable[[object], None]) -> None:
    """Have `loop` deliver what `call` returns, or the `OSError` that it raises."""

    def job() -> None:
        try:
            outcome = call()
        except OSError as error:
            outcome = error
        with suppress(RuntimeError):  # The loop has closed meanwhile.
            loop.call_soon_threadsafe(partial(deliver, outcome))

    _pool.submit(job)


def load_trust() -> object:
    """An `ssl.SSLContext` with the system's certificates."""
    with _trust_lock:  # Otherwise each check that is waiting for it would make its own.
        return _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _trust(*_locations: str | None) -> object:
    """Reading the certificates takes tens of milliseconds, so it is done once for each place."""
    import ssl

    return ssl.create_default_context()
