from xml.etree import ElementTree

import pytest

from pingstone.drawing import badge


def texts(svg):
    return ElementTree.fromstring(svg).findall(".//{*}text")


@pytest.mark.parametrize(
    ("condition", "online", "message"),
    [
        ("running", 1234, "1,234 online"),
        ("running", None, "online"),
        ("maintenance", 2, "maintenance"),
        ("sleeping", 0, "sleeping"),
        ("starting", 0, "starting"),
        ("stopped", 0, "stopped"),
        ("down", None, "offline"),
        (None, None, "unknown"),
    ],
)
def test_each_condition_has_its_words(condition, online, message):
    assert [text.text for text in texts(badge("Maple", condition, online))] == ["Maple", message]


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ('§c<script>"&{width}', '<script>"&{width}'),
        ("a\0\ud800\uffff\n b", "a\ufffd\ufffd b"),
        ("x" * 9999, "x" * 39 + "…"),
    ],
)
def test_a_label_stays_text(label, shown):
    assert texts(badge(label, "down"))[0].text == shown


def test_a_japanese_label_gets_an_em_for_each_character_and_ends_before_the_count():
    label, count = texts(badge("日本のマイクラサーバー", "running", 5))
    assert float(label.get("textLength")) == pytest.approx(11 * 11, rel=0.05)
    label_end = float(label.get("x")) + float(label.get("textLength")) / 2
    assert label_end + 14 == float(count.get("x")) - float(count.get("textLength")) / 2


def test_combining_marks_take_no_room():
    plain, marked = (texts(badge(label, None))[0] for label in ("x", "x" + "\u0301" * 9))
    assert plain.get("textLength") == marked.get("textLength")
