import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pingstone import Span, Style, Text
from pingstone.protocol.document import decode_status
from pingstone.text import read_text
from tests.support import wire

RED, GOLD = "#FF5555", "#FFAA00"


def read(component):
    return Text.from_json(json.dumps(component))


@pytest.mark.parametrize(
    ("component", "plain"),
    [
        ("a §lb§z c§", "a b c"),
        (["a", {"text": "b"}, ["c", "d"]], "abcd"),
        ({"text": "a§", "extra": ["lb"]}, "alb"),
        ({"text": 7, "extra": [True, None, 1.5]}, "7true1.5"),
        ({"extra": "alone"}, "alone"),
        ({"translate": "%s and %s, 100%%", "with": ["a", {"text": "b"}]}, "a and b, 100%"),
        ({"translate": "%2$s %1$s %s", "with": [1, False]}, "false 1 1"),
        ({"translate": "key", "fallback": "<%s>", "with": ["a"]}, "<a>"),
        ({"translate": "50% off %s", "with": ["a"]}, "50% off %s"),
        ({"translate": "%s %s", "with": ["a"]}, "%s %s"),
        ({"translate": "%0$s", "with": ["a"]}, "%0$s"),
        ({"type": "translatable", "text": "no", "translate": "yes"}, "yes"),
        ({"keybind": "key.jump"}, "key.jump"),
        ({"selector": "@a", "extra": ["x"]}, "x"),
        ({"sprite": "item/apple", "fallback": "apple"}, "apple"),
        ([], ""),
        (" a\n\tb ", " a\n\tb "),
    ],
)
def test_plain(component, plain):
    assert read(component).plain() == plain


@pytest.mark.parametrize(
    ("component", "spans"),
    [
        # The first element of a list is the parent; siblings do not inherit.
        (
            [{"text": "a", "color": "red"}, {"text": "b", "bold": True}, "c"],
            [("a", Style(RED)), ("b", Style(RED, bold=True)), ("c", Style(RED))],
        ),
        (
            {"text": "a", "bold": "true", "extra": [{"text": "b", "bold": False}]},
            [("a", Style(bold=True)), ("b", Style())],
        ),
        # A colour clears inherited formats, and §r returns to the component's own style.
        (
            {"text": "§6a§rb§c", "bold": True, "extra": ["c"]},
            [("a", Style(GOLD)), ("bc", Style(bold=True))],
        ),
        ({"text": "a", "color": "#F00"}, [("a", Style("#000F00"))]),
        (
            {"text": "", "color": "red", "extra": [{"text": "a", "color": "reset"}]},
            [("a", Style())],
        ),
        ("§X§f§f§8§8§0§0§La", [("a", Style("#FF8800", bold=True))]),
        ({"translate": "%s", "color": "red", "with": ["a"]}, [("a", Style(RED))]),
    ],
)
def test_styles(component, spans):
    assert list(read(component).spans()) == spans


def test_bedrock_has_its_own_colours_which_keep_formats():
    spans = read_text("§l§ma§gb", [], bedrock=True).spans()
    assert spans == (Span("a", Style("#971607", bold=True)), Span("b", Style("#DDD605", bold=True)))


def test_renderings():
    text = Text("<a>", color="red", bold=True) + "\n&" + Text("b", color="#FFAB01")
    assert text.legacy() == "§c§l<a>§r\n&§6b"
    assert text.html() == (
        '<span style="color:#FF5555;font-weight:bold">&lt;a&gt;</span><br>&amp;'
        '<span style="color:#FFAB01">b</span>'
    )
    assert json.loads(text.json())["extra"] == [
        {"text": "<a>", "color": "red", "bold": True},
        {"text": "\n&"},
        {"text": "b", "color": "#FFAB01"},
    ]
    assert Text().json() == '{"text":""}'


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"COLORTERM": "truecolor"}, "\x1b[38;2;255;85;85ma\x1b[0m"),
        ({"TERM": "xterm-256color"}, "\x1b[38;5;203ma\x1b[0m"),
        ({"TERM": "linux"}, "\x1b[91ma\x1b[0m"),
        ({"COLORTERM": "truecolor", "NO_COLOR": "1"}, "a"),
    ],
)
def test_ansi_fits_the_terminal(monkeypatch, environment, expected):
    monkeypatch.setattr("os.environ", environment)
    assert Text("§ca").ansi() == expected


def test_a_colour_cannot_carry_markup():
    assert read({"text": "a", "color": '#f00"><script>'}).html() == "a"
    with pytest.raises(ValueError, match="colour names"):
        Text("a", color="crimson")


def test_hostile_text_stays_text():
    text = read(wire.HOSTILE.replace("\u202e", ""))
    for rendering in (text.plain(), text.legacy(), text.json(), text.html(), text.ansi(depth=24)):
        assert wire.is_harmless(rendering)
    assert "<script>" not in text.html()


def nested(depth, wrap):
    component = "core"
    for _ in range(depth - 1):
        component = wrap(component)
    return component


@pytest.mark.parametrize("wrap", [lambda c: {"text": "", "extra": [c]}, lambda c: [c]])
def test_nesting_is_limited_to_256(wrap):
    warnings = []
    assert read_text(nested(256, wrap), warnings).plain() == "core" and not warnings
    assert read_text(nested(5000, wrap), warnings).plain() == "" and "nested" in warnings[0]


@pytest.mark.parametrize("core", ["x" * 100, "", {"text": ""}, []])
def test_multiplying_templates_stop_at_the_limit(core):
    component, warnings = core, []
    for _ in range(60):
        component = {"translate": "%1$s" * 10, "with": [component]}
    assert len(read_text(component, warnings).plain()) <= 262_144
    assert "limit" in warnings[0]


def test_200_000_colour_codes():
    # Anything quadratic would not finish.
    text = Text("§a§b" * 100_000 + "x")
    assert (text.plain(), text.legacy()) == ("x", "§bx")


styles = st.fixed_dictionaries(
    {}, optional={"color": st.sampled_from(["red", "#123456", "odd"]), "bold": st.booleans()}
)
components = st.recursive(
    st.builds(lambda text, style: {"text": text, **style}, st.text("ab §lr6\n"), styles),
    lambda inner: st.builds(
        lambda parent, extra: parent | {"extra": extra}, inner, st.lists(inner | st.text("cd"))
    ),
)


@given(components)
def test_round_trips(component):
    text = read(component)
    assert Text.from_json(text.json()) == text == pickle.loads(pickle.dumps(text))
    assert Text(text.legacy()).plain() == text.plain() == "".join(s.text for s in text.spans())


@given(components)
def test_the_typed_and_the_forgiving_path_agree(component):
    encoded = json.dumps({"description": component}).encode()
    assert decode_status(wire.framed(encoded)).motd == read(component)
