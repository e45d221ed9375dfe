"""Sums rows up, in a headline that tells a player whether they can play."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pingstone._common.formatting import count, plural
from pingstone.apps.monitor.behind import counted_once
from pingstone.apps.monitor.board.row import Row
from pingstone.apps.monitor.board.status import FAILING, ONLINE, WORDS, Standing

Tone = Literal["up", "down", "warn", "maintenance", "unknown"]

_TONES: dict[Standing, Tone] = {
    "down": "down",
    "stopped": "down",
    "starting": "warn",
    "elsewhere": "unknown",
    "unknown": "unknown",
    "maintenance": "maintenance",
}


class Totals:
    """Some rows at a glance.

    Attributes:
        statuses: How many rows have each status.
        servers: How many rows there are.
        online: How many of them are running, asleep or waking up.
        players: The players on them, each counted once.
        has_counts: Whether any of them gave a count. If not, `players` is 0 but is not known.
        headline: One sentence, without a full stop. It may hold a row's title, as plain text.
        tone: Its colour, which is that of the worst status.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self.statuses = Counter([row.status for row in rows])
        self.servers = len(rows)
        self.online = sum(self.statuses[status] for status in ONLINE)
        proxies = {row.key: [proxy.key for proxy in row.proxies] for row in rows if row.proxies}
        counts = counted_once({row.key: row.players for row in rows}, proxies)
        self.players, self.has_counts = sum(counts.values()), bool(counts)
        tones = [tone for status, tone in _TONES.items() if self.statuses[status]]
        self.tone: Tone = tones[0] if tones else "up" if rows else "unknown"
        barriers = [row.barrier for row in rows if row.proxies and row.status in ONLINE]
        self.headline = self._headline([barrier for barrier in barriers if barrier])

    def _headline(self, barriers: Sequence[Row]) -> str:
        """`barriers` has the closed proxy of each server that runs, but cannot be reached."""
        if not self.servers:
            return "The list is empty"
        if self.statuses["unknown"] == self.servers:
            return "Nothing is known right now"
        if barriers:
            return self._barred(barriers)
        if self.statuses["maintenance"] == self.servers:
            return "Closed for maintenance"
        for words, alike in (
            ("asleep until someone joins", ("sleeping",)),
            ("waking up", ("waking",)),
            ("online", ONLINE),
            ("offline", FAILING),
            ("starting", ("starting",)),
        ):
            if sum(n for status, n in self.statuses.items() if status in alike) == self.servers:
                return f"{self._everything()} {words}"
        if self.statuses["elsewhere"] == self.servers:
            verb = "server answers" if self.servers == 1 else "servers answer"
            return f"The {verb} from elsewhere, but not from here"
        return f"{count(self.online)} of {count(self.servers)} servers online"

    def _barred(self, barriers: Sequence[Row]) -> str:
        proxy = barriers[0]
        state = "closed for maintenance" if proxy.status == "maintenance" else WORDS[proxy.status]
        in_doubt = self.statuses["unknown"] + self.statuses["elsewhere"]
        behind_it = sum(barrier.key == proxy.key for barrier in barriers)
        if len(barriers) == self.online and not in_doubt:
            return f"{proxy.title} is {state}, so nobody can join"
        return f"{proxy.title} is {state}, so {plural(behind_it, 'server')} cannot be joined"

    def _everything(self) -> str:
        return "The server is" if self.servers == 1 else f"All {count(self.servers)} servers are"
