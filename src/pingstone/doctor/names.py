"""The first steps of the walk: SRV, then the addresses."""

from pingstone.address import JAVA_PORT, Address, is_ip, is_public, join_address
from pingstone.conversations.route import (
    LookUpFailedError,
    Route,
    is_localhost,
    look_up_srv,
    resolve,
)
from pingstone.conversations.steps import NOW, Conversation
from pingstone.doctor.findings import cause, error, info, warning
from pingstone.doctor.run import DoctorRun, Progress
from pingstone.errors import Error, ForbiddenError


def find_route(run: DoctorRun, address: Address) -> Conversation[Route | None]:
    host, port = address.host, address.port or JAVA_PORT
    srv = None
    if not address.is_ip and port == JAVA_PORT and not is_localhost(host):
        srv = yield from _find_srv(run, host)
    target, port = srv or (host, port)
    ips = [target] if address.is_ip else (yield from _find_addresses(run, host, target, bool(srv)))
    if not ips:
        return None
    if run.options.public_only and not (ips := [ip for ip in ips if is_public(ip)]):
        raise ForbiddenError(f"{host} does not lead to a public address", "connect")
    if not any(map(is_public, ips)):
        run.findings.append(
            info(
                "private-address",
                f"{ips[0]} is not public, so only its own machine or network can reach it.",
                "For players elsewhere, forward the port and give them your public address.",
            )
        )
    return Route(address, tuple(ips), port, run.options)


def _find_srv(run: DoctorRun, host: str) -> Conversation[tuple[str, int] | None]:
    name, started = f"_minecraft._tcp.{host}", (yield NOW)
    records = yield from look_up_srv(host, run.options, (yield from run.deadline()))
    took = ((yield NOW) - started) * 1000
    if records is None or records.outcome in ("failed", "unavailable"):
        reason = records.detail if records else "it timed out"
        run.show(Progress("SRV", "failed", f"the look-up failed: {reason}", took))
        run.findings.append(
            warning(
                "srv-failed",
                f"The look-up of the SRV record {name} failed ({reason}). The game waits for it, "
                "then uses the plain name.",
                "The domain's name servers or this machine's resolver may be at fault; try --dns.",
            )
        )
        return None
    if not records.found:
        run.show(Progress("SRV", "note", "no record, so the plain name is used", took))
        return None
    target, port = records.found[0]
    run.show(Progress("SRV", "ok", join_address(target, port), took))
    if len(records.found) > 1:
        run.findings.append(
            info(
                "srv-several",
                f"{name} has {len(records.found)} SRV records. The game takes whichever comes "
                "first, ignoring priority and weight.",
                "Make sure that every one of them works, or keep just one.",
            )
        )
    if is_ip(target):
        run.findings.append(
            error(
                "srv-target-invalid",
                f"The SRV record {name} points at {target}, an IP address. It must be a name.",
                f"Add an A record for {target}, and make that record's name the SRV target.",
            )
        )
    return target, port


def _find_addresses(
    run: DoctorRun, host: str, target: str, via_srv: bool
) -> Conversation[list[str]]:
    ips = yield from run.probe("DNS", lambda until: resolve(target, run.options, until), ", ".join)
    if not isinstance(ips, Error):
        return list(ips)
    # If the SRV look-up failed, the name may well exist as an SRV record alone.
    srv_failure = next((f for f in run.findings if f.code == "srv-failed"), None)
    run.findings[:] = [finding for finding in run.findings if finding is not srv_failure]
    if via_srv:
        finding = error(
            "srv-target-invalid",
            f"The SRV record _minecraft._tcp.{host} points at {target}, but {cause(ips)}.",
            f"Correct the SRV record's target, or add an A record for {target}.",
        )
    elif srv_failure or isinstance(ips, LookUpFailedError):
        reason = cause(ips) if isinstance(ips, LookUpFailedError) else "its SRV look-up failed"
        finding = error(
            "dns-failed",
            f"The name does not resolve: {reason}.",
            "The domain may have lapsed, its name servers be down, or its DNSSEC be broken.",
        )
    else:
        finding = error(
            "dns-missing",
            f"{host} has no A or AAAA record.",
            "Check the spelling, or add an A record. A new record can take a while to spread.",
        )
    run.findings.append(finding)
    return []
