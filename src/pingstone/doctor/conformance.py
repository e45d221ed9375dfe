"""Runs the rules of both protocols against a server that has given a status."""

from collections.abc import Callable
from functools import partial

from pingstone.conversations.datagrams import open_datagrams
from pingstone.conversations.dial import dial
from pingstone.conversations.steps import NOW, Close, Conversation, Discard
from pingstone.doctor import query_conformance, status_conformance
from pingstone.doctor.extras import PATIENCE, query_route
from pingstone.doctor.findings import Finding, info
from pingstone.doctor.greeting import Greeting
from pingstone.doctor.visit import Progress, Visit
from pingstone.errors import Error


def check_conformance(visit: Visit, greeting: Greeting) -> Conversation[None]:
    skipped = []
    # Some rules are kept by silence, so the wait is short, but in step with a slow server.
    patience = PATIENCE + 3 * greeting.status.latency_ms / 1000
    for name, rule, completes_ping in status_conformance.RULES:
        if not (yield from visit.stay_under_throttle()):
            skipped.append(name)
            continue
        yield from visit.note_connection()
        try:
            stream = yield from dial(greeting.route, (yield from visit.deadline()))
        except Error:
            skipped.append(name)
            continue
        kept = yield from _apply(visit, name, partial(rule, stream, greeting), patience)
        yield Close(stream.link)
        if kept and completes_ping and greeting.pong != "missing":
            visit.refund_connection()

    route = query_route(greeting)
    peer = yield from open_datagrams(route, route.ips[0], "query", "")
    challenge = yield from query_conformance.shake_hands(
        peer, (yield from visit.deadline(PATIENCE))
    )
    for name, query_rule in query_conformance.RULES:
        if challenge and (yield from visit.has_time()):
            yield Discard(peer.link)
            yield from _apply(visit, name, partial(query_rule, challenge), patience)
        elif challenge:
            skipped.append(name)
    if skipped:
        visit.findings.append(
            info(
                "conformance-incomplete",
                f"These rules were not tried: {', '.join(skipped).lower()}.",
                "Run again with a longer --timeout.",
            )
        )


def _apply(
    visit: Visit, name: str, rule: Callable[[float], Conversation[Finding | None]], patience: float
) -> Conversation[bool]:
    started = yield NOW
    finding = yield from rule((yield from visit.deadline(patience)))
    took = ((yield NOW) - started) * 1000
    if finding is None:
        visit.show(Progress(name, "ok", "no fault", took))
        return True
    visit.findings.append(finding)
    visit.show(
        Progress(name, "note" if finding.severity == "info" else "failed", finding.code, took)
    )
    return False
