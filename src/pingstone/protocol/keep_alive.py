"""Keeps a client waiting in the login state, for the supervisor's held players.

The game gives up after 30 s without a byte. From 1.13 a server may send login plugin requests
before the login goes on, as many as it likes. A client answers each with "not understood", and
nothing else about it changes. The real server would kick a client for an answer to a request that
it did not send, so every answer must be taken out of the stream before the client is passed on.
"""

from pingstone.protocol.framing import (
    MalformedError,
    encode_string,
    encode_varint,
    frame_bounds,
    prefixed,
    read_varint,
)

FIRST_PROTOCOL = 393
"""That of 1.13. An older client has no harmless packet in the login state."""

_REQUEST_ID, _ANSWER_ID = b"\x04", 0x02
_CHANNEL = encode_string("pingstone:wait")
# A client that waits for the server has no reason to send anything but short answers.
_MOST_UNREAD = 32_768


class LoginKeepAlive:
    """Writes one client's requests, and separates its answers from whatever else it sends."""

    def __init__(self) -> None:
        self._next_id = 0
        self._unanswered: set[int] = set()
        self._other_frames = bytearray()
        self._unparsed = bytearray()

    @property
    def unanswered(self) -> int:
        """How many answers are still to come. The client can be passed on only at zero."""
        return len(self._unanswered)

    @property
    def unread(self) -> bytes:
        """All that the client has sent apart from its answers, which the game must get."""
        return bytes(self._other_frames + self._unparsed)

    def request(self) -> bytes:
        """The next request to send."""
        message_id = self._next_id
        self._next_id += 1
        self._unanswered.add(message_id)
        return prefixed(_REQUEST_ID + encode_varint(message_id) + _CHANNEL)

    def feed(self, data: bytes) -> None:
        """Take bytes from the client. Raises `MalformedError` if it is to be dropped."""
        self._unparsed += data
        while self._unanswered:
            bounds = frame_bounds(self._unparsed, 0, _MOST_UNREAD)
            if bounds is None or len(self._unparsed) < bounds[1]:
                break
            start, end = bounds
            answered = _answered_id(self._unparsed[start:end])
            if answered in self._unanswered:
                self._unanswered.remove(answered)
            else:
                self._other_frames += self._unparsed[:end]
            del self._unparsed[:end]
        if len(self._other_frames) + len(self._unparsed) > _MOST_UNREAD:
            raise MalformedError("the client sent too much while it waited")


def _answered_id(packet: bytearray) -> int | None:
    packet_id, position = read_varint(packet)
    return read_varint(packet, position)[0] if packet_id == _ANSWER_ID else None
