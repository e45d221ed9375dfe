"""The card's small pictures: the ping bars, what replaces them, and the default icon.

They are our own drawings. Each character is one pixel, in the colour that `PALETTE` gives it.
"""

Sprite = tuple[str, ...]

PALETTE = {
    "G": "#00F020",
    "g": "#008712",
    "U": "#5B5B5B",
    "u": "#383838",
    "R": "#FF3B3B",
    "r": "#7A1616",
    "Y": "#FFFF55",
    "y": "#8A8A2A",
    "B": "#8CB3FF",
    "W": "#AAAAAA",
    # The icon's stone, from light to dark, and its bars. They are grey, as it is also shown for
    # servers that are down.
    "1": "#8B929C",
    "2": "#737A84",
    "3": "#626972",
    "4": "#535961",
    "5": "#3D4249",
    "L": "#E4E7EB",
    "M": "#B9BFC7",
}

_BARS = (
    "........Gg",
    "......GgGg",
    "....GgGgGg",
    "..GgGgGgGg",
    "GgGgGgGgGg",
    "GgGgGgGgGg",
    "GgGgGgGgGg",
)


def bars(lit: int, colors: str = "Gg") -> Sprite:
    """Five rising bars, of which the first `lit` have the two colours and the rest are dark."""
    on, off = str.maketrans("Gg", colors), str.maketrans("Gg", "Uu")
    return tuple(row[: 2 * lit].translate(on) + row[2 * lit :].translate(off) for row in _BARS)


CROSS = (
    ".RR...RR..",
    ".rRR.RRr..",
    "..rRRRr...",
    "...RRR....",
    "..RRrRR...",
    ".RRr.rRR..",
    ".rr...rr..",
)

MOON = (
    "...BBB....",
    "..BBB...W.",
    ".BBB......",
    ".BBB......",
    ".BBBB...B.",
    "..BBBBBB..",
    "...BBBB...",
)

ICON = (
    "1111111111111112",
    "1332223333443335",
    "1333333223333335",
    "1344333333LLM335",
    "1333322333LMM535",
    "1223333443MMM535",
    "1333333333MMM545",
    "133344LLM3MMM535",
    "133333LMM5MMM535",
    "143333MMM5MMM525",
    "13LLM3MMM5MMM535",
    "13LMM5MMM5MMM535",
    "12MMM5MMM5MMM535",
    "1335553555355535",
    "1333322333443335",
    "2555555555555555",
)
