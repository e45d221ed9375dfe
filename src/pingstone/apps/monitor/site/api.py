"""The routes under `/api`: JSON, downloads, icons and badges."""

from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from pingstone.apps.monitor.board import WORDS, Row
from pingstone.apps.monitor.site import parameters
from pingstone.apps.monitor.site.comparison import compared
from pingstone.apps.monitor.site.parameters import Paging
from pingstone.apps.monitor.site.snapshot import ShownEntry, Snapshot
from pingstone.apps.monitor.storage.export import MEDIA_TYPES
from pingstone.text import safe_json

_PER_PAGE = 100
_STATES = {True: "up", False: "down", None: "unknown"}


def servers(request: Request, snapshot: Snapshot) -> Response:
    paging = parameters.paging(request, _PER_PAGE)
    entries, paging = parameters.page(request, snapshot, paging)
    described = [_describe(entry, snapshot) for entry in entries]
    return json_response({"servers": described, **_page_fields(paging)})


def server(request: Request, snapshot: Snapshot) -> Response:
    return json_response(_describe(parameters.entry(request, snapshot), snapshot))


def history(request: Request, snapshot: Snapshot) -> Response:
    entry = parameters.entry(request, snapshot)
    _, span = parameters.span(request, snapshot, [entry], default="hour")
    points = snapshot.history(entry, span)
    return json_response({"points": points, "from": span.start, "to": span.end, "step": span.step})


def outages(request: Request, snapshot: Snapshot) -> Response:
    entry = parameters.entry(request, snapshot)
    paging = parameters.paging(request, _PER_PAGE, snapshot.outage_count(entry))
    found = snapshot.outages(entry, paging.size, paging.offset)
    return json_response({"outages": found, **_page_fields(paging)})


def compare(request: Request, snapshot: Snapshot) -> Response:
    chosen = compared(request, snapshot)
    comparison = chosen.history
    described = [
        {
            "id": series.entry.id,
            "name": series.entry.row.title,
            "color": chosen.colors[series.entry.id],
            "players_online": series.means,
            "players_peak": series.peaks,
            "players_record": series.entry.record_players,
        }
        for series in comparison.series
    ]
    axis = {"times": comparison.times, "step": comparison.step}
    total = {"total": comparison.total, "total_lacks": comparison.missing}
    return json_response({**axis, "servers": described, **total})


def export(request: Request, snapshot: Snapshot) -> Response:
    entries: list[ShownEntry] | None
    if "id" in request.path_params:
        entries = [parameters.entry(request, snapshot)]
        file_stem = f"history-{entries[0].id}"
    else:
        entries, file_stem = parameters.shown_entries(request, snapshot), "history"
    file_format = parameters.choice(request, "format", MEDIA_TYPES)
    range_name, span = parameters.span(request, snapshot, entries or [], default="all")
    rows = None if entries is None else [entry.row for entry in entries]
    return StreamingResponse(
        snapshot.monitor.export(range_name, span, file_format, rows),
        media_type=MEDIA_TYPES[file_format],
        headers={"Content-Disposition": f'attachment; filename="{file_stem}.{file_format}"'},
    )


def icon(request: Request, snapshot: Snapshot) -> Response:
    png = snapshot.icon(parameters.entry(request, snapshot).row)
    if png is None:
        raise HTTPException(404, "this server has no icon")
    return Response(png, media_type="image/png", headers={"Cache-Control": "max-age=3600"})


def badge(row: Row | None) -> Response:
    """An unknown id is a 200 too, because forums' image proxies show nothing for an error."""
    # This loads Pillow, which is 10 MB that a monitor whose badges nobody asks for can spare.
    from pingstone import drawing

    label, status, players = (row.title, row.status, row.players) if row else ("server", None, None)
    match status:
        case "waking":
            svg = drawing.badge(label, "sleeping", message=WORDS[status])
        case "elsewhere" | "unknown":
            svg = drawing.badge(label, None, message=WORDS[status])
        case _:
            svg = drawing.badge(label, status, players)
    return Response(svg, media_type="image/svg+xml", headers={"Cache-Control": "max-age=30"})


def json_response(value: object) -> Response:
    headers = {"Cache-Control": "no-store"}
    return Response(safe_json(value), media_type="application/json", headers=headers)


def _describe(entry: ShownEntry, snapshot: Snapshot) -> dict[str, Any]:
    row, day = entry.row, snapshot.summary(entry, "day")
    return {
        "id": entry.id,
        **entry.report,
        "state": _STATES[entry.report["online"]],
        "status": row.status,
        "checked_at": entry.memory.checked_at,
        "uptime": day.uptime,
        "players_peak": day.players_peak,
        "players_record": entry.record_players,
        "group": row.group,
        "in_maintenance_window": row.in_window,
        "behind": row.proxies[0].id if row.proxies else None,
        "join": row.join,
        "note": row.note,
    }


def _page_fields(paging: Paging) -> dict[str, int]:
    return {"total": paging.total, "page": paging.number, "pages": paging.last}


ROUTES = {
    "/api/servers": servers,
    "/api/servers/{id}": server,
    "/api/servers/{id}/history": history,
    "/api/servers/{id}/outages": outages,
    "/api/servers/{id}/export": export,
    "/api/servers/{id}/icon.png": icon,
    "/api/compare": compare,
    "/api/export": export,
}
