"""Java Edition's server list ping: a handshake, the status, and then a ping to time."""

from msgspec.structs import replace

from pingstone.address import JAVA_PORT, handshake_host
from pingstone.conversations.dial import dial_and_send
from pingstone.conversations.route import Route
from pingstone.conversations.steps import NOW, Close, Conversation
from pingstone.conversations.stream import Stream
from pingstone.errors import ClosedError, Error, ProtocolError, RejectedError, rejection
from pingstone.protocol import legacy, lenient
from pingstone.protocol.document import decode_status
from pingstone.protocol.framing import (
    MAX_FRAME,
    IncompleteError,
    MalformedError,
    frame_bounds,
    read_varint,
)
from pingstone.protocol.services import BANNER_SIZE, other_service
from pingstone.protocol.status import (
    CURRENT_PROTOCOL,
    FALLBACK_PROTOCOL,
    PING_ID,
    STATUS_ID,
    STATUS_REQUEST,
    decode_json_packet,
    encode_handshake,
    encode_ping,
)
from pingstone.results import Status, with_warning
from pingstone.text import read_text

NO_PONG = "the server sent no pong, so the latency is that of the status"
WRONG_PONG = "the pong does not echo the ping, so the latency is that of the status"

# The play state's disconnect, whose id has moved between versions. Confused proxies send it.
_DISCONNECT_IDS = frozenset({0x17, 0x19, 0x1A, 0x1B, 0x1C, 0x1D, 0x20, 0x40})
# No message is this long, and reading one that was would hold up every other check.
_LONGEST_DISCONNECT = 8192
_SILENT_HANG_UP = "it may be starting, or have enable-status=false"
_BANNER_PATIENCE = 0.25
_PING_PAYLOAD_SIZE = 8
# We wait four times as long for the pong as the status took, within these bounds.
_LEAST_PONG_PATIENCE, _MOST_PONG_PATIENCE = 0.5, 1.5


class OldServerError(RejectedError):
    """A server from before 1.7 took our handshake for a mistake, and said so."""


def status(route: Route, deadline: float) -> Conversation[Status]:
    stream = yield from request_status(route, deadline)
    reply, stream = yield from read_or_retry(route, stream, deadline)
    return (yield from ping(reply, stream, deadline)) if route.options.ping else reply


def handshake(route: Route, protocol: int | None = None) -> bytes:
    """With the host and port as typed, whatever an SRV record said."""
    options, typed = route.options, route.address
    if protocol is None:
        protocol = CURRENT_PROTOCOL if options.protocol is None else options.protocol
    host = handshake_host(typed) if options.virtual_host is None else options.virtual_host
    return encode_handshake(protocol, host, typed.port or JAVA_PORT)


def request_status(
    route: Route, deadline: float, protocol: int | None = None
) -> Conversation[Stream]:
    return dial_and_send(route, handshake(route, protocol) + STATUS_REQUEST, deadline)


def read_or_retry(
    route: Route, stream: Stream, deadline: float
) -> Conversation[tuple[Status, Stream]]:
    """Read the status. Some servers hang up on a protocol number that they do not know."""
    most_values = route.options.most_values
    try:
        return (yield from read_status(stream, deadline, most_values)), stream
    except ClosedError as error:
        if stream.heard or route.options.protocol is not None:
            raise
        first_failure = error
    yield Close(stream.link)
    try:
        stream = yield from request_status(route.via(stream.host), deadline, FALLBACK_PROTOCOL)
        return (yield from read_status(stream, deadline, most_values)), stream
    except Error as error:
        if error.kind in ("rejected", "protocol", "local"):
            raise
    raise first_failure


def read_status(stream: Stream, deadline: float, most_values: int = 0) -> Conversation[Status]:
    reply = yield from read_response(stream, deadline)
    latency = (yield NOW) - stream.sent_at
    if not isinstance(reply, Status):
        reply = decode_status(reply, most_values)
    return replace(reply, ip=stream.ip, port=stream.port, latency_ms=milliseconds(latency))


def read_response(stream: Stream, deadline: float) -> Conversation[bytearray | Status]:
    """What follows the id in the status response, or the status that an old server sent instead."""
    buffer = stream.buffer
    while True:
        while len(buffer) < legacy.KICK_HEADER_SIZE:
            if not (yield from stream.receive(deadline)):
                raise stream.failure("status", _SILENT_HANG_UP)
        if legacy.is_kick(buffer):
            return (yield from _read_kick(stream, deadline))
        try:
            header = _packet_header(buffer) or (yield from _read_packet_header(stream, deadline))
        except MalformedError as error:
            raise ProtocolError(f"the reply is not a status: {error}", "status") from None
        packet_id, start, end = header
        is_pong = packet_id == PING_ID and end - start == _PING_PAYLOAD_SIZE
        if not (packet_id == STATUS_ID or is_pong or packet_id in _DISCONNECT_IDS):
            # We do not wait for the frame, since its length is only a letter of some banner.
            raise (yield from name_other_service(stream, deadline, "status"))
        if len(buffer) < end and not (yield from stream.fill(end, deadline)):
            if packet_id == STATUS_ID:
                raise stream.failure("status")
            raise other_service(buffer, "status")
        if packet_id in _DISCONNECT_IDS:
            raise _disconnection(buffer, start, end)
        if not is_pong:
            return stream.take_body(start, end)
        del buffer[:end]


def name_other_service(stream: Stream, deadline: float, step: str) -> Conversation[Error]:
    """The error for a reply that is not the game's, once there is enough of it to say whose."""
    yield from stream.fill(BANNER_SIZE, min(deadline, (yield NOW) + _BANNER_PATIENCE))
    return other_service(stream.buffer, step)


def _packet_header(buffer: bytearray) -> tuple[int, int, int] | None:
    """The next packet's id, and where its body starts and ends. None if the id is not there yet."""
    bounds = frame_bounds(buffer, 0, MAX_FRAME)
    if bounds is None:
        return None
    try:
        packet_id, start = read_varint(buffer, bounds[0])
    except IncompleteError:
        return None
    return packet_id, start, bounds[1]


def _read_packet_header(stream: Stream, deadline: float) -> Conversation[tuple[int, int, int]]:
    while (header := _packet_header(stream.buffer)) is None:
        if not (yield from stream.receive(deadline)):
            raise stream.failure("status")
    return header


def _read_kick(stream: Stream, deadline: float) -> Conversation[Status]:
    yield from stream.fill(legacy.kick_size(stream.buffer), deadline)
    try:
        return legacy.decode_reply(stream.buffer)
    except RejectedError as kick:
        error = OldServerError(kick.cause, "status", "it is older than 1.7, so try a legacy ping")
        error.reason = kick.reason
        raise error from None


def _disconnection(buffer: bytearray, start: int, end: int) -> Error:
    if end - start > _LONGEST_DISCONNECT:
        return other_service(buffer, "status")
    try:
        component = lenient.load_json(decode_json_packet(buffer[start:end], []), [])
    except MalformedError:
        component = None
    reason = read_text(component, []) if isinstance(component, dict) else None
    return rejection(reason, "status") if reason else other_service(buffer, "status")


def ping(reply: Status, stream: Stream, deadline: float) -> Conversation[Status]:
    """Measure the ping's round trip. Whatever goes wrong here costs no more than a warning."""
    if reply.via != "status":
        return reply
    now = yield NOW
    patience = min(max(_LEAST_PONG_PATIENCE, 4 * reply.latency_ms / 1000), _MOST_PONG_PATIENCE)
    payload = int(now * 1000).to_bytes(_PING_PAYLOAD_SIZE, signed=True)
    request, until = encode_ping(payload), min(deadline, now + patience)
    yield from stream.send(request)
    if not stream.buffer:
        yield from stream.receive(until)
    # A correct pong is the very bytes of the ping, and only anything else needs reading.
    if stream.buffer != request:
        echo = yield from read_pong(stream, until)
        if echo is None or not echo.startswith(payload):
            return with_warning(reply, NO_PONG if echo is None else WRONG_PONG)
    return replace(reply, latency_ms=milliseconds((yield NOW) - stream.sent_at))


def read_pong(stream: Stream, until: float) -> Conversation[bytes | None]:
    """The pong's payload. Padding and repeats of the status before it are passed over."""
    while (yield from stream.fill(1, until)):
        if stream.buffer[0] == 0:
            stream.buffer[:] = stream.buffer.lstrip(b"\0")
            continue
        try:
            packet_id, start, end = yield from _read_packet_header(stream, until)
        except (MalformedError, Error):
            break
        if not (yield from stream.fill(end, until)):
            break
        payload = stream.take(end)[start:]
        if packet_id == PING_ID:
            return payload
    return None


def milliseconds(seconds: float) -> float:
    return round(seconds * 1e6) / 1000
