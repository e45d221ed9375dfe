"""Verified TLS on top of a stream. It works in memory, so the drivers need not know of it."""

import ssl

from pingstone.conversations.failures import local_failure
from pingstone.conversations.steps import Conversation, LoadTrust
from pingstone.conversations.stream import Stream
from pingstone.errors import LocalError, ProtocolError
from pingstone.protocol.services import OtherServiceError

_LARGEST_RECORD = 16_384


class _TlsStream(Stream):
    """A stream whose bytes travel, encrypted, over another one: its carrier."""

    __slots__ = ("_carrier", "_incoming", "_outgoing", "_tls")

    def __init__(self, carrier: Stream, context: ssl.SSLContext, name: str) -> None:
        super().__init__(carrier.link, carrier.host, carrier.port, carrier.ip)
        self._carrier = carrier
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name)

    def shake_hands(self, deadline: float) -> Conversation[None]:
        while True:
            try:
                return self._tls.do_handshake()
            except ssl.SSLWantReadError:
                if not (yield from self._exchange(deadline)):
                    raise self._carrier.failure("tls") from None

    def send(self, data: bytes) -> Conversation[None]:
        self._tls.write(data)
        yield from self._carrier.send(self._outgoing.read())
        self.sent_at = self._carrier.sent_at

    def receive(self, until: float) -> Conversation[bool]:
        while True:
            try:
                data = self._tls.read(_LARGEST_RECORD)
            except ssl.SSLWantReadError:
                if (yield from self._exchange(until)):
                    continue
                self.ended = self._carrier.ended
                return False
            except ssl.SSLError:
                data = b""
            self.buffer += data
            self.heard |= bool(data)
            self.ended = not data
            return bool(data)

    def _exchange(self, until: float) -> Conversation[bool]:
        if self._outgoing.pending:
            yield from self._carrier.send(self._outgoing.read())
        if not (yield from self._carrier.fill(1, until)):
            return False
        self._incoming.write(self._carrier.take(len(self._carrier.buffer)))
        return True


def start_tls(stream: Stream, name: str, deadline: float) -> Conversation[Stream]:
    try:
        context = yield LoadTrust(deadline)
    except OSError as error:
        raise local_failure(error, "tls") from None
    if context is None:
        raise LocalError("the system's certificates did not load in time", "tls")
    secure = _TlsStream(stream, context, name.partition("%")[0].removesuffix("."))
    try:
        yield from secure.shake_hands(deadline)
    except ssl.SSLCertVerificationError as error:
        message = f"a TLS server answered, with an untrusted certificate: {error.verify_message}"
        raise OtherServiceError(message, "tls") from None
    except ssl.SSLError as error:
        if "ALERT" in (error.reason or ""):
            raise OtherServiceError(f"a TLS server refused us: {error.reason}", "tls") from None
        raise ProtocolError(f"the TLS handshake failed: {error.reason}", "tls") from None
    return secure
