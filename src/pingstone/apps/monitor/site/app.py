"""Builds the monitor's web application from its routes. The service calls `build_app`."""

from collections.abc import Callable
from contextlib import suppress

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from pingstone.apps.monitor.checking.recorder import Recorder
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.site import api, pages
from pingstone.apps.monitor.site.metrics import CONTENT_TYPE, monitor_metrics
from pingstone.apps.monitor.site.probe import Prober
from pingstone.apps.monitor.site.snapshot import MonitorView, Snapshot
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.web.assets import static_route
from pingstone.apps.web.errors import error_handlers

SnapshotHandler = Callable[[Request, Snapshot], Response]

_PROGRAM_PATHS = ("/api/", "/health", "/metrics", "/probe")


def build_app(config: MonitorConfig, recorder: Recorder | None, *, public: bool) -> Starlette:
    """The public site or the private one. Without a recorder, the site is only a prober."""
    monitor = MonitorView(recorder, public=public) if recorder else None

    def metrics(_: Request) -> Response:
        return Response(monitor_metrics(monitor), media_type=CONTENT_TYPE)

    # This one runs on the event loop, so that it answers while every thread is busy with a page.
    async def health(_: Request) -> Response:
        return _health(monitor)

    routes: list[BaseRoute] = [
        Route("/metrics", metrics),
        Route("/health", health),
        static_route(__package__),
    ]
    # Beside a private site, the public one has no need to check whatever a visitor names.
    if config.probe and public == config.public:
        prober = Prober(config.options, config.probe_private, public)
        routes.append(Route("/probe", prober.probe))
    if monitor:
        views: dict[str, SnapshotHandler] = {**pages.ROUTES, **api.ROUTES}
        routes += [_snapshot_route(path, view, monitor) for path, view in views.items()]
        routes.append(_badge_route(monitor))
    else:
        routes.append(Route("/", PlainTextResponse("A pingstone prober: /probe?target=ADDRESS\n")))

    templates = pages.dashboard_pages(config, public=public)
    app = Starlette(routes=routes, exception_handlers=error_handlers(templates, _PROGRAM_PATHS))
    app.state.pages = templates
    return app


def _snapshot_route(path: str, view: SnapshotHandler, monitor: MonitorView) -> Route:
    def endpoint(request: Request) -> Response:
        try:
            with monitor.snapshot() as snapshot:
                return view(request, snapshot)
        except DatabaseError:
            raise _unavailable(monitor) from None

    return Route(path, endpoint)


def _badge_route(monitor: MonitorView) -> Route:
    """A badge needs no database, so it stays right while that fails."""

    def endpoint(request: Request) -> Response:
        shown_id = request.path_params["id"]
        row = monitor.board().find(shown_id)
        if row is None:
            # Only the database knows whether the server was merged into another.
            with suppress(DatabaseError), monitor.snapshot() as snapshot:
                entry = snapshot.entry(shown_id)
                row = entry.row if entry else None
        return api.badge(row)

    return Route("/api/servers/{id}/badge.svg", endpoint)


def _unavailable(monitor: MonitorView) -> HTTPException:
    """Gives the monitor's troubles as the reason, since the database's own error names its file."""
    reasons = [trouble.message.rstrip(".") for trouble in monitor.troubles()]
    message = "; ".join(["the monitor cannot read its database", *reasons])
    # `Refresh` has a browser try again by itself.
    return HTTPException(503, message, {"Retry-After": "5", "Refresh": "5"})


def _health(monitor: MonitorView | None) -> Response:
    """The status is 200 even in trouble, because a restart would mend neither a disk nor a link."""
    troubles = monitor.troubles() if monitor else []
    notes = monitor.list_notes() if monitor else ()
    return api.json_response(
        {
            "healthy": not troubles,
            "storage_healthy": monitor.storage_works if monitor else None,
            "troubles": troubles,
            "list_problems": len(notes),
        }
    )
