"""Tells a server that is waking up from one that is down.

While a sleeping server starts, nothing answers on its port, or something says `starting`. That is
no outage, unless it goes on for longer than the grace. Then the outage began with the silence.
"""

import msgspec

from pingstone.report import Report
from pingstone.server import ListedServer, Server

DEFAULT_START_GRACE = 300.0


def start_grace_of(server: Server, default: float) -> float:
    own = server.start_grace if isinstance(server, ListedServer) else None
    return default if own is None else own


class Wake(msgspec.Struct, omit_defaults=True, gc=False):
    """Follows one server's reports. The monitor stores it, so fields need defaults."""

    was_asleep: bool = False
    """Whether the server's last answer was `sleeping`, and its grace has not run out since."""
    silent_since: float | None = None
    """When the first check failed after that answer."""

    def excuses(self, report: Report, time: float, grace: float) -> bool:
        """Take note of a report, and say whether it is a failure that a wake explains."""
        if report.online is None:
            return False
        if report.online:
            self.was_asleep, self.silent_since = report.condition == "sleeping", None
            return False
        if not self.was_asleep:
            return False
        if self.silent_since is None:
            self.silent_since = time
        # `stopped` is the stand-in's own word that the server is not on its way.
        self.was_asleep = report.condition != "stopped" and 0 <= time - self.silent_since < grace
        return self.was_asleep
