"""Text components as the current game reads them, which is more strictly than we do."""

import re
from collections.abc import Iterator
from typing import Any

from pingstone.text.style import FORMATS, NAMED_COLORS

_CONTENT: dict[str, dict[str, Any]] = {
    "text": {"text": str},
    "translatable": {"translate": str},
    "keybind": {"keybind": str},
    "score": {"score": dict},
    "selector": {"selector": str},
    "nbt": {"nbt": str},
    "object": {"sprite": str, "player": str | dict},
}
_STYLE_TYPES: dict[str, Any] = {
    **dict.fromkeys(FORMATS, bool),
    **dict.fromkeys(("color", "font", "insertion"), str),
    **dict.fromkeys(("click_event", "hover_event"), dict),
    "shadow_color": int | float | list,
}
_TYPE_NAMES = {bool: "true or false", str: "a string", dict: "an object"}
_HEX_COLOR = re.compile(r"#0*[0-9a-fA-F]{1,6}")


def first_fault(description: object) -> str | None:
    """Where and why the game would throw the whole description away."""
    pending = [("description", description)]
    while pending:
        path, node = pending.pop()
        if fault := next(_faults(node), None):
            return (path if len(path) < 200 else f"{path[:90]}…{path[-90:]}") + fault
        pending += reversed([(path + step, child) for step, child in _children(node)])
    return None


def _faults(node: object) -> Iterator[str]:
    if isinstance(node, list) and not node:
        yield " is an empty list"
    if not isinstance(node, str | list | dict):
        yield " is not a string, a list or an object"
    if not isinstance(node, dict):
        return
    declared = node.get("type")
    if declared is not None and not (isinstance(declared, str) and declared in _CONTENT):
        yield ".type is not a kind of text"
        return
    kinds = [_CONTENT[declared]] if declared else _CONTENT.values()
    if not any(
        isinstance(node.get(key), expected) for kind in kinds for key, expected in kind.items()
    ):
        yield ".text is not a string" if "text" in node else ' has no content, such as "text": ""'
    if node.keys().isdisjoint(("text", "translate", "keybind", "selector")):
        if (
            isinstance(score := node.get("score"), dict)
            and not {"name", "objective"} <= score.keys()
        ):
            yield ".score needs a name and an objective"
        if "nbt" in node and node.keys().isdisjoint(("entity", "block", "storage")):
            yield ".nbt needs an entity, a block or a storage"
    for key, expected in _STYLE_TYPES.items():
        if node.get(key) is not None and not isinstance(node[key], expected):
            yield f".{key} is not {_TYPE_NAMES.get(expected, 'a colour')}"
    color = node.get("color")
    if isinstance(color, str) and color not in NAMED_COLORS and not _HEX_COLOR.fullmatch(color):
        yield f".color is {color[:30]!r}, which is neither a lower-case colour name nor #RRGGBB"
    if (extra := node.get("extra")) is not None and not (isinstance(extra, list) and extra):
        yield ".extra is not a list with something in it"


def _children(node: object) -> Iterator[tuple[str, object]]:
    if isinstance(node, list):
        yield from ((f"[{index}]", child) for index, child in enumerate(node))
    elif isinstance(node, dict):
        if isinstance(arguments := node.get("with"), list) and "text" not in node:
            for index, argument in enumerate(arguments):
                if not isinstance(argument, int | float):  # numbers and booleans will do here
                    yield f".with[{index}]", argument
        yield from (
            (f".extra[{index}]", child) for index, child in enumerate(node.get("extra") or ())
        )
