"""From an address to the IP addresses and port to try: SRV, DNS and the caller's policy."""

from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from typing import Literal

import msgspec

from pingstone._common.options import Options, parse_socks_url
from pingstone.address import JAVA_PORT, Address, is_ip, is_public
from pingstone.conversations.failures import local_failure
from pingstone.conversations.racing import race
from pingstone.conversations.steps import NOW, Conversation, LookUp, Records, T
from pingstone.errors import DNSError, ForbiddenError, LocalError, ResolverTimeoutError

_MOST_ADDRESSES = 8
_ADDRESS_STAGGER = 0.25  # RFC 8305
_SRV_PATIENCE = 2.0


class LookUpFailedError(DNSError):
    """The domain's name servers failed, which is not the same as saying "no such name"."""


class Route(msgspec.Struct, frozen=True):
    """Where a server is, and how to approach it."""

    address: Address
    """As typed, which is what goes into the handshake."""
    ips: tuple[str, ...]
    """In the order to try. A name stands in when the SOCKS proxy is to resolve it."""
    port: int
    options: Options

    def via(self, ip: str | None, port: int | None = None) -> "Route":
        """The same server, on the address that has already answered."""
        return Route(self.address, (ip,) if ip else self.ips, port or self.port, self.options)


def locate(
    address: Address, default_port: int, options: Options, deadline: float
) -> Conversation[Route]:
    """Find a server as the game does. Only Java Edition's default port has an SRV record."""
    host, port = address.host, address.port or default_port
    if address.is_ip:
        ips: Sequence[str] = (host,)
    elif (
        options.socks and parse_socks_url(options.socks).resolves_names and not options.public_only
    ):
        return Route(address, (host,), port, options)
    elif port == default_port == JAVA_PORT and not is_localhost(host):
        ips, port = yield from _follow_srv(host, options, deadline)
    else:
        ips = yield from resolve(host, options, deadline)
    if options.public_only:
        if not (public := [ip for ip in ips if is_public(ip)]):
            where = host if address.is_ip else f"{host} leads to {ips[0]}, which"
            raise ForbiddenError(f"{where} is not a public address", "connect")
        ips = public
    return Route(address, tuple(ips[:_MOST_ADDRESSES]), port, options)


def is_localhost(host: str) -> bool:
    return host.lower().removesuffix(".") == "localhost"


def _follow_srv(
    host: str, options: Options, deadline: float
) -> Conversation[tuple[Sequence[str], int]]:
    now = yield NOW
    srv = yield from look_up_srv(host, options, now + min(_SRV_PATIENCE, (deadline - now) * 0.4))
    if srv and srv.found:
        target, port = srv.found[0]
        try:
            return (yield from resolve(target, options, deadline)), port
        except DNSError as error:
            raise DNSError(f"the SRV record of {host} leads nowhere: {error}", "dns") from None
    try:
        return (yield from resolve(host, options, deadline)), JAVA_PORT
    except DNSError:
        # The name may well exist as an SRV record alone.
        _raise_if_unanswered(srv, f"the SRV record of {host}")
        raise


def look_up_srv(host: str, options: Options, until: float) -> Conversation[Records | None]:
    records = yield from _look_up("srv", f"_minecraft._tcp.{host}", options, until)
    if records is None:
        return None
    # A target of "." says that there is no such service (RFC 2782).
    usable = tuple(
        (name.removesuffix("."), port) for name, port in records.found if name.strip(".")
    )
    return Records(records.outcome, usable, records.detail)


def resolve(host: str, options: Options, deadline: float) -> Conversation[Sequence[str]]:
    """A host's addresses: IPv4 first, as in the game, then each family in turn."""
    if is_ip(host) and ":" not in host:
        return (host,)
    if is_localhost(host):
        return "127.0.0.1", "::1"
    records = yield from _look_up("host", host, options, deadline)
    records = _raise_if_unanswered(records, host)
    if not (ips := list(dict.fromkeys(ip for ip, _ in records.found))):
        raise DNSError(f"{host} has no address; check the spelling and its DNS records", "dns")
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
        raise ResolverTimeoutError(f"the look-up of {what} timed out; check the name server", "dns")
    if records.outcome == "unavailable":
        raise LocalError(f"our resolver could not look up {what}: {records.detail}", "dns")
    if records.outcome == "failed":
        message = f"the look-up of {what} failed ({records.detail}); check the domain's DNS"
        raise LookUpFailedError(message, "dns")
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
