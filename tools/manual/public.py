"""What is public: the library's names with their descriptions, and the commands."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import click

import pingstone
import pingstone.aio
import pingstone.testing
from pingstone import cli

MODULES = (pingstone, pingstone.aio, pingstone.testing)


class PublicName(NamedTuple):
    path: str
    """Such as `pingstone.Report.icon`."""
    value: Any
    description: str
    is_member: bool = False


def public_names() -> Iterator[PublicName]:
    """Every public function and class, each class followed by its members."""
    for module in MODULES:
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            if not inspect.ismodule(value):
                yield PublicName(path, value, inspect.cleandoc(value.__doc__ or ""))
            if inspect.isclass(value):
                yield from members(path, value)


def members(path: str, cls: type) -> Iterator[PublicName]:
    """The fields, properties and methods of a class, but for those of a public base."""
    public = {getattr(module, name) for module in MODULES for name in module.__all__}
    ours = [base for base in cls.__mro__ if base.__module__.startswith("pingstone")]
    inherited = {name for base in ours[1:] if base in public for name in _declared_in(base)}
    descriptions: dict[str, str] = {}
    for base in ours:
        for name, description in _declared_in(base).items():
            descriptions[name] = descriptions.get(name) or description
    for name, description in descriptions.items():
        if cls is pingstone.Report:  # Its fields mean what they do on a status.
            description = description or _declared_in(pingstone.Status).get(name, "")
        if not name.startswith("_") and name not in inherited:
            yield PublicName(f"{path}.{name}", getattr(cls, name, None), description, True)


@cache
def _declared_in(cls: type) -> dict[str, str]:
    """Names and their docstrings. Python keeps none for a field, so this reads the source."""
    body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body
    declared = _fields_in(body)
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if node.name == "__init__":
                declared = _fields_in(node.body, of_self=True) | declared
            declared[node.name] = declared.get(node.name) or ast.get_docstring(node) or ""
    return declared | entries(inspect.cleandoc(cls.__doc__ or ""), "Attributes")


def _fields_in(body: list[ast.stmt], of_self: bool = False) -> dict[str, str]:
    fields = {}
    for node, following in pairwise([*body, None]):
        match node:
            case ast.AnnAssign(target=target) | ast.Assign(targets=[target]):
                name = ast.unparse(target)
                if name.startswith("self.") == of_self:
                    fields[name.removeprefix("self.")] = _string_in(following)
    return fields


def _string_in(node: ast.stmt | None) -> str:
    match node:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return inspect.cleandoc(text)
    return ""


def section(docstring: str, title: str) -> str:
    """A heading such as `Args:`, with the indented lines under it."""
    found = re.search(rf"^{title}:\n(?: .*(?:\n|$)|\n)+", docstring, re.MULTILINE)
    return found[0] if found else ""


def entries(docstring: str, title: str) -> dict[str, str]:
    """The names that a section describes, with what it says of each."""
    entry = r"^    \**(\w+): ?(.*(?:\n     .*)*)"
    found = re.findall(entry, section(docstring, title), re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in found}


def commands(parent: click.Context | None = None) -> Iterator[click.Context]:
    """A context for each command, each group followed by its own commands."""
    parent = parent or click.Context(cli.pingstone, info_name="pingstone")
    for name in parent.command.list_commands(parent):
        context = click.Context(parent.command.get_command(parent, name), parent, name)
        yield context
        if isinstance(context.command, click.Group):
            yield from commands(context)
