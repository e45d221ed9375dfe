"""Runs `--conformance`: the rules of Status and Query, against a server that gave a status."""

from collections.abc import Callable
from functools import partial

from pingstone.conversations.datagrams import open_datagrams
from pingstone.conversations.dial import dial
from pingstone.conversations.steps import NOW, Close, Conversation, Discard
from pingstone.doctor import query_conformance, status_conformance
from pingstone.doctor.exchange import StatusExchange
from pingstone.doctor.findings import Finding, info
from pingstone.doctor.optional_protocols import PATIENCE, query_route
from pingstone.doctor.run import DoctorRun, Progress
from pingstone.errors import Error


def check_conformance(run: DoctorRun, exchange: StatusExchange) -> Conversation[None]:
    """Try each rule that there is time for, and add a finding for each one that is broken."""
    skipped = []
    # A server keeps some rules by staying silent, and we have to wait that out. So the wait is
    # short, though longer for a slow server.
    patience = PATIENCE + 3 * exchange.status.latency_ms / 1000
    for name, rule, completes_ping in status_conformance.RULES:
        if not (yield from run.stay_under_throttle()):
            skipped.append(name)
            continue
        yield from run.note_connection()
        try:
            stream = yield from dial(exchange.route, (yield from run.deadline()))
        except Error:
            skipped.append(name)
            continue
        kept = yield from _apply(run, name, partial(rule, stream, exchange), patience)
        yield Close(stream.link)
        if kept and completes_ping and exchange.pong != "missing":
            run.refund_connection()

    route = query_route(exchange)
    peer = yield from open_datagrams(route, route.ips[0], "query", "")
    challenge = yield from query_conformance.shake_hands(peer, (yield from run.deadline(PATIENCE)))
    for name, query_rule in query_conformance.RULES:
        if challenge and (yield from run.has_time()):
            yield Discard(peer.link)
            yield from _apply(run, name, partial(query_rule, challenge), patience)
        elif challenge:
            skipped.append(name)
    if skipped:
        message = f"These rules were not tried: {', '.join(skipped).lower()}."
        run.add(info("conformance-incomplete", message, "Run again with a longer timeout."))


def _apply(
    run: DoctorRun,
    name: str,
    rule: Callable[[float], Conversation[Finding | None]],
    patience: float,
) -> Conversation[bool]:
    """Run and show one rule. Returns whether the server kept it."""
    started = yield NOW
    finding = yield from rule((yield from run.deadline(patience)))
    took = ((yield NOW) - started) * 1000
    if finding is None:
        run.show(Progress(name, "ok", "no fault", took))
        return True
    run.add(finding)
    run.show(Progress(name, "note" if finding.severity == "info" else "failed", finding.code, took))
    return False
