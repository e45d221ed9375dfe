"""A TCP connection through a SOCKS5 proxy."""

from collections.abc import Sequence

from socksio import SOCKSError, socks5

from pingstone._common.options import Options, parse_socks_url
from pingstone.address import Address, is_ip, join_address
from pingstone.conversations.route import Route, on_any_address, resolve
from pingstone.conversations.steps import Conversation
from pingstone.conversations.stream import Stream, open_stream
from pingstone.errors import (
    Error,
    LocalError,
    ProxyError,
    RefusedError,
    TimedOutError,
    UnreachableError,
)

_DEFAULT_PORT = 1080
_REPLY_START = 5  # This many bytes tell the size of the whole reply.
_Code = socks5.SOCKS5ReplyCode
_SERVER_FAULTS: dict[_Code, type[Error]] = {
    _Code.CONNECTION_REFUSED: RefusedError,
    _Code.HOST_UNREACHABLE: UnreachableError,
    _Code.NETWORK_UNREACHABLE: UnreachableError,
    _Code.TTL_EXPIRED: TimedOutError,
}


def open_tunnel(host: str, port: int, options: Options, deadline: float) -> Conversation[Stream]:
    proxy = parse_socks_url(options.socks or "")
    stream = yield from _reach(proxy.address, options, deadline)
    try:
        yield from _sign_in(stream, proxy.credentials, deadline)
        yield from _ask_for(stream, host, port, deadline)
    except SOCKSError:
        raise ProxyError("the proxy does not speak SOCKS5", "proxy") from None
    tunnel = Stream(stream.link, host, port, host if is_ip(host) else None)
    tunnel.buffer += stream.buffer
    tunnel.heard = bool(stream.buffer)
    return tunnel


def _reach(address: Address, options: Options, deadline: float) -> Conversation[Stream]:
    """Connect to the proxy itself. If that fails, the server is not to blame."""
    port = address.port or _DEFAULT_PORT
    try:
        ips: Sequence[str] = [address.host]
        if not address.is_ip:
            ips = yield from resolve(address.host, options, deadline)
        route = Route(address, tuple(ips), port, options)
        connecting = on_any_address(route, lambda ip: open_stream(ip, port, deadline), deadline)
        return (yield from connecting)
    except LocalError:
        raise
    except Error as error:
        cause = f"cannot use the SOCKS proxy: {error.cause}"
        raise ProxyError(cause, "proxy", "check the proxy", error.errno) from None


def _sign_in(
    stream: Stream, credentials: tuple[bytes, bytes] | None, deadline: float
) -> Conversation[None]:
    anonymous = socks5.SOCKS5AuthMethod.NO_AUTH_REQUIRED
    by_password = socks5.SOCKS5AuthMethod.USERNAME_PASSWORD
    offered = [anonymous, by_password] if credentials else [anonymous]
    yield from stream.send(socks5.SOCKS5AuthMethodsRequest(offered).dumps())
    chosen = socks5.SOCKS5AuthReply.loads((yield from _read(stream, 2, deadline))).method
    if chosen == by_password and credentials:
        yield from stream.send(socks5.SOCKS5UsernamePasswordRequest(*credentials).dumps())
        reply = socks5.SOCKS5UsernamePasswordReply.loads((yield from _read(stream, 2, deadline)))
        if not reply.success:
            raise ProxyError("the SOCKS proxy refused the user and password", "proxy")
    elif chosen != anonymous:
        raise ProxyError("the SOCKS proxy wants a user and password, or another login", "proxy")


def _ask_for(stream: Stream, host: str, port: int, deadline: float) -> Conversation[None]:
    request = socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, (host, port))
    yield from stream.send(request.dumps())
    where = join_address(host, port)
    if not (yield from stream.fill(1, deadline)) and not stream.ended:
        raise TimedOutError(f"no answer from {where} through the SOCKS proxy in time", "connect")
    start = yield from _read(stream, _REPLY_START, deadline)
    # The address is IPv4 (type 1), IPv6 (type 4), or a name after its length.
    address_size = {1: 4, 4: 16}.get(start[3], 1 + start[4])
    rest = yield from _read(stream, address_size + 1, deadline)
    code = socks5.SOCKS5Reply.loads(start + rest).reply_code
    if code != _Code.SUCCEEDED:
        reason = code.name.lower().replace("_", " ")
        fault = _SERVER_FAULTS.get(code, ProxyError)
        step = "proxy" if fault is ProxyError else "connect"
        raise fault(f"the SOCKS proxy could not connect to {where}: {reason}", step)


def _read(stream: Stream, size: int, deadline: float) -> Conversation[bytes]:
    if not (yield from stream.fill(size, deadline)):
        raise ProxyError(f"the SOCKS proxy {'hung up' if stream.ended else 'is silent'}", "proxy")
    return stream.take(size)
