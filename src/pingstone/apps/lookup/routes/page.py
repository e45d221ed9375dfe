"""The page at `/`, where a person types an address and sees the server or why it is down."""

import asyncio
from html import escape
from typing import Any
from urllib.parse import quote, urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pingstone.apps.lookup.cache import Answer, AnswerCache
from pingstone.apps.lookup.outcomes import UnavailableError
from pingstone.apps.lookup.questions import LONGEST_ADDRESS, Question, read_switch
from pingstone.apps.lookup.responses import examination_in, report_in
from pingstone.apps.lookup.routes.v1 import read_question
from pingstone.apps.web.templating import Pages
from pingstone.report import Report

PAGES = Pages("pingstone.apps.lookup", title="Server look-up", longest_address=LONGEST_ADDRESS)

# A frozen server sits out five of the doctor's probes, and a person is waiting. The check before
# them has already given it the whole timeout.
_DOCTOR_TIMEOUT = 2.0


async def page(request: Request) -> Response:
    typed = request.query_params.get("address", "").strip()
    values: dict[str, Any] = {
        "base": str(request.base_url),
        "typed": typed[:LONGEST_ADDRESS],
        "edition": request.query_params.get("edition", "auto"),
        "query": False,
        "problem": None,
        "report": None,
        "examination": None,
        "doctor_problem": None,
    }
    if not typed:
        return PAGES.render(request, "lookup.html", **values)
    try:
        values |= await _look_up(request, typed)
    except HTTPException as error:
        # The form comes back with what was typed, so that it can be corrected or sent again.
        values["problem"] = error
        response = PAGES.render(request, "lookup.html", status=error.status_code, **values)
        response.headers.update(error.headers or {})
        request.app.state.refusals[error.status_code] += 1
        return response
    # A server can make its MOTD as long as it likes, and cached answers must not wait for that.
    return await asyncio.to_thread(PAGES.render, request, "lookup.html", **values)


async def _look_up(request: Request, typed: str) -> dict[str, Any]:
    cache: AnswerCache = request.app.state.cache
    timeout: float = request.app.state.config.timeout
    question = read_question(request, typed)
    wants_doctor = read_switch(request, "doctor", False)
    answer, _ = await cache.answer(question, timeout)
    report = report_in(answer)
    values = {
        "query": question.query,
        "answer": answer,
        "report": report,
        "links": _links(str(request.base_url), answer),
    }
    if wants_doctor or _seems_wrong(report):
        doctor_timeout = timeout if report.online else min(timeout, _DOCTOR_TIMEOUT)
        for_doctor = Question(question.address, question.edition, kind="doctor")
        try:
            found, _ = await cache.answer(for_doctor, doctor_timeout)
        except UnavailableError as error:
            values["doctor_problem"] = error.detail
        else:
            values["examination"] = examination_in(found)
    return values


def _seems_wrong(report: Report) -> bool:
    # Most servers have Query turned off, which is no fault.
    oddities = [text for text in report.warnings if not text.startswith("Query failed")]
    return not report.online or bool(oddities)


def _links(base: str, answer: Answer) -> dict[str, str]:
    """The addresses and snippets that the page offers. Those that it uses itself are relative."""
    question = answer.question
    options: dict[str, str] = {}
    if question.edition != "auto":
        options["edition"] = question.edition
    if question.query:
        options["query"] = "true"
    path = quote(question.address, safe=":") + (f"?{urlencode(options)}" if options else "")
    page = "?" + urlencode({"address": question.address, **options}, safe=":")
    share, card, badge = base + page, f"{base}v1/card/{path}", f"{base}v1/badge/{path}"
    image = f'<img src="{escape(card)}" alt="{escape(question.address)}" width="610" height="72">'
    return {
        "path": path,
        "page": page,
        "share": share,
        "card": card,
        "html": f'<a href="{escape(share)}">{image}</a>',
        "markdown": f"[![Server status]({badge})]({share})",
        "bbcode": f"[url={share}][img]{card}[/img][/url]",
        "json": f"{base}v1/check/{path}",
    }


ROUTES = [Route("/", page)]
