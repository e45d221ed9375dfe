"""Whether a report says who is on, and what to do when it does not."""

from pingstone.report import Report, players_on
from pingstone.results import Players

_LARGEST_SAMPLE = 12
_QUERY_TRIES = 3
_QUERY_PAUSE = 600.0


def everyone_on(report: Report) -> list[str] | None:
    """The sorted names of all who are on, or None if the report has only some of them."""
    count = players_on(report)
    if count == 0:
        return []
    sample = report.players or ()
    if count is None or count > len(sample):
        return None
    names = set(Players(sample=sample).names)
    # Players who opted out of listings are never named, so they do not hide anyone else's join.
    anonymous = sum(player.kind == "anonymous" for player in sample)
    return sorted(names) if len(names) + anonymous == count else None


def why_no_names(report: Report) -> str:
    """A sentence for a report of which `everyone_on` gave None."""
    count = report.players_online
    if report.edition == "bedrock":
        reason = "a Bedrock server does not list its players"
    elif count is None:
        reason = "the server does not say how many are on"
    elif count > _LARGEST_SAMPLE:
        reason = (
            f"{count} are on, a status names at most {_LARGEST_SAMPLE}, "
            "and Query (enable-query) did not give the rest"
        )
    else:
        reason = "the server hides or replaces its player list, and Query did not give it"
    return f"joins and leaves cannot be named: {reason}"


class QueryFallback:
    """Decides when to add Query to one server's checks, because its sample is not everyone.

    Most servers have no Query, and asking such a server can cost a second. One that has never
    given its list is therefore asked only every ten minutes.
    """

    __slots__ = ("_next_try", "_tries_left")

    def __init__(self) -> None:
        self._tries_left = 0
        self._next_try = float("-inf")

    @property
    def is_on(self) -> bool:
        return self._tries_left > 0

    def needs_second_check(self, report: Report, now: float) -> bool:
        """Take note of a report. True means: check again at once, now that Query is on."""
        if not report.online:
            if report.online is False:
                # Turning Query on takes a restart, so it is worth asking again after one.
                self._next_try = now
            return False
        has_everyone = everyone_on(report) is not None
        if self.is_on:
            if not has_everyone:
                self._tries_left -= 1
                self._next_try = now + _QUERY_PAUSE
            elif report.players_online:
                # It has Query, so a lost datagram or two must not end its use.
                self._tries_left = _QUERY_TRIES
            else:
                self._tries_left, self._next_try = 0, now
            return False
        if has_everyone or report.edition != "java" or now < self._next_try:
            return False
        self._tries_left = 1
        return True
