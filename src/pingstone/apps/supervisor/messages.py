"""What players read: the entry in their server list, and why they were turned away."""

from dataclasses import replace
from math import ceil

from pingstone.apps.supervisor.actions import Reason
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.lifecycle import Lifecycle, Phase
from pingstone.responder.listing import Listing
from pingstone.responder.mirror import reflect, with_notice
from pingstone.responder.replies import as_text
from pingstone.results import Condition, Status

_STOPPED_NOTICES = {
    Reason.KEPT_DOWN: "§cStopped by its operator.",
    Reason.BACKING_OFF: "§cStopped, because it keeps failing.",
    Reason.SHUTTING_DOWN: "§cStopped.",
}
_REFUSALS = {
    Reason.TOO_MANY_HELD: "The server is starting, and too many are waiting. Join again in {wait}.",
    Reason.CANNOT_BE_HELD: "The server is starting. Join again in {wait}.",
    Reason.KEPT_DOWN: "The server has been stopped by its operator. Try again later.",
    Reason.BACKING_OFF: "The server keeps failing. Try again in {back_off}.",
    Reason.GAME_FAILED: "The server failed to start. Try again, or tell its operator.",
    Reason.SHUTTING_DOWN: "The server is shutting down.",
}


class Messages:
    """Words the present state of a life cycle. The service keeps the public attributes fresh."""

    def __init__(self, config: Config, lifecycle: Lifecycle, from_folder: Listing) -> None:
        self._config = config
        self._lifecycle = lifecycle
        self.from_folder = from_folder
        self.last_status: Status | None = None
        self.start_seconds: float | None = None
        """How long the last start took."""
        self._listings: dict[bool, Listing] = {}
        self._listings_made_from: object = None

    def listing(self, *, one_line: bool) -> Listing:
        """The game's last status, marked with its condition in words and as a declaration.

        `one_line` is for the lists that show only the first line of a MOTD.
        """
        condition, notice = self._condition_and_notice()
        # Encoding a status costs far more than sending one, so the results are kept.
        sources = condition, notice, self.from_folder, self.last_status
        if sources != self._listings_made_from:
            self._listings_made_from = sources
            self._listings.clear()
        if one_line not in self._listings:
            self._listings[one_line] = self._make_listing(condition, notice, one_line)
        return self._listings[one_line]

    def refusal(self, reason: Reason) -> str:
        seconds = self._seconds_until_ready()
        wait = "a minute" if seconds is None else _roughly(seconds)
        return _REFUSALS[reason].format(wait=wait, back_off=_roughly(self._lifecycle.back_off_left))

    def _make_listing(self, condition: Condition, notice: str, one_line: bool) -> Listing:
        listing = replace(self.from_folder, condition=condition)
        if self.last_status:
            listing = reflect(listing, self.last_status, away=condition != "running")
        if not notice:
            return listing
        listing = with_notice(listing, notice)
        if one_line:
            name, *rest = as_text(listing.motd).lines()
            motd = sum((" " + line for line in rest), name.strip())
            listing = replace(listing, motd=motd, icon=None, extra={})
        return listing

    def _condition_and_notice(self) -> tuple[Condition, str]:
        lifecycle = self._lifecycle
        if lifecycle.phase is Phase.RUNNING:
            return "running", ""
        if lifecycle.reason_to_refuse:
            return "stopped", _STOPPED_NOTICES[lifecycle.reason_to_refuse]
        if not lifecycle.is_waking:
            return "sleeping", self._config.sleeping_message
        seconds = self._seconds_until_ready()
        estimate = "..." if seconds is None else f" ({_roughly(seconds)})"
        return "starting", self._config.starting_message + estimate

    def _seconds_until_ready(self) -> float | None:
        """None if there was no earlier start, or this one has already taken longer."""
        if self.start_seconds is None:
            return None
        if self._lifecycle.phase is not Phase.STARTING:
            return self.start_seconds + self._lifecycle.back_off_left
        left = self.start_seconds - self._lifecycle.seconds_in_phase
        return left if left > 0 else None


def _roughly(seconds: float) -> str:
    if seconds > 90:
        return f"about {round(seconds / 60)} min"
    return f"about {max(ceil(seconds / 5), 1) * 5} s"
