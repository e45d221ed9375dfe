"""Advice for the kinds of IP address on which the usual advice, to forward a port, is wrong."""

from ipaddress import ip_address, ip_network

from msgspec.structs import replace

from pingstone.doctor.findings import Finding, info
from pingstone.errors import Error
from pingstone.protocol.services import NotMinecraftError

# RFC 6598 gives this range to providers for carrier-grade NAT. VPNs such as Tailscale use it too.
_SHARED_SPACE = ip_network("100.64.0.0/10")
_SHARED_SPACE_ADVICE = (
    "If it is a VPN's address, as with Tailscale, each player must join that VPN. If it is your "
    "router's, your provider uses carrier-grade NAT and no setting on the router can help: ask "
    "the provider for a public address, or use IPv6 or a tunnel."
)

# The ranges that Cloudflare publishes at https://www.cloudflare.com/ips/.
_CLOUDFLARE = [
    ip_network(network)
    for network in (
        *("103.21.244.0/22", "103.22.200.0/22", "103.31.4.0/22", "104.16.0.0/13", "104.24.0.0/14"),
        *("108.162.192.0/18", "131.0.72.0/22", "141.101.64.0/18", "162.158.0.0/15"),
        *("172.64.0.0/13", "173.245.48.0/20", "188.114.96.0/20", "190.93.240.0/20"),
        *("197.234.240.0/22", "198.41.128.0/17", "2400:cb00::/32", "2405:8100::/32"),
        *("2405:b500::/32", "2606:4700::/32", "2803:f800::/32", "2a06:98c0::/29", "2c0f:f248::/32"),
    )
]


def private_address(ip: str) -> Finding:
    """The finding for a server that has no public address."""
    if ip_address(ip) in _SHARED_SPACE:
        message = (
            f"{ip} is in {_SHARED_SPACE}, which carrier-grade NAT and VPNs use. It is not public."
        )
        return info("private-address", message, _SHARED_SPACE_ADVICE)
    return info(
        "private-address",
        f"{ip} is not public, so only its own machine or network can reach it.",
        "For players elsewhere, forward the port and give them your public address.",
    )


def with_network_advice(finding: Finding, name: str, ip: str, failure: Error) -> Finding:
    """A finding about a failure to reach `ip`, with other advice if its network explains that."""
    address = ip_address(ip)
    is_unanswered = failure.kind in ("timeout", "unreachable") and failure.step != "status"
    if is_unanswered and address in _SHARED_SPACE:
        fix = "Check that the server's machine is on, and that this one is on its VPN or network."
        return replace(finding, fix=fix)
    # Cloudflare's Spectrum does carry the game, so the address alone proves nothing.
    is_web_only = (
        is_unanswered or failure.kind == "refused" or isinstance(failure, NotMinecraftError)
    )
    is_cloudflare = any(address in network for network in _CLOUDFLARE)
    if is_web_only and is_cloudflare and finding.severity != "info":
        record = "the server's record" if name == ip else name
        return replace(
            finding,
            message=f"{finding.message} {ip} is Cloudflare's proxy, which carries only the web.",
            fix=f"In Cloudflare's DNS settings, turn the proxy off for {record}, so that it says "
            "“DNS only”. To keep a website behind the proxy, give the server a record of its own.",
        )
    return finding
