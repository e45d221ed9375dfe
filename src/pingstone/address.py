"""Addresses as people type them and as the game takes them, and which of them are public.

Every command and call reads its addresses with `parse_address`, so they all accept the same forms.
"""

import re
import unicodedata
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import parse_qsl, quote_plus, unquote

import msgspec

from pingstone.errors import AddressError

JAVA_PORT = 25565
BEDROCK_PORT = 19132

HostAndPort = tuple[str, int]

_LONGEST_ADDRESS = 1024
_LONGEST_NAME = 253
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = re.compile(rf"(?:{_OCTET}\.){{3}}{_OCTET}")
# Underscores are not legal in host names, but containers and SRV targets have them.
_NAME = re.compile(r"(?:[\w-]{1,63}+\.)*+[\w-]{0,63}+(?<=.)", re.ASCII)
# An IPv4 address, or a name with something other than digits in it, and perhaps a port.
_PLAIN = re.compile(
    rf"(?:({_IPV4.pattern})|(?![0-9.]*+(?::|\Z))({_NAME.pattern}))(?::([1-9][0-9]{{0,4}}))?",
    re.ASCII,
)
_BRACKETED = re.compile(r"\[([^\]]*)\](?::(.*))?", re.DOTALL)
_BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")

# The marks that stand round an address in a chat or a document, and those that end its sentence.
_WRAPPERS = ("``", '""', "''", "<>", "()", "**", "||", "“”", "„“", "‘’", "«»", "「」")
_PUNCTUATION = ".,;!"
_GAME_SCHEMES = ("minecraft", "mc", "tcp", "udp")

# Chat programs add direction marks, zero-width spaces, soft hyphens and variation selectors.
# This pattern is slow to compile, so `re` is left to do that on first use.
_INVISIBLE = (
    "[\u00ad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)
_FULL_WIDTH_SEPARATORS = str.maketrans("？＠", "?@")
# NFKC turns full-width characters into ASCII, but leaves these dots, colons and hyphens.
_LOOK_ALIKES = str.maketrans("。∶꞉\u2010\u2212", ".::--")


class Address(msgspec.Struct, frozen=True, gc=False):
    """A server's address, as `parse_address` reads it.

    `str()` gives its normal form, which is the same for every spelling: store and compare that.

    Example:
        ```python
        address = pingstone.parse_address("MC.example.org.:25565")
        print(address.host, address.port, str(address))
        ```
    """

    host: str
    """In ASCII and without brackets. Letter case and a final dot stay as they were typed."""
    port: int | None
    """None if none was typed."""
    is_ip: bool
    """Whether the host is an IP address, and not a name."""
    properties: str = ""
    """What `?key=value` and `id@` gave, form-encoded as the game sends it from 26.4 on."""

    def __str__(self) -> str:
        if ":" in self.host:
            normal = f"[{IPv6Address(self.host)}]"
        else:
            normal = self.host.lower().removesuffix(".")
        # The game treats Java's default port as no port: it still follows the SRV record.
        if self.port not in (None, JAVA_PORT):
            normal += f":{self.port}"
        if self.properties:
            normal += "?" + "&".join(sorted(self.properties.split("&")))
        return normal


def parse_address(text: str) -> Address:
    """Read an address as people type and paste it. Nothing is looked up.

    It may be a link (`minecraft://`, `tcp://`, `https://host/`, or Bedrock's link that adds a
    server), stand in quotes, backticks or `<>`, and end in a slash, comma or full stop. Full-width
    characters, invisible ones and spaces round the colon are forgiven too.

    Args:
        text: `host`, `host:port`, `[v6]`, `[v6]:port` or a bare IPv6 address. Any of them may have
            `id@` before it and `?key=value` after it.

    Returns:
        Its parts.

    Raises:
        AddressError: It is not an address. The message says why.
        TypeError: It is not a string.

    Example:
        ```python
        address = pingstone.parse_address("<minecraft://Play.Example.net:25566/>")
        assert str(address) == "play.example.net:25566"
        ```
    """
    if not isinstance(text, str):
        raise TypeError(f"an address must be a string, not {type(text).__name__}")
    # Nearly every row of a list is plain, and one pattern reads it.
    plain = _PLAIN.fullmatch(text) if len(text) <= _LONGEST_NAME else None
    if plain:
        ip, name, digits = plain.groups()
        port = int(digits) if digits else None
        if port is None or port <= 0xFFFF:
            return Address(ip or name, port, ip is not None)
    text = text.strip()
    try:
        return _parse_any_form(text)
    except ValueError as error:
        problem = f"{text[:80]!r} is not an address: {error}" if text else "the address is empty"
        raise AddressError(problem, "address") from None


def parse_service_address(text: str) -> Address:
    """Read the address of a name server or a canary, for which `https://` would mean more."""
    address = parse_address(text)
    if "://" in text:
        raise AddressError(f"{text[:80]!r} is a link; give HOST:PORT", "address")
    return address


def is_ip(host: str) -> bool:
    """Whether a host that `parse_address` or a resolver gave is an IP address."""
    return ":" in host or _IPV4.fullmatch(host) is not None


def join_address(host: str, port: int) -> str:
    """`host:port`, with the brackets that an IPv6 address needs."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_address(joined: str) -> HostAndPort:
    """Undo `join_address`. An SRV record may hold a name or a port that `parse_address` refuses."""
    host, _, port = joined.rpartition(":")
    return host.strip("[]"), int(port)


def handshake_host(address: Address) -> str:
    """The host as a handshake carries it, with the properties."""
    return f"{address.host}?{address.properties}" if address.properties else address.host


def shown_address(text: str) -> str:
    """An address as typed, without its wrapping, id or properties, which may grant access."""
    with suppress(ValueError):
        text = _without_scheme(_unwrapped(text.strip()[:_LONGEST_ADDRESS]))
    location = text.translate(_FULL_WIDTH_SEPARATORS).partition("?")[0].rpartition("@")[2]
    return location.strip().rstrip(_PUNCTUATION + "/")


def _parse_any_form(text: str) -> Address:
    """Raises `ValueError` with the reason, which `parse_address` puts into a sentence."""
    if len(text) > _LONGEST_ADDRESS:
        raise ValueError("it is too long")
    text = re.sub(_INVISIBLE, "", text).translate(_FULL_WIDTH_SEPARATORS)
    text = _without_scheme(_unwrapped(text.strip()))
    # The game cuts at the last `?`, and then at the first `@`.
    location, query = text.rsplit("?", 1) if "?" in text else (text, "")
    connection_id, location = location.split("@", 1) if "@" in location else ("", location)
    host, port = _read_host_and_port(location)
    address = Address(host, port, is_ip(host), _read_properties(query, connection_id.strip()))
    if len(handshake_host(address)) > _LONGEST_ADDRESS:
        raise ValueError("it is too long")
    return address


def _unwrapped(text: str) -> str:
    # Marks go only in pairs, because a lone one may belong to an id or a property.
    while len(inner := text.rstrip(_PUNCTUATION)) > 1 and inner[0] + inner[-1] in _WRAPPERS:
        text = inner[1:-1].strip()
    return text


def _without_scheme(text: str) -> str:
    """The address in a link, or the text itself if it is not one."""
    if added := re.fullmatch(r"(?i)minecraft:/*\?addExternalServer=(.*)", text):
        return unquote(added[1]).rpartition("|")[2]
    if joined := re.fullmatch(r"(?i)minecraft://connect/?\?(.*serverUrl=.*)", text):
        fields = dict(parse_qsl(joined[1].lower()))
        return ":".join(fields[key] for key in ("serverurl", "serverport") if key in fields)
    link = re.fullmatch(r"(?s)([\w+.-]+)[:：][/／]{2}(.*)", text)
    if not link:
        return text
    scheme, rest = link[1].lower(), link[2]
    if scheme not in (*_GAME_SCHEMES, "http", "https"):
        raise ValueError(f"a link that starts {link[1][:20]}:// does not lead to a game")
    # A web page's query or password must not go to a server as properties or as an id.
    if scheme not in _GAME_SCHEMES and re.search(r"[?@#]|/\w", rest):
        raise ValueError("it is a link to a web page; give only HOST or HOST:PORT")
    return rest


def _read_host_and_port(location: str) -> tuple[str, int | None]:
    location = unicodedata.normalize("NFKC", location).translate(_LOOK_ALIKES)
    location = ":".join(part.strip() for part in location.split(":"))
    # A dot straight after a name is part of it, and keeps the resolver from adding a domain.
    if not re.fullmatch(r"[^:]*\w\.", location):
        location = location.rstrip(_PUNCTUATION + "/ ")
    if "/" in location:
        raise ValueError(f"it has a path, {location[location.index('/') :][:40]!r}")
    if re.search(r"(?i)[\s,;]|^[^:.]+:[^:]*\.[a-z]|^[^:.]+:(?:\d+\.){3}", location):
        raise ValueError("it has several words or addresses; give only HOST or HOST:PORT")
    if location.startswith("["):
        match = _BRACKETED.fullmatch(location)
        if not match:
            raise ValueError("write [IPV6] or [IPV6]:PORT")
        return _read_ipv6(match[1]), _read_port(match[2])
    if location.count(":") > 1:
        return _read_ipv6(location), None
    host, colon, digits = location.partition(":")
    return _read_name_or_ipv4(host), _read_port(digits if colon else None)


def _read_ipv6(host: str) -> str:
    try:
        IPv6Address(host)
    except ValueError:
        raise ValueError("it is neither HOST:PORT nor an IPv6 address") from None
    if "%" in host and not _NAME.fullmatch(host.partition("%")[2]):
        raise ValueError("the zone after % is not an interface's name")
    return host


def _read_name_or_ipv4(host: str) -> str:
    if not host.isascii():
        try:
            # This is IDNA 2003, which is also what the game uses.
            host = host.encode("idna").decode()
        except UnicodeError:
            raise ValueError("the host is not a valid international name") from None
    if stray := re.search(r"[^\w.-]", host):
        raise ValueError(f"a host's name cannot hold {stray[0]!r}")
    if len(host.rstrip(".")) > _LONGEST_NAME or not _NAME.fullmatch(host):
        raise ValueError("the host is not a name or an IP address")
    if host.replace(".", "").isdigit():
        host = host.removesuffix(".")
        if not is_ip(host):
            raise ValueError("an IPv4 address is four numbers from 0 to 255")
    return host


def _read_port(digits: str | None) -> int | None:
    if digits is None:
        return None
    if after := re.fullmatch(r"[0-9]+([^\w.].*)", digits):
        raise ValueError(f"{after[1][:40]!r} follows the port")
    if not (digits.isascii() and digits.isdigit() and 0 < int(digits) <= 0xFFFF):
        raise ValueError("the port must be a number from 1 to 65535")
    return int(digits)


def _read_properties(query: str, connection_id: str) -> str:
    """Encode the properties afresh, so that two spellings of them come out the same."""
    if _BAD_ESCAPE.search(query):
        raise ValueError("a % after the ? must be followed by two hexadecimal digits")
    properties = dict(parse_qsl(query.strip(), keep_blank_values=True))
    # `_o` is the origin, which only the game may set.
    properties.pop("_o", None)
    if connection_id:
        properties["_id"] = connection_id
    pairs = (f"{quote_plus(key)}={quote_plus(value)}" for key, value in properties.items() if key)
    return "&".join(pair.removesuffix("=") for pair in pairs)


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
