"""Finds a server's status, whichever edition and age it is.

Java comes first. Bedrock is asked only if Java fails or is slow, and its answer stands only if
Java's does not follow soon. A Java server that hangs up or stays silent also gets a legacy ping.
"""

from contextlib import suppress
from typing import Protocol

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.address import BEDROCK_PORT, JAVA_PORT, Address
from pingstone.conditions import judge_message
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.failures import unless_outdone
from pingstone.conversations.legacy import legacy_status
from pingstone.conversations.query import open_session
from pingstone.conversations.racing import prefer
from pingstone.conversations.route import Route, Trail, locate, on_route
from pingstone.conversations.status import OldServerError, ping, read_or_retry, request_status
from pingstone.conversations.steps import NOW, Close, Conversation
from pingstone.conversations.stream import Stream
from pingstone.errors import ClosedError, DNSError, Error, ForbiddenError, RejectedError
from pingstone.results import Player, Players, Status, with_warning

_Found = tuple[Status, Stream | None]
"""A status, and the stream on which a ping can follow it."""

_JAVA_HEAD_START = 1.0
# Once a fallback has answered, the protocol that we prefer has this much longer to answer too.
_GRACE = 1.0
_QUERY_PATIENCE = 1.0
_NO_SRV_ANSWER = "the SRV look-up was not answered in time, so the game may reach another server"
_ONLY_LEGACY = "only the legacy ping was answered in time"


class DialPermit(Protocol):
    """How the list engine holds a check back until its server may be contacted."""

    must_ping: bool
    """Whether to ping even if the options say not to, because the server counts on it."""

    def take(self, route: Route) -> Conversation[float]:
        """Wait for the turn, and give the seconds that this took."""


def find_status(
    address: Address, options: Options, trail: Trail, turn: DialPermit | None = None
) -> Conversation[Status]:
    deadline = (yield NOW) + options.timeout
    trail.java_failure, trail.srv_was_unanswered = None, False
    ask = ask_server
    try:
        default_port = BEDROCK_PORT if options.edition == "bedrock" else JAVA_PORT
        route = yield from locate(address, default_port, options, deadline, trail)
    except (DNSError, ForbiddenError) as error:
        if options.edition != "auto" or address.is_ip:
            raise
        # Bedrock has no SRV records, so a stale one hides only the Java server.
        ask, trail.java_failure = _ask_bedrock, error
        try:
            route = yield from locate(address, BEDROCK_PORT, options, deadline, trail)
        except Error:
            raise error from None
    if turn:
        deadline += yield from turn.take(route)

    status, stream = yield from on_route(route, ask, deadline)
    if trail.srv_was_unanswered:
        status = with_warning(status, _NO_SRV_ANSWER)
    if trail.java_failure:
        # Under `public_only` the reader may be a stranger, and the cause can name an internal host.
        cause = "" if options.public_only else f": {trail.java_failure.cause}"
        status = with_warning(status, f"Bedrock answered, but Java did not{cause}")
    if stream and (options.ping or (turn and turn.must_ping)):
        status = yield from ping(status, stream, deadline)
    if (options.query or options.query_port) and status.via != "query":
        status = yield from _add_query(status, route, deadline)
    return status


def ask_server(route: Route, deadline: float) -> Conversation[_Found]:
    """Ask in the route's edition, without a ping or Query."""
    return _ASK_BY_EDITION[route.options.edition](route, deadline)


def _ask_either(route: Route, deadline: float) -> Conversation[_Found]:
    bedrock_at = (yield NOW) + min(_JAVA_HEAD_START, route.options.timeout / 4)
    java, bedrock = _ask_java(route, deadline), _ask_bedrock_beside(route, deadline)
    answer, failure = yield from prefer(java, bedrock, bedrock_at, _GRACE, _tells_condition)
    route.trail.java_failure = failure
    return answer


def _tells_condition(error: Error) -> bool:
    """Whether Java said that it is starting or stopped, which outranks a Bedrock pong."""
    return isinstance(error, RejectedError) and judge_message(error.reason)[0] != "down"


def _ask_bedrock(route: Route, deadline: float) -> Conversation[_Found]:
    try:
        return (yield from bedrock_status(route, deadline)), None
    except Error as error:
        java_failure = route.trail.java_failure
        raise (unless_outdone(java_failure, error) if java_failure else error) from None


def _ask_bedrock_beside(java: Route, deadline: float) -> Conversation[_Found]:
    """Bedrock at the address that was typed: it has a port of its own and no SRV records."""
    address, trail = java.address, java.trail
    if address.port not in (None, JAVA_PORT):
        return (yield from bedrock_status(java, deadline, trail.java_took_connection)), None
    route = yield from locate(address, BEDROCK_PORT, java.options, deadline, trail)
    on_java_port = trail.java_took_connection and route.port == java.port
    return (yield from bedrock_status(route, deadline, on_java_port)), None


def _ask_java(route: Route, deadline: float) -> Conversation[_Found]:
    """A modern status, or a legacy one if the server behaves like an old one."""
    stream = yield from request_status(route, deadline)
    route.trail.java_took_connection = True
    modern: Conversation[_Found] = read_or_retry(route, stream, deadline)
    halfway = (stream.sent_at + deadline) / 2
    if not (stream.buffer or (yield from stream.receive(halfway)) or stream.ended):
        # An old server may take our handshake for the start of some longer packet, and wait.
        old = _ask_legacy(route.via(stream.host), deadline)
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
        return (yield from _ask_legacy(route.via(stream.host), deadline))
    except Error as error:
        if error.kind in ("local", "rejected"):
            raise
    if route.options.query or route.options.query_port:
        # With enable-status=false, Query is the only thing that a server answers.
        with suppress(Error):
            return (yield from _ask_query(route, stream.ip, stream.port, 0, deadline)), None
    raise failure


_ASK_BY_EDITION = {"auto": _ask_either, "java": _ask_java, "bedrock": _ask_bedrock}


def _ask_legacy(route: Route, deadline: float) -> Conversation[_Found]:
    return (yield from legacy_status(route, deadline)), None


def _ask_query(
    route: Route, ip: str | None, game_port: int, round_trip: float, deadline: float
) -> Conversation[Status]:
    route = route.via(ip, route.options.query_port or game_port)
    now = yield NOW
    patience = _QUERY_PATIENCE + 3 * round_trip
    # A server that answers at all gets longer, since other Queries may be replacing our token.
    until = min(deadline, now + 3 * patience)
    stat, _ = yield from open_session(route, True, until, round_trip, answer_by=now + patience)
    return stat


def _add_query(status: Status, route: Route, deadline: float) -> Conversation[Status]:
    round_trip = min(status.latency_ms / 1000, 1)
    try:
        stat = yield from _ask_query(route, status.ip, status.port, round_trip, deadline)
    except Error as error:
        return with_warning(status, f"Query failed: {error}")
    return replace(
        status,
        players=_merge_players(status.players, stat.players),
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


def _merge_players(sampled: Players, listed: Players) -> Players:
    """Query's list and the count that goes with it, and the ids that only the sample has."""
    if listed.sample is None or listed.online is None:
        return sampled
    ids = {player.name: player.id for player in sampled.sample or () if player.kind == "player"}
    players = tuple(Player(player.name, ids.get(player.name)) for player in listed.sample)
    return Players(listed.online, listed.max if sampled.max is None else sampled.max, players)
