"""The rules of Status that `conformance` tries, for people who write servers.

Each rule is given a new connection, and returns a finding if the server breaks it.
"""

from collections.abc import Callable

from pingstone.conversations.status import handshake, read_pong, read_status
from pingstone.conversations.steps import NOW, Conversation, Wait
from pingstone.conversations.stream import Stream
from pingstone.doctor.exchange import PAYLOAD, StatusExchange
from pingstone.doctor.findings import Finding, info, warning
from pingstone.errors import Error
from pingstone.protocol.status import STATUS_REQUEST, encode_ping

StatusRule = Callable[[Stream, StatusExchange, float], Conversation[Finding | None]]

_SPLIT_PAUSE = 0.02
_LAST_1_7_PROTOCOL = 5


def _gives_status(stream: Stream, until: float) -> Conversation[bool]:
    try:
        yield from read_status(stream, until)
    except Error:
        return False
    return True


def split_packets(
    stream: Stream, exchange: StatusExchange, until: float
) -> Conversation[Finding | None]:
    request = handshake(exchange.route) + STATUS_REQUEST
    for piece in (request[:1], request[1:4], request[4:-1], request[-1:]):
        yield from stream.send(piece)
        yield Wait((), (yield NOW) + _SPLIT_PAUSE)
    if (yield from _gives_status(stream, until)):
        # BungeeCord's throttle does not count a connection that completes its ping.
        yield from stream.send(encode_ping(PAYLOAD))
        yield from read_pong(stream, until)
        return None
    return warning(
        "conformance-split",
        "A request that arrives in several pieces gets no status.",
        "Buffer the input until a whole frame is there: TCP may split it anywhere.",
    )


def exact_echo(
    stream: Stream, exchange: StatusExchange, until: float
) -> Conversation[Finding | None]:
    yield from stream.send(handshake(exchange.route) + STATUS_REQUEST)
    if exchange.pong != "echo" or not (yield from _gives_status(stream, until)):
        return None  # The first exchange has already reported this.
    payload = b"\x00\xff" * 4
    yield from stream.send(encode_ping(payload))
    if (yield from read_pong(stream, until)) != payload:
        return warning(
            "conformance-echo",
            f"The ping {payload.hex()} is not echoed exactly.",
            "Treat the payload as eight opaque bytes.",
        )
    if (yield from stream.fill(1, until)) or not stream.ended:
        return info(
            "conformance-stays-open",
            "The connection stays open after the pong. Vanilla has closed it since 1.8.",
            "Close after the pong, so that idle clients hold nothing.",
        )
    return None


def pipelined_packets(
    stream: Stream, exchange: StatusExchange, until: float
) -> Conversation[Finding | None]:
    if exchange.pong == "missing":
        return None
    yield from stream.send(handshake(exchange.route) + STATUS_REQUEST + encode_ping(PAYLOAD))
    if (yield from _gives_status(stream, until)) and (yield from read_pong(stream, until)):
        return None
    return info(
        "conformance-pipelined",
        "A ping sent together with the request does not get a status and then a pong. Vanilla "
        "manages that; BungeeCord and Velocity may not.",
        "Handle every frame in the buffer, in order.",
    )


def ping_without_request(
    stream: Stream, exchange: StatusExchange, until: float
) -> Conversation[Finding | None]:
    if exchange.pong == "missing":
        return None
    yield from stream.send(handshake(exchange.route) + encode_ping(PAYLOAD))
    if (yield from read_pong(stream, until)):
        return None
    return info(
        "conformance-bare-ping",
        "A ping with no status request before it gets no pong. Vanilla answers it; BungeeCord "
        "does not.",
        "Answer it, for tools that only measure latency.",
    )


def second_request(
    stream: Stream, exchange: StatusExchange, until: float
) -> Conversation[Finding | None]:
    yield from stream.send(handshake(exchange.route) + STATUS_REQUEST)
    if not (yield from _gives_status(stream, until)):
        return None
    yield from stream.send(STATUS_REQUEST)
    answered = yield from _gives_status(stream, until)
    if stream.ended and not answered:
        return None
    # Vanilla 1.7 answers a second request, so a server of that age may too.
    is_allowed = not answered or exchange.status.protocol in range(_LAST_1_7_PROTOCOL + 1)
    return (info if is_allowed else warning)(
        "conformance-second-request",
        f"A second status request on one connection is {'answered' if answered else 'ignored'}.",
        "Close the connection instead: two bytes should not buy another whole status.",
    )


# Each row is a name, a rule, and whether keeping the rule completes a ping. The rules that do come
# first, because a throttle does not count their connections.
RULES: tuple[tuple[str, StatusRule, bool], ...] = (
    ("Split packets", split_packets, True),
    ("Exact echo", exact_echo, True),
    ("Pipelining", pipelined_packets, True),
    ("Bare ping", ping_without_request, True),
    ("Second request", second_request, False),
)
