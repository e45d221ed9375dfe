"""Puts the look-up service together, and serves it. `pingstone api` calls `run`."""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pingstone._common.callers import caller_of
from pingstone._common.connections import most_busy
from pingstone.apps.lookup.cache import AnswerCache
from pingstone.apps.lookup.checker import Checker
from pingstone.apps.lookup.config import LookupConfig
from pingstone.apps.lookup.limits import MinuteCounter
from pingstone.apps.lookup.responses import Renderer
from pingstone.apps.lookup.routes import mcsrvstat, mcstatus_io, openapi, operations, page, v1
from pingstone.apps.web import serving
from pingstone.apps.web.assets import static_route
from pingstone.apps.web.connection import ClientLimits
from pingstone.apps.web.errors import error_handlers
from pingstone.net.sockets import descriptor_limit

logger = logging.getLogger("pingstone")

HEADERS = (
    *serving.HEADERS,
    # Nothing here depends on who asks, so any site's scripts may read every response.
    ("Access-Control-Allow-Origin", "*"),
    ("Access-Control-Expose-Headers", "ETag, Retry-After, X-Cache-Hit, X-Cache-Time-Remaining"),
)

_PREFLIGHT = Response(
    status_code=204,
    headers={
        "Access-Control-Allow-Methods": "GET, HEAD",
        # The wildcard does not cover Authorization, which mcstatus.io's callers may send.
        "Access-Control-Allow-Headers": "*, Authorization",
        "Access-Control-Max-Age": "86400",
    },
)
_UNCOUNTED_PATHS = ("/health", "/metrics", "/static/")
_MOST_CONNECTIONS = 8192
_LONGEST_IP = 64

OnError = Callable[[Request, HTTPException], Response]


async def run(config: LookupConfig, listener: socket.socket, stop: asyncio.Event) -> None:
    """Serve on a listening socket until `stop` is set."""
    # A quarter of the descriptors go to connections. A check in flight holds one of those and up
    # to three of its own, and a third of the requests are left for answers from the cache.
    connections = min(_MOST_CONNECTIONS, descriptor_limit() // 4)
    concurrency = max(1, min(config.concurrency, most_busy(connections) * 2 // 3))
    if concurrency < config.concurrency:
        logger.info("the limit on open files allows %d checks in flight", concurrency)
    with closing(Checker(config, concurrency)) as checker:
        cache = AnswerCache(
            checker.find_out,
            seconds=config.cache,
            max_bytes=config.cache_size * 2**20,
            max_in_flight=checker.concurrency,
        )
        with closing(Renderer(cache, config.timeout)) as renderer:
            try:
                await serving.serve(
                    build_app(config, checker, cache, renderer),
                    listener,
                    stop,
                    headers=HEADERS,
                    connection_limit=connections,
                    client_limits=ClientLimits(most_unread=config.most_unread),
                    trusted_proxies=config.trusted_proxies,
                )
            finally:
                cache.cancel_checks()


def build_app(
    config: LookupConfig, checker: Checker, cache: AnswerCache, renderer: Renderer
) -> ASGIApp:
    refusals = Counter(dict.fromkeys((400, 429, 503), 0))
    handlers: dict[Any, Any] = error_handlers(page.PAGES)
    show_error: OnError = handlers[HTTPException]

    def on_error(request: Request, error: HTTPException) -> Response:
        refusals[error.status_code] += 1
        show = page.with_problem if request.scope["path"] == "/" else show_error
        response = show(request, error)
        response.headers["Cache-Control"] = "no-store"
        return response

    async def on_raised_error(request: Request, error: HTTPException) -> Response:
        # Starlette would give a plain function a thread, which makes a refusal slow under load.
        return on_error(request, error)

    handlers[HTTPException] = on_raised_error
    families = (v1, mcstatus_io, mcsrvstat, page, openapi, operations)
    routes = [route for family in families for route in family.ROUTES]
    app = Starlette(
        routes=[*routes, static_route("pingstone.apps.lookup")], exception_handlers=handlers
    )
    app.state.config = config
    app.state.checker = checker
    app.state.cache = cache
    app.state.renderer = renderer
    app.state.refusals = refusals
    return _behind_entrance(app, config.rate_limit, on_error)


def _behind_entrance(app: ASGIApp, rate_limit: int, on_error: OnError) -> ASGIApp:
    """Add what comes before any route: the rate limit of each caller, and CORS's preflight."""
    requests = MinuteCounter()

    async def entrance(scope: Scope, receive: Receive, send: Send) -> None:
        # Behind a trusted proxy the address comes from a header, so its length is not a given.
        scope["caller"] = caller_of(scope["client"][0][:_LONGEST_IP] if scope["client"] else "")
        is_counted = rate_limit and not scope["path"].startswith(_UNCOUNTED_PATHS)
        # A refused preflight would hide the 429 and its Retry-After from the page that asks.
        if scope["method"] == "OPTIONS":
            await _PREFLIGHT(scope, receive, send)
        elif is_counted and (wait := requests.admit(scope["caller"], rate_limit)):
            reason = f"you are over the limit of {rate_limit} requests a minute"
            error = HTTPException(429, reason, {"Retry-After": str(wait)})
            await on_error(Request(scope), error)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return entrance
