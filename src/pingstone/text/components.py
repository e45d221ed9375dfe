"""Reads one node of a text component: its own content, its children and its style.

A component is how Java Edition writes styled text in JSON. `flattening` walks the tree, and asks
this module what each node means.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from pingstone.text.style import FORMATS, Style, parse_color

# Longer than any real colour. Colours are cut to this so that the cache of styles stays small.
_LONGEST_COLOR = 16
# The game accepts no status longer than this, so a longer template is not worth filling in.
_LONGEST_TEMPLATE = 32_767

_PLACEHOLDER = re.compile(r"%(?:([0-9]{1,9})\$)?(.?)", re.DOTALL)
# The key that holds the content for each `type`, in the order in which the game tries them.
_CONTENT_KEYS = {"text": "text", "translatable": "translate", "keybind": "keybind"}


class Component(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A well-formed component of plain text, into which a status's JSON decodes directly."""

    text: str
    extra: "Sequence[Component | str]" = ()
    color: str | None = None
    bold: bool | None = None
    italic: bool | None = None
    underlined: bool | None = None
    strikethrough: bool | None = None
    obfuscated: bool | None = None
    type: None = None
    """Any value makes decoding fail, since it could select other content."""


class Part(NamedTuple):
    """A piece of a node's own content: a string, or a value from JSON that is itself text."""

    value: Any
    is_repeat: bool = False
    """Whether this is a template's argument that the template has already shown."""


def inherit_style(node: Component, parent: Style) -> Style:
    """The style of `node`, with whatever it leaves unset taken from its parent."""
    color = node.color and node.color[:_LONGEST_COLOR]
    return _override_style(parent, color, _own_formats(node))


_own_formats = attrgetter(*FORMATS)


@lru_cache(maxsize=4096)
def _override_style(parent: Style, name: str | None, formats: tuple[bool | None, ...]) -> Style:
    color = parse_color(name or "") or parent.color
    if name == "reset":
        color = None
    pairs = zip(formats, parent[1:], strict=True)
    return Style(color, *(bool(inherited) if own is None else own for own, inherited in pairs))


def style_of(node: dict[str, Any]) -> Component:
    """An empty component with the style of a JSON object, whatever its values' types."""
    color = node.get("color")
    formats: dict[str, Any] = {
        # Older versions of the game took "true" for a boolean.
        key: node[key] in (True, "true")
        for key in FORMATS
        if node.get(key) is not None
    }
    return Component("", color=color if isinstance(color, str) else None, **formats)


def children_of(node: dict[str, Any]) -> Sequence[Any]:
    """The components that follow a JSON object's own content, and inherit its style."""
    extra = node.get("extra")
    if extra is None:
        return ()
    return extra if isinstance(extra, list) else (extra,)


def content_of(node: dict[str, Any]) -> list[Part]:
    """What a JSON object shows before its children."""
    key = _content_key(node)
    if key is None:
        # Scores, selectors and NBT show nothing in a server list. Sprites may have a fallback.
        return [Part(node["fallback"])] if "fallback" in node else []
    template = template_of(node)
    if template is None:
        return [Part(node[key])]
    if len(template) > _LONGEST_TEMPLATE:
        return [Part(template)]
    arguments = node.get("with")
    return _fill(template, arguments if isinstance(arguments, list) else [])


def template_of(node: dict[str, Any]) -> str | None:
    """The template that a JSON object shows, if its content is one."""
    key = node.get("translate")
    if not isinstance(key, str) or _content_key(node) != "translate":
        return None
    # We have no language files, so we treat every key as one that the game does not know.
    fallback = node.get("fallback")
    return fallback if isinstance(fallback, str) else key


def _content_key(node: dict[str, Any]) -> str | None:
    kind = node.get("type")
    declared = _CONTENT_KEYS.get(kind) if isinstance(kind, str) else None
    for key in (declared, *_CONTENT_KEYS.values()):
        if key is not None and node.get(key) is not None:
            return key
    return None


def _fill(template: str, arguments: list[Any]) -> list[Part]:
    """A template with its arguments in place. If they do not fit, the game shows it unchanged."""
    parts = []
    shown: set[int] = set()
    position = next_argument = 0
    for match in _PLACEHOLDER.finditer(template):
        number, conversion = match.groups()
        if position < match.start():
            parts.append(Part(template[position : match.start()]))
        position = match.end()
        if match[0] == "%%":
            parts.append(Part("%"))
            continue
        if number:
            index = int(number) - 1
        else:
            index = next_argument
            next_argument += 1
        if conversion != "s" or not 0 <= index < len(arguments):
            return [Part(template)]
        parts.append(Part(arguments[index], index in shown))
        shown.add(index)
    if position < len(template):
        parts.append(Part(template[position:]))
    return parts


def scalar_text(value: object) -> str:
    """How a JSON value that is neither an object nor a list is shown."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, str | int | float) else ""
