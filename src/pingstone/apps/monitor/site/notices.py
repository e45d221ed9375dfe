"""What the list page tells players around the list: planned maintenance, and recent outages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from pingstone.apps.monitor.board import Row
from pingstone.apps.monitor.maintenance import Occurrence
from pingstone.apps.monitor.storage.reader import Downtime
from pingstone.apps.monitor.storage.schema import DAY, MINUTE

TWO_WEEKS = 14 * DAY

_MOST_WINDOWS = 3
# One server's outages that are closer together than this are told as one spell.
_CALM = 30 * MINUTE


class Spell(msgspec.Struct):
    """An outage, or several in quick succession."""

    row: Row
    start: float
    end: float
    seconds: float
    """For how long the server was seen to be down."""
    unwatched: float
    """For how much longer it may have been, while the monitor was not watching."""
    outages: int = 1
    goes_on: bool = False
    others: list[Row] = []
    """The servers behind it that were down with it."""


def planned_windows(rows: Iterable[Row]) -> list[tuple[Occurrence, list[Row]]]:
    """The windows that are open or come first, each with its servers."""
    by_window = defaultdict(list)
    for row in rows:
        if row.window:
            by_window[row.window].append(row)
    return [(window, by_window[window]) for window in sorted(by_window)[:_MOST_WINDOWS]]


def spells(downtimes: Sequence[tuple[Row, Sequence[Downtime]]], slack: float) -> list[Spell]:
    """Newest first. A back end's spell that lies within its proxy's is told as part of that.

    Args:
        downtimes: Each server to tell of, with its outages, oldest first.
        slack: The seconds by which two servers' checks may see the same moment apart.
    """
    by_key = {row.key: list(_spells_of(row, outages)) for row, outages in downtimes}
    told = []
    for row, _ in downtimes:
        outermost_first = [
            each for proxy in row.proxies[::-1] for each in by_key.get(proxy.key, ())
        ]
        for spell in by_key[row.key]:
            wider = next((each for each in outermost_first if _covers(each, spell, slack)), None)
            if wider is None:
                told.append(spell)
            elif not wider.others or wider.others[-1] is not row:
                wider.others.append(row)
    return sorted(told, key=lambda spell: (spell.goes_on, spell.start), reverse=True)


def _spells_of(row: Row, outages: Iterable[Downtime]) -> Iterator[Spell]:
    spell = None
    for start, end, seconds, unwatched, goes_on in outages:
        # One that goes on stands alone, so that it can say since when.
        if spell and start - spell.end < _CALM and not goes_on:
            spell.end, spell.seconds = end, spell.seconds + seconds
            spell.unwatched += unwatched
            spell.outages += 1
            continue
        if spell:
            yield spell
        spell = Spell(row, start, end, seconds, unwatched, goes_on=goes_on)
    if spell:
        yield spell


def _covers(wide: Spell, narrow: Spell, slack: float) -> bool:
    ends_within = wide.goes_on or (narrow.end <= wide.end + slack and not narrow.goes_on)
    return wide.start - slack <= narrow.start and ends_within
