"""Decides what a card says about a report. `cards` decides where it goes."""

from itertools import islice
from typing import NamedTuple

from pingstone._common.formatting import signal_bars
from pingstone.address import shown_address
from pingstone.drawing import sprites
from pingstone.drawing.layout import MOTD_LINES, MOTD_WIDTH, Line, shorten, wrap
from pingstone.errors import ErrorKind
from pingstone.report import Failure, Report, rejection_of
from pingstone.results import Condition
from pingstone.text import Text, one_line

DEFAULT_NAME = "Minecraft Server"


class Entry(NamedTuple):
    """The words and the sprite of one row of the server list."""

    name: Text
    status: Text
    """The player count, or the condition that replaces it."""
    sprite: sprites.Sprite
    lines: list[Line]
    """At most two, each narrow enough to fit."""


class _Notice(NamedTuple):
    """How a card shows a condition other than `running`."""

    word: Text
    explanation: Text
    sprite: sprites.Sprite | None
    """None keeps the ping bars."""


_NOTICES: dict[Condition | None, _Notice] = {
    "maintenance": _Notice(Text("§6Maintenance"), Text("§7Closed to players for now"), None),
    "sleeping": _Notice(
        Text("Sleeping", color=sprites.PALETTE["B"]),
        Text("§7Join to wake it up"),
        sprites.MOON,
    ),
    "starting": _Notice(
        Text("§eStarting"), Text("§7It is on its way up; try again soon"), sprites.bars(2, "Yy")
    ),
    "stopped": _Notice(
        Text("§cStopped"), Text("§7Its host answers, but the server is not running"), sprites.CROSS
    ),
    "down": _Notice(
        Text("§cOffline"), Text("Can't connect to server", color="#FF0000"), sprites.CROSS
    ),
    None: _Notice(Text("§7Unknown"), Text("§7We could not check this server"), sprites.bars(0)),
}
_UNRESOLVED = Text("Can't resolve hostname", color="#FF0000")

# An error's own message names addresses and ports, so a public card says this instead.
_CAUSES: dict[ErrorKind, str] = {
    "address": "The address is not valid",
    "dns": "Its name leads to no address",
    "refused": "The connection was refused",
    "unreachable": "There is no route to it",
    "timeout": "It did not answer in time",
    "closed": "It hung up without answering",
    "protocol": "What answered is not a Minecraft server",
    "rejected": "It turned the request away",
    "proxy": "Our proxy failed",
    "forbidden": "The address is not public",
    "local": "The trouble is on our side",
}


def entry_of(report: Report, name: str | None, *, is_public: bool) -> Entry:
    """What the card says. A public one has no address, and no cause in the error's own words."""
    address = "" if is_public else shown_address(report.address)
    title = Text(name or report.name or address or DEFAULT_NAME)
    condition = report.condition
    if condition == "running":
        return Entry(title, _count(report), _bars(report), _running_lines(report))

    notice = _NOTICES[condition]
    if condition in ("down", None):
        lines = _failure_lines(notice.explanation, report, is_public)
    else:
        # A gateway's reply for a missing server often quotes the address that was asked for.
        hides_motd = is_public and condition == "stopped"
        lines = _with_spare_line([] if hides_motd else _motd_lines(report), notice.explanation)
    return Entry(title, notice.word, notice.sprite or _bars(report), lines)


def _count(report: Report) -> Text:
    if report.players_online is None:
        return Text("§8???")
    if report.players_max is None:
        return Text(f"§7{report.players_online}")
    return Text(f"§7{report.players_online}§8/§7{report.players_max}")


def _bars(report: Report) -> sprites.Sprite:
    return sprites.bars(signal_bars(report.latency_ms or 0))


def _motd_lines(report: Report) -> list[Line]:
    motd = Text(report.motd or "") if report.motd_text is None else report.motd_text
    return list(islice(wrap(motd, MOTD_WIDTH), MOTD_LINES))


def _running_lines(report: Report) -> list[Line]:
    lines = _motd_lines(report)
    if report.edition == "bedrock":
        # Nothing else would tell a reader that Java Edition cannot join.
        return _with_spare_line(lines, Text(f"Bedrock Edition {report.version or ''}"))
    return lines


def _with_spare_line(lines: list[Line], addition: Text) -> list[Line]:
    """Add a line of our own, if the server's words leave room for it."""
    used = [line for line in lines if any(letter.character != " " for letter in line)]
    return [*used, shorten(addition, MOTD_WIDTH)][:MOTD_LINES]


def _failure_lines(headline: Text, report: Report, is_public: bool) -> list[Line]:
    error = report.error
    if error is None:
        return [shorten(headline, MOTD_WIDTH)]
    if error.kind == "dns":
        headline = _UNRESOLVED
    # A `forbidden` error names the private address, and the card goes to whoever was refused it.
    is_secret = is_public or error.kind == "forbidden"
    cause = Text(_CAUSES[error.kind]) if is_secret else _own_cause(report, error)
    return [shorten(headline, MOTD_WIDTH), shorten(cause, MOTD_WIDTH)]


def _own_cause(report: Report, error: Failure) -> Text:
    """The server's own words, or else the error's cause if it fits on a line."""
    if rejection := rejection_of(report):
        return Text(one_line(rejection.plain()))
    cause = Text(error.cause)
    fits = len(list(islice(wrap(cause, MOTD_WIDTH), 2))) == 1
    return cause if fits else Text(_CAUSES[error.kind])
