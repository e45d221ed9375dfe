"""Measures and wraps text as the game does, for the card, the badge and the doctor.

Widths are in the game's pixels. Glyphs are looked up only for the part of a text that can be
shown, so a huge text costs little more than a short one.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pingstone.drawing.font import INVISIBLE, glyph_for
from pingstone.text import Style, Text

MOTD_WIDTH = 267
MOTD_LINES = 2


class Letter(NamedTuple):
    """One character of a line, with its style."""

    character: str
    style: Style

    @property
    def advance(self) -> int:
        return glyph_for(self.character).advance + self.style.bold


Line = list[Letter]


def letters_of(text: Text) -> Iterator[Letter]:
    """Each character that takes up room, and each line feed."""
    for characters, style in text.spans():
        for character in INVISIBLE.sub("", characters):
            yield Letter(character, style)


def width_of(letters: Iterable[Letter]) -> int:
    return sum(letter.advance for letter in letters)


def wrap(text: Text, width: int) -> Iterator[Line]:
    """Break a text at its line feeds, and wherever a line would grow past `width`.

    A full line breaks at its last space, which is dropped. One without a space breaks before the
    letter that does not fit.
    """
    line: Line = []
    used = 0
    last_space = None
    for letter in letters_of(text):
        if letter.character == "\n":
            yield line
            line, used, last_space = [], 0, None
            continue
        if letter.character == " ":
            last_space = len(line)
        line.append(letter)
        used += letter.advance
        while used > width and len(line) > 1:
            if last_space is None:
                yield line[:-1]
                line = line[-1:]
            else:
                yield line[:last_space]
                line = line[last_space + 1 :]
            used, last_space = width_of(line), None
    yield line


def shorten(text: Text, width: int) -> Line:
    """A text on one line of at most `width`, ending in an ellipsis if some had to be left out."""
    line: Line = []
    used = 0
    for letter in letters_of(text):
        line.append(letter._replace(character=" ") if letter.character == "\n" else letter)
        used += line[-1].advance
        if used > width:
            break
    else:
        return line
    ellipsis = Letter("…", line[-1].style)
    while line and (used + ellipsis.advance > width or line[-1].character == " "):
        used -= line.pop().advance
    return [*line, ellipsis]
