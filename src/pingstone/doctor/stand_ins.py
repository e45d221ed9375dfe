"""What the doctor says when the server that answered is not `running`."""

from pingstone.doctor.findings import Finding, error, info, warning
from pingstone.results import Status


def condition_finding(status: Status) -> Finding | None:
    evidence = "; ".join(status.evidence)
    match status.condition:
        case "maintenance":
            return warning(
                "server-maintenance",
                f"The server says that it is closed to players: {evidence}.",
                "Turn its maintenance mode off when the work is done.",
            )
        case "sleeping":
            return info(
                "server-sleeping",
                f"The server is sleeping, and a stand-in answers for it: {evidence}.",
                "Join to wake it. Run the doctor again then, to examine the server itself.",
            )
        case "starting":
            return error(
                "server-starting",
                f"The server is still starting: {evidence}.",
                "Wait for it, as `pingstone check --wait` does. If this lasts, see its console.",
            )
        case "stopped":
            return error(
                "server-stopped",
                f"The server is stopped, and its host or a proxy answers for it: {evidence}.",
                "Start it from the host's panel, or check that the proxy knows this name and can "
                "reach the server behind it.",
            )
    return None
