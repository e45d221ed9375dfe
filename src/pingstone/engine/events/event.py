"""The value that `watch` yields."""

from typing import Literal

import msgspec

from pingstone.report import Report

EventKind = Literal["first", "up", "down", "condition", "players", "joined", "left", "checked"]


class Event(msgspec.Struct, frozen=True):
    """Something that changed on a watched server.

    Example:
        ```python
        with pingstone.watch("mc.example.org") as watcher:
            event = next(watcher)
        print(event.kind, event.report.condition)
        ```
    """

    kind: EventKind
    """`first`, `up`, `down`, `condition`, `players`, `joined`, `left` or `checked`."""
    time: float
    """When the check ended, in Unix seconds."""
    report: Report
    """The check that showed the change. Its `address`, `name` and `data` say which server."""
    previous: Report | None = None
    """The report before, leaving out those that say nothing because of our own trouble.

    For `players`, `joined` and `left` it is the last one in which the server was online.
    """
    player: str | None = None
    """The name, for `joined` and `left`."""
