"""The server's side of NetherNet's HTTP endpoint, for the responder.

`GET /v1/join` asks for the server's entry in the list. `POST /v1/join/<network id>`, with a WebRTC
offer as its body, is a join. TCP has proven the client's address, so no cookie is needed.
"""

from http import HTTPStatus
from typing import TYPE_CHECKING

import msgspec

from pingstone.protocol.bedrock import NETHERNET_PATH

if TYPE_CHECKING:
    import h11

# An offer takes a few kilobytes.
MAX_REQUEST = 65_536

_LIST_PATH = NETHERNET_PATH.encode()
_JOIN_PREFIX = _LIST_PATH + b"/"
_OFFER_TYPE = b"application/sdp"
_OFFER_START = b"v=0"


class ListRequest(msgspec.Struct, frozen=True):
    """The client asks for the server's entry in its list."""

    host: str


class Offer(msgspec.Struct, frozen=True):
    """The client wants to join."""

    host: str


class Unwanted(msgspec.Struct, frozen=True):
    """Some other HTTP request, which gets this status."""

    status: HTTPStatus


class NotHttp(msgspec.Struct, frozen=True):
    """These bytes are something else, such as the TLS that the game tries first."""


HttpEvent = ListRequest | Offer | Unwanted | NotHttp


class NetherNetParser:
    """Reads the one request of a connection."""

    def __init__(self) -> None:
        # Imported at the first request, so that a responder without Bedrock does not pay for it.
        import h11

        self._http = h11.Connection(h11.SERVER)
        self._request: h11.Request | None = None
        self._body_start = b""
        self._received = 0

    def feed(self, data: bytes) -> HttpEvent | None:
        """The request, once it is whole. Feed nothing after that."""
        import h11

        self._received += len(data)
        if self._received > MAX_REQUEST:
            return Unwanted(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        self._http.receive_data(data)
        while True:
            try:
                part = self._http.next_event()
            except h11.RemoteProtocolError:
                return Unwanted(HTTPStatus.BAD_REQUEST) if self._request else NotHttp()
            if isinstance(part, h11.Request):
                self._request = part
            elif isinstance(part, h11.Data):
                self._body_start = (self._body_start + part.data)[: len(_OFFER_START)]
            elif isinstance(part, h11.EndOfMessage) and self._request:
                return _interpret(self._request, self._body_start)
            else:
                return None


def encode_response(status: HTTPStatus, content_type: str, body: bytes) -> bytes:
    """A whole response, after which the connection closes."""
    head = (
        f"HTTP/1.1 {status.value} {status.phrase}\r\n"
        f"Content-Type: {content_type}\r\n"
        f"Content-Length: {len(body)}\r\n"
        "Connection: close\r\n\r\n"
    )
    return head.encode() + body


def _interpret(request: "h11.Request", body_start: bytes) -> HttpEvent:
    headers = dict(request.headers)
    host = _without_port(headers.get(b"host", b"").decode(errors="replace"))
    path = request.target.partition(b"?")[0]
    if request.method == b"GET" and path == _LIST_PATH:
        return ListRequest(host)
    if not (request.method == b"POST" and path.startswith(_JOIN_PREFIX) and path != _JOIN_PREFIX):
        return Unwanted(HTTPStatus.NOT_FOUND)
    # Scanners post all sorts of things, and only a real offer may wake a server.
    is_offer = headers.get(b"content-type", b"").lower().startswith(_OFFER_TYPE)
    if is_offer and body_start == _OFFER_START:
        return Offer(host)
    return Unwanted(HTTPStatus.BAD_REQUEST)


def _without_port(host: str) -> str:
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0]
