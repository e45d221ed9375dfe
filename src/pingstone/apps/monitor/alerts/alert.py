"""One thing to tell the people who run the servers."""

from typing import Literal

import msgspec

from pingstone.text import one_line

AlertKind = Literal[
    "down", "reminder", "up", "unstable", "settled", "elsewhere", "reachable", "players",
    "trouble", "recovered",
]  # fmt: skip

ABOUT_THE_MONITOR: tuple[AlertKind, ...] = ("trouble", "recovered")

_LONGEST_SUBJECT, _LONGEST_NEWS = 300, 500
# "@everyone" and "<!channel>" are commands to a chat service, and "[text](url)" hides a link.
_DEFUSED = str.maketrans({"@": "＠", "<": "‹", ">": "›", "[": "(", "]": ")"})


class Alert(msgspec.Struct, frozen=True):
    """One sentence. `make_alert` makes it safe to send."""

    kind: AlertKind
    time: float
    subject: str
    """Who the sentence is about. A digest with too little room keeps only this."""
    news: str
    """The rest of the sentence."""
    server: str = ""
    """The id of the server that it is about, if any."""
    behind: tuple[str, ...] = ()
    """The ids of the proxies that the server is behind, the outermost first."""
    tags: tuple[str, ...] = ()
    """Those of the server's row. They choose its destinations, and are not kept after that."""

    @property
    def text(self) -> str:
        return f"{self.subject} {self.news}"


def make_alert(kind: AlertKind, time: float, subject: str, news: str) -> Alert:
    return Alert(kind, time, _defused(subject, _LONGEST_SUBJECT), _defused(news, _LONGEST_NEWS))


def _defused(text: str, longest: int) -> str:
    return one_line(text[:longest]).translate(_DEFUSED)
