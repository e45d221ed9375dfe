"""Works out which servers a request compares, for the comparison page and its JSON route."""

import msgspec
from starlette.requests import Request

from pingstone.apps.monitor.site import parameters
from pingstone.apps.monitor.site.parameters import Paging
from pingstone.apps.monitor.site.snapshot import Snapshot
from pingstone.apps.monitor.storage.reader import Comparison, Entry, Span

_OFFERED = 50
# For servers to which the list gives no colour. They are told apart on both themes' backgrounds.
_PALETTE = (
    *("#3b82f6", "#e8710a", "#22a55a", "#d9468f", "#8b5cf6", "#0ea5b7"),
    *("#c59a00", "#e5484d", "#7c9a1e", "#a9714b", "#6478a8", "#c458d8"),
)


class Compared(msgspec.Struct, frozen=True):
    """The servers that can be ticked, and the history of those that are."""

    offered: list[Entry]
    matches: int
    """How many servers match the search. Only the first of them are offered."""
    colors: dict[str, str]
    """For each offered server, by its id."""
    shows_total: bool
    range_name: str | None
    span: Span
    history: Comparison


def compared(request: Request, snapshot: Snapshot) -> Compared:
    matching, paging = parameters.selection(request).page(snapshot, Paging(1, _OFFERED, 0))
    ticked = parameters.shown_entries(request, snapshot)
    shows_total = parameters.shows_total(request)
    if ticked is None:
        ticked, shows_total = matching, len(matching) > 1
    # What is ticked stays on offer during a search for more to tick.
    matching_ids = {entry.id for entry in matching}
    offered = matching + [entry for entry in ticked if entry.id not in matching_ids]
    range_name, span = parameters.span(request, snapshot, ticked, default="day")
    history = snapshot.compare(ticked, span, snapshot.monitor.interval)
    places = snapshot.places()
    colors = {each.id: each.color or _PALETTE[places[each.id] % len(_PALETTE)] for each in offered}
    return Compared(offered, paging.total, colors, shows_total, range_name, span, history)
