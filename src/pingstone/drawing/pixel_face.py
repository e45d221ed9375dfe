"""Our own font for Latin, Greek, Cyrillic and small capitals, read from fonts/pixel-face.txt."""

import unicodedata
from functools import cache
from pathlib import Path

from pingstone.drawing.glyph import DOTS_PER_PIXEL, Glyph

_FILE = Path(__file__).parent / "fonts" / "pixel-face.txt"
_ACCENT_LABEL = "◌"
_HORN = "\u031b"

_Ink = frozenset[tuple[int, int]]
"""The column and row of each inked pixel."""


def find(character: str) -> Glyph | None:
    """The glyph of a character that the face has, or can make from a letter and accents."""
    shapes = _shapes()
    if character in shapes:
        return _to_glyph(*shapes[character])
    parts = unicodedata.normalize("NFD", character)
    if parts[1:2] == _HORN:
        # Vietnamese's horn is joined to the side of its letter, so the two are drawn as one.
        parts = unicodedata.normalize("NFC", parts[:2]) + parts[2:]
    letter, accents = parts[0], [_ACCENT_LABEL + mark for mark in parts[1:]]
    if not all(part in shapes for part in (letter, *accents)):
        return None
    if letter in "iі" and not all(_is_below(shapes[accent][1]) for accent in accents):
        letter = "ı"  # An accent above replaces the dot.
    width, ink = shapes[letter]
    for accent in accents:
        width, ink = _add_accent(width, ink, *shapes[accent])
    return _to_glyph(width, ink)


@cache
def _shapes() -> dict[str, tuple[int, _Ink]]:
    """The width and ink of each character in the file."""
    shapes = {}
    for block in _FILE.read_text(encoding="utf-8").split("\n\n"):
        if block.startswith("//"):
            continue
        for label, *rows in zip(*map(str.split, block.splitlines()), strict=True):
            ink = frozenset(
                (x, y) for y, row in enumerate(rows) for x, pixel in enumerate(row) if pixel == "#"
            )
            characters = [label] if label.startswith(_ACCENT_LABEL) else list(label)
            shapes.update(dict.fromkeys(characters, (len(rows[0]), ink)))
    return shapes


def _is_below(accent: _Ink) -> bool:
    return all(y > 0 for _, y in accent)


def _add_accent(width: int, letter: _Ink, accent_width: int, accent: _Ink) -> tuple[int, _Ink]:
    """Centre an accent on a letter. One that goes above is set a pixel clear of it."""
    lift = 0
    if not _is_below(accent):
        lift = max(y for _, y in accent) + 2 - min(y for _, y in letter)
    whole_width = max(width, accent_width)
    letter_left = (whole_width - width) // 2
    accent_left = (whole_width - accent_width + 1) // 2
    ink = {(x + letter_left, y) for x, y in letter}
    ink |= {(x + accent_left, y - lift) for x, y in accent}
    return whole_width, frozenset(ink)


def _to_glyph(width: int, ink: _Ink) -> Glyph:
    top = min(y for _, y in ink)
    bottom = max(y for _, y in ink)
    rows = []
    for y in range(top, bottom + 1):
        row = "".join(("#" if (x, y) in ink else ".") * DOTS_PER_PIXEL for x in range(width))
        rows += [row] * DOTS_PER_PIXEL
    return Glyph(width + 1, tuple(rows), top * DOTS_PER_PIXEL)
