"""Makes any image into the 64×64 PNG that the game draws, for `Listing`."""

import zlib
from functools import lru_cache
from io import BytesIO

from pingstone._common.favicon import SIDE, png_size

LARGEST_FILE = 16 * 2**20
_MOST_PIXELS = 8192 * 4096
# No 64×64 image needs more than this. A larger file is carrying metadata.
_LARGEST_PLAIN_PNG = 17_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "ICO", "TIFF")
_PNG_SIGNATURE_SIZE = 8


@lru_cache(maxsize=16)
def fit_icon(data: bytes) -> bytes:
    """Raises `ValueError` if the bytes are not a usable image."""
    if len(data) > LARGEST_FILE:
        raise ValueError(f"the icon is larger than {LARGEST_FILE // 2**20} MB")
    is_right_size = png_size(data) == (SIDE, SIDE) and len(data) <= _LARGEST_PLAIN_PNG
    # The usual icon needs no conversion, which spares a sleeping server Pillow's memory.
    if is_right_size and _is_intact_png(data):
        return data
    return _convert(data)


def _is_intact_png(png: bytes) -> bool:
    """Whether the file has image data, and each chunk up to the end matches its checksum."""
    position = _PNG_SIGNATURE_SIZE
    kinds = set()
    while b"IEND" not in kinds:
        # A chunk is a length, a kind, that many bytes, and a checksum of the kind and the bytes.
        end = position + 8 + int.from_bytes(png[position : position + 4])
        chunk = png[position + 4 : end]
        if zlib.crc32(chunk).to_bytes(4) != png[end : end + 4]:
            return False
        kinds.add(chunk[:4])
        position = end + 4
    return b"IDAT" in kinds


def _convert(data: bytes) -> bytes:
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as opened:
            if opened.width * opened.height > _MOST_PIXELS:
                raise ValueError(f"it has {opened.width}×{opened.height} pixels")
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except UnidentifiedImageError:
        raise ValueError(f"the icon is not an image in any of {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"the icon cannot be used: {error}") from None
    scale = SIDE / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    # Small icons are pixel art, which smoothing would blur.
    method = Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.LANCZOS
    icon = Image.new("RGBA", (SIDE, SIDE))
    icon.paste(image.resize((width, height), method), ((SIDE - width) // 2, (SIDE - height) // 2))
    output = BytesIO()
    icon.save(output, "PNG", optimize=True)
    return output.getvalue()
