"""Our own routes: the report, the doctor's findings, the card and the badge."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pingstone import drawing
from pingstone._common.options import EDITIONS, EditionChoice
from pingstone.apps.lookup.cache import Answer
from pingstone.apps.lookup.questions import (
    Question,
    parameter,
    read_address,
    read_choice,
    read_switch,
)
from pingstone.apps.lookup.responses import (
    JSON,
    PNG,
    View,
    encode_json,
    examination_in,
    renderer_of,
    report_in,
)
from pingstone.apps.lookup.routes import pictures
from pingstone.drawing.cards import MAX_SCALE

LONGEST_NAME = 100

_SCALES = [str(scale) for scale in range(1, MAX_SCALE + 1)]


async def check(request: Request) -> Response:
    return await _respond(request, _REPORT)


async def doctor(request: Request) -> Response:
    asked = read_question(request, request.path_params["address"])
    question = Question(asked.address, asked.edition, kind="doctor")
    return await renderer_of(request).respond(request, question, _DIAGNOSIS)


async def card(request: Request) -> Response:
    scale = int(read_choice(request, "scale", _SCALES, "2"))
    players = read_switch(request, "players", False)
    return await _respond(request, card_view(_read_name(request), scale, players))


async def badge(request: Request) -> Response:
    return await _respond(request, badge_view(_read_name(request)))


def read_question(request: Request, typed: str) -> Question:
    """The check that an address and the parameters `edition` and `query` ask for."""
    edition: EditionChoice = read_choice(request, "edition", EDITIONS, "auto")
    return Question(read_address(typed, edition), edition, read_switch(request, "query", False))


async def _respond(request: Request, view: View) -> Response:
    question = read_question(request, request.path_params["address"])
    return await renderer_of(request).respond(request, question, view)


def _read_name(request: Request) -> str | None:
    name = parameter(request, "name")
    if name and len(name) > LONGEST_NAME:
        raise HTTPException(400, f"name must be at most {LONGEST_NAME} characters")
    return name or None


def _report(answer: Answer) -> bytes:
    return report_in(answer).to_json().encode()


def _diagnosis(answer: Answer) -> bytes:
    return encode_json(examination_in(answer).diagnosis.to_dict())


def _card(answer: Answer, name: str | None, scale: int, players: bool) -> bytes:
    return drawing.card(pictures.report_to_draw(answer), name=name, scale=scale, players=players)


def _badge(answer: Answer, name: str | None) -> bytes:
    report = pictures.report_to_draw(answer)
    return drawing.badge(name or report.address, report.condition, report.players_online).encode()


def card_view(name: str | None = None, scale: int = 2, players: bool = False) -> View:
    return View(PNG, _card, (name, scale, players))


def badge_view(name: str | None = None) -> View:
    return View(b"image/svg+xml", _badge, (name,))


_REPORT = View(JSON, _report)
_DIAGNOSIS = View(JSON, _diagnosis)

ROUTES = [
    Route("/v1/check/{address:path}", check),
    Route("/v1/card/{address:path}", card),
    Route("/v1/badge/{address:path}", badge),
    Route("/v1/doctor/{address:path}", doctor),
]
