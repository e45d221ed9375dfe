"""The login plugin requests that keep a held client waiting."""

import pytest

from pingstone.protocol.framing import MalformedError
from pingstone.protocol.keep_alive import LoginKeepAlive
from tests.support import wire


def answer(message_id, rest=b"\0"):
    return wire.framed(b"\2" + wire.varint(message_id) + rest)


def asked(times):
    keep_alive = LoginKeepAlive()
    return keep_alive, [keep_alive.request() for _ in range(times)]


def test_requests_are_numbered_and_use_our_own_channel():
    _, requests = asked(129)
    assert requests[0] == b"\x11\x04\x00\x0epingstone:wait"
    assert requests[128] == b"\x12\x04\x80\x01\x0epingstone:wait"


@pytest.mark.parametrize("step", [1, 2, 1000])
def test_answers_are_taken_out_and_all_else_is_kept(step):
    keep_alive, _ = asked(3)
    other, unasked = wire.framed(b"\3"), answer(7)
    data = answer(1) + other + answer(0, b"\1understood") + unasked + answer(2) + b"\xff\xff"
    for start in range(0, len(data), step):
        keep_alive.feed(data[start : start + step])
    assert (keep_alive.unanswered, keep_alive.unread) == (0, other + unasked + b"\xff\xff")


def test_half_an_answer_is_still_unanswered():
    keep_alive, _ = asked(1)
    keep_alive.feed(answer(0)[:-1])
    assert keep_alive.unanswered == 1


@pytest.mark.parametrize(
    "data",
    [b"\0", b"\xff\xff\x7f", b"\1\2", wire.framed(b"\3") * 20_000],
    ids=["empty", "huge", "no id", "flood"],
)
def test_nonsense_and_floods_are_refused(data):
    keep_alive, _ = asked(1)
    with pytest.raises(MalformedError):
        keep_alive.feed(data)
