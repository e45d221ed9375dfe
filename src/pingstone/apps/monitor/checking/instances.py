"""The calls to one `pingstone api` elsewhere, for `SecondOpinions`.

Its answers are untrusted. We read a yes or a no and some times from them, and none of their text.
"""

import logging
import re
import threading
from itertools import count
from math import ceil, inf
from queue import PriorityQueue
from time import monotonic
from urllib.parse import quote, urlsplit

import msgspec

from pingstone._common.version import __version__
from pingstone.apps.monitor.checking.second_opinion import Silence
from pingstone.apps.monitor.http import Response, as_wait, fetch, retry_after, sent_at

logger = logging.getLogger("pingstone")

# A dead server takes up a whole timeout, and this many still use up the usual rate limit.
_CALLS_AT_ONCE = 16
_PAUSE_WITHOUT_RETRY_AFTER = 60.0
_LONGEST_REUSE = 60.0
_BETWEEN_WARNINGS = 3600.0
_PROBLEMS = {0: "cannot be reached", 200: "does not answer as a pingstone api does"}
_MAX_AGE = re.compile(r"\bmax-age=([0-9]+)")


class _Verdict(msgspec.Struct):
    online: bool
    checked_at: float | None = None


class Instance:
    """Asks on threads of its own, and never while it has been told to wait."""

    def __init__(self, url: str) -> None:
        """Raises `ValueError` for a bad URL, without quoting it: it may hold a password."""
        self.url, self.host = url.rstrip("/"), _host_of(url)
        self._questions = PriorityQueue[tuple[float, int, Silence | None]]()
        self._serial = count()
        self._busy_until = self._next_warning = -inf
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._threads = 0

    def close(self) -> None:
        self._closed.set()
        for _ in range(self._threads):
            self._questions.put((-inf, next(self._serial), None))

    def is_busy(self, time: float) -> bool:
        return time < self._busy_until

    def ask(self, silence: Silence) -> None:
        self._enqueue(silence)
        if self._threads < _CALLS_AT_ONCE:
            self._threads += 1
            threading.Thread(target=self._work, name="pingstone-opinion", daemon=True).start()

    def _enqueue(self, silence: Silence) -> None:
        # A new silence goes first, and then whichever has waited longest for a fresh opinion.
        last = silence.opinions.get(self.url)
        self._questions.put((last.checked_at if last else -inf, next(self._serial), silence))

    def _work(self) -> None:
        while (silence := self._questions.get()[2]) and not self._closed.is_set():
            if not silence.is_over and self.is_busy(monotonic()):
                self._enqueue(silence)
                self._closed.wait(self._busy_until - monotonic())
                continue
            if silence.is_over or self._call(silence):
                silence.waits_for.discard(self.url)
            else:
                self._enqueue(silence)

    def _call(self, silence: Silence) -> bool:
        """Ask once. Return False if the question is to be put again after a wait."""
        address, edition, timeout = silence.question
        response = fetch(
            "GET",
            f"{self.url}/v1/check/{quote(address, safe='')}",
            # An answer that it has kept from before the silence would be of no use.
            {"User-Agent": f"pingstone/{__version__}", "Cache-Control": f"max-age={ceil(timeout)}"},
            params={"edition": edition, "timeout": timeout},
            timeout=2 * timeout + 1,
        )
        now, wait = monotonic(), retry_after(response.headers)
        if response.status == 429:
            self._wait_until(now + (wait or _PAUSE_WITHOUT_RETRY_AFTER))
            self._warn("is at its rate limit")
            return False
        if response.status == 503 and wait:
            # This is how it says that it could not check that server.
            self._wait_until(now + wait)
            silence.note(self.url, False, now, now)
        elif verdict := _read_verdict(response):
            age = sent_at(response.headers) - verdict.checked_at if verdict.checked_at else 0
            max_age = _MAX_AGE.search(response.headers.get("Cache-Control", ""))
            kept_for = min(as_wait(max_age and max_age[1]), _LONGEST_REUSE)
            silence.note(self.url, verdict.online, now - as_wait(age), now + kept_for)
        else:
            silence.opinions.pop(self.url, None)
            self._warn(_PROBLEMS.get(response.status, f"answers with status {response.status}"))
        return True

    def _wait_until(self, time: float) -> None:
        with self._lock:
            self._busy_until = max(self._busy_until, time)

    def _warn(self, problem: str) -> None:
        with self._lock:
            if monotonic() >= self._next_warning:
                self._next_warning = monotonic() + _BETWEEN_WARNINGS
                logger.warning("second opinion: %s %s; our own verdicts stand", self.host, problem)


def _host_of(url: str) -> str:
    problem = ValueError("--second-opinion needs the URL of a pingstone api, like https://HOST")
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        raise problem from None
    if not is_usable or not parts.hostname or parts.query or parts.fragment:
        raise problem
    return parts.hostname


def _read_verdict(response: Response) -> _Verdict | None:
    try:
        return msgspec.json.decode(response.body, type=_Verdict) if response.status == 200 else None
    except (ValueError, RecursionError):
        return None
