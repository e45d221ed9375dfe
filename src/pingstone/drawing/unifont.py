"""GNU Unifont, which draws every character that our pixel face lacks, as it does in the game.

tools/pack_unifont.py makes the archive. It has a file for each 256 code points, so a card unpacks
only the pages that it uses.
"""

from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from pingstone.drawing.glyph import Glyph

_FILE = Path(__file__).parent / "fonts" / "unifont.zip"
_ROWS = 16
_BITS_TO_DOTS = str.maketrans("01", ".#")

# The game trims a glyph's blank columns, except in these ranges, whose characters must line up.
# Each is: first code point, last code point, first column. They all end at column 15.
_FIXED_WIDTH = (
    (0x1100, 0x11FF, 0),
    (0x3001, 0x30FF, 0),
    (0x3130, 0x318F, 0),
    (0x3200, 0x9FFF, 0),
    (0xA960, 0xA97F, 0),
    (0xAC00, 0xD7AF, 1),
    (0xD7B0, 0xD7FF, 0),
    (0xF900, 0xFAFF, 0),
    (0xFF01, 0xFF5E, 0),
)


def find(character: str) -> Glyph | None:
    """The glyph of a character that Unifont has."""
    code = ord(character)
    _, found, rest = _page(code >> 8).partition(b"%04X:" % code)
    if not found:
        return None
    digits = rest[: rest.index(b"\n")]
    width = len(digits) * 4 // _ROWS
    dots = f"{int(digits, 16):0{width * _ROWS}b}".translate(_BITS_TO_DOTS)
    rows = [dots[start : start + width] for start in range(0, len(dots), width)]
    left, right = _columns(code, rows)
    return Glyph((right - left) // 2 + 1, tuple(row[left:right] for row in rows), offset=1)


def _columns(code: int, rows: list[str]) -> tuple[int, int]:
    """The first column that the game keeps, and the one after its last."""
    for first, last, left in _FIXED_WIDTH:
        if first <= code <= last:
            return left, 16
    inked = [row for row in rows if "#" in row]
    if not inked:
        return 0, len(rows[0])
    return min(row.index("#") for row in inked), max(row.rindex("#") for row in inked) + 1


@lru_cache(maxsize=192)
def _page(number: int) -> bytes:
    try:
        return _archive().read(f"{number:03X}.hex")
    except KeyError:
        return b""


@cache
def _archive() -> ZipFile:
    # The archive is held in memory, because forked processes would share an open file's position.
    return ZipFile(BytesIO(_FILE.read_bytes()))
