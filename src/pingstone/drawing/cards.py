"""Draws a report as its row in the game's server list, with the game's geometry."""

from collections.abc import Mapping
from functools import cache

from pingstone._common import favicon
from pingstone.drawing import sprites
from pingstone.drawing.canvas import Canvas
from pingstone.drawing.entry import CardEntry, entry_of
from pingstone.drawing.glyph import DOTS_PER_PIXEL
from pingstone.drawing.layout import shorten, width_of
from pingstone.drawing.player_list import Cell, cells_of
from pingstone.drawing.words import Words
from pingstone.report import Report

MAX_SCALE = 8

# In the game's pixels, from the row's top left corner.
_WIDTH, _HEIGHT = 305, 36
_PADDING = 2
_ICON_SIDE = 32
_TEXT_LEFT = _PADDING + 35
_NAME_TOP = _PADDING + 1
_MOTD_TOP = _PADDING + 12
_LINE_HEIGHT = 9
_STATUS_RIGHT = _PADDING + 281
_SPRITE_LEFT = _PADDING + 286
# These are ours: the game lets a long name run under the count, and has no panel.
_NAME_GAP = 6
_WIDEST_STATUS = 150
_PANEL_TOP = _HEIGHT + 4
_PANEL_LINE_HEIGHT = 10

_BACKGROUND = "#17171A"
_PANEL_BACKGROUND = "#0E0E10"
_NAME_COLOR = "#FFFFFF"
_TEXT_COLOR = "#808080"


def card(
    report: Report,
    *,
    name: str | None = None,
    scale: int = 2,
    players: bool = False,
    words: Mapping[str, str] | None = None,
) -> bytes:
    """Draw a server as the game lists it, or draw why it is not there.

    Args:
        report: What `check` returned.
        name: The title, which may have `§` codes. By default it is the report's name, or else its
            address without any `id@` or `?key=value`.
        scale: From 1 to 8. The picture is 305 by 36 pixels times this, and sharpest if it is even.
        players: Whether to add a panel with up to 40 names, and how many more are on.
        words: Your own wording for any of the fixed texts, which may have `§` codes. The keys are:

            - `maintenance`, `sleeping`, `starting`, `stopped`, `down` and `unknown`, for the word
              at the top right. Each with `_detail` after it is the sentence that explains it, and
              `unresolved_detail` is that for a name that leads nowhere.
            - `error_` and a kind of error, as in `error_timeout`, for the cause of a failure.
            - `nobody`, `unnamed` and `more`, for the panel. `more` may hold `{count}`.
            - `bedrock`, which may hold `{version}`, and `name`, for a server that has none.

    Returns:
        The bytes of a PNG file.

    Raises:
        TypeError: `report` is not a `Report`.
        ValueError: `scale` is out of range, or `words` has a key that is not one of these.

    Example:
        ```python
        from pathlib import Path

        report = pingstone.check("mc.example.org")
        words = {"down": "Hors ligne", "nobody": "Personne", "more": "et {count} autres"}
        Path("status.png").write_bytes(pingstone.card(report, players=True, words=words))
        ```
    """
    if not isinstance(report, Report):
        raise TypeError(f"a card needs a Report, as check() returns, not {type(report).__name__}")
    if not isinstance(scale, int) or not 1 <= scale <= MAX_SCALE:
        raise ValueError(f"scale must be a whole number from 1 to {MAX_SCALE}, not {scale!r}")
    wording = Words(words)
    cells = cells_of(report, wording) if players else []
    return _draw(report, entry_of(report, name, wording, is_public=False), cells, scale)


def public_card(report: Report, *, name: str | None = None) -> bytes:
    """Like `card`, for strangers: it never shows the address, or an error's own message."""
    return _draw(report, entry_of(report, name, Words(), is_public=True), [], scale=2)


@cache
def default_icon() -> bytes:
    """The 64 by 64 PNG that stands for a server without an icon."""
    canvas = Canvas(_ICON_SIDE, _ICON_SIDE, _BACKGROUND)
    _draw_default_icon(canvas, 0)
    return canvas.to_png(DOTS_PER_PIXEL)


def _draw(report: Report, entry: CardEntry, cells: list[Cell], scale: int) -> bytes:
    height = _HEIGHT
    if cells:
        height = _PANEL_TOP + (cells[-1].row + 1) * _PANEL_LINE_HEIGHT + _PADDING
    canvas = Canvas(_WIDTH, height, _BACKGROUND)
    _draw_panel(canvas, cells, height)
    _draw_icon(canvas, report.favicon)

    status = shorten(entry.status, _WIDEST_STATUS)
    status_left = _STATUS_RIGHT - width_of(status)
    name = shorten(entry.name, status_left - _NAME_GAP - _TEXT_LEFT)
    canvas.text(_TEXT_LEFT, _NAME_TOP, name, _NAME_COLOR)
    canvas.text(status_left, _NAME_TOP, status, _TEXT_COLOR)
    canvas.sprite(_SPRITE_LEFT, _NAME_TOP, entry.sprite)
    for number, line in enumerate(entry.lines):
        canvas.text(_TEXT_LEFT, _MOTD_TOP + number * _LINE_HEIGHT, line, _TEXT_COLOR)
    return canvas.to_png(scale)


def _draw_panel(canvas: Canvas, cells: list[Cell], height: int) -> None:
    canvas.rectangle(0, _HEIGHT, _WIDTH, height - _HEIGHT, _PANEL_BACKGROUND)
    for x, row, line in cells:
        canvas.text(_TEXT_LEFT + x, _PANEL_TOP + row * _PANEL_LINE_HEIGHT, line, _TEXT_COLOR)


def _draw_icon(canvas: Canvas, uri: str | None) -> None:
    uri = uri and favicon.clean_uri(uri)
    rgba = uri and favicon.pixels(favicon.to_png(uri), favicon.SIDE)
    if rgba:
        canvas.icon(_PADDING, _PADDING, rgba, favicon.SIDE)
    else:
        _draw_default_icon(canvas, _PADDING)


def _draw_default_icon(canvas: Canvas, margin: int) -> None:
    canvas.sprite(margin, margin, sprites.ICON, zoom=_ICON_SIDE // len(sprites.ICON))
