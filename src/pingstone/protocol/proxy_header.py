"""HAProxy's PROXY protocol, versions 1 and 2: a header that names the real client."""

from ipaddress import ip_address

from pingstone.address import HostAndPort
from pingstone.protocol.framing import Buffer, IncompleteError, MalformedError

_V1_START = b"PROXY "
_V1_LONGEST = 107
_V2_START = b"\r\n\r\n\x00\r\nQUIT\n"
_V2_FIXED_SIZE = 16
_V2_LONGEST = 4096
_LOCAL, _PROXY = 0x20, 0x21
_TCP4, _TCP6 = 0x11, 0x21


def encode_header(version: int, endpoints: tuple[HostAndPort, HostAndPort] | None) -> bytes:
    """A header for (source, destination), or one that says that they are unknown."""
    if endpoints is None:
        return b"PROXY UNKNOWN\r\n" if version == 1 else _V2_START + bytes([_LOCAL, 0, 0, 0])
    source, destination = (ip_address(ip.partition("%")[0]) for ip, _ in endpoints)
    (_, source_port), (_, port) = endpoints
    if version == 1:
        return f"PROXY TCP{source.version} {source} {destination} {source_port} {port}\r\n".encode()
    body = source.packed + destination.packed + source_port.to_bytes(2) + port.to_bytes(2)
    family = _TCP4 if source.version == 4 else _TCP6
    return _V2_START + bytes([_PROXY, family]) + len(body).to_bytes(2) + body


def decode_header(data: Buffer) -> tuple[HostAndPort | None, int]:
    """The client that a header names, if any, and the header's size."""
    if _V1_START.startswith(data[: len(_V1_START)]):
        return _decode_v1(data)
    if _V2_START.startswith(data[: len(_V2_START)]):
        return _decode_v2(data)
    raise MalformedError("no PROXY header")


def _plain_ip(ip: str | bytes) -> str:
    """A proxy on a dual-stack socket writes its IPv4 clients as IPv6."""
    address = ip_address(ip)
    return str(getattr(address, "ipv4_mapped", None) or address)


def _decode_v1(data: Buffer) -> tuple[HostAndPort | None, int]:
    end = data.find(b"\r\n", 0, _V1_LONGEST)
    if end < 0:
        problem = IncompleteError if len(data) < _V1_LONGEST else MalformedError
        raise problem("the PROXY header has no end")
    try:
        match data[:end].decode("ascii").split(" "):
            case [_, "UNKNOWN", *_]:
                return None, end + 2
            case [_, "TCP4" | "TCP6", source, _, port, _] if 0 <= int(port) <= 0xFFFF:
                return (_plain_ip(source.partition("%")[0]), int(port)), end + 2
    except ValueError:
        pass
    raise MalformedError("the PROXY header is malformed")


def _decode_v2(data: Buffer) -> tuple[HostAndPort | None, int]:
    if len(data) < _V2_FIXED_SIZE:
        raise IncompleteError("the PROXY header is cut short")
    command, family = data[12], data[13]
    end = _V2_FIXED_SIZE + int.from_bytes(data[14:16])
    width = {_TCP4: 4, _TCP6: 16}.get(family) if command == _PROXY else None
    shortest = _V2_FIXED_SIZE + (2 * width + 4 if width else 0)
    if command not in (_LOCAL, _PROXY) or not shortest <= end <= _V2_LONGEST:
        raise MalformedError("the PROXY header is malformed")
    if len(data) < end:
        raise IncompleteError("the PROXY header is cut short")
    if width is None:
        return None, end
    body = bytes(data[_V2_FIXED_SIZE:end])
    return (_plain_ip(body[:width]), int.from_bytes(body[2 * width :][:2])), end
