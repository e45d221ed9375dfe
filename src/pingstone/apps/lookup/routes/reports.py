"""Facts that several routes need, and that a report holds in another form."""

from pingstone.report import Report


def dialled_ip(report: Report) -> str | None:
    """The IP address that answered, or else the first that was tried."""
    if report.ip or not report.tried:
        return report.ip
    return _split(report.tried[0])[0]


def srv_target(report: Report) -> tuple[str, int] | None:
    """The host and port that the SRV record gave."""
    return _split(report.srv) if report.srv else None


def has_query(report: Report) -> bool:
    """Whether Query answered. No other protocol gives these fields."""
    return report.via == "query" or any((report.game_id, report.host_ip, report.host_port))


def _split(endpoint: str) -> tuple[str, int]:
    # An SRV record may hold a name or a port that `parse_address` refuses.
    host, _, port = endpoint.rpartition(":")
    return host.strip("[]"), int(port)
