"""Asks a Bedrock server, on both its transports, since a current one may answer only one."""

from __future__ import annotations

import random

from msgspec.structs import replace

from pingstone.conversations.datagrams import FIRST_RESEND, back_off, open_datagrams
from pingstone.conversations.failures import unless_outdone
from pingstone.conversations.nethernet import nethernet_status
from pingstone.conversations.query import is_java_query_port
from pingstone.conversations.racing import race
from pingstone.conversations.route import Route, on_any_address
from pingstone.conversations.status import milliseconds
from pingstone.conversations.steps import NOW, Conversation
from pingstone.errors import RefusedError, TimedOutError
from pingstone.protocol import bedrock
from pingstone.results import Status

_ADVICE = "check that the Bedrock server is running, and that no firewall blocks UDP"


def bedrock_status(
    route: Route, deadline: float, on_java_port: bool = False
) -> Conversation[Status]:
    """`on_java_port` says that a Java server or proxy took our connection on this port."""

    def ask_raknet(ip: str) -> Conversation[Status]:
        # BungeeCord logs an error for each RakNet ping that reaches its Query port.
        if on_java_port and (yield from is_java_query_port(route, ip, deadline)):
            raise RefusedError(f"UDP port {route.port} is a Java server's Query port", "raknet")
        return (yield from _raknet_status(route, ip, deadline))

    transports = [on_any_address(route, ask_raknet, deadline), nethernet_status(route, deadline)]
    return race(transports, stagger=0, choose_error=lambda errors: unless_outdone(*errors))


def _raknet_status(route: Route, ip: str, deadline: float) -> Conversation[Status]:
    peer = yield from open_datagrams(route, ip, "raknet", _ADVICE)
    client_id = random.getrandbits(63)
    sent_at: dict[int, float] = {}
    now = yield NOW
    interval = min(FIRST_RESEND, (deadline - now) / 4)
    while now < deadline:
        serial = len(sent_at) + 1
        yield from peer.send(bedrock.encode_ping(serial, client_id))
        sent_at[serial] = yield NOW
        resend_at = min(deadline, sent_at[serial] + interval)
        while (datagram := (yield from peer.receive(resend_at))) is not None:
            echoed = bedrock.pong_serial(datagram)
            if echoed is not None:
                # Not every server echoes our number. Then we take it to answer the last ping.
                latency = milliseconds((yield NOW) - sent_at.get(echoed, sent_at[serial]))
                reply = bedrock.decode_pong(datagram)
                return replace(reply, ip=ip, port=route.port, latency_ms=latency)
        now = yield NOW
        interval = back_off(interval)
    raise TimedOutError(f"no answer on {peer.where}", "raknet", _ADVICE)
