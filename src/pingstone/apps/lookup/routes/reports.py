"""Facts that several routes need, and that a report holds in another form."""

from pingstone.address import HostAndPort, split_address
from pingstone.report import Report


def dialled_ip(report: Report) -> str | None:
    """The IP address that answered, or else the first that was tried."""
    if report.ip or not report.tried:
        return report.ip
    return split_address(report.tried[0])[0]


def srv_target(report: Report) -> HostAndPort | None:
    """The host and port that the SRV record gave."""
    return split_address(report.srv) if report.srv else None


def has_query(report: Report) -> bool:
    """Whether Query answered. No other protocol gives these fields."""
    return report.via == "query" or any((report.game_id, report.host_ip, report.host_port))
