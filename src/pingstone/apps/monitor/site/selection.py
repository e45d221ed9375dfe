"""Searches and sorts the rows of a board. Both go only by what a row shows to its audience."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from math import inf
from typing import Any

import msgspec

from pingstone.apps.monitor.board import WORDS, Row
from pingstone.apps.monitor.site.snapshot import Snapshot

SORTS = {
    "list": "List order",
    "name": "Name",
    "players": "Most players",
    "latency": "Lowest latency",
    "uptime": "Best uptime",
    "state": "Offline first",
}

_DIGITS = re.compile(r"[0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Unicode does not take these apart into a letter and an accent.
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_JOINED_LETTERS = re.compile(f"[{''.join(_PLAIN_LETTERS)}]")
_WORST_FIRST = {status: rank for rank, status in enumerate(WORDS)}


class Selection(msgspec.Struct, frozen=True):
    """Which servers a request asks for, and in which order."""

    search: str
    sort: str
    group: str | None

    @property
    def is_ranking(self) -> bool:
        """A ranking is of the whole list, which sections and proxies would break up."""
        return self.sort not in ("list", "name")

    def matching(self, snapshot: Snapshot) -> list[Row]:
        """In the order of the file."""
        rows = snapshot.board.listed
        if self.group is not None:
            rows = [row for row in rows if row.group == self.group]
        if self.search:
            wanted, motds = folded(self.search), snapshot.motds(rows)
            rows = [row for row in rows if wanted in folded(_searched(row, motds))]
        return rows

    def rows(self, snapshot: Snapshot) -> list[Row]:
        rows, key = self.matching(snapshot), self.sort_key(snapshot)
        return sorted(rows, key=key) if key else rows

    def sort_key(self, snapshot: Snapshot) -> Callable[[Row], Any] | None:
        """A row that shows no value comes last."""
        match self.sort:
            case "name":
                return lambda row: _DIGITS.sub(_padded, folded(row.title))
            case "players":
                return lambda row: -(row.players or 0) if row.shows_count else inf
            case "latency":
                return lambda row: inf if row.latency_ms is None else row.latency_ms
            case "uptime":
                uptimes = snapshot.uptimes(snapshot.board.listed)
                return lambda row: inf if (share := uptimes[row.key]) is None else -share
            case "state":
                return lambda row: _WORST_FIRST[row.status]
        return None


def folded(text: str) -> str:
    """Without case and accents, so that `creatif` finds "Créatif"."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _JOINED_LETTERS.sub(lambda letter: _PLAIN_LETTERS[letter[0]], plain)


def _searched(row: Row, motds: Mapping[str, str | None]) -> str:
    words = row.title, row.address, row.join, row.group, row.note, row.version, motds.get(row.key)
    return "\n".join(filter(None, words))


def _padded(digits: re.Match[str]) -> str:
    """So that "Lobby 2" sorts before "Lobby 10"."""
    return digits[0].zfill(20)
