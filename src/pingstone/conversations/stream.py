"""A TCP connection, as a conversation sees it."""

from pingstone.address import join_address
from pingstone.conversations.failures import held_up, socket_failure
from pingstone.conversations.steps import NOW, Connect, Conversation, Link, Receive, Send
from pingstone.errors import ClosedError, Error, TimedOutError


class CutShortError(ClosedError):
    """The peer began a reply, and hung up."""


class UnfinishedError(TimedOutError):
    """The peer began a reply, and went quiet."""


class Stream:
    """A connection, and the bytes that have been received but not yet taken."""

    __slots__ = (
        *("link", "host", "port", "ip"),
        *("buffer", "preamble", "heard", "ended", "sent_at", "_late"),
    )

    def __init__(self, link: Link, host: str, port: int, ip: str | None) -> None:
        self.link = link
        self.host = host
        self.port = port
        self.ip = ip
        """The same as `host`, or None if that is a name, which a SOCKS proxy resolved."""
        self.buffer = bytearray()
        self.preamble = b""
        """Goes out in one piece with the first request."""
        self.heard = False
        """Whether the peer has sent anything at all."""
        self.ended = False
        """Whether the peer has hung up."""
        self.sent_at = 0.0
        """When the last request was sent."""
        self._late: Error | None = None

    def send(self, data: bytes) -> Conversation[None]:
        data, self.preamble = self.preamble + data, b""
        try:
            self.sent_at = yield Send(self.link, data)
        except OSError:
            # The next read finds the hang-up, after whatever the peer said first.
            self.sent_at = yield NOW

    def receive(self, until: float) -> Conversation[bool]:
        """Add to the buffer. False if the peer hung up or the time ran out."""
        try:
            data = b"" if self.ended else (yield Receive(self.link, until))
        except OSError:
            data = b""
        if data:
            self.buffer += data
            self.heard = True
            return True
        self.ended = data is not None
        self._late = held_up(self.sent_at, until)
        return False

    def fill(self, size: int, until: float) -> Conversation[bool]:
        """Receive until the buffer holds `size` bytes. False if they never come."""
        while len(self.buffer) < size:
            if not (yield from self.receive(until)):
                return False
        return True

    def take(self, size: int) -> bytes:
        data = bytes(self.buffer[:size])
        del self.buffer[:size]
        return data

    def take_body(self, start: int, end: int) -> bytearray:
        """Take `end` bytes, and give those from `start` on.

        A status is large, so the buffer itself is given away, and what follows gets a new one.
        """
        body, self.buffer = self.buffer, self.buffer[end:]
        del body[end:], body[:start]
        return body

    def failure(self, step: str, advice: str | None = None) -> Error:
        """Why the last read came up short. `advice` is for a peer that hung up in silence."""
        where = join_address(self.host, self.port)
        if self.ended and self.heard:
            return CutShortError(f"{where} hung up in the middle of its reply", step)
        if self.ended:
            return ClosedError(f"{where} hung up without a word", step, advice)
        if self._late:
            return self._late
        if self.heard:
            return UnfinishedError(f"{where} did not finish its reply in time", step)
        advice = "it may be overloaded, or not a Minecraft server"
        return TimedOutError(f"{where} took the connection but never answered", step, advice)


def open_stream(
    ip: str, port: int, deadline: float, tried: dict[str, None] | None = None, request: bytes = b""
) -> Conversation[Stream]:
    """Connect to one address, note it in `tried`, and send `request` if there is one."""
    where = join_address(ip, port)
    if tried is not None:
        tried[where] = None
    started = yield NOW
    try:
        connected = yield Connect(ip, port, deadline, request)
    except OSError as error:
        advice = "check that the server is running, and the port"
        raise socket_failure(error, where, "connect", advice) from None
    if connected is None:
        advice = "the machine may be off, or a firewall may drop the port"
        silence = TimedOutError(f"no answer from {where} in time", "connect", advice)
        raise held_up(started, deadline) or silence
    link, sent_at = connected
    stream = Stream(link, ip, port, ip)
    stream.sent_at = sent_at
    return stream
