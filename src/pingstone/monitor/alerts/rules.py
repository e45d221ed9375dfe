"""Decides when a check is worth a message, and words it. No I/O."""

from collections.abc import Iterator

import msgspec

from pingstone._common.formatting import duration
from pingstone.monitor.target import Check, Target
from pingstone.results import Players
from pingstone.text import one_line

_MOST_NAMES = 20
_LONGEST = 600
# "@everyone" and "<!channel>" are commands to a chat service; "[text](url)" hides a link.
_DEFUSED = str.maketrans({"@": "＠", "<": "‹", ">": "›", "[": "(", "]": ")"})


class Alert(msgspec.Struct, frozen=True):
    kind: str
    """One of apprise's types."""
    text: str


class AlertRules(msgspec.Struct, frozen=True):
    after_failures: int
    players: bool

    def apply(self, watched: Target, check: Check) -> Iterator[Alert]:
        """Also notes in the server's memory what has been said, so that a restart says it once."""
        memory, error = watched.memory, check.report.error
        if check.state == "down" and error:
            memory.failures, memory.names = memory.failures + 1, None
            if memory.failures >= self.after_failures and not memory.alerted:
                memory.alerted = True
                yield _alert(
                    "failure", f"{_title(watched)} is down ({error.kind}): {error.message}"
                )
        elif check.state == "up":
            if memory.alerted:
                lasted = duration(memory.down_seconds)
                yield _alert("success", f"{_title(watched)} is up again after {lasted}")
            memory.failures, memory.down_seconds, memory.alerted = 0, 0, False
            yield from self._comings_and_goings(watched, check)

    def _comings_and_goings(self, watched: Target, check: Check) -> Iterator[Alert]:
        report, before = check.report, watched.memory.names
        is_known = self.players and report.players_complete
        now = watched.memory.names = (
            list(Players(sample=report.players).names) if is_known else None
        )
        if before is None or now is None:
            return
        for verb, names in (("joined", set(now) - set(before)), ("left", set(before) - set(now))):
            if names:
                more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
                listed = ", ".join(sorted(names)[:_MOST_NAMES])
                yield _alert("info", f"{listed}{more} {verb} {watched.title}")


def _title(watched: Target) -> str:
    name, address = watched.server.name, watched.server.address
    return f"{name} ({address})" if name else address


def _alert(kind: str, text: str) -> Alert:
    return Alert(kind, one_line(text[:_LONGEST]).translate(_DEFUSED))
