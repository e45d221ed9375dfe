"""Teaches Sphinx our docstrings, and links code spans to the reference."""

import re
from functools import cache
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.builders import Builder
from sphinx.ext.napoleon.docstring import GoogleDocstring

from tools.manual.command_pages import page_of
from tools.manual.gaps import has_constructor
from tools.manual.public import PublicName, commands, public_names, section

# Outside the reference these words could as well mean a command, an option or a protocol.
# `query` is an option inside it too.
_AMBIGUOUS = ("check", "status", "watch")
# Docstrings fence their examples as Markdown does, which reads better under `help`.
_FENCE = re.compile(r"^( *)```(\w+)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


@cache
def _names() -> dict[str, PublicName]:
    return {name.path: name for name in public_names()}


@cache
def _command_paths() -> list[str]:
    return [context.command_path for context in commands()]


def _describe(app: Sphinx, what: str, path: str, _value: Any, _: Any, lines: list[str]) -> None:
    """Put a name's description into reStructuredText, which is what autodoc reads."""
    text = _names()[path].description
    twin = _names().get(path.replace(".aio.", "."))
    if what == "function" and ".aio." in path and text == twin.description:
        text = f"The same as `{twin.path}`, for asyncio."
    text = text.replace(section(text, "Attributes"), "")  # Each gets an entry of its own.
    text = _FENCE.sub(_as_code_block, text)
    # A code span has to be parted from a letter that follows it, as in "`Event`s".
    text = re.sub(r"(`[^`\n]+`)(\w?)", lambda span: "\\ ".join(filter(None, span.groups())), text)
    if what not in ("attribute", "property"):
        text = str(GoogleDocstring(text, what=what))
    lines[:] = [*text.splitlines(), ""]


def _as_code_block(fence: re.Match[str]) -> str:
    indent, language, code = fence.groups()
    body = "".join(f"   {line}\n" for line in code.splitlines())
    return f"{indent}.. code-block:: {language}\n\n{body}"


def _sign(_app: Sphinx, what: str, path: str, *_: Any) -> tuple[str, None] | None:
    """Leave out the signature of a class whose fields are listed anyway, or that only we make."""
    if what in ("class", "exception") and not has_constructor(_names()[path]):
        return "", None
    return None


def _link_code_spans(app: Sphinx, page: nodes.document) -> None:
    """Turn `Report.icon` and `pingstone serve --port 0` into links, so pages need write none."""
    here = app.env.docname
    for span in list(page.findall(nodes.literal)):
        if _may_link(span) and (link := _link_for(span.astext(), here, app.builder)) is not None:
            span.replace_self(link)
            link.append(span)


def _may_link(node: nodes.Node | None) -> bool:
    if isinstance(node, nodes.reference | addnodes.pending_xref | nodes.title):
        return False
    return node is None or _may_link(node.parent)


def _link_for(text: str, here: str, builder: Builder) -> nodes.Element | None:
    for path in reversed(_command_paths()):
        if f"{text} ".startswith(f"{path} "):
            page = builder.get_relative_uri(here, page_of(path))
            return nodes.reference(refuri=f"{page}#{nodes.make_id(path)}", internal=True)
    if text == "query" or (text in _AMBIGUOUS and not here.startswith("reference/")):
        return None
    name = text.partition("(")[0].removeprefix("pingstone.")
    for path in (f"pingstone.{name}", f"pingstone.testing.{name}"):
        if path in _names():
            return addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=path)
    return None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", _describe)
    app.connect("autodoc-process-signature", _sign)
    app.connect("doctree-read", _link_code_spans)
