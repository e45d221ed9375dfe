"""Makes the rows that an audience may see from the recorder's targets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from pingstone.apps.monitor.behind import proxies_of
from pingstone.apps.monitor.board.row import PrivateRow, Row, is_published
from pingstone.apps.monitor.board.status import status_of
from pingstone.apps.monitor.board.totals import Totals
from pingstone.apps.monitor.target import Latest, Target

_NOTHING_KNOWN = Latest(time=0, online=None)


class Board:
    """The list at one moment, for the operator or for the public.

    Args:
        targets: The recorder's, by id.
        stale_before: A check from before this time says nothing of now.
        now: The time, for maintenance windows.
        public: Leave out the hidden rows, and all that is private about the others.
    """

    def __init__(
        self, targets: Mapping[str, Target], stale_before: float, now: float, *, public: bool
    ) -> None:
        self.is_public = public
        self._targets, self._stale_before, self._now = targets, stale_before, now
        self._row_type = Row if public else PrivateRow
        self._chains: dict[str | None, tuple[Row, ...]] = {}

    @cached_property
    def listed(self) -> list[Row]:
        """The rows in the order of the file."""
        targets = self._targets.values()
        return list(map(self._row, filter(is_published, targets) if self.is_public else targets))

    @cached_property
    def rows(self) -> list[Row]:
        """The rows in the order in which they are shown."""
        return [row for rows in sections(self.listed).values() for row in rows]

    @cached_property
    def totals(self) -> Totals:
        return Totals(self.listed)

    def find(self, shown_id: str) -> Row | None:
        """The operator may use either of a row's ids, so that a public link works for them too.

        The public may not: the other id is a hash of the address, and would confirm a guess.
        """
        target = None if self.is_public else self._targets.get(shown_id)
        target = target or self._by_public_id.get(shown_id)
        return self._row(target) if target and self._shows(target) else None

    @cached_property
    def _by_public_id(self) -> dict[str | None, Target]:
        return {target.public_id: target for target in self._targets.values()}

    def _shows(self, target: Target) -> bool:
        return not self.is_public or is_published(target)

    def _row(self, target: Target) -> Row:
        latest = target.latest
        if latest is None or latest.time < self._stale_before:
            latest = _NOTHING_KNOWN
        window = target.next_maintenance(self._now)
        in_window = window is not None and window.start <= self._now
        return self._row_type(
            target,
            latest,
            target.id,
            status_of(latest, in_window),
            latest.players,
            target.settings.group,
            window,
            in_window,
            self._proxies_of(target) if target.behind else (),
        )

    def _proxies_of(self, target: Target) -> tuple[Row, ...]:
        """All the rows behind one proxy share its chain, which is worked out once."""
        chain = self._chains.get(target.behind)
        if chain is None:
            proxy = next(filter(self._shows, proxies_of(target, self._targets)), None)
            row = proxy and self._row(proxy)
            chain = self._chains[target.behind] = (row, *row.proxies) if row else ()
        return chain


def sections(
    rows: Sequence[Row], key: Callable[[Row], Any] | None = None
) -> dict[str | None, list[Row]]:
    """The rows by group, each under its proxy if that is among them, whatever its own group.

    The groups come in the order of their first rows. `key` sorts the rows that stand side by side.
    """
    tops: dict[str | None, list[Row]] = defaultdict(list)
    below: dict[str, list[Row]] = defaultdict(list)
    present = {row.key for row in rows} if any(row.proxies for row in rows) else ()
    for row in rows:
        if row.proxies and row.proxies[0].key in present:
            below[row.proxies[0].key].append(row)
        else:
            tops[row.group].append(row)

    def nested(level: list[Row]) -> Iterator[Row]:
        for row in sorted(level, key=key) if key else level:
            yield row
            if row.key in below:
                yield from nested(below[row.key])

    return {group: list(nested(level)) if below or key else level for group, level in tops.items()}
