"""Finds what the reference would lack. To list it: python -m tools.manual.gaps"""

import inspect
import sys
from collections.abc import Iterator
from dataclasses import is_dataclass

import click

from tools.manual.public import PublicName, commands, entries, public_names, section


def undescribed() -> Iterator[str]:
    """The public names, commands and flags that have no description at all."""
    yield from (name.path for name in public_names() if not name.description)
    for context in commands():
        if not context.command.help:
            yield context.command_path
        for flag in context.command.params:
            if isinstance(flag, click.Option) and not flag.help:
                yield f"{context.command_path} {flag.opts[-1]}"


def lacking_in(name: PublicName) -> Iterator[str]:
    """The parts that the docstring of a function, method or class should have, and does not."""
    value, text = name.value, name.description
    is_class = inspect.isclass(value) and not name.is_member
    if not (is_class or inspect.isfunction(value) or inspect.ismethod(value)):
        return
    if is_class and issubclass(value, Exception) and name.path != "pingstone.Error":
        return  # The example of `Error` serves for all of them.
    parameters = _parameters(name)
    documented = entries(text, "Args")
    if "options" not in documented:
        yield from (f"the argument {each}" for each in parameters if each not in documented)
    yield from (
        f"a parameter for its argument {each}"
        for each in documented
        if each not in (*parameters, "options") and parameters
    )
    needed = [] if name.is_member else ["Example"]
    if not is_class:
        # The summary of a method without arguments says what it gives.
        has_result = inspect.signature(value).return_annotation not in (None, "None")
        if has_result and parameters and not section(text, "Yields"):
            needed.append("Returns")
        if not name.is_member:
            needed.append("Raises")
    yield from (f"the section {title}" for title in needed if not section(text, title))


def has_constructor(name: PublicName) -> bool:
    """Whether users call a class with arguments other than its fields."""
    is_made_by_us = name.path.endswith((".Watcher", "Error"))
    is_record = is_dataclass(name.value) or not inspect.isfunction(name.value.__init__)
    return not (is_made_by_us or is_record)


def _parameters(name: PublicName) -> list[str]:
    if inspect.isclass(name.value) and not has_constructor(name):
        return []
    return [each for each in inspect.signature(name.value).parameters if each != "self"]


def gaps() -> list[str]:
    found = [f"{path} lacks a description" for path in undescribed()]
    for name in public_names():
        if lacking := list(lacking_in(name)):
            found.append(f"{name.path} lacks {', '.join(lacking)}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(gaps()) or None)
