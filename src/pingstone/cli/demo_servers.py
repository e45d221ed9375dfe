"""The made-up servers that `pingstone demo` runs."""

import random
from io import BytesIO
from typing import Any

from PIL import Image

from pingstone.responder import Listing
from pingstone.results import Plugin
from pingstone.text import Text

_Color = tuple[int, int, int]


def _block(top: _Color, side: _Color) -> bytes:
    """An icon of a block seen from the side, with a ragged top layer."""
    generator = random.Random(sum(top))
    image = Image.new("RGB", (16, 16))
    for x in range(16):
        depth = generator.randint(3, 6)
        for y in range(16):
            shade = generator.uniform(0.78, 1.08)
            color = top if y < depth else side
            image.putpixel((x, y), tuple(min(255, int(channel * shade)) for channel in color))
    image.save(png := BytesIO(), "PNG")
    return png.getvalue()


def _gradient(text: str, start: _Color, end: _Color) -> Text:
    result = Text()
    for index, letter in enumerate(text):
        share = index / (len(text) - 1)
        color = bytes(round(a + (b - a) * share) for a, b in zip(start, end, strict=True))
        result += Text(letter, color=f"#{color.hex()}", bold=True)
    return result


PROXY, FLAKY, SLEEPING, DOWN = "Maple network", "Creative plots", "Old world", "Test lab"
BACK_ENDS = ("Maple Hollow", "Frostpeak", "Ember Deep")

# The columns of each server's row in the list.
COLUMNS: dict[str, dict[str, Any]] = {
    PROXY: {"group": "Network", "join": "play.example.org", "note": "Season two opens on Friday!"},
    **{name: {"group": "Network", "behind": PROXY} for name in BACK_ENDS},
    FLAKY: {
        "group": "Side projects",
        "join": "plots.example.org",
        "maintenance": "Sun 04:00-04:30",
    },
    SLEEPING: {"group": "Side projects", "join": "old.example.org"},
    DOWN: {"group": "Side projects", "hidden": True},
}

LISTINGS = {
    PROXY: Listing(
        _gradient(PROXY, (120, 230, 120), (255, 190, 60))
        + " §8| §7demo\n§fSurvival§7, §fhardcore §7and §fminigames",
        players_max=500,
        version="Velocity 1.21-26.2",
        icon=_block((214, 96, 40), (102, 76, 51)),
    ),
    "Maple Hollow": Listing(
        _gradient("Maple Hollow", (255, 190, 60), (255, 85, 85))
        + " §8| §7a pingstone demo\n§aSeason two §7is open §8· §bno resets",
        players=[f"player_{number}" for number in range(1, 6)],
        players_max=40,
        version="26.2",
        icon=_block((106, 170, 64), (134, 96, 67)),
        map="valley",
        software="pingstone",
        plugins=[Plugin("Lanterns", "2.4"), Plugin("Pathways", "0.9")],
    ),
    "Frostpeak": Listing(
        _gradient("Frostpeak", (230, 250, 255), (85, 170, 255))
        + " §8| §7demo\n§fHardcore survival",
        players_max=120,
        version="26.2",
        icon=_block((236, 244, 248), (125, 125, 130)),
    ),
    "Ember Deep": Listing(
        "§c§lEmber Deep §8| §7demo\n§6Parkour §7and §6minigames",
        players_max=300,
        version="1.21.11",
        icon=_block((230, 120, 30), (111, 54, 53)),
    ),
    FLAKY: Listing(
        "§d§lCreative plots §8| §7demo\n§7This one has had outages",
        players_max=24,
        version="1.21.4",
        icon=_block((150, 110, 190), (219, 207, 163)),
    ),
    SLEEPING: Listing(
        "§2§lOld world §8| §7demo\n§7Asleep. Join to wake it up",
        players_max=10,
        version="1.20.1",
        icon=_block((60, 120, 70), (90, 70, 45)),
        condition="sleeping",
    ),
    DOWN: Listing(players_max=16, version="26.3"),
}
