"""Error responses for both sites: a real page for people, and a line of text for programs."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from pingstone.apps.web.templating import Pages

_HEADINGS = {
    400: "That request cannot be understood",
    404: "There is nothing here",
    429: "Too many requests",
    500: "Something went wrong",
    503: "Not available right now",
}


def error_handlers(
    pages: Pages, program_paths: tuple[str, ...] = ("/",)
) -> dict[Any, Callable[..., Response]]:
    """Starlette's `exception_handlers`.

    A path that starts with one of `program_paths` gets plain text, unless a browser asks for it.
    """
    # The error may be that we are out of descriptors, and no template could be read then.
    for template in ("base.html", "error.html"):
        pages.environment.get_template(template)

    def on_http_error(request: Request, error: HTTPException) -> Response:
        status = error.status_code
        from_browser = "text/html" in request.headers.get("Accept", "")
        if request.scope["path"].startswith(program_paths) and not from_browser:
            return PlainTextResponse(error.detail, status, error.headers)
        phrase = HTTPStatus(status).phrase
        response = pages.render(
            request,
            "error.html",
            status=status,
            code=status,
            heading=_HEADINGS.get(status, phrase),
            detail=None if error.detail == phrase else error.detail,
            retry_after=(error.headers or {}).get("Retry-After"),
        )
        response.headers.update(error.headers or {})
        return response

    def on_crash(request: Request, _: Exception) -> Response:
        # The exception's text may be private, so only the log gets it.
        return on_http_error(request, HTTPException(500))

    return {HTTPException: on_http_error, Exception: on_crash}
