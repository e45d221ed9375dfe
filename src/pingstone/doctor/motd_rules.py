"""Reads a status's description as the current game does, which is more strictly than we do.

`reply_rules` turns what is found here into findings.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pingstone.text.style import FORMATS, NAMED_COLORS

# Since 26.1 the server list shows an ellipsis for a component with more than this many above it.
DEEPEST_LEVEL = 16

# For each `type`, the keys that can hold its content, and the JSON types that they must have.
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


class _Node(NamedTuple):
    """A component, and its place in the description."""

    value: Any
    step: str
    """The end of its path, such as `.extra[2]`."""
    parent: "_Node | None"
    level: int

    def path(self) -> str:
        steps = []
        node: _Node | None = self
        while node:
            steps.append(node.step)
            node = node.parent
        path = "".join(reversed(steps))
        return path if len(path) < 200 else f"{path[:90]}…{path[-90:]}"


class Problems(NamedTuple):
    """The first place at which a description has each kind of problem, if it has."""

    fault: str | None = None
    """Where and why the game would throw the whole description away. Nothing else matters then."""
    too_deep: str | None = None
    """The path of a component that the game replaces with an ellipsis."""
    player_head: str | None = None
    """The path of a player head, which the server list does not draw."""


def find_problems(description: object) -> Problems:
    too_deep = player_head = None
    for node in _walk(description):
        for fault in _faults(node.value):
            return Problems(fault=node.path() + fault)
        if too_deep is None and node.level > DEEPEST_LEVEL:
            too_deep = node.path()
        if player_head is None and _content_type(node.value) == "object" and "player" in node.value:
            player_head = node.path()
    return Problems(None, too_deep, player_head)


def _walk(description: object) -> Iterator[_Node]:
    pending = [_Node(description, "description", None, 0)]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(list(_children(node)))


def _children(node: _Node) -> Iterator[_Node]:
    value, below = node.value, node.level + 1
    if isinstance(value, list):
        # The first element takes the list's own place, and the rest become its children.
        for index, child in enumerate(value):
            yield _Node(child, f"[{index}]", node, below if index else node.level)
    if not isinstance(value, dict):
        return
    content_type = _content_type(value)
    if content_type == "translatable" and isinstance(value.get("with"), list):
        for index, argument in enumerate(value["with"]):
            if not isinstance(argument, int | float):  # Numbers and booleans are allowed here.
                yield _Node(argument, f".with[{index}]", node, below)
    if content_type == "object" and value.get("fallback") is not None:
        yield _Node(value["fallback"], ".fallback", node, below)
    if isinstance(value.get("extra"), list):
        for index, child in enumerate(value["extra"]):
            yield _Node(child, f".extra[{index}]", node, below)


def _content_type(value: object) -> str | None:
    """The first type whose content an object has, or only the one that it declares."""
    if not isinstance(value, dict):
        return None
    for content_type, keys in _CONTENT.items():
        has_content = any(isinstance(value.get(key), kind) for key, kind in keys.items())
        if has_content and value.get("type") in (None, content_type):
            return content_type
    return None


def _faults(value: object) -> Iterator[str]:
    """The end of a sentence for each fault of one component. Its path is the beginning."""
    if isinstance(value, dict):
        yield from _content_faults(value)
        yield from _style_faults(value)
        extra = value.get("extra")
        if extra is not None and not (isinstance(extra, list) and extra):
            yield ".extra is not a list with something in it"
    elif value == []:
        yield " is an empty list"
    elif not isinstance(value, str | list):
        yield " is not a string, a list or an object"


def _content_faults(value: dict[str, Any]) -> Iterator[str]:
    content_type = _content_type(value)
    if value.get("type") not in (None, *_CONTENT):
        yield ".type is not a kind of text"
    elif content_type is None:
        yield ".text is not a string" if "text" in value else ' has no content, such as "text": ""'
    elif content_type == "score" and not {"name", "objective"} <= value["score"].keys():
        yield ".score needs a name and an objective"
    elif content_type == "nbt" and value.keys().isdisjoint(("entity", "block", "storage")):
        yield ".nbt needs an entity, a block or a storage"


def _style_faults(value: dict[str, Any]) -> Iterator[str]:
    for key, expected in _STYLE_TYPES.items():
        if value.get(key) is not None and not isinstance(value[key], expected):
            yield f".{key} is not {_TYPE_NAMES.get(expected, 'a colour')}"
    color = value.get("color")
    if isinstance(color, str) and color not in NAMED_COLORS and not _HEX_COLOR.fullmatch(color):
        # The value is escaped, so that a section-sign code in it can be seen.
        yield f".color is {color[:30]!a}, which is neither a lower-case colour name nor #RRGGBB"
