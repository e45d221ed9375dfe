"""Opens a stream to a server: on any of its addresses, through SOCKS, behind a PROXY header."""

from __future__ import annotations

from pingstone.address import join_address
from pingstone.conversations.route import Route, on_any_address
from pingstone.conversations.steps import Conversation, LocalEndpoint
from pingstone.conversations.stream import Stream, open_stream
from pingstone.protocol.proxy_header import encode_header


def dial(route: Route, deadline: float) -> Conversation[Stream]:
    def connect(host: str) -> Conversation[Stream]:
        if route.options.socks:
            return _connect_through_socks(route, host, deadline)
        return open_stream(host, route.port, deadline, route.trail.tried)

    connecting = on_any_address(route, connect, deadline)
    return _add_proxy_header(route, connecting) if route.options.proxy_protocol else connecting


def dial_and_send(route: Route, request: bytes, deadline: float) -> Conversation[Stream]:
    # One step does both, unless a proxy's bytes come first or several addresses race.
    if len(route.ips) == 1 and not (route.options.socks or route.options.proxy_protocol):
        return open_stream(route.ips[0], route.port, deadline, route.trail.tried, request)
    return _dial_then_send(route, request, deadline)


def _dial_then_send(route: Route, request: bytes, deadline: float) -> Conversation[Stream]:
    stream = yield from dial(route, deadline)
    yield from stream.send(request)
    return stream


def _connect_through_socks(route: Route, host: str, deadline: float) -> Conversation[Stream]:
    # This is imported on first use, because it needs an extra.
    from pingstone.conversations.socks import open_tunnel

    route.trail.tried[join_address(host, route.port)] = None
    return (yield from open_tunnel(host, route.port, route.options, deadline))


def _add_proxy_header(route: Route, connecting: Conversation[Stream]) -> Conversation[Stream]:
    stream = yield from connecting
    # Behind SOCKS we cannot know which address the server sees, so the header names none.
    endpoints = None
    if not route.options.socks:
        endpoints = (yield LocalEndpoint(stream.link)), (stream.host, stream.port)
    stream.preamble = encode_header(route.options.proxy_protocol or 1, endpoints)
    return stream
