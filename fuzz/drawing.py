"""Draws a card, a badge and Markdown from whatever a server might send."""

from xml.etree import ElementTree

from pingstone import Player, Report, Text
from pingstone._common.favicon import png_size, to_png, to_uri
from pingstone.text import read_text

CONDITIONS = ("running", "maintenance", "sleeping", "starting", "stopped", "down", None)
ICON = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAQAAAAEAQMAAACTPww9AAAABlBMVEVhYmNkZWZfKyGDAA"
    "AAAXRSTlMAQObYZgAAABBJREFUeJxjYGBwYGBgYAAAAUgAQdBcLeIAAAAASUVORK5CYII="
)


def card(data):
    """The bytes are the icon, the MOTD, the name and the players' names, all at once."""
    from pingstone.drawing import badge, card

    words = data.decode(errors="surrogateescape")
    try:
        motd = Text.from_json(words)
    except ValueError:
        motd = read_text(words, [], bedrock=len(data) % 2 == 1)
    condition = CONDITIONS[len(data) % len(CONDITIONS)]
    report = Report(
        address=words,
        online=True,
        condition=condition,
        motd_text=motd,
        favicon=to_uri(data),
        players_online=int.from_bytes(data[:4], signed=True),
        players=tuple(map(Player, words.split())),
    )
    width, height = png_size(card(report, players=True))
    assert width == 610 and 72 <= height <= 310
    ElementTree.fromstring(badge(words, condition))
    assert "@everyone" not in motd.markdown()
    assert len(motd.strip().lines()) <= len(motd.lines())


TARGETS = {"card": card}
SEEDS = {
    "card": [
        to_png(ICON),
        "  §x§f§f§8§8§0§0§l§oMaple §r§k§nHollow\n§m枫叶 Ёж ệ\u0301".encode(),
        "שלום 12 مرحبا 🎉 @everyone".encode(),
        b'{"translate":"%1$s %1$s","color":"red","with":[{"text":"a_b","obfuscated":true}]}',
    ]
}
