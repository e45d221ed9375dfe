"""Makes a MOTD's colours readable on a page. `motd` passes each of them through here."""

from collections.abc import Iterable
from functools import lru_cache

from pingstone.text.style import channels

# The lighter of the two backgrounds that base.css gives `.plate`, and so the harder one.
_BACKGROUND = channels("#24272b")
# WCAG's level AA for body text.
_LEAST_CONTRAST = 4.5


@lru_cache(maxsize=4096)
def readable(color: str) -> str:
    """Mix the `#rrggbb` colour with as little white as makes it readable. Its hue stays."""
    for percent_white in range(0, 101, 2):
        mixed = bytes(each + (255 - each) * percent_white // 100 for each in channels(color))
        if (_luminance(mixed) + 0.05) / (_luminance(_BACKGROUND) + 0.05) >= _LEAST_CONTRAST:
            break
    return f"#{mixed.hex()}"


def _luminance(levels: Iterable[int]) -> float:
    """WCAG's relative luminance of an sRGB colour."""
    red, green, blue = (_linear(level / 255) for level in levels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _linear(value: float) -> float:
    return value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
