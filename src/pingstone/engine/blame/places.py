"""Where a server is, as far as that matters for telling our outage from theirs."""

from ipaddress import ip_address
from typing import Literal, NamedTuple

from pingstone.address import is_public, parse_address, split_address
from pingstone.errors import AddressError
from pingstone.report import Report

Path = Literal["loopback", "private", "ipv4", "ipv6", "names"]
"""A part of our own connectivity that can fail alone. `names` is the resolver."""

PROVES: dict[Path, tuple[Path, ...]] = {
    "loopback": ("loopback",),
    "private": ("private", "loopback"),
    "ipv4": ("ipv4", "private", "loopback"),
    "ipv6": ("ipv6", "private", "loopback"),
    "names": ("names",),
}
"""The paths that an answer shows to work. One from the LAN says nothing of the internet."""


class Place(NamedTuple):
    """The path by which we reach a server, and the network that it is on."""

    path: Path
    network: str
    """Servers that share this may well fail together: a /24, a /48, or a domain."""


def place_of(report: Report) -> Place | None:
    """Where the check went, if it got as far as an IP address."""
    if report.ip:
        return _place_of_ip(report.ip)
    if report.tried:
        return _place_of_ip(split_address(report.tried[0])[0])
    return None


def _place_of_ip(text: str) -> Place | None:
    try:
        ip = ip_address(text)
    except ValueError:
        # A SOCKS proxy resolved the name, so the domain is all that we know.
        return Place("ipv4", _domain(text))
    network = ip.packed[: 3 if ip.version == 4 else 6].hex()
    if ip.is_loopback:
        return Place("loopback", network)
    if not is_public(text):
        return Place("private", network)
    return Place("ipv4" if ip.version == 4 else "ipv6", network)


def place_of_name(address: str) -> Place | None:
    """The place of a server's name, or None if its address needs no resolver."""
    try:
        parsed = parse_address(address)
    except AddressError:
        return None
    if parsed.is_ip or parsed.host.lower() == "localhost":
        return None
    return Place("names", _domain(parsed.host))


def _domain(host: str) -> str:
    return ".".join(host.lower().rstrip(".").split(".")[-2:])
