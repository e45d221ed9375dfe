import json
import pickle
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pingstone import Span, Style, Text
from pingstone.protocol.document import decode_status
from pingstone.text import escape_markdown, read_text
from pingstone.text.value import fingerprint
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


def test_party_blue_is_a_colour_in_bedrock_only():
    assert read_text("§wa", [], bedrock=True).spans() == (Span("a", Style("#8CB3FF")),)
    assert Text("§wa").spans() == (Span("a", Style()),)


def test_lines_carry_their_style_over():
    assert Text("§ca\r\nb§lc\n\n").lines() == [Text("§ca"), Text("§cb§lc"), Text(), Text()]
    assert Text().lines() == [Text()]


@pytest.mark.parametrize(
    ("padded", "stripped"),
    [
        ("   §c  Maple  §lHollow §r  \n§6 \u3000\u2800Open\xa0 ", "§cMaple  §lHollow\n§6Open"),
        (" \n §ca \n\n b \n ", "§ca\n\nb"),
        ("§c  §l \n ", ""),
        ("a b", "a b"),
    ],
)
def test_strip_takes_the_padding_off_each_line(padded, stripped):
    assert Text(padded).strip() == Text(stripped)


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("a_b_c", r"a\_b\_c"),
        (r"*a* ~~b~~ `c` ||d|| \e", r"\*a\* \~\~b\~\~ \`c\` \|\|d\|\| \\e"),
        ("@everyone @here me@example.org", "@\u200beveryone @\u200bhere me@example.org"),
        ("<@&12> <#3> <t:1:R>", "\\<@\u200b&12> \\<#3> \\<t\\:1:R>"),
        ("[a](https://b.example/c_d) :tada:", r"\[a](https\://b.example/c\_d) \:tada:"),
        ("# a\n > b\n-# c\n1. d\n1.8 - e #1", "\\# a\n \\> b\n\\-# c\n1\\. d\n1.8 - e #1"),
    ],
)
def test_markdown_shows_text_as_it_is(text, markdown):
    assert Text(text).markdown() == escape_markdown(text) == markdown


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("§l a §r§ob§r §nc§r §md§r §ke", " **a** *b* __c__ ~~d~~ ||e||"),
        ("§l§o§na", "__***a***__"),
        ("§la\nb", "**a**\n**b**"),
        ("§la§r§ob", "**a**\u200b*b*"),
        ("§c§la§6§lb", "**ab**"),
        ("§c@§6every§eone", "@\u200beveryone"),
        ("§c@\r§6here", "@\u200bhere"),
        ("§l@§r§o\r§r§lhere", "**@\u200bhere**"),
        ("@§l\r§reveryone", "@\u200beveryone"),
        ("§m    §ra", "    a"),
    ],
)
def test_markdown_keeps_formats(text, markdown):
    assert Text(text).markdown() == markdown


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


def lines_run(function):
    """How many lines of Python a call runs: a measure of work that no busy machine disturbs."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(previous)
    return count


def multiplied(core, key="translate"):
    return nested(
        12, lambda c: {"translate": "", key: "%1$s" * 8, "with": [c if c != "core" else core]}
    )


EXPANDING = {
    "empty string": multiplied(""),
    "null": multiplied(None),
    "empty objects": multiplied([{}] * 50),
    "empty lists": multiplied([[]] * 50),
    "nested lists": multiplied(nested(200, lambda c: [c])),
    "selector": multiplied({"selector": "@a"}),
    "fallback": multiplied("", "fallback"),
    "unfit template": multiplied({"translate": "%%" * 100 + "%s"}),
    "letter": multiplied("x"),
    "codes": multiplied("§ax§bx" * 20),
    "line breaks": multiplied("\n" * 50),
    "through extra": nested(
        9, lambda c: {"translate": "%1$s" * 8, "with": [{"text": "", "extra": [c]}]}
    ),
    "one wide template": {"translate": "%1$s" * 100, "with": [[""] * 200]},
}


@pytest.mark.parametrize("kind", EXPANDING)
def test_repeats_cost_a_fixed_allowance(kind):
    warnings = []
    work = lines_run(lambda: read_text(["", EXPANDING[kind], "end"], warnings).plain())
    assert work < 60_000
    assert "limit" in warnings[0]
    plain = read_text(["", EXPANDING[kind], "end"], []).plain()
    assert plain.endswith("end") and len(plain) < 9_000


@pytest.mark.parametrize("wrap", [lambda c: [c], lambda c: [c, ""], lambda c: {"extra": c}])
def test_work_grows_with_size_and_not_with_depth(wrap):
    shallow, deep = nested(25, wrap), nested(250, wrap)
    assert lines_run(lambda: read_text(deep, [])) < 11 * lines_run(lambda: read_text(shallow, []))


@pytest.mark.parametrize(
    "component", [[[]] * 70_000, [{}] * 40_000, [{"translate": "%%" * 16_000}] * 5], ids=len
)
def test_a_frame_full_of_nodes_is_not_read_to_its_end(component):
    warnings = []
    plain = read_text(["start", component, "end"], warnings).plain()
    assert plain.startswith("start") and not plain.endswith("end") and "parts" in warnings[0]


@pytest.mark.parametrize("node", [1, {}, [1], {"text": 1}, {"translate": "%%a"}])
def test_the_most_nodes_that_the_game_accepts_are_all_read(node):
    warnings = []
    count = 32_767 // (len(json.dumps(node, separators=",:")) + 1)
    assert read_text([*[node] * count, "end"], warnings).plain().endswith("end") and not warnings


def test_modest_repeats_are_shown_whole():
    warnings = []
    component = nested(4, lambda c: {"translate": "%1$s" * 5, "with": [c]})
    assert read_text(component, warnings).plain() == "core" * 125 and not warnings


def test_text_past_the_length_limit_is_cut():
    for component in ("x" * 300_000, {"text": "x", "extra": ["x" * 300_000]}):
        encoded = json.dumps({"description": component}).encode()
        status = decode_status(wire.framed(encoded))
        assert len(status.motd.plain()) == 262_144 and "limit" in status.warnings[-1]


def test_a_fingerprint_changes_with_any_letter_or_style():
    def of(description):
        encoded = json.dumps({"description": description}).encode()
        return fingerprint(decode_status(wire.framed(encoded)).motd)

    leaves = [{"text": "a"}, {"text": "b"}, {"text": "a", "color": "red"}, {"text": "\ud800"}]
    descriptions = [{"text": "", "extra": [leaf]} for leaf in leaves]
    descriptions += [{"text": "", "bold": True, "extra": ["a"]}, ["x", "y"], ["x", "z"], "c", []]
    assert len(set(map(of, descriptions))) == len(descriptions)
    assert list(map(of, descriptions)) == list(map(of, descriptions))


def test_a_pickle_from_the_first_release_loads():
    stored = (
        b"cpingstone.text.value\n_from_spans\np0\n((ccopy_reg\n_reconstructor\np1\n(cp"
        b"ingstone.text.style\nSpan\np2\nc__builtin__\ntuple\np3\n(Va\\u000ab\np4\ng1\n(cp"
        b"ingstone.text.style\nStyle\np5\ng3\n(V#FF5555\np6\nI01\nI00\nI00\nI00\nI00\ntp7\nt"
        b"p8\nRp9\ntp10\ntp11\nRp12\ntp13\ntp14\nRp15\n."
    )
    assert pickle.loads(stored).lines() == [Text("§c§la"), Text("§c§lb")]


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
        lambda parent, extra: parent | {"extra": extra},
        inner,
        st.lists(inner | st.text("cd"), max_size=3),
    ),
    max_leaves=8,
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


@given(st.text("ab §lr6\n").map(Text))
def test_lines_and_strip_agree_with_strings(text):
    lines = text.plain().split("\n")
    assert [line.plain() for line in text.lines()] == lines
    assert text.strip().plain() == "\n".join(line.strip() for line in lines).strip()
