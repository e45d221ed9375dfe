"""Finds out what is at an address, whichever edition and age it is."""

from collections.abc import Callable

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.address import BEDROCK_PORT, JAVA_PORT, Address, parse_address
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.failures import unless_outdone
from pingstone.conversations.legacy import legacy_status
from pingstone.conversations.query import open_session
from pingstone.conversations.racing import prefer
from pingstone.conversations.route import Route, locate
from pingstone.conversations.status import OldServerError, ping, read_or_retry, request_status
from pingstone.conversations.steps import NOW, Close, CloseAll, Conversation, Wait
from pingstone.conversations.stream import Stream
from pingstone.errors import ClosedError, DNSError, Error, ForbiddenError
from pingstone.report import Report, report_of, report_of_failure
from pingstone.results import Players, Status, with_warning

TakeTurn = Callable[[Route], Conversation[float]]
"""Waits until a server may be contacted, and gives the seconds that this took."""

_Answer = tuple[Status, Stream | None]
"""A status, and the stream on which a ping can follow it."""

_JAVA_HEAD_START = 1.0
_GRACE = 1.0
_QUERY_PATIENCE = 1.0
_RETRY_PAUSE = 0.5
_ONLY_LEGACY = "only the legacy ping was answered in time"


def check(typed: str, options: Options, take_turn: TakeTurn | None = None) -> Conversation[Report]:
    try:
        address = parse_address(typed)
        find = _find_patiently if options.wait else _find
        return report_of(typed, (yield from find(address, options, take_turn)))
    except Error as error:
        return report_of_failure(typed, error)


def _find_patiently(
    address: Address, options: Options, take_turn: TakeTurn | None
) -> Conversation[Status]:
    give_up_at = (yield NOW) + options.wait
    while True:
        try:
            return (yield from _find(address, options, take_turn))
        except Error as error:
            if (now := (yield NOW)) >= give_up_at or isinstance(error, ForbiddenError):
                raise
        yield CloseAll()
        yield Wait((), min(now + _RETRY_PAUSE, give_up_at))


def _find(address: Address, options: Options, take_turn: TakeTurn | None) -> Conversation[Status]:
    deadline = (yield NOW) + options.timeout
    edition = options.edition
    java_failure: Error | None = None
    try:
        default_port = BEDROCK_PORT if edition == "bedrock" else JAVA_PORT
        route = yield from locate(address, default_port, options, deadline)
    except (DNSError, ForbiddenError) as error:
        if edition != "auto" or address.is_ip:
            raise
        # A stale SRV record misleads Java alone.
        edition, java_failure = "bedrock", error
        try:
            route = yield from locate(address, BEDROCK_PORT, options, deadline)
        except Error:
            raise java_failure from None
    if take_turn:
        deadline += yield from take_turn(route)

    if edition == "java":
        status, stream = yield from _java(route, deadline)
    elif edition == "auto":
        bedrock_at = (yield NOW) + min(_JAVA_HEAD_START, options.timeout / 4)
        (status, stream), java_failure = yield from prefer(
            _java(route, deadline), _bedrock_beside(route, deadline), bedrock_at, _GRACE
        )
    else:
        try:
            status, stream = (yield from bedrock_status(route, deadline)), None
        except Error as error:
            raise (unless_outdone(java_failure, error) if java_failure else error) from None

    if java_failure:
        status = with_warning(status, f"Bedrock answered, but Java did not: {java_failure}")
    if stream and options.ping:
        status = yield from ping(status, stream, deadline)
    if (options.query or options.query_port) and status.via != "query":
        status = yield from _add_query(status, route, deadline)
    return status


def _java(route: Route, deadline: float) -> Conversation[_Answer]:
    """A modern status, or a legacy one if the server behaves like an old one."""
    stream = yield from request_status(route, deadline)
    modern: Conversation[_Answer] = read_or_retry(route, stream, deadline)
    halfway = (stream.sent_at + deadline) / 2
    if not (yield from stream.fill(1, halfway)) and not stream.ended:
        # An old server may take our handshake for the start of some longer packet, and wait.
        old = _legacy(route.via(stream.host), deadline)
        (status, pingable), silence = yield from prefer(modern, old, halfway, _GRACE)
        return (with_warning(status, _ONLY_LEGACY) if silence else status), pingable
    try:
        return (yield from modern)
    except (ClosedError, OldServerError) as error:
        if isinstance(error, ClosedError) and stream.heard:
            raise
        failure = error
    yield Close(stream.link)
    try:
        return (yield from _legacy(route.via(stream.host), deadline))
    except Error as error:
        if error.kind in ("local", "rejected"):
            raise
    if route.options.query or route.options.query_port:
        # With enable-status=false, Query is the only thing that a server answers.
        try:
            return (yield from _query(route, stream.ip, stream.port, 0, deadline)), None
        except Error:
            pass
    raise failure


def _legacy(route: Route, deadline: float) -> Conversation[_Answer]:
    return (yield from legacy_status(route, deadline)), None


def _bedrock_beside(java: Route, deadline: float) -> Conversation[_Answer]:
    """Bedrock at the address that was typed: it has a port of its own and no SRV records."""
    address, route = java.address, java
    if address.port in (None, JAVA_PORT):
        route = yield from locate(address, BEDROCK_PORT, java.options, deadline)
    return (yield from bedrock_status(route, deadline)), None


def _query(
    route: Route, ip: str | None, game_port: int, round_trip: float, deadline: float
) -> Conversation[Status]:
    route = route.via(ip, route.options.query_port or game_port)
    until = min(deadline, (yield NOW) + _QUERY_PATIENCE + 3 * round_trip)
    return (yield from open_session(route, True, until, round_trip))[0]


def _add_query(status: Status, route: Route, deadline: float) -> Conversation[Status]:
    try:
        stat = yield from _query(
            route, status.ip, status.port, min(status.latency_ms / 1000, 1), deadline
        )
    except Error as error:
        return with_warning(status, f"Query failed: {error}")
    listed, counted = stat.players, status.players
    return replace(
        status,
        # The count goes with the list that it was taken with.
        players=counted
        if listed.sample is None or listed.online is None
        else Players(
            listed.online, listed.max if counted.max is None else counted.max, listed.sample
        ),
        version=status.version or stat.version,
        plugins=stat.plugins,
        software=stat.software,
        map=stat.map or status.map,
        game_type=status.game_type or stat.game_type,
        game_id=stat.game_id,
        host_ip=stat.host_ip,
        host_port=stat.host_port,
        warnings=status.warnings + stat.warnings,
    )
