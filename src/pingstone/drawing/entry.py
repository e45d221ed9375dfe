"""Decides what a card says about a report. `cards` decides where it goes."""

from itertools import islice
from typing import NamedTuple

from pingstone._common.formatting import signal_bars
from pingstone.address import shown_address
from pingstone.drawing import sprites
from pingstone.drawing.layout import MOTD_LINES, MOTD_WIDTH, Line, shorten, wrap
from pingstone.drawing.words import Words
from pingstone.report import Report, rejection_of
from pingstone.text import Text, one_line


class CardEntry(NamedTuple):
    """The words and the sprite of one row of the server list."""

    name: Text
    status: Text
    """The player count, or the condition that replaces it."""
    sprite: sprites.Sprite
    lines: list[Line]
    """At most two, each narrow enough to fit."""


# For each condition but `running`: its colour, and the sprite that replaces the ping bars.
_LOOKS: dict[str, tuple[str, sprites.Sprite | None]] = {
    "maintenance": ("gold", None),
    "sleeping": (sprites.PALETTE["B"], sprites.MOON),
    "starting": ("yellow", sprites.bars(2, "Yy")),
    "stopped": ("red", sprites.CROSS),
    "down": ("red", sprites.CROSS),
    "unknown": ("gray", sprites.bars(0)),
}
_FAILURE_COLOR = "#FF0000"


def entry_of(report: Report, name: str | None, words: Words, *, is_public: bool) -> CardEntry:
    """What the card says. A public one has no address, and no cause in the error's own words."""
    name = name or report.name or ("" if is_public else shown_address(report.address))
    title = Text(name) if name else words.text("name")
    condition = report.condition or "unknown"
    if condition == "running":
        return CardEntry(title, _count(report), _bars(report), _running_lines(report, words))

    color, sprite = _LOOKS[condition]
    detail = words.text(f"{condition}_detail", _FAILURE_COLOR if condition == "down" else "gray")
    if condition in ("down", "unknown"):
        lines = _failure_lines(detail, report, words, is_public)
    else:
        # A gateway's reply for a missing server often quotes the address that was asked for.
        hides_motd = is_public and condition == "stopped"
        lines = _with_spare_line([] if hides_motd else _motd_lines(report), detail)
    return CardEntry(title, words.text(condition, color), sprite or _bars(report), lines)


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


def _running_lines(report: Report, words: Words) -> list[Line]:
    lines = _motd_lines(report)
    if report.edition == "bedrock":
        # Nothing else would tell a reader that Java Edition cannot join.
        return _with_spare_line(lines, words.text("bedrock", version=report.version or ""))
    return lines


def _with_spare_line(lines: list[Line], addition: Text) -> list[Line]:
    """Add a line of our own, if the server's words leave room for it."""
    used = [line for line in lines if any(letter.character != " " for letter in line)]
    return [*used, shorten(addition, MOTD_WIDTH)][:MOTD_LINES]


def _failure_lines(headline: Text, report: Report, words: Words, is_public: bool) -> list[Line]:
    error = report.error
    if error is None:
        return [shorten(headline, MOTD_WIDTH)]
    if error.kind == "dns":
        headline = words.text("unresolved_detail", _FAILURE_COLOR)
    key = f"error_{error.kind}"
    cause = words.text(key)
    # An error's own cause names addresses. A `forbidden` one names the private address, and its
    # card goes to whoever was refused it.
    if not is_public and error.kind != "forbidden":
        if rejection := rejection_of(report):
            cause = Text(one_line(rejection.plain()))
        elif key not in words.own and _fits_on_a_line(Text(error.cause)):
            cause = Text(error.cause)
    return [shorten(headline, MOTD_WIDTH), shorten(cause, MOTD_WIDTH)]


def _fits_on_a_line(text: Text) -> bool:
    return len(list(islice(wrap(text, MOTD_WIDTH), 2))) == 1
