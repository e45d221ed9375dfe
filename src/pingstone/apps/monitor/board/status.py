"""What a server is doing, in the one word that every page, badge, metric and message uses."""

from typing import Literal

from pingstone.apps.monitor.target import Latest
from pingstone.results import Condition

Standing = Condition | Literal["waking", "elsewhere", "unknown"]
"""A report's condition, or what the monitor knows better from the checks around it."""

WORDS: dict[Standing, str] = {
    "down": "offline",
    "stopped": "stopped",
    "starting": "starting",
    "elsewhere": "answers from elsewhere",
    "unknown": "unknown",
    "maintenance": "maintenance",
    "waking": "waking up",
    "sleeping": "sleeping",
    "running": "online",
}
"""The words for each status, the worst first."""

ONLINE: tuple[Standing, ...] = ("running", "sleeping", "waking")
"""A player who joins gets in, if need be after a short wait."""
FAILING: tuple[Standing, ...] = ("down", "stopped")
CLOSED: tuple[Standing, ...] = (*FAILING, "starting", "maintenance")
"""A player is known not to get in."""


def status_of(latest: Latest, in_window: bool) -> Standing:
    """Inside a maintenance window, a server that is away is no fault. One that runs still runs."""
    if latest.online is None:
        return "elsewhere" if latest.answers_from else "unknown"
    if latest.online:
        return latest.condition or "running"
    if in_window:
        return "maintenance"
    return "waking" if latest.is_waking else latest.condition or "down"
