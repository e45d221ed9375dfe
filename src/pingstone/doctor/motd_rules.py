"""Judges a status's description as the current game reads it, for `reply_rules`."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pingstone.doctor.findings import Finding, warning
from pingstone.text import Text
from pingstone.text.style import FORMATS, NAMED_COLORS

# Since 26.1 the server list shows an ellipsis for a component with more than this many above it.
_DEEPEST_LEVEL = 16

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
    path: str
    """Such as `description.extra[2]`."""
    level: int

    def child(self, value: Any, step: str, levels_down: int = 1) -> "_Node":
        path = self.path + step
        short_path = path if len(path) < 200 else f"{path[:90]}…{path[-90:]}"
        return _Node(value, short_path, self.level + levels_down)


def judge_description(description: object, motd: Text) -> Iterator[Finding | None]:
    """`description` is the JSON value, and `motd` is what our client made of it."""
    # This is imported late because it loads Pillow, and `pingstone.aio` imports the doctor.
    from pingstone.doctor.motd_width import judge_width

    nodes = list(_walk(description))
    if fault := next((node.path + end for node in nodes for end in _faults(node.value)), None):
        yield warning(
            "motd-invalid",
            f"The current game shows an empty MOTD, because {fault}.",
            "Correct that part of the MOTD; versions up to 1.20.2 were more forgiving. The plugin "
            "or proxy that sets it is at fault.",
        )
        return
    if too_deep := [node for node in nodes if node.level > _DEEPEST_LEVEL]:
        yield warning(
            "motd-too-deep",
            f"Since 26.1 the game shows “...” for text nested more than {_DEEPEST_LEVEL} levels "
            f"deep, as {too_deep[0].path} is.",
            "Make the parts siblings in one `extra` list. In MiniMessage, close each tag again.",
        )
    objects = [node for node in nodes if _content_type(node.value) == "object"]
    if heads := [node for node in objects if "player" in node.value]:
        yield warning(
            "motd-player-head",
            f"{heads[0].path} is a player head. Since 26.1 the server list shows its fallback "
            "text instead, or “[name head]” if it has none.",
            "Take the heads out of the MOTD, or give each a `fallback` that reads well.",
        )
    yield judge_width(motd)


def _walk(description: object) -> Iterator[_Node]:
    pending = [_Node(description, "description", 0)]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(list(_children(node)))


def _children(node: _Node) -> Iterator[_Node]:
    value, content_type = node.value, _content_type(node.value)
    if isinstance(value, list):
        # The first element takes the list's own place, and the rest become its children.
        for index, child in enumerate(value):
            yield node.child(child, f"[{index}]", 1 if index else 0)
    if content_type == "translatable" and isinstance(value.get("with"), list):
        for index, argument in enumerate(value["with"]):
            if not isinstance(argument, int | float):  # Numbers and booleans are allowed here.
                yield node.child(argument, f".with[{index}]")
    if content_type == "object" and value.get("fallback") is not None:
        yield node.child(value["fallback"], ".fallback")
    if content_type and isinstance(value.get("extra"), list):
        for index, child in enumerate(value["extra"]):
            yield node.child(child, f".extra[{index}]")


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
