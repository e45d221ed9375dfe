"""Decides what to say of each batch of checks, and when the destinations may say it."""

from collections.abc import Mapping, Sequence
from time import monotonic, time

from pingstone.apps.monitor.alerts.alert import Alert
from pingstone.apps.monitor.alerts.gathering import Gathering
from pingstone.apps.monitor.alerts.rules import AlertRules
from pingstone.apps.monitor.alerts.troubles import TroubleAlerts
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Check, Target
from pingstone.engine.blame.trouble import Trouble

_TROUBLE_NOTE = "trouble_since"


class Announcer:
    """The recorder tells it of each check, and then takes what is to be stored with them."""

    def __init__(self, config: MonitorConfig, writer: HistoryWriter) -> None:
        self._rules = AlertRules(
            config.notify_after, config.notify_players, config.remind, config.interval
        )
        longest_check = config.options.timeout * (2 if config.second_opinions else 1)
        self._gathering = Gathering(self._rules, longest_check)
        since = writer.note(_TROUBLE_NOTE)
        self._trouble_alerts = TroubleAlerts(
            config.options.timeout, float(since) if since else None, monotonic()
        )
        self._alerts: list[Alert] = []
        self._has_checked = False

    @property
    def expects_more(self) -> bool:
        """Whether more alerts of the same outage are on their way, so that delivery should wait."""
        return self._gathering.is_waiting(monotonic())

    def note(self, target: Target, check: Check, targets: Mapping[str, Target]) -> None:
        alerts = self._rules.apply(target, check, targets)
        self._gathering.note(target, check, alerts, targets, monotonic())
        self._alerts += alerts
        self._has_checked = self._has_checked or check.state != "unknown"

    def take(self, troubles: Sequence[Trouble]) -> tuple[list[Alert], dict[str, str | None]]:
        """The alerts since the last call, and the notes that keep a restart from repeating them."""
        own_alert = self._trouble_alerts.apply(troubles, self._has_checked, monotonic(), time())
        alerts, self._alerts, self._has_checked = self._alerts, [], False
        if own_alert is None:
            return alerts, {}
        since = self._trouble_alerts.announced_since
        return [*alerts, own_alert], {_TROUBLE_NOTE: None if since is None else str(since)}
