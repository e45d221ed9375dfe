"""Turns a question into an HTTP response, and does the rendering in turns."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b
from time import monotonic
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from pingstone.apps.lookup.cache import Answer, AnswerCache, Rendering
from pingstone.apps.lookup.outcomes import Examination
from pingstone.apps.lookup.questions import Question, read_max_age, read_timeout
from pingstone.report import Report
from pingstone.text import safe_json

JSON = b"application/json"
PNG = b"image/png"

_LARGEST_QUICK_OUTCOME = 16_000
_HOUR = 3600

T = TypeVar("T")


class View(msgspec.Struct, frozen=True):
    """One way of showing an answer. Equal views of an answer are rendered only once."""

    media_type: bytes
    render: Callable[..., bytes]
    """Takes the `Answer` and then the `arguments`, and gives the body."""
    arguments: tuple[Hashable, ...] = ()


class Renderer:
    """Answers the routes' questions from the cache, and renders each view of an answer once."""

    def __init__(self, cache: AnswerCache, longest_timeout: float) -> None:
        self._cache = cache
        self._longest_timeout = longest_timeout
        # One thread is enough, since drawing holds the interpreter's lock for most of its time.
        self._thread = ThreadPoolExecutor(1, "pingstone-render")
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    async def respond(
        self, request: Request, question: Question, view: View, *, conditional: bool = True
    ) -> "CachedResponse":
        """Unless `conditional` is off, a caller who has this body already gets a 304."""
        timeout = read_timeout(request, self._longest_timeout)
        newer_than = monotonic() - read_max_age(request)
        answer, is_hit = await self._cache.answer(question, timeout, request["caller"], newer_than)
        rendering = answer.renderings.get(view) or await self.render(request, answer, view)
        seconds_left = self._cache.seconds_left(answer)
        is_known = conditional and _has_already(request, rendering)
        return CachedResponse(view.media_type, rendering, seconds_left, is_hit, is_known)

    async def render(self, request: Request, answer: Answer, view: View) -> Rendering:
        def render_once() -> Rendering:
            # It may have been made for someone else while this waited for its turn.
            return answer.renderings.get(view) or _rendering_of(
                view.render(answer, *view.arguments)
            )

        # Pictures and large replies take milliseconds, for which cached answers must not wait.
        is_quick = view.media_type != PNG and len(answer.pickled) <= _LARGEST_QUICK_OUTCOME
        rendering = render_once() if is_quick else await self.in_turn(request, render_once)
        self._cache.add_rendering(answer, view, rendering)
        return rendering

    async def in_turn(self, request: Request, work: Callable[[], T]) -> T:
        """Do `work` on the thread. Its queue holds one piece for each caller: they alternate."""
        async with self._turns.setdefault(request["caller"], asyncio.Lock()):
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)


class CachedResponse(Response):
    """A rendering with the headers that let browsers and proxies reuse it, or else a 304."""

    def __init__(
        self,
        media_type: bytes,
        rendering: Rendering,
        seconds_left: int,
        is_hit: bool,
        is_known: bool,
    ) -> None:
        # The base class would encode and inspect the headers, on our most frequent path.
        self.background = None
        self.is_hit = is_hit
        self.raw_headers = [
            (b"cache-control", b"public, max-age=%d" % seconds_left),
            (b"etag", rendering.etag),
            (b"x-cache-hit", b"true" if is_hit else b"false"),
        ]
        if is_hit:
            self.raw_headers.append((b"x-cache-time-remaining", b"%d" % seconds_left))
        if is_known:
            self.status_code = 304
            self.body = b""
        else:
            self.status_code = 200
            self.body = rendering.body
            self.raw_headers.append((b"content-type", media_type))
            self.raw_headers.append((b"content-length", b"%d" % len(rendering.body)))


def unchanging(request: Request, media_type: bytes, body: bytes) -> Response:
    """The response for a body that changes only when pingstone is upgraded."""
    rendering = _rendering_of(body)
    return CachedResponse(media_type, rendering, _HOUR, False, _has_already(request, rendering))


def report_in(answer: Answer) -> Report:
    report = answer.outcome()
    assert isinstance(report, Report)
    return report


def examination_in(answer: Answer) -> Examination:
    examination = answer.outcome()
    assert isinstance(examination, Examination)
    return examination


def encode_json(value: object) -> bytes:
    return safe_json(value).encode()


def renderer_of(request: Request) -> Renderer:
    renderer: Renderer = request.app.state.renderer
    return renderer


def _rendering_of(body: bytes) -> Rendering:
    # The tag is weak because one route's body says whether it came from the cache.
    return Rendering(body, b'W/"%s"' % blake2b(body, digest_size=12).hexdigest().encode())


def _has_already(request: Request, rendering: Rendering) -> bool:
    """Whether `If-None-Match` names this body, by the weak comparison of RFC 9110."""
    for name, value in request.scope["headers"]:
        if name == b"if-none-match":
            tags = {tag.strip().removeprefix(b"W/") for tag in value.split(b",")}
            if b"*" in tags or rendering.etag.removeprefix(b"W/") in tags:
                return True
    return False
