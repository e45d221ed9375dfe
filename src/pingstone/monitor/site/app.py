"""The web application: its routes, and the headers that every response carries."""

from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from pingstone.monitor.checking.recorder import Recorder
from pingstone.monitor.site import api, pages, views
from pingstone.monitor.site.metrics import CONTENT_TYPE, monitor_metrics
from pingstone.monitor.site.probe import Prober

HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
]


class Site(msgspec.Struct, frozen=True):
    title: str
    interval: float
    longest_gap: float
    is_demo: bool


def build_app(
    recorder: Recorder | None, prober: Prober | None, title: str, is_demo: bool
) -> Starlette:
    def metrics(_: Request) -> Response:
        return Response(monitor_metrics(recorder), media_type=CONTENT_TYPE)

    async def health(_: Request) -> Response:
        # 200 even so: checks and metrics still work, and a restart would not empty the disk.
        return JSONResponse({"storage_healthy": recorder.storage_works if recorder else None})

    routes: list[BaseRoute] = [Route("/metrics", metrics), Route("/health", health)]
    if prober:
        routes.append(Route("/probe", prober.probe))
    if recorder:
        routes += [views.route(*item, recorder) for item in (pages.ROUTES | api.ROUTES).items()]
        routes.append(Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))))
    else:
        routes.append(Route("/", PlainTextResponse("A pingstone prober: /probe?target=ADDRESS\n")))
    app = Starlette(routes=routes)
    if recorder:
        app.state.site = Site(title, recorder.schedule.interval, recorder.longest_gap, is_demo)
    return app
