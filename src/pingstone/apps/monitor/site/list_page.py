"""Works out what the list page shows, for list.html."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import msgspec
from starlette.requests import Request

from pingstone.apps.monitor.board import Row, Totals
from pingstone.apps.monitor.board.board import sections
from pingstone.apps.monitor.site import notices, parameters
from pingstone.apps.monitor.site.selection import SORTS
from pingstone.apps.monitor.site.snapshot import ShownEntry, Snapshot
from pingstone.apps.monitor.site.sparklines import Sparkline, sparkline
from pingstone.apps.monitor.site.suggestion import Counts, likely_proxies
from pingstone.apps.monitor.storage.reader import Summary

_SERVERS_PER_PAGE = 50


class ServerLine(msgspec.Struct, frozen=True):
    """A server on the page."""

    entry: ShownEntry
    depth: int
    """How many of its proxies it is set in under."""
    day: Summary
    sparkline: Sparkline
    counts: Counts


class Section(msgspec.Struct, frozen=True):
    """The lines of a group that are on the page."""

    group: str | None
    totals: Totals | None
    """Of the whole group, or None if it needs no heading."""
    lines: list[ServerLine]


def list_values(request: Request, snapshot: Snapshot) -> dict[str, Any]:
    board, selection = snapshot.board, parameters.selection(request)
    if selection.is_ranking:
        by_group: dict[str | None, list[Row]] = {None: selection.rows(snapshot)}
    else:
        by_group = sections(selection.matching(snapshot), selection.sort_key(snapshot))
    total, has_headings = sum(map(len, by_group.values())), any(by_group)
    paging = parameters.paging(request, _SERVERS_PER_PAGE, total).within_range()

    shown, first, last = [], paging.offset, paging.offset + paging.size
    for group, rows in by_group.items():
        if on_page := rows[max(first, 0) : max(last, 0)]:
            lines = _lines(on_page, snapshot, is_nested=not selection.is_ranking)
            shown.append(Section(group, Totals(rows) if has_headings else None, lines))
        first, last = first - len(rows), last - len(rows)

    lines = [line for section in shown for line in section.lines]
    since = snapshot.now - notices.TWO_WEEKS
    downtimes = [(line.entry.row, snapshot.downtimes(line.entry, since)) for line in lines]
    counts = {line.entry.row.key: line.counts for line in lines}
    return {
        "totals": board.totals,
        "selection": selection,
        "sorts": SORTS,
        "paging": paging,
        "sections": shown,
        "lines": lines,
        "list_notes": snapshot.monitor.list_notes(),
        "likely_proxies": [] if board.is_public else likely_proxies(board.listed, counts),
        "windows": notices.planned_windows(board.listed),
        "spells": notices.spells(downtimes, snapshot.monitor.longest_gap),
    }


def _lines(rows: Sequence[Row], snapshot: Snapshot, is_nested: bool) -> list[ServerLine]:
    hour, lines = snapshot.span("hour"), []
    present = {row.key for row in rows} if is_nested else set()
    for row in rows:
        entry = snapshot.entry_of(row)
        points = snapshot.history(entry, hour)
        depth = len(list(takewhile(lambda proxy: proxy.key in present, row.proxies)))
        counts = [(point.time, point.players_online or 0) for point in points]
        day = snapshot.summary(entry, "day")
        lines.append(ServerLine(entry, depth, day, sparkline(points, hour), counts))
    return lines
