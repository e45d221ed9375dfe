"""What the API and the pages share: opening the archive, and reading a request."""

from collections.abc import Callable, Collection

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pingstone.monitor.checking.recorder import Recorder
from pingstone.monitor.storage.reader import SORTS, Entry, HistoryReader

View = Callable[[Request, HistoryReader], Response]

_LARGEST_PAGE = 500


class Page(msgspec.Struct, frozen=True):
    entries: list[Entry]
    total: int
    number: int
    size: int
    search: str
    sort: str

    @property
    def last(self) -> int:
        return max(1, -(-self.total // self.size))


def route(path: str, view: View, recorder: Recorder) -> Route:
    def endpoint(request: Request) -> Response:
        with HistoryReader.open(recorder.path, recorder.stale_before()) as archive:
            return view(request, archive)

    return Route(path, endpoint)


def requested_page(request: Request, archive: HistoryReader, default_size: int) -> Page:
    number = _number(request, "page", 1, 10**6)
    size = _number(request, "per_page", default_size, _LARGEST_PAGE)
    search, sort = (
        request.query_params.get("search", "").strip()[:200],
        choice(request, "sort", SORTS),
    )
    return Page(*archive.page(search, sort, size, (number - 1) * size), number, size, search, sort)


def requested_entry(request: Request, archive: HistoryReader) -> Entry:
    if entry := archive.entry(request.path_params["id"]):
        return entry
    raise HTTPException(404, "no server in the list has this id")


def choice(request: Request, name: str, choices: Collection[str]) -> str:
    """The first choice is the default."""
    value = request.query_params.get(name) or next(iter(choices))
    if value not in choices:
        raise HTTPException(400, f"{name} must be one of {', '.join(choices)}")
    return value


def _number(request: Request, name: str, default: int, highest: int) -> int:
    text = request.query_params.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 9 and 1 <= int(text) <= highest):
        raise HTTPException(400, f"{name} must be a number from 1 to {highest}")
    return int(text)
