"""A server's icon, which a status carries as a PNG in a data URI. Both roles use this."""

import binascii
import struct
from io import BytesIO
from typing import TYPE_CHECKING

# Every reply's icon is decoded, and this does it many times faster than the standard library.
from pybase64 import b64decode

if TYPE_CHECKING:
    from PIL.Image import Image

PREFIX = "data:image/png;base64,"
SIDE = 64

_LARGEST_SIDE = 1024
_PNG_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR"
_PNG_END = b"IEND\xaeB`\x82"


def to_uri(png: bytes) -> str:
    return PREFIX + binascii.b2a_base64(png, newline=False).decode()


def to_png(uri: str) -> bytes:
    return binascii.a2b_base64(uri[len(PREFIX) :])


def png_size(png: bytes) -> tuple[int, int] | None:
    """Width and height, if this starts and ends as a PNG does."""
    if png.startswith(_PNG_START) and png.rfind(_PNG_END) >= 24:
        return struct.unpack_from(">II", png, len(_PNG_START))
    return None


def clean_uri(sent: str) -> str | None:
    """The canonical URI of the PNG in `sent`, if there is one."""
    if _is_clean(sent):
        return sent
    # Servers add line breaks, drop the padding or get the media type wrong, around a good PNG.
    try:
        png = binascii.a2b_base64("".join(sent.rpartition(",")[2].split()).rstrip("=") + "==")
    except ValueError:
        return None
    return to_uri(png) if png_size(png) else None


def _is_clean(uri: str) -> bool:
    """Whether the URI is already canonical, as it usually is."""
    try:
        png = b64decode(uri[len(PREFIX) :], validate=True)
    except ValueError:
        return False
    return uri.startswith(PREFIX) and png_size(png) is not None


def pixels(png: bytes, side: int) -> bytes | None:
    """An untrusted PNG as a square of RGBA pixels, or None if it is damaged or too large."""
    from PIL.Image import Resampling
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(BytesIO(png)) as image:
            if max(image.size) > _LARGEST_SIDE:
                return None
            return _as_rgba(image).resize((side, side), Resampling.BOX).tobytes()
    except (OSError, ValueError, SyntaxError, struct.error):
        return None


def _as_rgba(image: "Image") -> "Image":
    if image.mode == "I;16":
        # Pillow's conversion would clip 16-bit greys at 255, so they are scaled to 8 bits first.
        image = image.point(lambda grey: grey / 256).convert("L")
        if "transparency" in image.info:
            image.info["transparency"] //= 256
    return image.convert("RGBA")
