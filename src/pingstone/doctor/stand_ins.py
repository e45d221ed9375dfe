"""What the doctor says when the server that answered is not `running`."""

from pingstone.doctor.findings import Finding, error, info, warning
from pingstone.results import Status

_LONGEST_QUOTE = 400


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
                "Wait for it. If this lasts, see its console.",
            )
        case "stopped":
            # A supervisor gives its reason in the MOTD, where players see it and `check` shows it.
            motd = " ".join(status.motd.plain()[:_LONGEST_QUOTE].split())
            quote = f" Its entry in the list says: “{motd}”" if motd else ""
            return error(
                "server-stopped",
                f"The server is stopped, and a stand-in answers for it: {evidence}.{quote}",
                "If it failed, its log says why. Start it from its supervisor or its host's panel. "
                "Behind a proxy, check that the proxy knows this name and can reach the server.",
            )
    return None
