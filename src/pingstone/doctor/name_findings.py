"""The words for each fault of DNS that `names` can find."""

from pingstone.conversations.route import LookUpFailedError
from pingstone.doctor.findings import Finding, error, info, warning
from pingstone.errors import Error


def unresolved_name(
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


def srv_failed(host: str, reason: str) -> Finding:
    return warning(
        "srv-failed",
        f"The look-up of the SRV record _minecraft._tcp.{host} failed ({reason}). The game waits "
        "for it, then uses the plain name.",
        "The domain's name servers or this machine's resolver may be at fault.",
    )


def unresolved_target(record: str, name: str, failure: Error) -> Finding:
    return error(
        "srv-target-invalid",
        f"The SRV record {record} points at {name}, but {failure.cause}.",
        f"Correct the SRV record's target, or add an A record for {name}.",
    )


def target_not_public(record: str) -> Finding:
    return error(
        "srv-target-invalid",
        f"An SRV record at {record} points at a name that has no public address.",
        "Correct that record's target, or give the target an A record.",
    )


def target_is_ip(record: str, ip: str) -> Finding:
    return error(
        "srv-target-invalid",
        f"The SRV record {record} points at {ip}, an IP address. It must be a name.",
        f"Add an A record for {ip}, and make that record's name the SRV target.",
    )


def several_records(record: str, tried: int, count: int) -> Finding:
    untried = f" Only {tried} were tried." if tried < count else ""
    return info(
        "srv-several",
        f"{record} has several SRV records. The game takes whichever comes first, ignoring "
        f"priority and weight.{untried}",
        "Make sure that every one of them works, or keep just one.",
    )
