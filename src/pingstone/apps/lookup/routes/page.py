"""The page at `/`, where a person types an address and sees the server or why it is down.

A page shows one moment. Its verdict is a few seconds old at most, the doctor's report is newer
and agrees with it, and the pictures are drawn from that verdict and sent inside the page.
"""

from base64 import b64encode
from functools import partial
from math import ceil
from time import monotonic
from typing import Any
from urllib.parse import quote, urlencode

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pingstone.apps.lookup.cache import Answer, AnswerCache
from pingstone.apps.lookup.config import LookupConfig
from pingstone.apps.lookup.outcomes import UnavailableError
from pingstone.apps.lookup.questions import (
    LONGEST_ADDRESS,
    Question,
    in_own_script,
    likely_address,
    read_switch,
)
from pingstone.apps.lookup.responses import View, examination_in, renderer_of, report_in
from pingstone.apps.lookup.routes import pictures, v1
from pingstone.apps.lookup.routes.reports import has_query
from pingstone.apps.web.templating import Pages
from pingstone.doctor import Diagnosis
from pingstone.report import Report

PAGES = Pages("pingstone.apps.lookup", title="Server look-up", longest_address=LONGEST_ADDRESS)

# A frozen server sits out five of the doctor's probes, and a person is waiting. The check before
# them has already given it the whole timeout.
_DOCTOR_TIMEOUT = 2.0
_PICTURES = {"icon": pictures.ICON, "card": v1.card_view(), "badge": v1.badge_view()}
# The doctor tries every place that a name leads to, and a check may have met only the dead one.
_PARTLY_DEAD = ("srv-target-dead", "srv-target-invalid", "address-dead")
_UNSTEADY = "the server keeps giving different answers. It may be restarting or overloaded"


async def page(request: Request) -> Response:
    values = _form(request)
    if not values["typed"]:
        return PAGES.render(request, "lookup.html", **values)
    question = v1.read_question(request, request.query_params["address"].strip())
    wants_doctor = read_switch(request, "doctor", False)
    config: LookupConfig = request.app.state.config
    answer = await _ask(request, question, config.timeout, monotonic() - config.recheck)
    try:
        # If the doctor disagrees, the server has probably just started or stopped.
        for _ in range(2):
            if not _needs_doctor(answer, wants_doctor):
                break
            found = await _ask_doctor(request, answer)
            if _agree(report_in(answer), examination_in(found).diagnosis):
                values["examination"] = examination_in(found)
                break
            answer = await _ask(request, question, config.timeout, found.made_at)
        else:
            values["doctor_problem"] = _UNSTEADY
    except UnavailableError as error:
        values["doctor_problem"] = f"{error.detail}. Try again in {error.retry_after} s"
    report = report_in(answer)
    values |= {
        "report": report,
        "is_forbidden": _is_forbidden(report),
        "title": in_own_script(question.address, question),
        "readable": partial(in_own_script, question=question),
        "pictures": {
            key: await _data_uri(request, answer, view) for key, view in _PICTURES.items()
        },
        "links": _links(values["base"], question, wants_doctor),
        "age": int(monotonic() - answer.made_at),
        "recheck_seconds": ceil(min(config.recheck, config.cache)),
    }
    render = partial(PAGES.render, request, "lookup.html", **values)
    return await renderer_of(request).in_turn(request, render)


def with_problem(request: Request, error: HTTPException) -> Response:
    """The form as it was sent, so that it can be corrected or sent again, and what went wrong."""
    values = _form(request)
    suggestion = likely_address(values["typed"]) if error.status_code == 400 else None
    values |= {
        "problem": error,
        "retry_after": (error.headers or {}).get("Retry-After"),
        "suggestion": None if suggestion == values["typed"] else suggestion,
        "suggested_link": "?" + urlencode({**request.query_params, "address": suggestion}),
    }
    response = PAGES.render(request, "lookup.html", status=error.status_code, **values)
    response.headers.update(error.headers or {})
    return response


def _form(request: Request) -> dict[str, Any]:
    given = request.query_params
    return {
        "base": str(request.base_url),
        "typed": given.get("address", "").strip()[:LONGEST_ADDRESS],
        "edition": given.get("edition", "auto").lower(),
        "query": given.get("query", "false").lower() not in ("false", "0"),
        **dict.fromkeys(("problem", "report", "examination", "doctor_problem")),
    }


async def _ask(request: Request, question: Question, timeout: float, newer_than: float) -> Answer:
    cache: AnswerCache = request.app.state.cache
    answer, _ = await cache.answer(question, timeout, request["caller"], newer_than)
    return answer


def _needs_doctor(answer: Answer, is_wanted: bool) -> bool:
    report = report_in(answer)
    # It is no fault to have Query turned off, or to be a Bedrock server, but each adds a warning.
    harmless = int(answer.question.query and not has_query(report))
    harmless += answer.question.edition == "auto" and report.edition == "bedrock"
    seems_wrong = not report.online or len(report.warnings) > harmless
    return (is_wanted or seems_wrong) and not _is_forbidden(report)


def _is_forbidden(report: Report) -> bool:
    return report.error is not None and report.error.kind == "forbidden"


async def _ask_doctor(request: Request, answer: Answer) -> Answer:
    timeout: float = request.app.state.config.timeout
    report = report_in(answer)
    # The doctor of `auto` would begin with Java's failure, which is no fault in a Bedrock server.
    edition = "bedrock" if report.edition == "bedrock" else answer.question.edition
    question = replace(answer.question, edition=edition, query=False, kind="doctor")
    patience = timeout if report.via else min(timeout, _DOCTOR_TIMEOUT)
    return await _ask(request, question, patience, answer.made_at)


def _agree(report: Report, diagnosis: Diagnosis) -> bool:
    """Whether the two can be about the same state of the server."""
    if diagnosis.condition == report.condition:
        return True
    codes = {finding.code for finding in diagnosis.findings}
    if report.online:
        return report.via == "query" and "status-disabled" in codes
    return not codes.isdisjoint(_PARTLY_DEAD)


async def _data_uri(request: Request, answer: Answer, view: View) -> str:
    rendering = await renderer_of(request).render(request, answer, view)
    return f"data:{view.media_type.decode()};base64,{b64encode(rendering.body).decode()}"


def _links(base: str, question: Question, wants_doctor: bool) -> dict[str, str]:
    """The addresses that the page offers. Those of the page itself are relative."""
    options: dict[str, str] = {} if question.edition == "auto" else {"edition": question.edition}
    if question.query:
        options["query"] = "true"
    path = quote(question.address, safe=":") + (f"?{urlencode(options)}" if options else "")
    address = in_own_script(question.address, question)
    plain = "?" + urlencode({"address": address, **options}, safe=":")
    doctor = f"{plain}&doctor=true"
    return {
        "plain": plain,
        "doctor": doctor,
        "again": doctor if wants_doctor else plain,
        "card": f"{base}v1/card/{path}",
        "badge": f"{base}v1/badge/{path}",
        "json": f"{base}v1/check/{path}",
    }


ROUTES = [Route("/", page)]
