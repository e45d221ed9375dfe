"""A page for each command, made from what its `--help` prints."""

import inspect
import re

import click

from tools.manual.public import commands


def pages() -> dict[str, str]:
    made: dict[str, str] = {}
    for context in commands():
        path = f"{page_of(context.command_path)}.md"
        made[path] = made.get(path, "") + _section(context, "##" if path in made else "#")
    return made


def page_of(command_path: str) -> str:
    """A group's commands are sections of its page."""
    return f"reference/commands/{command_path.split()[1]}"


def _section(context: click.Context, heading: str) -> str:
    command, path = context.command, context.command_path
    summary, *details = _paragraphs(command.help)
    usage = " ".join([path, *command.collect_usage_pieces(context)])
    parts = [f"{heading} {path}", summary, f"```text\n{usage}\n```", *details]
    for flag in command.params:
        if isinstance(flag, click.Option) and (record := flag.get_help_record(context)):
            parts.append(f"`{record[0]}`\n: {_as_markdown(record[1])}")
    return "\n\n".join([*parts, *_paragraphs(command.epilog), ""])


def _paragraphs(text: str | None) -> list[str]:
    """click keeps the lines of a paragraph that starts with a backspace, and wraps the others."""
    paragraphs = inspect.cleandoc(text or "").split("\n\n")
    return [
        "```text" + each.lstrip(" \b") + "\n```" if "\b" in each else _as_markdown(each)
        for each in paragraphs
        if each
    ]


def _as_markdown(text: str) -> str:
    """Help is plain text. Flags and `quoted words` become code, and nothing else is markup."""
    pieces = re.split(r"(`[^`]+`|(?<![\w-])--\w[\w-]*)", " ".join(text.split()))
    pieces[::2] = [re.sub(r"([^\w\s]|_)", _escaped, piece) for piece in pieces[::2]]
    pieces[1::2] = [f"`{piece.strip('`')}`" for piece in pieces[1::2]]
    return "".join(pieces)


def _escaped(mark: re.Match[str]) -> str:
    return f"\\{mark[0]}" if mark[0].isascii() else mark[0]
