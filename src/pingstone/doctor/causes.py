"""When a Java endpoint gives no status: the few probes that tell the causes apart.

Each retry changes one thing, such as the name in the handshake. If it works, the original request
is made once more before that thing is blamed, since a throttle may simply have lapsed.
"""

import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from pingstone.address import BEDROCK_PORT, Address
from pingstone.conditions import judge_message
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.legacy import legacy_status
from pingstone.conversations.nethernet import nethernet_status
from pingstone.conversations.route import Route, locate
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
from pingstone.protocol.legacy import NO_LEGACY_PROTOCOL
from pingstone.protocol.services import NotMinecraftError, OtherServiceError
from pingstone.protocol.status import FALLBACK_PROTOCOL
from pingstone.results import Status

_MODERN_VERSION = re.compile(r"\b(?:1\.(?:[7-9]|[1-9][0-9])|[2-9][0-9]\.[0-9])")
_BEDROCK_PATIENCE = 2.0


def explain_failure(
    run: DoctorRun, endpoint: Endpoint, failure: Error
) -> Conversation[StatusExchange | None]:
    """Add the finding for a failure. Returns an exchange if a retry that `check` makes works."""
    if failure.step == "connect" or isinstance(failure, NotMinecraftError):
        route = endpoint.route
        if route.address.port is None and not endpoint.is_srv_target:
            route = route.via(None, BEDROCK_PORT)
        found = yield from _ask_bedrock(run, "Bedrock", partial(bedrock_status, route))
        run.has_sought_bedrock = not endpoint.is_srv_target
        _report_occupant(run, endpoint, found if isinstance(found, Status) else failure)
        return None
    if isinstance(failure, ProtocolError | CutShortError | UnfinishedError):
        run.add(say.broken_reply(failure))
        return None
    if isinstance(failure, RejectedError):
        run.condition = judge_message(failure.reason).condition
    if (yield from _answers_for_target_name(run, endpoint)):
        return (yield from _blame(run, endpoint.route, say.hostname_unknown(endpoint)))
    if isinstance(failure, RejectedError) and not isinstance(failure, OldServerError):
        run.add(say.rejected(failure))
        return None
    return (yield from _explain_silence(run, endpoint, failure))


def explain_stand_in(
    run: DoctorRun, endpoint: Endpoint, stand_in: StatusExchange
) -> Conversation[StatusExchange | None]:
    """The exchange to judge, unless the stand-in is a router that does not know the typed name."""
    if not (yield from _answers_for_target_name(run, endpoint)):
        return stand_in
    again = yield from _retry(run, endpoint.route, "Again")
    if again and again.is_online:
        return again
    run.note_status(stand_in.status)
    run.add(say.hostname_unknown(endpoint))
    return None


def find_bedrock_beside(run: DoctorRun, address: Address) -> Conversation[None]:
    """Look where `check` does when Java fails, since it calls a server online if Geyser answers."""
    try:
        route = yield from locate(address, BEDROCK_PORT, run.options, (yield from run.deadline()))
    except Error:
        return  # The findings already say what is wrong with the name.
    ask = partial(bedrock_status, route, on_java_port=address.port is not None)
    found = yield from _ask_bedrock(run, "Bedrock", ask)
    if isinstance(found, Status):
        run.add(say.bedrock_only(str(address), found))
        judge_bedrock(run, found)


def _answers_for_target_name(run: DoctorRun, endpoint: Endpoint) -> Conversation[bool]:
    """Send the SRV target's name, as a join does, in case a router knows only that one."""
    route, typed = endpoint.route, endpoint.route.address
    if not endpoint.is_srv_target or endpoint.name.lower() == typed.host.lower():
        return False
    as_target = replace(route, address=replace(typed, host=endpoint.name, port=route.port))
    exchange = yield from _retry(run, as_target, "SRV name")
    return exchange is not None and exchange.is_online


def _report_occupant(run: DoctorRun, endpoint: Endpoint, found: Status | Error) -> None:
    """No Java server has the port. Say what was found there: Bedrock, something else or nothing."""
    if isinstance(found, Error):
        finding = say.unreached(endpoint, found)
        run.add(with_network_advice(finding, endpoint.name, endpoint.ip, found))
    # Only Java Edition reads an SRV record, so whoever made one expects a Java server.
    elif run.options.edition == "java" or endpoint.is_srv_target:
        run.add(say.wrong_edition(endpoint.where, found))
    else:
        run.add(say.bedrock_only(endpoint.where, found))
        judge_bedrock(run, found)


def _explain_silence(
    run: DoctorRun, endpoint: Endpoint, failure: Error
) -> Conversation[StatusExchange | None]:
    """The port took the connection, and then hung up, said nothing or sent an old server's kick."""
    route, where = endpoint.route, endpoint.where
    hung_up = failure.kind == "closed"
    if hung_up:
        older = yield from _retry(run, route, "Protocol 47", protocol=FALLBACK_PROTOCOL)
        if older:
            return (yield from _blame(run, route, say.protocol_rejected(older.status))) or older
    if (yield from _retry(run, route, "PROXY header", proxy_protocol=2)):
        run.add(say.needs_proxy_header(where))
        return None

    old = yield from run.probe("Legacy ping", partial(legacy_status, route), summary, optional=True)
    if isinstance(old, Status):
        run.note_status(old)
        return (yield from _blame(run, route, _only_legacy_answers(where, old, hung_up)))
    if isinstance(failure, RejectedError):
        run.add(say.rejected(failure))
        return None

    # Bedrock is at home on a typed port. On Java's own, only NetherNet would hold the TCP side.
    run.has_sought_bedrock = route.address.port is not None and not endpoint.is_srv_target
    ask = partial(bedrock_status, on_java_port=True) if run.has_sought_bedrock else nethernet_status
    found = yield from _ask_bedrock(run, "HTTP, Bedrock", partial(ask, route))
    if isinstance(found, OtherServiceError | Status):
        _report_occupant(run, endpoint, found)
    elif not hung_up:
        run.add(say.silent(where))
    elif (yield from run.outwait_throttle()):
        return (yield from _blame(run, route, say.disabled(where)))
    else:
        run.add(say.disabled(where, may_be_throttled=True))
    return None


def _only_legacy_answers(where: str, status: Status, hung_up: bool) -> Finding:
    if status.protocol == NO_LEGACY_PROTOCOL and _MODERN_VERSION.search(status.version or ""):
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


def _blame(run: DoctorRun, route: Route, finding: Finding) -> Conversation[StatusExchange | None]:
    """Add the finding, unless the request that failed works now. Then a throttle was the cause."""
    exchange = yield from _retry(run, route, "Again")
    run.add(say.throttled() if exchange else finding)
    return exchange


def _ask_bedrock(
    run: DoctorRun, name: str, ask: Callable[[float], Conversation[Status]]
) -> Conversation[Status | Error]:
    return run.probe(name, ask, describe_bedrock, optional=True, at_most=_BEDROCK_PATIENCE)
