"""What the game does on one address: connect, ask for the status, and ping."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from pingstone.address import join_address
from pingstone.conversations.dial import dial
from pingstone.conversations.route import Route
from pingstone.conversations.status import handshake, milliseconds, read_pong, read_response
from pingstone.conversations.steps import NOW, Close, Conversation
from pingstone.conversations.stream import Stream
from pingstone.doctor.findings import readable
from pingstone.doctor.run import DoctorRun
from pingstone.errors import Error, ProtocolError
from pingstone.protocol.document import decode_status
from pingstone.protocol.status import STATUS_REQUEST, encode_ping
from pingstone.results import ONLINE_CONDITIONS, Status

# Both the highest and the lowest bit are set, so a server that passes it through a float is caught.
PAYLOAD = bytes.fromhex("81a2b3c4d5e6f709")

Pong = Literal["echo", "wrong", "missing", "after-junk"]


class StatusExchange(msgspec.Struct, frozen=True):
    """A status request that was answered, with all that the rules need to judge the answer."""

    route: Route
    """The address and options that worked."""
    status: Status
    body: bytes
    """The response packet, after its id."""
    pong: Pong
    pong_came_first: bool = False
    """Whether a pong that nobody asked for came before the status."""

    @property
    def where(self) -> str:
        return join_address(self.route.ips[0], self.route.port)

    @property
    def is_online(self) -> bool:
        return self.status.condition in ONLINE_CONDITIONS


def exchange_status(
    run: DoctorRun, route: Route, retry: str = ""
) -> Conversation[StatusExchange | Error]:
    """Ask the route's one address, and return the exchange or the error that ended it.

    `retry` names what is different about a later try, which is then shown as a single step.
    """
    where = join_address(route.ips[0], route.port)
    streams: list[Stream] = []
    pong_came_first = False

    def connect(until: float) -> Conversation[None]:
        streams.append((yield from dial(route, until)))
        yield from run.note_connection()

    def ask(until: float) -> Conversation[tuple[Status, bytes]]:
        nonlocal pong_came_first
        if not streams:
            yield from connect(until)
        yield from streams[0].send(handshake(route) + STATUS_REQUEST)
        pong_came_first = yield from _is_pong_next(streams[0], until)
        body = yield from read_response(streams[0], until)
        latency = milliseconds((yield NOW) - streams[0].sent_at)
        if isinstance(body, Status):
            return body, b""
        status = decode_status(body, route.options.most_values)
        return replace(status, latency_ms=latency), bytes(body)

    if not retry:
        failure = yield from run.probe("Connect", connect, lambda _: where)
        if failure:
            return failure
    answer = yield from run.probe(
        retry or "Status",
        ask,
        lambda answer: f"{summary(answer[0])}, from {where}",
        optional=bool(retry),
    )
    if isinstance(answer, Error):
        outcome: StatusExchange | Error = answer
    elif answer[0].via == "legacy":
        outcome = StatusExchange(route, *answer, "missing")
    else:
        pong = yield from _ping(run, streams[0])
        outcome = StatusExchange(route, *answer, pong, pong_came_first)
    for stream in streams:
        yield Close(stream.link)
    return outcome


def _ping(run: DoctorRun, stream: Stream) -> Conversation[Pong]:
    echo, is_prompt = None, False

    def ask(until: float) -> Conversation[None]:
        nonlocal echo, is_prompt
        yield from stream.send(encode_ping(PAYLOAD))
        is_prompt = yield from _is_pong_next(stream, until)
        echo = yield from read_pong(stream, until)
        if echo != PAYLOAD:
            raise ProtocolError("no pong" if echo is None else "the pong has another payload")

    yield from run.probe("Pong", ask, lambda _: f"echoed by {stream.host}")
    if echo is None:
        return "missing"
    run.refund_connection()
    if echo != PAYLOAD:
        return "wrong"
    return "echo" if is_prompt else "after-junk"


def _is_pong_next(stream: Stream, until: float) -> Conversation[bool]:
    start = encode_ping(b"")
    yield from stream.fill(len(start), until)
    return stream.buffer.startswith(start)


def summary(status: Status) -> str:
    """A status in a few words, for a step or a finding."""
    online, maximum = ("?" if n is None else n for n in (status.players.online, status.players.max))
    version = readable(status.version or "").strip()[:60] or "no version"
    condition = "" if status.condition == "running" else f", {status.condition}"
    return f"{version}, {online}/{maximum} players{condition}"
