"""Bedrock Edition. Current servers may answer only one of its two transports."""

import random

from msgspec.structs import replace

from pingstone.conversations.datagrams import FIRST_RESEND, back_off, open_datagrams
from pingstone.conversations.failures import unless_outdone
from pingstone.conversations.nethernet import nethernet_status
from pingstone.conversations.racing import race
from pingstone.conversations.route import Route, on_any_address
from pingstone.conversations.status import milliseconds
from pingstone.conversations.steps import NOW, Conversation
from pingstone.errors import TimedOutError
from pingstone.protocol import bedrock
from pingstone.results import Status

_ADVICE = "check that the Bedrock server is running, and that no firewall blocks UDP"


def bedrock_status(route: Route, deadline: float) -> Conversation[Status]:
    raknet = on_any_address(route, lambda ip: _raknet_status(route, ip, deadline), deadline)
    transports = [raknet, nethernet_status(route, deadline)]
    return race(transports, stagger=0, blame=lambda errors: unless_outdone(*errors))


def _raknet_status(route: Route, ip: str, deadline: float) -> Conversation[Status]:
    peer = yield from open_datagrams(route, ip, "raknet", _ADVICE)
    client_id = random.getrandbits(63)
    sent_at: dict[int, float] = {}
    now = yield NOW
    interval = min(FIRST_RESEND, (deadline - now) / 4)
    while now < deadline:
        sent_at[serial := len(sent_at) + 1] = now
        yield from peer.send(bedrock.encode_ping(serial, client_id))
        while (datagram := (yield from peer.receive(min(deadline, now + interval)))) is not None:
            if (echoed := bedrock.pong_serial(datagram)) is not None:
                # Not every server echoes our number.
                latency = milliseconds((yield NOW) - sent_at.get(echoed, now))
                reply = bedrock.decode_pong(datagram)
                return replace(reply, ip=ip, port=route.port, latency_ms=latency)
        now, interval = (yield NOW), back_off(interval)
    raise TimedOutError(f"no answer on {peer.where}; {_ADVICE}", "raknet")
