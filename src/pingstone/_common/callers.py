"""Says which IP addresses count as one party, for the limits of the responder and both sites."""

from ipaddress import IPv6Address


def caller_of(ip: str) -> str:
    """Name the party behind an IP address. One IPv6 customer has a whole /64."""
    if ":" not in ip:
        return ip
    try:
        address = IPv6Address(ip)
    except ValueError:
        return ip
    # A socket that listens on both families shows an IPv4 client as ::ffff:a.b.c.d.
    if address.ipv4_mapped:
        return str(address.ipv4_mapped)
    return address.packed[:8].hex() + "/64"
