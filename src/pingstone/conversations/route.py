"""From an address to the IP addresses and port to try: SRV, DNS and the caller's policy."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from math import inf
from typing import Literal

import msgspec

from pingstone._common.options import Options, parse_socks_url
from pingstone.address import JAVA_PORT, Address, is_ip, is_public, join_address
from pingstone.conversations.failures import local_failure
from pingstone.conversations.racing import failure_of, race
from pingstone.conversations.steps import (
    NOW,
    Cancel,
    Child,
    Conversation,
    LookUp,
    Records,
    Start,
    T,
    Wait,
)
from pingstone.errors import DNSError, Error, ForbiddenError, LocalError, ResolverTimeoutError

_MOST_ADDRESSES = 8
_ADDRESS_STAGGER = 0.25  # RFC 8305 recommends this.
# An SRV look-up runs alone for this long. After that the host is looked up beside it.
_SRV_HEAD_START = 0.25
# Some resolvers never answer for SRV, so after this share of the time we try the host itself.
_SRV_SHARE = 0.4


class LookUpFailedError(DNSError):
    """The domain's name servers failed, which is not the same as saying "no such name"."""


class Trail(msgspec.Struct):
    """What one check has done so far. All its routes share it, and it outlasts a failure."""

    srv: str | None = None
    srv_was_unanswered: bool = False
    tried: dict[str, None] = {}
    """Each `ip:port` that was dialled, in order and once."""
    java_took_connection: bool = False
    java_failure: Error | None = None
    """Why Java did not answer, if Bedrock answered in its place."""


class Route(msgspec.Struct, frozen=True):
    """Where a server is, and how to approach it."""

    address: Address
    """As typed, which is what goes into the handshake."""
    ips: tuple[str, ...]
    """In the order to try. A name stands in when the SOCKS proxy is to resolve it."""
    port: int
    options: Options
    trail: Trail = msgspec.field(default_factory=Trail)
    late_srv: Child[Records | None] | None = None
    """An SRV look-up that is still running, and whose answer could show this route to be wrong."""

    def via(self, ip: str | None, port: int | None = None) -> "Route":
        """The same server, on the address that has already answered."""
        ips = (ip,) if ip else self.ips
        return Route(self.address, ips, port or self.port, self.options, self.trail)


def locate(
    address: Address,
    default_port: int,
    options: Options,
    deadline: float,
    trail: Trail | None = None,
) -> Conversation[Route]:
    """Find a server as the game does. Only Java Edition's default port has an SRV record."""
    host, port, trail = address.host, address.port or default_port, trail or Trail()
    if address.is_ip:
        return _allowed_route(address, (host,), port, options, trail)
    if options.socks and parse_socks_url(options.socks).resolves_names and not options.public_only:
        return Route(address, (host,), port, options, trail)
    if port != JAVA_PORT or default_port != JAVA_PORT or is_localhost(host):
        ips = yield from resolve(host, options, deadline)
        return _allowed_route(address, ips, port, options, trail)

    now = yield NOW
    give_up_at = now + (deadline - now) * _SRV_SHARE
    srv = yield from look_up_srv(host, options, min(now + _SRV_HEAD_START, give_up_at))
    addresses = resolve(host, options, deadline)
    if srv is None:
        late_srv = yield Start(look_up_srv(host, options, deadline))
        early_addresses = yield Start(addresses)
        if not (yield Wait([late_srv], give_up_at)):
            first = yield Wait([late_srv, early_addresses], inf)
            if first is early_addresses and not failure_of(first):
                return _allowed_route(address, first.result(), port, options, trail, late_srv)
        srv = yield from _result_of(late_srv)
        addresses = _result_of(early_addresses)
    if srv and srv.found:
        return (yield from _follow_srv(address, srv, options, deadline, trail))
    try:
        ips = yield from addresses
    except DNSError:
        # The name may well exist as an SRV record alone.
        _raise_if_unanswered(srv, f"the SRV record of {host}")
        raise
    return _allowed_route(address, ips, port, options, trail)


def _result_of(child: Child[T]) -> Conversation[T]:
    yield Wait([child], inf)
    return child.result()


def _follow_srv(
    address: Address, srv: Records, options: Options, deadline: float, trail: Trail
) -> Conversation[Route]:
    target, port = srv.found[0]  # The game takes the first record, whatever its priority.
    trail.srv = join_address(target, port)
    try:
        ips = yield from resolve(target, options, deadline)
    except DNSError as error:
        cause = f"the SRV record of {address.host} leads nowhere: {error.cause}"
        raise type(error)(cause, "dns", error.advice) from None
    return _allowed_route(address, ips, port, options, trail)


def _allowed_route(
    address: Address,
    ips: Sequence[str],
    port: int,
    options: Options,
    trail: Trail,
    late_srv: Child[Records | None] | None = None,
) -> Route:
    if options.public_only:
        public = [ip for ip in ips if is_public(ip)]
        if not public:
            where = address.host if address.is_ip else f"{address.host} leads to {ips[0]}, which"
            raise ForbiddenError(f"{where} is not a public address", "connect")
        ips = public
    return Route(address, tuple(ips[:_MOST_ADDRESSES]), port, options, trail, late_srv)


def on_route(
    route: Route, ask: Callable[[Route, float], Conversation[T]], deadline: float
) -> Conversation[T]:
    """Run `ask` on a route that `locate` gave, and on the right one if that proves wrong."""
    if route.late_srv is None:
        return ask(route, deadline)
    return _ask_ahead_of_srv(route, route.late_srv, ask, deadline)


def _ask_ahead_of_srv(
    route: Route,
    late_srv: Child[Records | None],
    ask: Callable[[Route, float], Conversation[T]],
    deadline: float,
) -> Conversation[T]:
    attempt: Child[T] = yield Start(ask(route, deadline))
    attempt_was_first = (yield Wait([late_srv, attempt], inf)) is attempt
    if attempt_was_first and not failure_of(attempt):
        route.trail.srv_was_unanswered = True
        return attempt.result()
    # We may have dialled the wrong place, so a failure is the server's only if the name turns out
    # to have no SRV record.
    srv = yield from _result_of(late_srv)
    if srv is not None and not srv.found:
        return (yield from _result_of(attempt))
    yield Cancel(attempt)
    srv = _raise_if_unanswered(srv, f"the SRV record of {route.address.host}")
    if (yield NOW) >= deadline:
        raise ResolverTimeoutError(f"the SRV record of {route.address.host} came too late", "dns")
    route = yield from _follow_srv(route.address, srv, route.options, deadline, route.trail)
    return (yield from ask(route, deadline))


def is_localhost(host: str) -> bool:
    return host.lower().removesuffix(".") == "localhost"


def look_up_srv(host: str, options: Options, until: float) -> Conversation[Records | None]:
    records = yield from _look_up("srv", f"_minecraft._tcp.{host}", options, until)
    if records is None or not records.found:
        return records
    # A target of "." says that there is no such service (RFC 2782).
    usable = [(name.removesuffix("."), port) for name, port in records.found if name.strip(".")]
    return Records(records.outcome, tuple(usable), records.detail)


def resolve(host: str, options: Options, deadline: float) -> Conversation[Sequence[str]]:
    """A host's addresses: IPv4 first, as in the game, then each family in turn."""
    if is_ip(host) and ":" not in host:
        return (host,)
    if is_localhost(host):
        return "127.0.0.1", "::1"
    records = yield from _look_up("host", host, options, deadline)
    found = _raise_if_unanswered(records, host).found
    if not found:
        raise DNSError(f"{host} has no address", "dns", "check the spelling and its DNS records")
    if len(found) == 1:
        return (found[0][0],)
    ips = dict.fromkeys(ip for ip, _ in found)
    families = [ip for ip in ips if ":" not in ip], [ip for ip in ips if ":" in ip]
    return [ip for ip in chain(*zip_longest(*families)) if ip]


def _look_up(
    kind: Literal["srv", "host"], name: str, options: Options, until: float
) -> Conversation[Records | None]:
    try:
        records: Records | None = yield LookUp(kind, name.lower(), options.dns, until)
    except OSError as error:
        raise local_failure(error, "dns") from None
    return records


def _raise_if_unanswered(records: Records | None, what: str) -> Records:
    if records is None:
        raise ResolverTimeoutError(
            f"the look-up of {what} timed out", "dns", "check the name server"
        )
    if records.outcome == "unavailable":
        raise LocalError(f"our resolver could not look up {what}: {records.detail}", "dns")
    if records.outcome == "failed":
        cause = f"the look-up of {what} failed ({records.detail})"
        raise LookUpFailedError(cause, "dns", "check the domain's DNS")
    return records


def on_any_address(
    route: Route, attempt: Callable[[str], Conversation[T]], deadline: float
) -> Conversation[T]:
    """Try a route's addresses in turn without waiting for a dead one to time out."""
    if len(route.ips) == 1:
        return attempt(route.ips[0])
    return _race_addresses(route.ips, attempt, deadline)


def _race_addresses(
    ips: Sequence[str], attempt: Callable[[str], Conversation[T]], deadline: float
) -> Conversation[T]:
    stagger = min(_ADDRESS_STAGGER, (deadline - (yield NOW)) / (len(ips) + 1))
    return (yield from race([attempt(ip) for ip in ips], stagger))
