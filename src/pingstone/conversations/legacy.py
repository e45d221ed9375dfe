"""The ping of servers from before 1.7, in each of its three forms."""

from msgspec.structs import replace

from pingstone.address import JAVA_PORT, handshake_host
from pingstone.conversations.dial import dial
from pingstone.conversations.racing import race
from pingstone.conversations.route import Route
from pingstone.conversations.status import milliseconds, name_other_service
from pingstone.conversations.steps import NOW, Conversation
from pingstone.conversations.stream import Stream
from pingstone.errors import Error
from pingstone.protocol import legacy
from pingstone.results import Status

_PATIENCE_PER_FORM = 0.7


def legacy_status(route: Route, deadline: float) -> Conversation[Status]:
    """Newest form first. A server that knows only an older one hangs up, or waits for more."""
    stream = yield from dial(route, deadline)
    route = route.via(stream.host)
    host = route.options.virtual_host or handshake_host(route.address)
    request_1_6 = legacy.encode_request_1_6(host, route.address.port or JAVA_PORT)
    forms = [
        ask_legacy(stream, request_1_6, deadline),
        _ask_afresh(route, legacy.REQUEST_1_4, deadline),
        _ask_afresh(route, legacy.BETA_REQUEST, deadline),
    ]
    time_left = deadline - (yield NOW)
    return (yield from race(forms, min(_PATIENCE_PER_FORM, time_left / 4)))


def _ask_afresh(route: Route, request: bytes, deadline: float) -> Conversation[Status]:
    stream = yield from dial(route, deadline)
    return (yield from ask_legacy(stream, request, deadline))


def ask_legacy(stream: Stream, request: bytes, deadline: float) -> Conversation[Status]:
    yield from stream.send(request)
    buffer = stream.buffer
    if (yield from stream.fill(1, deadline)) and buffer[0] != legacy.KICK:
        raise (yield from name_other_service(stream, deadline, "legacy"))
    if not (yield from stream.fill(legacy.KICK_HEADER_SIZE, deadline)):
        raise stream.failure("legacy", "it may not answer legacy pings")
    is_whole = yield from stream.fill(legacy.kick_size(buffer), deadline)
    latency = (yield NOW) - stream.sent_at
    try:
        reply = legacy.decode_reply(buffer)
    except Error:
        if is_whole:
            raise
        raise stream.failure("legacy") from None
    return replace(reply, ip=stream.ip, port=stream.port, latency_ms=milliseconds(latency))
