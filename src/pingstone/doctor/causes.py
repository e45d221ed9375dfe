"""When a Java endpoint gives no status: the few probes that tell the causes apart.

Each retry changes one thing, such as the name in the handshake. If it works, the original request
is made once more before that thing is blamed, since a throttle may simply have lapsed.
"""

import re

from msgspec.structs import replace

from pingstone.address import BEDROCK_PORT
from pingstone.conditions import judge_message
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.legacy import legacy_status
from pingstone.conversations.nethernet import nethernet_status
from pingstone.conversations.route import Route
from pingstone.conversations.status import OldServerError
from pingstone.conversations.steps import Conversation
from pingstone.conversations.stream import CutShortError, UnfinishedError
from pingstone.doctor import cause_findings as say
from pingstone.doctor.bedrock import describe_bedrock, judge_bedrock
from pingstone.doctor.endpoints import Endpoint
from pingstone.doctor.exchange import StatusExchange, exchange_status, summary
from pingstone.doctor.findings import Finding
from pingstone.doctor.networks import with_network_advice
from pingstone.doctor.run import DoctorRun
from pingstone.errors import Error, ProtocolError, RejectedError
from pingstone.protocol.services import NotMinecraftError, OtherServiceError
from pingstone.protocol.status import FALLBACK_PROTOCOL
from pingstone.results import Status

_MODERN_VERSION = re.compile(r"\b(?:1\.(?:[7-9]|[1-9][0-9])|[2-9][0-9]\.[0-9])")
# Servers from 1.7 on give this protocol number in their answer to a legacy ping.
_MODERN_IN_LEGACY = 127
_BEDROCK_PATIENCE = 2.0


def explain_failure(
    run: DoctorRun, endpoint: Endpoint, failure: Error
) -> Conversation[StatusExchange | None]:
    """Add the finding for a failure. Returns an exchange if some other approach got a status."""
    if failure.step == "connect" or isinstance(failure, NotMinecraftError):
        if not (yield from _find_bedrock(run, endpoint)):
            run.add(_unreached(endpoint, failure))
        return None
    if isinstance(failure, ProtocolError | CutShortError | UnfinishedError):
        run.add(say.broken_reply(failure))
        return None
    exchange = yield from try_target_name(run, endpoint)
    if exchange:
        return exchange
    if isinstance(failure, RejectedError) and not isinstance(failure, OldServerError):
        run.condition = judge_message(failure.reason).condition
        run.add(say.rejected(failure))
        return None
    return (yield from _explain_silence(run, endpoint, failure))


def try_target_name(run: DoctorRun, endpoint: Endpoint) -> Conversation[StatusExchange | None]:
    """Send the SRV target's name, as a join does, in case a router knows only that one."""
    route, typed = endpoint.route, endpoint.route.address
    if not endpoint.is_srv_target or endpoint.name.lower() == typed.host.lower():
        return None
    as_target = replace(route, address=replace(typed, host=endpoint.name, port=route.port))
    exchange = yield from _retry(run, as_target, "SRV name")
    if not (exchange and exchange.is_online):
        return None
    again = yield from _retry(run, route, "Again")
    if again and again.is_online:
        run.add(say.throttled())
        return again
    run.add(say.hostname_unknown(endpoint))
    return exchange


def _unreached(endpoint: Endpoint, failure: Error) -> Finding:
    if isinstance(failure, NotMinecraftError):
        finding = say.not_minecraft(failure)
    else:
        finding = say.no_connection(endpoint.where, failure)
    if endpoint.is_srv_target:
        message = f"{finding.message} That is the SRV record's target, {endpoint.target}."
        finding = replace(finding, message=message)
    return with_network_advice(finding, endpoint.name, endpoint.ip, failure)


def _explain_silence(
    run: DoctorRun, endpoint: Endpoint, failure: Error
) -> Conversation[StatusExchange | None]:
    """The port took the connection, and then hung up, said nothing or sent an old server's kick."""
    route, where = endpoint.route, endpoint.where
    hung_up = failure.kind == "closed"
    if hung_up:
        older = yield from _retry(run, route, "Protocol 47", protocol=FALLBACK_PROTOCOL)
        if older:
            again = yield from _try_again(run, route)
            if not again:
                run.add(say.protocol_rejected(older.status))
            return again or older

    proxied = yield from _retry(run, route, "PROXY header", proxy_protocol=2)
    if proxied:
        run.add(say.needs_proxy_header(where))
        return proxied

    old = yield from run.probe(
        "Legacy ping", lambda until: legacy_status(route, until), summary, optional=True
    )
    if isinstance(old, Status):
        run.note_status(old)
        again = yield from _try_again(run, route)
        if not again:
            run.add(_only_legacy_answers(where, old, hung_up))
        return again
    if isinstance(failure, RejectedError):
        run.add(say.rejected(failure))
        return None

    if (yield from _find_other_service(run, endpoint)):
        return None
    if not hung_up:
        run.add(say.silent(where))
        return None
    has_waited = yield from run.outwait_throttle()
    again = (yield from _try_again(run, route)) if has_waited else None
    if not again:
        run.add(say.disabled(where, may_be_throttled=not has_waited))
    return again


def _only_legacy_answers(where: str, status: Status, hung_up: bool) -> Finding:
    if status.protocol == _MODERN_IN_LEGACY and _MODERN_VERSION.search(status.version or ""):
        return say.disabled(where) if hung_up else say.silent(where)
    return say.legacy_only(status)


def _retry(
    run: DoctorRun, route: Route, name: str, **changes: int
) -> Conversation[StatusExchange | None]:
    changed = replace(route, options=replace(route.options, **changes))
    outcome = yield from exchange_status(run, changed, retry=name)
    if isinstance(outcome, StatusExchange) and outcome.status.via == "status":
        return outcome
    return None


def _try_again(run: DoctorRun, route: Route) -> Conversation[StatusExchange | None]:
    """Repeat the request that failed. If it works now, a throttle is the cause."""
    exchange = yield from _retry(run, route, "Again")
    if exchange:
        run.add(say.throttled())
    return exchange


def _find_other_service(run: DoctorRun, endpoint: Endpoint) -> Conversation[bool]:
    """Whether a web server or a Bedrock server has the port that took our connection."""
    route = endpoint.route

    def ask(until: float) -> Conversation[Status]:
        # Bedrock is at home on a typed port. On Java's own, only NetherNet would hold the TCP side.
        if route.address.port is None:
            return nethernet_status(route, until)
        return bedrock_status(route, until, on_java_port=True)

    outcome = yield from run.probe(
        "HTTP, Bedrock", ask, describe_bedrock, optional=True, at_most=_BEDROCK_PATIENCE
    )
    if isinstance(outcome, OtherServiceError):
        run.add(_unreached(endpoint, outcome))
    elif isinstance(outcome, Status):
        _report_bedrock(run, endpoint, outcome)
    return isinstance(outcome, OtherServiceError | Status)


def _find_bedrock(run: DoctorRun, endpoint: Endpoint) -> Conversation[bool]:
    """Whether a Bedrock server answers where a Bedrock player would look for it."""
    route = endpoint.route
    if route.address.port is None and not endpoint.is_srv_target:
        route = route.via(None, BEDROCK_PORT)
    outcome = yield from run.probe(
        "Bedrock",
        lambda until: bedrock_status(route, until),
        describe_bedrock,
        optional=True,
        at_most=_BEDROCK_PATIENCE,
    )
    if isinstance(outcome, Status):
        _report_bedrock(run, endpoint, outcome)
    return isinstance(outcome, Status)


def _report_bedrock(run: DoctorRun, endpoint: Endpoint, status: Status) -> None:
    # Only Java Edition reads an SRV record, so whoever made one expects a Java server.
    if run.options.edition == "java" or endpoint.is_srv_target:
        run.note_status(status)
        run.add(say.wrong_edition(endpoint.where, status))
    else:
        run.add(say.bedrock_only(endpoint.where, status))
        judge_bedrock(run, status)
