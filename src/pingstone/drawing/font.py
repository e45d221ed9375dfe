"""Chooses the glyph for each character, trying the fonts in the game's order."""

import re
from functools import cache, lru_cache
from string import ascii_letters, digits, punctuation

from pingstone.drawing import pixel_face, unifont
from pingstone.drawing.glyph import Glyph

SPACE = Glyph(advance=4)
_MISSING = Glyph(6, ("#" * 10,) * 2 + ("##......##",) * 10 + ("#" * 10,) * 2)
# A private-use character is a picture from a resource pack that we do not have. Its place is kept.
_PRIVATE_USE = Glyph(advance=9)

# Characters that only steer their neighbours: joiners, direction marks, variation selectors, skin
# tones and tags. Unifont would draw most of them as a box with the character's name in it.
INVISIBLE = re.compile(
    "[\r\xad\u034f\u061c\u180b-\u180f\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\U0001f3fb-\U0001f3ff\U000e0000-\U000e01ef]+"
)

_SCRAMBLE_CHARACTERS = ascii_letters + digits + punctuation + "ЖФШЫЮЩ田回目出本米"


@lru_cache(maxsize=4096)
def glyph_for(character: str) -> Glyph:
    """The glyph that draws a character. Its advance is at least 1, so a line holds few of them."""
    if character in " \t\xa0":
        return SPACE
    if "\ue000" <= character <= "\uf8ff":
        return _PRIVATE_USE
    return pixel_face.find(character) or unifont.find(character) or _MISSING


def scrambled(glyph: Glyph, position: int) -> Glyph:
    """What stands for an obfuscated glyph: another of the same width.

    The game picks at random on each frame. We pick by the position in the line, so that a card is
    the same every time and gives away nothing but the width.
    """
    choices = _glyphs_by_advance().get(glyph.advance)
    if not glyph.rows:
        return glyph
    if choices is None:
        return glyph_for("|")._replace(advance=glyph.advance)
    # Any large odd multiplier keeps neighbours from showing a pattern.
    return choices[(position * 2_654_435_761 >> 16) % len(choices)]


@cache
def _glyphs_by_advance() -> dict[int, list[Glyph]]:
    groups: dict[int, list[Glyph]] = {}
    for glyph in map(glyph_for, _SCRAMBLE_CHARACTERS):
        groups.setdefault(glyph.advance, []).append(glyph)
    return groups
