"""Adds one server's pings from Minetrack to the database, for the import.

Rollups are sums, so a ping must never be added twice. The table `imported` therefore holds the
stretches of time that have been added, and is written in the same transaction as the sums. That is
what lets an import be interrupted and repeated, and lets daily copies overlap the main file.
"""

import sqlite3
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from operator import sub

from pingstone.apps.monitor.storage import pings as cleaning
from pingstone.apps.monitor.storage import sums
from pingstone.apps.monitor.storage.minetrack import DISBELIEVED, Pings
from pingstone.apps.monitor.storage.pings import part
from pingstone.apps.monitor.storage.schema import CHECKS_KEPT, MINUTE, ROLLUPS_KEPT, SLOT, WIDTHS

# A longer gap between pings is left open, since another file may hold the pings that fill it.
_LONGEST_GAP = 10 * MINUTE
# Minetrack pings every few seconds and never tries again, so single failures are common.
_SHORTEST_OUTAGE = MINUTE
_DEFAULT_PACE = 3.0
_NO_CAUSE = "unknown", "Minetrack's pings failed; it kept no cause"


class ImportedServer:
    """Takes the pings of one host from one file, in order. The caller commits."""

    def __init__(
        self, database: sqlite3.Connection, number: int, now: float, tally: Counter[str]
    ) -> None:
        """`tally` counts the pings that were `added`, `known` already, `mixed` or `disbelieved`."""
        self._tally = tally
        self._database = database
        self._number = number
        self._now = now
        self._pace = _DEFAULT_PACE
        # The last ping that was stored, and after it the one that waits for its next neighbour.
        self._tail = Pings([], [])

    def add(self, new: Pings) -> None:
        total = len(new.times)
        new, mixed = cleaning.without_repeats(new)
        self._tally.update(mixed=mixed, known=total - mixed - len(new.times))
        pings = Pings(self._tail.times + new.times, self._tail.counts + new.counts)
        if new.times:
            self._store(pings, len(pings.times) - 1)
            self._tail = part(pings, -2)

    def finish(self) -> None:
        if self._tail.times:
            self._store(self._tail, len(self._tail.times))

    def _store(self, pings: Pings, end: int) -> None:
        start = max(0, len(self._tail.times) - 1)
        self._pace = cleaning.pace(pings.times) or self._pace
        cleaning.mark_spikes(pings, start, end)
        times_with_previous = pings.times[:end]
        pings = part(pings, start, end)
        if not pings.times:
            return
        added = 0
        for fresh in cleaning.outside(pings, self._known(pings.times[0], pings.times[-1])):
            taken = [each for each in self._by_rollup(fresh) if self._add_rollup(each)]
            added += sum(len(each.times) for each in taken)
            self._add_outages(taken)
            self._note_last_answer(fresh)
        self._mark_imported(times_with_previous)
        self._tally.update(added=added, known=len(pings.times) - added)

    def _known(self, first: int, last: int) -> list[tuple[int, int]]:
        """What was imported before, and the outages that the monitor saw for itself."""
        return self._database.execute(
            "SELECT first, last FROM imported WHERE server = ?1 AND first <= ?3 AND last >= ?2 "
            "UNION ALL SELECT start * 1000, end * 1000 FROM outages "
            "WHERE server = ?1 AND start <= ?3 / 1000.0 AND end >= ?2 / 1000.0 AND kind != ?4 "
            "ORDER BY 1",
            (self._number, first, last, _NO_CAUSE[0]),
        ).fetchall()

    def _widths(self, time: float) -> list[int]:
        """The widths of the rollups that are kept of this time, finest first."""
        return [width for width in WIDTHS if self._now - time <= ROLLUPS_KEPT.get(width, inf)]

    def _by_rollup(self, pings: Pings) -> Iterator[Pings]:
        position = 0
        while position < len(pings.times):
            time = pings.times[position] // 1000
            width = self._widths(time)[0]
            end = bisect_left(pings.times, (time // width + 1) * width * 1000, position + 1)
            yield part(pings, position, end)
            position = end

    def _add_rollup(self, pings: Pings) -> bool:
        """Add pings that share their finest rollup, and return whether that was done."""
        database, number = self._database, self._number
        added = cleaning.sum_up(pings, self._pace)
        widths = self._widths(added.start)
        # Only the monitor's own checks have latencies. Where both watched, its own stand.
        if database.execute(
            "SELECT 1 FROM rollups WHERE width = ? AND start = ? AND server = ? AND answers",
            (widths[0], added.start // widths[0] * widths[0], number),
        ).fetchall():
            return False
        sums.add_sums(database, widths, [(number, added)])
        sums.note_first_seen(database, number, added.start)
        if added.players_peak is not None:
            reached_at = pings.times[pings.counts.index(added.players_peak)] / 1000
            sums.raise_records(database, [(number, added.players_peak, reached_at)])
        if self._now - added.start <= CHECKS_KEPT:
            self._add_checks(pings)
        self._tally["disbelieved"] += pings.counts.count(DISBELIEVED)
        return True

    def _add_checks(self, pings: Pings) -> None:
        self._database.executemany(
            "INSERT OR IGNORE INTO checks (slot, server, time, online, players, watched_ms) "
            f"VALUES (?1 / {SLOT * 1000}, ?2, ?1 / 1000.0, ?3 NOT NULL, nullif(?3, {DISBELIEVED}), "
            f"{round(cleaning.LATEST_NEXT * self._pace * 1000)})",
            [(time, self._number, count) for time, count in zip(*pings, strict=True)],
        )

    def _add_outages(self, parts: list[Pings]) -> None:
        """Short runs of failures matter only at the two ends, where other pings may go on."""
        if not parts:
            return
        first, last = parts[0].times[0] / 1000, parts[-1].times[-1] / 1000
        for start, end in cleaning.failed_runs(parts, self._pace):
            if start <= first or end > last or end - start >= _SHORTEST_OUTAGE:
                self._add_failures(start, end)

    def _add_failures(self, start: float, end: float) -> None:
        """Join a run of failures to those that it touches, from whichever batch, file or import."""
        slack = (cleaning.LATEST_NEXT - 1) * self._pace
        touching = "server = ?1 AND start <= ?3 AND end >= ?2"
        arguments = self._number, start - slack, end + slack
        for rows in (
            f"short_failures WHERE {touching}",
            f"outages WHERE {touching} AND kind = '{_NO_CAUSE[0]}'",
        ):
            for other in self._database.execute(f"SELECT start, end FROM {rows}", arguments):
                start, end = min(start, other[0]), max(end, other[1])
            self._database.execute(f"DELETE FROM {rows}", arguments)
        run = self._number, start, end
        if end - start < _SHORTEST_OUTAGE:
            self._database.execute("INSERT INTO short_failures VALUES (?, ?, ?)", run)
        else:
            self._database.execute(
                "INSERT OR IGNORE INTO outages (server, start, end, kind, message) "
                "VALUES (?, ?, ?, ?, ?)",
                (*run, *_NO_CAUSE),
            )

    def _note_last_answer(self, pings: Pings) -> None:
        newest_first = zip(reversed(pings.times), reversed(pings.counts), strict=True)
        if time := next((time for time, count in newest_first if count is not None), None):
            self._database.execute(
                "UPDATE servers SET last_up = max(coalesce(last_up, 0), ?) WHERE number = ?",
                (time / 1000, self._number),
            )

    def _mark_imported(self, times: list[int]) -> None:
        longest = max(_LONGEST_GAP, 2 * self._pace) * 1000
        gaps = enumerate(map(sub, times[1:], times), 1)
        breaks = [index for index, gap in gaps if gap > longest]
        for start, end in pairwise([0, *breaks, len(times)]):
            first, last = times[start], times[end - 1]
            rows = "imported WHERE server = ? AND last >= ? AND first <= ?"
            stretch = self._number, first, last
            neighbours = self._database.execute(
                f"SELECT first, last FROM {rows}", stretch
            ).fetchall()
            self._database.execute(f"DELETE FROM {rows}", stretch)
            ends = [first, last, *(time for neighbour in neighbours for time in neighbour)]
            self._database.execute(
                "INSERT INTO imported VALUES (?, ?, ?)", (self._number, min(ends), max(ends))
            )
