import string
import struct
import subprocess
import sys
import zlib
from io import BytesIO
from typing import get_args

import pytest
from PIL import Image, ImageChops

from pingstone import Player, Text, card, status
from pingstone._common.favicon import pixels, to_uri
from pingstone.drawing import default_icon, pixel_face, public_card
from pingstone.drawing.direction import in_visual_order
from pingstone.drawing.entry import entry_of
from pingstone.drawing.font import glyph_for
from pingstone.drawing.layout import MOTD_WIDTH, letters_of, shorten, width_of, wrap
from pingstone.drawing.player_list import cells_of
from pingstone.drawing.words import ENGLISH, Words
from pingstone.errors import ErrorKind, rejection
from pingstone.report import report_of_failure
from tests.drawing.samples import (
    PICTURES,
    README_PICTURE,
    SAMPLES,
    answering,
    draw,
    failing,
    png_of,
)

MOTD_AREA = (70, 24, 610, 72)
# The game's advances for ASCII. Every other character of it has 6.
ADVANCES = {2: "!',.:;i|", 3: "l`", 4: ' "()*I[]t{}', 5: "<>fk", 7: "@~"}


def picture(png):
    return Image.open(BytesIO(png)).convert("RGB")


def same_pixels(one, other):
    one, other = picture(one), picture(other)
    return one.size == other.size and one.tobytes() == other.tobytes()


def ink_box(motd):
    """Where a MOTD changes the card, in the card's own pixels."""
    blank, drawn = (picture(card(answering(text))) for text in ("", motd))
    return ImageChops.difference(blank, drawn).getbbox()


def colors(png, box):
    return {"#" + bytes(color).hex().upper() for _, color in picture(png).crop(box).getcolors(9999)}


def words(line):
    return "".join(letter.character for letter in line)


def said(report, is_public=False, **own_words):
    entry = entry_of(report, None, Words(own_words), is_public=is_public)
    return [entry.name.plain(), entry.status.plain(), *map(words, entry.lines)]


@pytest.mark.parametrize("name", SAMPLES)
def test_cards_match_their_reference_pictures(name):
    assert same_pixels(draw(name), (PICTURES / f"{name}.png").read_bytes())


def test_the_readme_shows_a_card_as_it_is_drawn():
    assert same_pixels(draw("players"), README_PICTURE.read_bytes())


@pytest.mark.parametrize("scale", [1, 2, 3, 8])
def test_scale_sets_the_size_and_keeps_the_face_sharp(scale):
    png = card(answering("§cSharp"), scale=scale)
    assert picture(png).size == (305 * scale, 36 * scale)
    motd = tuple(n * scale // 2 for n in MOTD_AREA)
    assert colors(png, motd) == {"#17171A", "#FF5555", "#3F1515"}


@pytest.mark.parametrize("scale", [0, 9, 1.5, "2"])
def test_a_bad_scale_is_refused(scale):
    with pytest.raises(ValueError, match="from 1 to 8"):
        card(SAMPLES["plain"], scale=scale)


def test_something_other_than_a_report_is_refused():
    with pytest.raises(TypeError, match="check"):
        card(status)


def test_ascii_has_the_games_advances():
    for character in string.ascii_letters + string.digits + string.punctuation + " ":
        advance = next((n for n, group in ADVANCES.items() if character in group), 6)
        assert glyph_for(character).advance == advance, character
        assert width_of(letters_of(Text(character, bold=True))) == advance + 1


@pytest.mark.parametrize(("character", "advance"), [("中", 9), ("一", 9), ("！", 9), ("한", 8)])
def test_east_asian_characters_have_fixed_advances(character, advance):
    assert glyph_for(character).advance == advance


def test_a_motd_centred_with_spaces_is_centred():
    # The words are 100 wide by the game's table, so 21 spaces put them in the middle of 267.
    left, _, right, _ = ink_box(" " * 21 + "Welcome to our isle!!")
    assert abs((left + right) / 2 / 2 - (37 + 267 / 2)) <= 1


def test_no_script_is_drawn_as_boxes():
    sample = "欢迎伺服器한국어ひらカタЖёїґΩשمกहᴀʙꜱǫ★❤⚔⛏✔➤☂♛🎉🔥𝐀𠮟éřệ"
    missing = glyph_for("\U0010fffd")
    assert [c for c in sample if glyph_for(c) == missing or "#" not in str(glyph_for(c).rows)] == []


def test_all_of_vietnamese_is_in_our_own_face():
    letters = "ăâđêôơưĂÂĐÊÔƠƯ" + "".join(map(chr, range(0x1EA0, 0x1EFA)))
    assert [letter for letter in letters if pixel_face.find(letter) is None] == []


def test_characters_that_only_steer_others_are_not_drawn():
    assert card(answering("❤\ufe0f\u200d\u202ea\u200b")) == card(answering("❤a"))


def test_every_style_changes_the_picture():
    assert len({card(answering(f"§{code}Styled 字")) for code in "rlomnk"}) == 6


def test_obfuscated_text_gives_away_only_its_width():
    assert card(answering("§kpass word")) == card(answering("§khush hush"))


def test_rules_are_where_the_game_draws_them():
    # From a pixel before the line to the end of the advance, and the shadow a pixel further.
    assert ink_box("§n  ") == (2 * 36, 2 * (14 + 8), 2 * (37 + 8 + 1), 2 * (14 + 10))
    assert ink_box("§m  ")[1::2] == (2 * 14 + 7, 2 * 14 + 11)


@pytest.mark.parametrize(
    ("motd", "lines"),
    [
        ("a" * 44 + "l", ["a" * 44 + "l"]),
        ("a" * 44 + "t", ["a" * 44, "t"]),
        ("a" * 40 + " bbbbb c", ["a" * 40, "bbbbb c"]),
        ("a" * 44 + " b", ["a" * 44, "b"]),
        ("  a\n\n b", ["  a", "", " b"]),
        ("§l" + "a" * 39, ["a" * 38, "a"]),
        ("中" * 30, ["中" * 29, "中"]),
    ],
)
def test_lines_wrap_as_in_the_game(motd, lines):
    assert list(map(words, wrap(Text(motd), MOTD_WIDTH))) == lines


def test_only_two_lines_are_drawn():
    assert card(answering("a\nb\nc")) == card(answering("a\nb"))


def test_shortened_text_fits_with_its_ellipsis():
    assert words(shorten(Text("abc de\ngh"), 50)) == "abc de gh"
    assert words(shorten(Text("abc de\ngh"), 34)) == "abc…"


@pytest.mark.parametrize(
    ("typed", "drawn"),
    [("ab אב (ג) 1.21 cd", "ab 1.21 (ג) בא cd"), ("باب", "ب\ufe8e\ufe91"), ("a (1)", "a (1)")],
)
def test_right_to_left_words_are_turned_round(typed, drawn):
    assert words(in_visual_order(list(letters_of(Text(typed))))) == drawn


@pytest.mark.parametrize(("latency", "lit"), [(149, 5), (150, 4), (300, 3), (600, 2), (1000, 1)])
def test_the_bars_follow_the_latency(latency, lit):
    image = picture(card(answering("", latency_ms=latency)))
    feet = [image.getpixel((2 * (288 + 2 * bar), 18)) for bar in range(5)]
    assert [green > 200 for _, green, _ in feet] == [True] * lit + [False] * (5 - lit)


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (answering("a", players_online=None), ["???", "a"]),
        (answering("a", condition=None), ["3/20", "a"]),
        (answering("a\nb", condition="sleeping"), ["Sleeping", "a", "b"]),
        (answering("a", condition="sleeping"), ["Sleeping", "a", "Join to wake it up"]),
        (SAMPLES["starting"], ["Starting", "It is on its way up; try again soon"]),
        (SAMPLES["unknown"], ["Unknown", "We could not check this server"]),
        (
            failing("timeout", "a " * 99),
            ["Offline", "Can't connect to server", "It did not answer in time"],
        ),
        (
            report_of_failure("mc.example.org", rejection(Text("Banned: spam; bye"), "status")),
            ["Offline", "Can't connect to server", "Banned: spam; bye"],
        ),
    ],
)
def test_what_a_card_says(report, expected):
    assert said(report)[1 : 1 + len(expected)] == expected


@pytest.mark.parametrize("address", ["secret@mc.example.org", "mc.example.org?_id=secret"])
def test_an_access_id_is_never_drawn(address):
    assert said(answering("", address=address))[0] == "mc.example.org"


@pytest.mark.parametrize("kind", ["refused", "dns", "rejected", "local"])
def test_a_public_card_does_not_depend_on_the_address_or_the_message(kind):
    one, other = failing(kind, "10.0.0.1", "a.internal"), failing(kind, "10.0.0.2", "b.internal")
    assert public_card(one) == public_card(other)
    assert card(one, name="A") != card(other, name="A")
    assert public_card(one, name="A") != public_card(one)


def test_no_card_shows_the_private_address_that_was_refused():
    assert "10.0" not in str(said(failing("forbidden", "a.test leads to 10.0.0.1")))


def test_a_public_card_leaves_out_a_gateways_words():
    report = answering("No server at a.internal", condition="stopped", online=False)
    assert "internal" not in str(said(report, is_public=True))


@pytest.mark.parametrize(
    ("names", "online", "expected"),
    [
        (None, 0, ["Nobody is on"]),
        (None, 5, ["The server does not say who is on"]),
        (["b", "§aVote now!", "Anonymous Player", "A"], 3, ["A", "b", "and 1 more"]),
        (["b"], None, ["b"]),
    ],
)
def test_the_panel_names_only_real_players(names, online, expected):
    players = names and tuple(map(Player, names))
    cells = cells_of(answering("", players=players, players_online=online), Words())
    assert [words(cell.line) for cell in cells] == expected


def test_the_panel_is_bounded_and_its_columns_never_touch():
    players = tuple(Player(f"W{number:015}") for number in range(5000))
    report = answering("", players=players, players_online=5000)
    first, second, *_, last = cells_of(report, Words())
    assert first.x + width_of(first.line) < second.x <= MOTD_WIDTH - width_of(second.line)
    assert words(last.line) == "and 4,980 more"
    assert picture(card(report, players=True)).height <= 310


def test_every_fixed_text_can_be_replaced():
    own = {key: f"<{key}>" for key in ENGLISH}
    reports = [*SAMPLES.values(), *(failing(kind, "cause") for kind in get_args(ErrorKind))]
    reports += [answering("", players_online=count) for count in (0, 5)]
    texts = []
    for report in reports:
        texts += said(report, **own) + said(report, is_public=True, **own)
        texts += [words(cell.line) for cell in cells_of(report, Words(own))]
    assert set(own.values()) <= set(texts)
    assert set(texts).isdisjoint([*ENGLISH.values(), "cause"])


def test_a_card_in_other_words():
    report = answering("", players=(Player("Robin"),), players_online=1235)
    own = {"more": "{count} weitere {x}"}
    assert words(cells_of(report, Words(own))[-1].line) == "1234 weitere {x}"
    assert card(report, players=True, words=own) != card(report, players=True)
    with pytest.raises(ValueError, match=r"no text 'offline'; choose from .*down"):
        card(report, words={"offline": "Aus"})


def test_the_replacement_character_is_not_drawn_as_a_missing_one():
    assert glyph_for("\ufffd") != glyph_for("\U0010fffd") == glyph_for("\U0010fffc")


def test_a_server_that_is_down_has_no_panel():
    assert card(SAMPLES["dead"], players=True) == card(SAMPLES["dead"])


@pytest.mark.parametrize(
    "text", ["W" * 200_000, "a" + "\u0301" * 50_000, "\u200b" * 200_000, "\ud800\0\x1b\uffff", "§"]
)
def test_any_text_stays_inside_the_row(text):
    png = card(answering(text, players_online=-(2**31), players_max=10**30), name=text)
    assert picture(png).size == (610, 72)
    plain = picture(card(answering("")))
    assert picture(png).crop((0, 0, 68, 72)) == plain.crop((0, 0, 68, 72))


def test_a_huge_motd_looks_up_only_the_glyphs_that_show():
    glyph_for.cache_clear()
    card(answering("".join(map(chr, range(0x4E00, 0x9FFF)))))
    assert glyph_for.cache_info().misses < 100


def claiming(width, height):
    """A small PNG whose header claims another size."""
    png = png_of(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:]


GOOD_ICON = png_of(Image.effect_mandelbrot((64, 64), (-2, -1, 1, 1), 50))


@pytest.mark.parametrize(
    "favicon",
    [
        "not a picture é",
        to_uri(GOOD_ICON[:80] + GOOD_ICON[-12:]),
        to_uri(GOOD_ICON[:60] + bytes(40) + GOOD_ICON[100:]),
        to_uri(claiming(60_000, 60_000)),
        to_uri(claiming(0, 0)),
    ],
)
def test_a_bad_icon_costs_only_the_icon(favicon):
    assert card(answering("a", favicon=favicon)) == card(answering("a"))


@pytest.mark.parametrize("size", [(64, 64), (16, 16), (300, 100)])
def test_an_icon_fills_its_square(size):
    png = card(answering("", favicon=to_uri(png_of(Image.new("RGBA", size, "#123456")))))
    assert colors(png, (4, 4, 68, 68)) == {"#123456"}


def test_an_icon_of_16_bit_greys_keeps_its_shade():
    png = card(answering("", favicon=to_uri(png_of(Image.new("I;16", (64, 64), 0x4080)))))
    assert colors(png, (4, 4, 68, 68)) == {"#404040"}


def test_an_icon_of_16_bit_greys_keeps_its_transparent_shade():
    file = BytesIO()
    Image.new("I;16", (64, 64), 0x4080).save(file, "PNG", transparency=0x4080)
    assert pixels(file.getvalue(), 1)[3] == 0


def test_the_default_icon_is_the_one_on_a_card():
    assert picture(default_icon()) == picture(draw("plain")).crop((4, 4, 68, 68))


def test_drawing_loads_no_font_engine_and_importing_pingstone_loads_no_drawing():
    script = """if True:
        import sys, pingstone
        assert not {"PIL", "pingstone.drawing"} & set(sys.modules)
        pingstone.card(pingstone.Report(address="中", online=None))
        assert "PIL.ImageFont" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)
