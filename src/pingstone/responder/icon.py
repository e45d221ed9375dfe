"""Makes any image into the 64×64 PNG that the game draws."""

from functools import lru_cache
from io import BytesIO

from pingstone._common.favicon import SIDE, png_size

LARGEST_FILE = 16 * 2**20
_MOST_PIXELS = 8192 * 4096
# No 64×64 image needs more than this. A larger file is carrying metadata.
_LARGEST_PLAIN_PNG = 17_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "ICO", "TIFF")


@lru_cache(maxsize=16)
def fit_icon(data: bytes) -> bytes:
    from PIL import Image, ImageOps, UnidentifiedImageError

    if len(data) > LARGEST_FILE:
        raise ValueError(f"the icon is larger than {LARGEST_FILE // 2**20} MB")
    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as opened:
            if opened.width * opened.height > _MOST_PIXELS:
                raise ValueError(f"it has {opened.width}×{opened.height} pixels")
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except UnidentifiedImageError:
        raise ValueError(f"the icon is not an image in any of {', '.join(_FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"the icon cannot be used: {error}") from None
    if png_size(data) == (SIDE, SIDE) and len(data) <= _LARGEST_PLAIN_PNG:
        return data
    scale = SIDE / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    # Small icons are pixel art, which smoothing would blur.
    method = Image.Resampling.NEAREST if scale >= 1 else Image.Resampling.LANCZOS
    icon = Image.new("RGBA", (SIDE, SIDE))
    icon.paste(image.resize((width, height), method), ((SIDE - width) // 2, (SIDE - height) // 2))
    icon.save(output := BytesIO(), "PNG", optimize=True)
    return output.getvalue()
