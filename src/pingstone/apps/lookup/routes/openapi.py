"""`/openapi.json`, which describes our own routes. The schemas come from the library's types."""

from functools import cache
from typing import Any, get_type_hints

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pingstone._common.options import EDITIONS
from pingstone._common.version import __version__
from pingstone.apps.lookup.questions import LONGEST_ADDRESS
from pingstone.apps.lookup.responses import JSON, encode_json, unchanging
from pingstone.apps.lookup.routes.v1 import LONGEST_NAME
from pingstone.doctor import Diagnosis
from pingstone.drawing.cards import MAX_SCALE
from pingstone.report import FIELDS, Report

_PARAMETERS: dict[str, tuple[str, dict[str, Any]]] = {
    "address": (
        "`host`, `host:port` or `[IPv6]:port`, percent-encoded.",
        {"type": "string", "maxLength": LONGEST_ADDRESS, "examples": ["mc.example.org"]},
    ),
    "edition": ("What to look for.", {"type": "string", "enum": EDITIONS, "default": "auto"}),
    "query": (
        "Add Query's full player list, plugins and map.",
        {"type": "boolean", "default": False},
    ),
    "timeout": (
        "Seconds to wait, rounded down. It is at least 0.5, and at most the service's own.",
        {"type": "number"},
    ),
    "name": ("The title, in place of the address.", {"type": "string", "maxLength": LONGEST_NAME}),
    "scale": (
        "The picture is 305 by 36 times this.",
        {"type": "integer", "minimum": 1, "maximum": MAX_SCALE, "default": 2},
    ),
    "players": ("Add a panel with who is on.", {"type": "boolean", "default": False}),
}
_ERRORS = {
    "400": "The address or a parameter is malformed.",
    "429": "The caller is over the rate limit. `Retry-After` gives the seconds to wait.",
    "503": "The service could not make the check, which says nothing of the server.",
}


async def openapi(request: Request) -> Response:
    return unchanging(request, JSON, _document())


@cache
def _document() -> bytes:
    (report, diagnosis), schemas = msgspec.json.schema_components(
        (_report_as_sent(), Diagnosis), ref_template="#/components/schemas/{name}"
    )
    of_check = ("address", "edition", "query", "timeout")
    operations = [
        _operation("check", "The report on a server", of_check, "application/json", report),
        _operation(
            "doctor",
            "Why a server shows offline, and what to do",
            ("address", "edition", "timeout"),
            "application/json",
            diagnosis,
        ),
        _operation(
            "card",
            "The server as the game lists it",
            (*of_check, "name", "scale", "players"),
            "image/png",
            {},
        ),
        _operation("badge", "A badge to embed", (*of_check, "name"), "image/svg+xml", {}),
    ]
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "pingstone",
            "version": __version__,
            "description": "Is that Minecraft server up, who is on it, and why is it down?",
        },
        # A relative address holds under any prefix that a reverse proxy gives the service.
        "servers": [{"url": "."}],
        "paths": {f"/v1/{each['operationId']}/{{address}}": {"get": each} for each in operations},
        "components": {"schemas": schemas},
    }
    return encode_json(document)


def _report_as_sent() -> type:
    """A struct with exactly the keys of a report's JSON."""
    hints = get_type_hints(Report) | {"motd_legacy": str | None, "motd_html": str | None}
    return msgspec.defstruct("Report", [(name, hints[name]) for name in FIELDS])


def _operation(
    name: str, summary: str, parameters: tuple[str, ...], media_type: str, schema: dict[str, Any]
) -> dict[str, Any]:
    responses: dict[str, Any] = {
        "200": {
            "description": "The answer, whether the server is online or not.",
            "content": {media_type: {"schema": schema}},
        },
        "304": {"description": "`If-None-Match` names this answer's `ETag`."},
    }
    for status, description in _ERRORS.items():
        text = {"text/plain": {"schema": {"type": "string"}}}
        responses[status] = {"description": description, "content": text}
    return {
        "operationId": name,
        "summary": summary,
        "parameters": [_parameter(each) for each in parameters],
        "responses": responses,
    }


def _parameter(name: str) -> dict[str, Any]:
    description, schema = _PARAMETERS[name]
    is_in_path = name == "address"
    return {
        "name": name,
        "in": "path" if is_in_path else "query",
        "required": is_in_path,
        "description": description,
        "schema": schema,
    }


ROUTES = [Route("/openapi.json", openapi)]
