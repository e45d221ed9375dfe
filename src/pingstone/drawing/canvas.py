"""Paints text, sprites and icons for `cards`, and writes the PNG.

Callers give positions in the game's pixels. The picture is kept in dots, and scaled at the end.
"""

from functools import lru_cache
from io import BytesIO

from PIL import Image

from pingstone.drawing.direction import in_visual_order
from pingstone.drawing.font import glyph_for, scrambled
from pingstone.drawing.glyph import DOTS_PER_PIXEL, Glyph
from pingstone.drawing.layout import Line
from pingstone.drawing.sprites import PALETTE, Sprite
from pingstone.text.style import channels

# The top of each rule, in dots from the top of the line. Both are a pixel thick.
_STRIKETHROUGH_TOP = 7
_UNDERLINE_TOP = 16
# A letter's mask has this many spare dots above it for accents, and to each side for italics.
_MARGIN = 8
_DOTS_TO_ALPHA = bytes.maketrans(b".#", b"\x00\xff")


class Canvas:
    """One picture while it is being drawn."""

    def __init__(self, width: int, height: int, background: str) -> None:
        size = (width * DOTS_PER_PIXEL, height * DOTS_PER_PIXEL)
        self._image = Image.new("RGB", size, _rgb(background))

    def rectangle(self, x: int, y: int, width: int, height: int, color: str) -> None:
        left, top, right, bottom = (n * DOTS_PER_PIXEL for n in (x, y, x + width, y + height))
        self._image.paste(_rgb(color), (left, top, right, bottom))

    def sprite(self, x: int, y: int, sprite: Sprite, zoom: int = 1) -> None:
        image = _sprite_image(sprite, zoom * DOTS_PER_PIXEL)
        self._image.paste(image, (x * DOTS_PER_PIXEL, y * DOTS_PER_PIXEL), image)

    def icon(self, x: int, y: int, rgba: bytes, side: int) -> None:
        """Paint a square of RGBA pixels, one to a dot."""
        image = Image.frombytes("RGBA", (side, side), rgba)
        self._image.paste(image, (x * DOTS_PER_PIXEL, y * DOTS_PER_PIXEL), image)

    def text(self, x: int, y: int, line: Line, default_color: str) -> None:
        """Paint a line with its top left corner at (x, y)."""
        placed = []
        pen = x
        for letter in in_visual_order(line):
            style = letter.style
            glyph = glyph_for(letter.character)
            if style.obfuscated:
                glyph = scrambled(glyph, pen + y)
            mask = _letter_mask(
                glyph, style.bold, style.italic, style.underlined, style.strikethrough, pen == x
            )
            left, top = pen * DOTS_PER_PIXEL - _MARGIN, y * DOTS_PER_PIXEL - _MARGIN
            placed.append((left, top, glyph.offset, mask, _rgb(style.color or default_color)))
            pen += letter.advance

        # Every shadow goes first, or a letter's shadow could fall on its neighbour.
        for left, top, offset, mask, (red, green, blue) in placed:
            self._image.paste(
                (red // 4, green // 4, blue // 4), (left + offset, top + offset), mask
            )
        for left, top, _, mask, color in placed:
            self._image.paste(color, (left, top), mask)

    def to_png(self, scale: int) -> bytes:
        """The picture with `scale` of its own pixels to each of the game's."""
        # Only whole-number steps are used, so no rounding can differ between machines.
        if scale % DOTS_PER_PIXEL == 0:
            image = _enlarge(self._image, scale // DOTS_PER_PIXEL)
        else:
            image = _enlarge(self._image, scale).reduce(DOTS_PER_PIXEL)
        png = BytesIO()
        # Pixel art gains little from the slower levels of compression.
        image.save(png, "PNG", compress_level=1)
        return png.getvalue()


@lru_cache(maxsize=512)
def _rgb(color: str) -> tuple[int, int, int]:
    red, green, blue = channels(color)
    return red, green, blue


def _enlarge(image: Image.Image, factor: int) -> Image.Image:
    if factor == 1:
        return image
    return image.resize((image.width * factor, image.height * factor), Image.Resampling.NEAREST)


@lru_cache(maxsize=32)
def _sprite_image(sprite: Sprite, dots_per_character: int) -> Image.Image:
    pixels = (
        channels(PALETTE[key]) + b"\xff" if key in PALETTE else bytes(4) for key in "".join(sprite)
    )
    image = Image.frombytes("RGBA", (len(sprite[0]), len(sprite)), b"".join(pixels))
    return _enlarge(image, dots_per_character)


@lru_cache(maxsize=2048)
def _letter_mask(
    glyph: Glyph, bold: bool, italic: bool, underlined: bool, strikethrough: bool, starts_line: bool
) -> Image.Image:
    """Where a letter has ink, its rules included. Its corner is `_MARGIN` from the mask's."""
    right = _MARGIN + (glyph.advance + bold) * DOTS_PER_PIXEL
    width = right + _MARGIN
    rows = []
    for y, row in enumerate(glyph.rows, glyph.top):
        # The game leans a pixel to the right at the top of the line, and a quarter less each row.
        lean = (9 - y) // 4 if italic else 0
        rows.append(("." * (_MARGIN + lean) + row).ljust(width, "."))
    alpha = "".join(rows).encode().translate(_DOTS_TO_ALPHA)
    ink = Image.frombytes("L", (width, len(rows)), alpha)

    mask = Image.new("1", (width, _MARGIN + _UNDERLINE_TOP + DOTS_PER_PIXEL))
    mask.paste(255, (0, _MARGIN + glyph.top), ink)
    if bold:
        mask.paste(255, (glyph.offset, _MARGIN + glyph.top), ink)
    # The game starts a line's first rule a pixel early.
    left = _MARGIN - DOTS_PER_PIXEL * starts_line
    for has_rule, top in ((strikethrough, _STRIKETHROUGH_TOP), (underlined, _UNDERLINE_TOP)):
        if has_rule:
            mask.paste(255, (left, _MARGIN + top, right, _MARGIN + top + DOTS_PER_PIXEL))
    return mask
