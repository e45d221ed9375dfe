"""Opens a stream to a server: on any of its addresses, through SOCKS, behind a PROXY header."""

from pingstone.conversations.route import Route, on_any_address
from pingstone.conversations.steps import Conversation, LocalEndpoint
from pingstone.conversations.stream import Stream, open_stream
from pingstone.protocol.proxy_header import encode_header


def dial(route: Route, deadline: float) -> Conversation[Stream]:
    options = route.options
    if options.socks:
        # Imported here because it needs an extra.
        from pingstone.conversations.socks import open_tunnel

        stream = yield from on_any_address(
            route, lambda host: open_tunnel(host, route.port, options, deadline), deadline
        )
    else:
        stream = yield from on_any_address(
            route, lambda ip: open_stream(ip, route.port, deadline), deadline
        )
    if options.proxy_protocol:
        # Behind SOCKS, the address that the server sees is not ours to know.
        source = None if options.socks else (yield LocalEndpoint(stream.link))
        endpoints = source and (source, (stream.host, stream.port))
        stream.preamble = encode_header(options.proxy_protocol, endpoints)
    return stream
