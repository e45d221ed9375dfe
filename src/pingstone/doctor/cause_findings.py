"""The words for each cause that `causes` can find."""

from pingstone.doctor.endpoints import Endpoint
from pingstone.doctor.exchange import summary
from pingstone.doctor.findings import Finding, error, info
from pingstone.errors import Error, RejectedError
from pingstone.protocol.services import NotMinecraftError
from pingstone.protocol.status import CURRENT_PROTOCOL, FALLBACK_PROTOCOL
from pingstone.results import Status


def unreached(endpoint: Endpoint, failure: Error) -> Finding:
    srv = f" That is the SRV record's target, {endpoint.target}." if endpoint.is_srv_target else ""
    if isinstance(failure, NotMinecraftError):
        return error(
            "not-minecraft",
            f"Something else has this port: {failure.cause}.{srv}",
            "Use the port in server-port. If the name goes through a web proxy or CDN, make its "
            "record DNS-only.",
        )
    if failure.kind == "refused":
        return error(
            "port-closed",
            f"{endpoint.where} refuses the connection: nothing listens there.{srv}",
            "Start the server, and check server-port and server-ip in server.properties, the port "
            "in any SRV record, and where the port is forwarded. A firewall can also refuse.",
        )
    return error(
        "no-answer",
        f"Nothing came back: {failure.cause}.{srv}",
        "The machine may be off, a firewall may drop the port, the port may not be forwarded, "
        "or the A record may be out of date. From here these look the same.",
    )


def silent(where: str) -> Finding:
    return error(
        "no-answer",
        f"{where} takes the connection, then says nothing.",
        "The server may be frozen or overloaded, a proxy or tunnel may have nothing behind it, or "
        "another program may hold the port. Look at the server's console.",
    )


def broken_reply(failure: Error) -> Finding:
    return error(
        "status-malformed",
        f"The game cannot read the answer: {failure.cause}.",
        "Look for a plugin or proxy that rewrites the status, or a link that loses large packets.",
    )


def rejected(failure: RejectedError) -> Finding:
    return error(
        "status-rejected",
        f"The server sends a message in place of its status: “{failure.reason.plain()[:300]}”",
        "If it is starting, wait. Otherwise find the plugin, mod or proxy that sends this.",
    )


def disabled(where: str, *, may_be_throttled: bool = False) -> Finding:
    throttle = " Or it is throttling us, which a longer timeout leaves time to rule out."
    return error(
        "status-disabled",
        f"{where} hangs up after the handshake, so the server list shows it as offline.",
        "Set enable-status=true in server.properties. From 26.4, allowed-connection-ids does this "
        "too: empty it, or give the address as ID@HOST with an id that it lists. The server may "
        "also still be starting, be hidden by a plugin, or be behind a router that does not know "
        f"this name.{throttle if may_be_throttled else ''}",
    )


def throttled() -> Finding:
    return info(
        "throttled",
        "The same request failed once and worked once. The server may throttle connections, as "
        "BungeeCord does, or have just started.",
        "Poll less often, or see connection_throttle in BungeeCord's config.yml.",
    )


def protocol_rejected(status: Status) -> Finding:
    return error(
        "protocol-rejected",
        f"The server hangs up on protocol {CURRENT_PROTOCOL}, but answers {FALLBACK_PROTOCOL} "
        f"({summary(status)}). The current game shows it as offline rather than outdated.",
        "Update the server's software, or have it answer a status request from any version.",
    )


def needs_proxy_header(where: str) -> Finding:
    return error(
        "proxy-protocol-required",
        f"{where} answers only after a PROXY header, which the game never sends.",
        "Give players the address of the proxy in front, or turn off haproxy-protocol (Velocity), "
        "proxy_protocol (BungeeCord) or proxies.proxy-protocol (Paper).",
    )


def legacy_only(status: Status) -> Finding:
    return error(
        "legacy-only",
        f"Only the ping from before 1.7 is answered ({summary(status)}).",
        "Join with the server's own old version of the game, or update the server.",
    )


def hostname_unknown(endpoint: Endpoint) -> Finding:
    typed = endpoint.route.address.host
    return error(
        "hostname-unknown",
        f"{endpoint.where} answers for the SRV target's name, {endpoint.name}, but not for "
        f"{typed}. Up to 26.3 the server list sends the name as typed, so it shows the server as "
        "offline though joining works.",
        f"Add {typed} to the host names that the router, proxy or DDoS filter knows.",
    )


def wrong_edition(where: str, status: Status) -> Finding:
    return error(
        "wrong-edition",
        f"Java Edition gets no status from {where}, but a Bedrock server answers on port "
        f"{status.port} ({summary(status)}).",
        "Join with Bedrock Edition. If this is Geyser, its Java server is down or on another port.",
    )


def bedrock_only(where: str, status: Status) -> Finding:
    return info(
        "bedrock-only",
        f"A Bedrock server answers on port {status.port}. Java Edition gets nothing from {where}.",
        "Nothing, unless Java players should get in too. If this is Geyser, its Java server is "
        "down or on another port.",
    )
