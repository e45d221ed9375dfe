"""Examines a Java Edition server: reaches it, then judges what it said."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pingstone.address import JAVA_PORT, Address
from pingstone.conversations.steps import Conversation
from pingstone.doctor import cause_findings
from pingstone.doctor.causes import explain_failure, explain_stand_in, find_bedrock_beside
from pingstone.doctor.conformance import check_conformance
from pingstone.doctor.endpoints import Endpoint, ask_each, failure_to_explain, report_failures
from pingstone.doctor.exchange import StatusExchange, exchange_status
from pingstone.doctor.findings import Finding
from pingstone.doctor.names import find_endpoints
from pingstone.doctor.optional_protocols import check_legacy, check_query
from pingstone.doctor.reply_rules import judge_reply
from pingstone.doctor.run import DoctorRun
from pingstone.doctor.stand_ins import condition_finding
from pingstone.errors import Error, RejectedError


def examine_java(run: DoctorRun, address: Address, conformance: bool) -> Conversation[None]:
    endpoints = yield from find_endpoints(run, address, JAVA_PORT)
    exchanges = (yield from _reach(run, endpoints)) if endpoints else []
    if not exchanges:
        if run.options.edition == "auto" and run.condition == "down" and not run.has_sought_bedrock:
            yield from find_bedrock_beside(run, address)
        return
    exchange = exchanges[0]
    run.note_status(exchange.status)
    run.add(condition_finding(exchange.status))
    if exchange.status.via == "legacy":
        run.add(cause_findings.legacy_only(exchange.status))
        return
    # The faults of a reply that stands in for an absent server would only distract from that.
    if exchange.is_online or conformance:
        run.findings += _judge([each for each in exchanges if each.status.via == "status"])
        run.add((yield from check_query(run, exchange)))
        if conformance:
            yield from check_conformance(run, exchange)
        run.add((yield from check_legacy(run, exchange)))


def _reach(run: DoctorRun, endpoints: Sequence[Endpoint]) -> Conversation[list[StatusExchange]]:
    """Try every endpoint, and return the exchanges to judge. If none is online, find out why."""
    outcomes = yield from ask_each(run, endpoints, lambda route: exchange_status(run, route))
    online, absent, failures = [], [], []
    for endpoint, outcome in outcomes:
        if isinstance(outcome, Error):
            failures.append((endpoint, outcome))
        elif outcome.is_online:
            online.append((endpoint, outcome))
        else:
            absent.append((endpoint, outcome))
            reason = f"what answers says that the server is {outcome.status.condition}"
            failures.append((endpoint, RejectedError(reason, "status")))
    report_failures(run, [endpoint for endpoint, _ in online], failures)
    if online:
        return [each for _, each in online]
    if absent:
        exchange = yield from explain_stand_in(run, *absent[0])
    else:
        # An endpoint that took the connection has more to tell than one that did not.
        connected = [pair for pair in failures if pair[1].step != "connect"]
        exchange = yield from explain_failure(run, *failure_to_explain(connected or failures))
    return [exchange] if exchange else []


def _judge(exchanges: list[StatusExchange]) -> Iterator[Finding]:
    """Judge every exchange, and report each kind of fault once."""
    by_code: dict[str, dict[str, Finding]] = {}
    for exchange in exchanges:
        for finding in judge_reply(exchange):
            by_code.setdefault(finding.code, {})[exchange.where] = finding
    for faulty in by_code.values():
        finding = next(iter(faulty.values()))
        if len(faulty) < len(exchanges):
            message = f"{finding.message} That is on {', '.join(faulty)} only."
            finding = replace(finding, message=message)
        yield finding
