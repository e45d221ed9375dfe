"""What players read: the entry in their server list, and why they were turned away."""

from dataclasses import replace
from math import ceil

from pingstone.apps.supervisor.actions import Reason
from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.memory import Phase, Setback
from pingstone.responder.listing import Listing
from pingstone.responder.mirror import reflect, with_notice
from pingstone.responder.replies import as_text
from pingstone.results import Condition

_STOPPED_NOTICES: dict[Reason | Setback, str] = {
    Reason.KEPT_DOWN: "§cStopped by its operator.",
    Reason.PAUSED: "§cStopped for maintenance.",
    Reason.BACKING_OFF: "§cStopped, because it keeps failing.",
    Reason.HUNG: "§cStopped, because it hangs while closing.",
    Reason.AWAY: "§cStopped. It does not answer.",
    Reason.SHUTTING_DOWN: "§cStopped.",
    Setback.START_FAILED: "§cStopped, because it failed to start.",
    Setback.START_HOOK_FAILED: "§cStopped, because its start hook failed.",
    Setback.STOP_HOOK_FAILED: "§cStopped, because its stop hook failed.",
    Setback.SLOW_STOP: "§cStopped, because it hangs while closing.",
}
_REFUSALS = {
    Reason.TOO_MANY_HELD: "The server is starting, and too many are waiting. Join again in {wait}.",
    Reason.CANNOT_BE_HELD: "The server is starting. Join again in {wait}.",
    Reason.KEPT_DOWN: "The server has been stopped by its operator. Try again later.",
    Reason.PAUSED: "The server is stopped for maintenance. Try again later.",
    Reason.BACKING_OFF: "The server keeps failing. Try again in {back_off}.",
    Reason.GAME_FAILED: "The server failed to start. Try again, or tell its operator.",
    Reason.STOP_HOOK_FAILED: "The server's last stop did not finish. Tell its operator.",
    Reason.HUNG: "The server hangs while closing. Tell its operator.",
    Reason.NO_ROOM: "Other servers are in use, and there is no room for this one. Try again later.",
    Reason.AWAY: "The server does not answer. Try again later.",
    Reason.SHUTTING_DOWN: "The server is shutting down.",
}


class Messages:
    """Words the present state of one server."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lifecycle = context.lifecycle
        self._listings: dict[bool, Listing] = {}
        self._listings_made_from: object = None

    def listing(self, *, one_line: bool, is_unreachable: bool = False) -> Listing:
        """The game's last status, marked with its condition in words and as a declaration.

        `one_line` is for the lists that show only the first line of a MOTD.
        """
        condition, notice = self._condition_and_notice()
        if is_unreachable and condition == "running":
            condition, notice = "stopped", _STOPPED_NOTICES[Reason.AWAY]
        # Encoding a status costs far more than sending one, so the results are kept.
        sources = condition, notice, self._context.layout.listing, self._context.last_status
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
        layout, last = self._context.layout, self._context.last_status
        listing = replace(layout.listing, condition=condition)
        if last and layout.edition == "bedrock":
            # Bedrock's list marks a server whose version is not the player's own.
            listing = replace(listing, version=last.version or "", protocol=last.protocol)
        elif last:
            listing = reflect(listing, last, away=condition != "running")
        if not notice:
            return listing
        listing = with_notice(listing, notice)
        if one_line:
            name, *rest = as_text(listing.motd).lines()
            motd = sum((" " + line for line in rest), name.strip())
            listing = replace(listing, motd=motd, icon=None, extra={})
        return listing

    def _condition_and_notice(self) -> tuple[Condition, str]:
        lifecycle, config = self._lifecycle, self._context.config
        if lifecycle.phase is Phase.RUNNING:
            return "running", ""
        if obstacle := lifecycle.reason_to_refuse or lifecycle.trouble:
            return "stopped", _STOPPED_NOTICES[obstacle]
        if not lifecycle.is_waking:
            return "sleeping", config.sleeping_message
        seconds = self._seconds_until_ready()
        estimate = "..." if seconds is None else f" ({_roughly(seconds)})"
        return "starting", config.starting_message + estimate

    def _seconds_until_ready(self) -> float | None:
        """None if there was no earlier start, or this one has already taken longer."""
        lifecycle = self._lifecycle
        start_seconds = lifecycle.memory.start_seconds
        if start_seconds is None:
            return None
        if lifecycle.phase is not Phase.STARTING:
            return start_seconds + lifecycle.back_off_left
        left = start_seconds - lifecycle.seconds_in_phase
        return left if left > 0 else None


def _roughly(seconds: float) -> str:
    if seconds > 90:
        return f"about {round(seconds / 60)} min"
    return f"about {max(ceil(seconds / 5), 1) * 5} s"
