"""Flattens a tree of text components, within limits.

Most callers want only the characters, so flattening just notes what styles each piece, and
`Flat.styles` works the styles out when someone asks.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeAlias

import msgspec

from pingstone.text.style import FORMATS, PLAIN, Style, parse_color

MAX_DEPTH = 256
MAX_LENGTH = 262_144
# Templates can multiply components that hold no characters, so work needs a limit of its own.
_MAX_WORK = 2 * MAX_LENGTH

_LONGEST_COLOR = 16  # more than any real one, and it keeps the cache of styles small

_PLACEHOLDER = re.compile(r"%(?:([0-9]{1,9})\$)?(.?)", re.DOTALL)
_CONTENT_TYPES = {"text": "text", "translatable": "translate", "keybind": "keybind"}


class Component(msgspec.Struct, frozen=True, gc=False):
    """A well-formed component of plain text, into which JSON decodes directly."""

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


Lineage: TypeAlias = "tuple[Component, Lineage] | None"
"""A component, and the lineage of its parent."""


class Flat(msgspec.Struct, frozen=True):
    """The pieces of a text in the order shown, and the runs of siblings that they came from."""

    pieces: list[str]
    runs: list[tuple[Sequence[Component | str], Lineage]]

    def styles(self) -> Iterator[Style]:
        known: dict[int, Style] = {id(None): PLAIN}
        for siblings, lineage in self.runs:
            unresolved = []
            while lineage is not None and id(lineage) not in known:
                unresolved.append(lineage)
                lineage = lineage[1]
            style = known[id(lineage)]
            for descendant in reversed(unresolved):
                style = known[id(descendant)] = _inherit(descendant[0], style)
            for sibling in siblings:
                yield style if isinstance(sibling, str) else _inherit(sibling, style)


def _inherit(node: Component, parent: Style) -> Style:
    return _restyle(parent, node.color and node.color[:_LONGEST_COLOR], _own_formats(node))


_own_formats = attrgetter(*FORMATS)


@lru_cache(maxsize=4096)
def _restyle(parent: Style, name: str | None, formats: tuple[bool | None, ...]) -> Style:
    color = None if name == "reset" else (name and parse_color(name)) or parent.color
    pairs = zip(formats, parent[1:], strict=True)
    return Style(color, *(bool(inherited) if own is None else own for own, inherited in pairs))


def flatten(root: object, warnings: list[str]) -> Flat:
    """`root` is a `Component`, or any value from JSON."""
    flat = Flat([], [])
    length = work = 0
    too_deep = False
    # A stack of our own: the depth of Python's is the caller's to spend.
    stack: list[tuple[Sequence[Any], Lineage, int]] = [((root,), None, 1)]
    while stack and length <= MAX_LENGTH and work <= _MAX_WORK:
        siblings, parent, depth = stack.pop()
        work += len(siblings) + 1
        if depth > MAX_DEPTH:
            too_deep = too_deep or bool(siblings)
            continue
        leaves = [
            node.text if type(node) is Component else node
            for node in siblings
            if (not node.extra if type(node) is Component else type(node) is str)
        ]
        if len(leaves) == len(siblings):
            flat.pieces.extend(leaves)
            flat.runs.append((siblings, parent))
            length += sum(map(len, leaves))
        elif len(siblings) > 1:
            stack += [((node,), parent, depth) for node in reversed(siblings)]
        else:
            lineage, content, children, cost = _open(siblings[0], parent)
            is_nested = any(isinstance(part, dict | list) for part in content)
            stack += (children, lineage, depth + 1), (content, lineage, depth + is_nested)
            work += cost
    if too_deep:
        warnings.append(f"the text is nested more than {MAX_DEPTH} deep; the rest was dropped")
    if length > MAX_LENGTH or stack:
        warnings.append(f"the text expands past the limit of {MAX_LENGTH:,} characters; it was cut")
        flat.pieces[:] = list(_cut(flat.pieces))
    return flat


def _cut(pieces: list[str]) -> Iterator[str]:
    room = MAX_LENGTH
    for piece in pieces:
        yield piece[:room]
        if (room := room - len(piece)) <= 0:
            return


def _open(node: object, parent: Lineage) -> tuple[Lineage, Sequence[Any], Sequence[Any], int]:
    """A node's lineage, its own content, its children, and the work that finding them took."""
    if isinstance(node, Component):
        return (node, parent), (node.text,), node.extra, 0
    if isinstance(node, dict):
        content, cost = _content(node)
        extra = node.get("extra")
        children = extra if isinstance(extra, list) else () if extra is None else (extra,)
        return (_style_of(node), parent), content, children, cost + len(FORMATS)
    if isinstance(node, list):
        # The first element is the parent of the rest.
        head: object = node
        cost = len(node)
        while isinstance(head, list) and head and cost < len(node) + MAX_DEPTH:
            head, cost = head[0], cost + 1
        lineage = (_style_of(head), parent) if isinstance(head, dict) else parent
        return lineage, node[:1], node[1:], cost
    return parent, (_scalar(node),), (), 0


def _style_of(node: dict[str, Any]) -> Component:
    color = node.get("color")
    # Older versions of the game took "true" for a boolean.
    flags = [None if (flag := node.get(key)) is None else flag in (True, "true") for key in FORMATS]
    return Component("", (), color if isinstance(color, str) else None, *flags)  # type: ignore[arg-type]


def _content(node: dict[str, Any]) -> tuple[list[Any], int]:
    declared = _CONTENT_TYPES.get(kind) if isinstance(kind := node.get("type"), str) else None
    for key in (declared, *_CONTENT_TYPES.values()):
        if key is None or (value := node.get(key)) is None:
            continue
        if key != "translate" or not isinstance(value, str):
            return [value], 0
        # We have no language files, so every key is one that the game would not know.
        template = fallback if isinstance(fallback := node.get("fallback"), str) else value
        arguments = node.get("with")
        if len(template) > MAX_LENGTH:
            return [template], 0
        return _fill(template, arguments if isinstance(arguments, list) else []), len(template)
    # Scores, selectors and NBT show nothing in a server list; sprites have a fallback.
    return [node["fallback"]] if "fallback" in node else [], 0


def _fill(template: str, arguments: list[Any]) -> list[Any]:
    """A template's parts with its arguments in place, or the template if they do not fit."""
    parts: list[Any] = []
    position = next_argument = 0
    for match in _PLACEHOLDER.finditer(template):
        parts.append(template[position : match.start()])
        position = match.end()
        if match[0] == "%%":
            parts.append("%")
            continue
        index = int(match[1]) - 1 if match[1] else next_argument
        next_argument += not match[1]
        if match[2] != "s" or not 0 <= index < len(arguments):
            return [template]
        parts.append(arguments[index])
    return [*parts, template[position:]]


def _scalar(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, str | int | float) else ""
