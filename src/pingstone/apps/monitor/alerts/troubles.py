"""Decides what to say of the monitor's own troubles. No I/O."""

from collections.abc import Sequence

from pingstone._common.formatting import duration
from pingstone.apps.monitor.alerts.alert import Alert, make_alert
from pingstone.engine.blame.trouble import Trouble


class TroubleAlerts:
    """Gives one alert when the monitor stops being able to check, and one when it can again.

    A dead link soon silences the resolver too, and the two do not end together. Troubles that
    overlap or follow each other closely are therefore announced as one.
    """

    def __init__(self, timeout: float, announced_since: float | None, now: float) -> None:
        self.announced_since = announced_since
        """When the trouble began that has been announced. The recorder stores this."""
        self._settle = timeout
        # After a restart it takes a round of checks to learn whether the trouble goes on.
        self._quiet_until = now + 2 * timeout + 2
        self._last_troubled = now
        self._has_checked = False

    def apply(
        self, troubles: Sequence[Trouble], has_checked: bool, now: float, time: float
    ) -> Alert | None:
        """`has_checked` is whether a check has just given a verdict. `now` is monotonic."""
        if troubles:
            self._last_troubled, self._quiet_until = now, now + self._settle
            self._has_checked = False
            if self.announced_since is not None:
                return None
            self.announced_since = troubles[0].since
            problem = "can reach nothing" if troubles[0].kind == "network" else "cannot check"
            news = f"{problem}: {troubles[0].message}; servers count as unknown until that ends"
            return make_alert("trouble", time, "The monitor", news)
        self._has_checked = self._has_checked or has_checked
        if self.announced_since is None or now < self._quiet_until or not self._has_checked:
            return None
        ended = time - (now - self._last_troubled)
        lasted = duration(max(0, ended - self.announced_since))
        self.announced_since = None
        news = f"can reach its servers again, after {lasted}"
        return make_alert("recovered", time, "The monitor", news)
