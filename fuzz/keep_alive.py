"""The fuzz target for what a held client sends while the supervisor keeps it alive."""

from contextlib import suppress

from pingstone.protocol.framing import MalformedError
from pingstone.protocol.keep_alive import LoginKeepAlive


def _outcome(chunks):
    keep_alive = LoginKeepAlive()
    for _ in range(3):
        keep_alive.request()
    for chunk in chunks:
        keep_alive.feed(chunk)
    return keep_alive.unanswered, keep_alive.unread


def login_keep_alive(data):
    """Only answers are taken out, and it makes no difference how the bytes are split up."""
    with suppress(MalformedError):
        unanswered, unread = _outcome([data])
        assert unread == data if unanswered == 3 else len(unread) < len(data)
        pieces = [data[start : start + 3] for start in range(0, len(data), 3)]
        assert _outcome(pieces) == (unanswered, unread)


TARGETS = {"login_keep_alive": login_keep_alive}
SEEDS = {
    "login_keep_alive": [
        b"\x03\x02\x00\x00\x03\x02\x01\x00\x03\x02\x02\x00",
        b"\x06\x02\x01\x01abc\x01\x03\x03\x02\x09\x00\x03\x02",
    ]
}
