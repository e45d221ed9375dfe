"""Asks a Bedrock server for its status through NetherNet, for `conversations.bedrock`.

That is one HTTP request. A reverse proxy may require TLS, so we try that if plain HTTP fails.
"""

from __future__ import annotations

from msgspec.structs import replace

from pingstone.address import join_address
from pingstone.conversations.dial import dial
from pingstone.conversations.route import Route
from pingstone.conversations.status import milliseconds
from pingstone.conversations.steps import NOW, Close, Conversation
from pingstone.conversations.stream import Stream
from pingstone.errors import ClosedError, Error, ProtocolError
from pingstone.protocol import bedrock
from pingstone.protocol.services import OtherServiceError, other_service
from pingstone.results import Status

_LONGEST_REPLY = 65_535


def nethernet_status(route: Route, deadline: float) -> Conversation[Status]:
    """If TLS fails too, the error is that of plain HTTP, which is what most servers speak."""
    stream = yield from dial(route, deadline)
    # `ssl` and `h11` would slow every start-up, so they are imported only once something listens.
    from pingstone.conversations.tls import start_tls

    try:
        return (yield from _get_status(route, stream, deadline))
    except (ClosedError, ProtocolError) as error:
        plain_failure = error
    # A TLS port answers plain HTTP with an error page, a redirect, an alert or nothing.
    yield Close(stream.link)
    try:
        stream = yield from dial(route.via(stream.host), deadline)
        stream = yield from start_tls(stream, route.address.host, deadline)
    except Error as error:
        if isinstance(error, OtherServiceError) or error.kind == "local":
            raise
        raise plain_failure from None
    return (yield from _get_status(route, stream, deadline))


def _get_status(route: Route, stream: Stream, deadline: float) -> Conversation[Status]:
    import h11

    http = h11.Connection(h11.CLIENT)
    host = join_address(route.address.host.partition("%")[0], route.port)
    headers = [("Host", host), ("User-Agent", "pingstone"), ("Connection", "close")]
    request = h11.Request(method="GET", target=bedrock.NETHERNET_PATH, headers=headers)
    yield from stream.send(http.send(request) + http.send(h11.EndOfMessage()))
    start = body = b""
    received = 0
    while True:
        try:
            event = http.next_event()
        except h11.RemoteProtocolError:
            if stream.ended and b"HTTP/".startswith(start[:5]):
                raise stream.failure("nethernet") from None
            raise other_service(start, "nethernet") from None
        if isinstance(event, h11.EndOfMessage):
            break
        if isinstance(event, h11.Response) and not 200 <= event.status_code < 300:
            message = f"an HTTP server answered {event.status_code}, not Bedrock's status"
            raise OtherServiceError(message, "nethernet")
        if isinstance(event, h11.Data):
            body += event.data
        elif event is h11.NEED_DATA:
            if not (yield from stream.fill(1, deadline)) and not stream.ended:
                raise stream.failure("nethernet")
            data = stream.take(len(stream.buffer))
            start, received = (start + data)[:8], received + len(data)
            if not b"HTTP/".startswith(start[:5]):
                raise other_service(start, "nethernet")
            if received > _LONGEST_REPLY:
                raise ProtocolError(f"the reply is over {_LONGEST_REPLY:,} bytes", "nethernet")
            http.receive_data(data)
    latency = milliseconds((yield NOW) - stream.sent_at)
    return replace(
        bedrock.decode_nethernet(body), ip=stream.ip, port=stream.port, latency_ms=latency
    )
