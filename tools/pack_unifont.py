"""Makes drawing/fonts/unifont.zip from GNU Unifont's two OpenType files.

    python tools/pack_unifont.py /usr/share/fonts/opentype/unifont

Cards are drawn from these bitmaps and not from the outlines, so that their pixels do not depend on
the FreeType that a machine has. The archive has a file for each 256 code points, in Unifont's own
.hex format.
"""

import sys
import zipfile
from collections import defaultdict
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

ARCHIVE = Path(__file__).parent.parent / "src/pingstone/drawing/fonts/unifont.zip"
RANGES = {
    "unifont.otf": [range(0x21, 0xD800), range(0xF900, 0xFFFE)],
    "unifont_upper.otf": [range(0x10000, 0x32000)],
}
SIZE, BASELINE = 16, 14
UNASSIGNED = "\U0010fffd"


def bitmap(font, character):
    """A glyph's rows in hexadecimal, 8 or 16 pixels wide."""
    width, left = int(font.getlength(character)), 0
    if width == 0:
        # A combining mark is drawn over the cell to its left. The game gives it a cell of its own.
        width = SIZE
        left = -font.getbbox(character)[0]
    image = Image.new("1", (width, SIZE))
    ImageDraw.Draw(image).text((left, BASELINE), character, fill=1, font=font, anchor="ls")
    return image.tobytes().hex().upper()


def main(directory):
    pages = defaultdict(list)
    for name, ranges in RANGES.items():
        font = ImageFont.truetype(directory / name, SIZE, layout_engine=ImageFont.Layout.BASIC)
        missing = bitmap(font, UNASSIGNED)
        for code in (code for codes in ranges for code in codes):
            rows = bitmap(font, chr(code))
            if rows != missing:
                pages[code >> 8].append(f"{code:04X}:{rows}\n")
    with zipfile.ZipFile(ARCHIVE, "w") as archive:
        for page, lines in pages.items():
            # A bare ZipInfo has a fixed date, so the same fonts give the same archive.
            member = zipfile.ZipInfo(f"{page:03X}.hex")
            archive.writestr(member, "".join(lines), zipfile.ZIP_DEFLATED, compresslevel=9)
    print(f"{sum(map(len, pages.values())):,} glyphs in {ARCHIVE}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
