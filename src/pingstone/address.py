"""Addresses as the game takes them, and which of them are public."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import msgspec

from pingstone.errors import AddressError

JAVA_PORT = 25565
BEDROCK_PORT = 19132

_LONGEST_ADDRESS = 1024
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = re.compile(rf"(?:{_OCTET}\.){{3}}{_OCTET}")
# Underscores are not legal in host names, but containers and SRV targets have them.
_NAME = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?", re.ASCII)
_BRACKETED = re.compile(r"\[([^\]]*)\](?::(.*))?", re.DOTALL)


class Address(msgspec.Struct, frozen=True):
    host: str
    """In ASCII, without brackets."""
    port: int | None
    """None if none was typed."""
    is_ip: bool


def parse_address(typed: str) -> Address:
    """Read `host`, `host:port`, `[v6]`, `[v6]:port` or a bare IPv6 address."""
    text = typed.strip()
    if not text:
        raise AddressError("the address is empty", "address")
    if len(text) > _LONGEST_ADDRESS:
        raise _malformed(text, "it is too long")
    if "://" in text:
        raise _malformed(text, "give HOST or HOST:PORT, not a URL")
    if text[0] == "[":
        if not (match := _BRACKETED.fullmatch(text)):
            raise _malformed(text, "write [IPV6] or [IPV6]:PORT")
        return Address(_ipv6(match[1], text), _port(match[2], text), True)
    host, colon, port = text.partition(":")
    if ":" in port:
        return Address(_ipv6(text, text), None, True)
    is_ip = _IPV4.fullmatch(host) is not None
    return Address(
        host if is_ip else _name(host, text), _port(port if colon else None, text), is_ip
    )


def is_ip(host: str) -> bool:
    return ":" in host or _IPV4.fullmatch(host) is not None


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _ipv6(host: str, text: str) -> str:
    try:
        IPv6Address(host)
    except ValueError:
        raise _malformed(text, "it is neither HOST:PORT nor an IPv6 address") from None
    if "%" in host and not _NAME.fullmatch(host.partition("%")[2]):
        raise _malformed(text, "the zone after % is not an interface's name")
    return host


def _name(host: str, text: str) -> str:
    if not host.isascii():
        try:
            # IDNA 2003, which is also what the game uses.
            host = host.encode("idna").decode()
        except UnicodeError:
            raise _malformed(text, "the host is not a valid international name") from None
    if len(host.rstrip(".")) > 253 or not _NAME.fullmatch(host):
        raise _malformed(text, "the host is not a name or an IP address")
    if host.replace(".", "").isdigit() and not is_ip(host):
        raise _malformed(text, "an IPv4 address is four numbers from 0 to 255")
    return host


def _port(digits: str | None, text: str) -> int | None:
    if digits is None:
        return None
    if not (digits.isascii() and digits.isdigit() and 0 < (port := int(digits)) <= 0xFFFF):
        raise _malformed(text, "the port must be a number from 1 to 65535")
    return port


def _malformed(text: str, why: str) -> AddressError:
    return AddressError(f"{text[:80]!r} is not an address: {why}", "address")


# Listed here because `ipaddress.is_global` differs between Python's patch releases.
# These are IANA's special-purpose registries, with multicast.
_SPECIAL = [
    ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
        *("172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16"),
        *("198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3"),
        *("2001::/23", "2001:db8::/32", "3fff::/20"),
    )
]
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def is_public(ip: str) -> bool:
    """Whether `ip` is an ordinary address on the internet."""
    address = ip_address(ip)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if embedded := address.ipv4_mapped or address.sixtofour or translated:
            address = embedded
        elif address not in _GLOBAL_UNICAST:
            return False
    return not any(address in network for network in _SPECIAL)
