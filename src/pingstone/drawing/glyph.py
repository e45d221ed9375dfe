"""The shape and size of one character, whichever font it came from."""

from typing import NamedTuple

DOTS_PER_PIXEL = 2
"""Drawing has two units. A pixel is the game's, in which a line of text is 9 high. A dot is half
of one, which is the size of Unifont's pixels and of an icon's."""


class Glyph(NamedTuple):
    """A character's bitmap, and how the game spaces it."""

    advance: int
    """How far the pen moves, in pixels, the gap included."""
    rows: tuple[str, ...] = ()
    """The dots, with `#` for ink and `.` for none."""
    top: int = 0
    """The first row's distance from the top of the line, in dots. Accents make it negative."""
    offset: int = DOTS_PER_PIXEL
    """How far the shadow and the second stroke of bold are moved, in dots."""
