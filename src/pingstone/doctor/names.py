"""The doctor's first steps: from the typed address, through SRV and DNS, to the endpoints to try.

With `public_only` the reader may be a stranger. Private addresses are then dropped here, as soon as
DNS gives them, so no later step can dial or mention them. Nor is an SRV target named unless it has
a public address: the look-up service's resolver makes an internal name look like a missing one, so
a target that seems to be missing may be internal.
"""

from collections.abc import Sequence
from itertools import chain, zip_longest

from pingstone.address import JAVA_PORT, Address, is_ip, is_public, join_address
from pingstone.conversations.route import (
    LookUpFailedError,
    Route,
    is_localhost,
    look_up_srv,
    resolve,
)
from pingstone.conversations.steps import NOW, Conversation
from pingstone.doctor.endpoints import Endpoint
from pingstone.doctor.findings import Finding, error, info, warning
from pingstone.doctor.networks import private_address
from pingstone.doctor.run import DoctorRun, Progress, side_by_side
from pingstone.errors import DNSError, Error, ForbiddenError

MOST_SRV_TARGETS = 4

_Target = tuple[str, int]
"""The name and port in an SRV record."""


def find_endpoints(
    run: DoctorRun, address: Address, default_port: int
) -> Conversation[list[Endpoint]]:
    """Everywhere that a player's game might connect to. If there is nowhere, a finding says why."""
    port = address.port or default_port
    targets: Sequence[_Target] = ()
    srv_failure = None
    if port == default_port == JAVA_PORT and _can_have_srv(address):
        targets, srv_failure = yield from _find_srv(run, address.host)
    if targets:
        endpoints = yield from _follow_srv(run, address, targets)
    else:
        ips = yield from _plain_ips(run, address, srv_failure)
        routes = (Route(address, (ip,), port, run.options) for ip in ips)
        endpoints = [Endpoint(route, address.host) for route in routes]
    if endpoints and not any(is_public(endpoint.ip) for endpoint in endpoints):
        run.add(private_address(endpoints[0].ip))
    return endpoints


def check_bypassed_srv(run: DoctorRun, address: Address) -> Conversation[None]:
    """After a failure without SRV, see whether the name has a record that would have helped."""
    if not (_can_have_srv(address) and (yield from run.has_time(2))):
        return
    try:
        targets, _ = yield from _find_srv(run, address.host)
        if not targets:
            return
        name, port = targets[0]
        if run.options.public_only:
            yield from _allowed_ips(run, name, (yield from run.deadline()))
    except Error:
        return  # This was only a search for better advice, so the findings stand without it.
    host, target = address.host, join_address(name, port)
    if run.options.edition == "bedrock":
        reason = "Bedrock Edition ignores SRV records"
        fix = f"Give Bedrock players a name with an A record, such as {name}, and the Bedrock port."
    else:
        reason = "typing a port turns SRV off"
        fix = f"Type {host} without the port, or type {target}."
    # A name that has nothing but the SRV record cannot work this way, and is not misspelt either.
    missing = [finding for finding in run.findings if finding.code == "dns-missing"]
    message = f"{host} has an SRV record that leads to {target}, but {reason}."
    if missing:
        run.findings.remove(missing[0])
        run.add(error("srv-bypassed", f"{message} It has no A or AAAA record.", fix))
    elif (name.lower(), port) != (host.lower().removesuffix("."), address.port):
        run.add(warning("srv-bypassed", message, fix))


def _can_have_srv(address: Address) -> bool:
    return not address.is_ip and not is_localhost(address.host)


def _find_srv(run: DoctorRun, host: str) -> Conversation[tuple[Sequence[_Target], str | None]]:
    """The records' targets, and why the look-up failed if it did."""
    started = yield NOW
    records = yield from look_up_srv(host, run.options, (yield from run.deadline()))
    took = ((yield NOW) - started) * 1000
    if records is None or records.outcome in ("failed", "unavailable"):
        reason = records.detail if records else "it timed out"
        run.show(Progress("SRV", "failed", f"the look-up failed: {reason}", took))
        return (), reason
    targets = list(dict.fromkeys(records.found))
    if not targets:
        run.show(Progress("SRV", "note", "no record, so the plain name is used", took))
    elif run.options.public_only:
        run.show(Progress("SRV", "ok", "found", took))
    else:
        run.show(Progress("SRV", "ok", ", ".join(join_address(*each) for each in targets), took))
    return targets, None


def _follow_srv(
    run: DoctorRun, address: Address, targets: Sequence[_Target]
) -> Conversation[list[Endpoint]]:
    record = f"_minecraft._tcp.{address.host}"
    tried = targets[:MOST_SRV_TARGETS]
    outcomes = yield from side_by_side(_look_up(run, name) for name, _ in tried)
    allowed = dict(zip(tried, outcomes, strict=True))
    if run.options.public_only:
        allowed = {target: ips for target, ips in allowed.items() if not isinstance(ips, Error)}
        if all(isinstance(outcome, ForbiddenError) for outcome in outcomes):
            raise _forbidden()
        # Even the record's existence is kept quiet, unless the name is known to be a public one.
        if not allowed and not (yield from _plain_ips(run, address, None)):
            return []
        if len(allowed) < len(tried):
            message = f"An SRV record at {record} points at a name that has no public address."
            fix = "Correct that record's target, or give the target an A record."
            run.add(error("srv-target-invalid", message, fix))
    groups = []
    for (name, port), ips in allowed.items():
        if isinstance(ips, Error):
            message = f"The SRV record {record} points at {name}, but {ips.cause}."
            fix = f"Correct the SRV record's target, or add an A record for {name}."
            run.add(error("srv-target-invalid", message, fix))
            continue
        if is_ip(name):
            message = f"The SRV record {record} points at {name}, an IP address. It must be a name."
            fix = f"Add an A record for {name}, and make that record's name the SRV target."
            run.add(error("srv-target-invalid", message, fix))
        routes = (Route(address, (ip,), port, run.options) for ip in ips)
        groups.append([Endpoint(route, name, is_srv_target=True) for route in routes])
    if len(allowed) > 1:
        run.add(_several_records(record, len(tried), len(targets)))
    # Each target's first address comes before any target's second, in case time runs out.
    return [endpoint for endpoint in chain(*zip_longest(*groups)) if endpoint]


def _plain_ips(
    run: DoctorRun, address: Address, srv_failure: str | None
) -> Conversation[Sequence[str]]:
    """The addresses of the typed host itself. If it has none, a finding says why."""
    if address.is_ip:
        return _allowed(run, [address.host])
    ips = yield from _look_up(run, address.host)
    if isinstance(ips, ForbiddenError):
        raise ips
    if isinstance(ips, Error):
        run.add(_unresolved_name(address.host, ips, srv_failure, run.options.public_only))
        return ()
    if srv_failure:
        run.add(_srv_failed(address.host, srv_failure))
    return ips


def _look_up(run: DoctorRun, name: str) -> Conversation[Sequence[str] | Error]:
    return run.probe("DNS", lambda until: _allowed_ips(run, name, until), ", ".join)


def _allowed_ips(run: DoctorRun, name: str, until: float) -> Conversation[Sequence[str]]:
    try:
        return _allowed(run, (yield from resolve(name, run.options, until)))
    except DNSError as failure:
        if not run.options.public_only:
            raise
        # The error's own message has the name in it, and the step would show that.
        raise type(failure)("the look-up gave no public address", "dns") from None


def _allowed(run: DoctorRun, ips: Sequence[str]) -> Sequence[str]:
    allowed = [ip for ip in ips if is_public(ip) or not run.options.public_only]
    if not allowed:
        raise _forbidden()
    return allowed


def _forbidden() -> ForbiddenError:
    return ForbiddenError("That does not lead to a public address", "connect")


def _unresolved_name(
    host: str, failure: Error, srv_failure: str | None, public_only: bool
) -> Finding:
    if isinstance(failure, LookUpFailedError):
        reason = failure.cause
    elif srv_failure:
        reason = "its SRV look-up failed"  # The name may well exist as an SRV record alone.
    else:
        lack = "leads to no public address" if public_only else "has no A or AAAA record"
        return error(
            "dns-missing",
            f"{host} {lack}.",
            "Check the spelling, the A record, and the target of any SRV record. A new record can "
            "take a while to spread.",
        )
    return error(
        "dns-failed",
        f"The name does not resolve: {reason}.",
        "The domain may have lapsed, its name servers be down, or its DNSSEC be broken.",
    )


def _srv_failed(host: str, reason: str) -> Finding:
    return warning(
        "srv-failed",
        f"The look-up of the SRV record _minecraft._tcp.{host} failed ({reason}). The game waits "
        "for it, then uses the plain name.",
        "The domain's name servers or this machine's resolver may be at fault.",
    )


def _several_records(record: str, tried: int, count: int) -> Finding:
    untried = f" Only {tried} were tried." if tried < count else ""
    return info(
        "srv-several",
        f"{record} has several SRV records. The game takes whichever comes first, ignoring "
        f"priority and weight.{untried}",
        "Make sure that every one of them works, or keep just one.",
    )
