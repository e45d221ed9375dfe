"""Reads the code, commands and files that a page of the manual shows, so that tests can run them.

A comment on the line above a block says more about it. Readers do not see it.

    <!-- file: servers.csv -->    the block is a file that the page's commands use
    <!-- tested elsewhere -->     the block needs a set-up that only a test of its own has
"""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]

_BLOCK = re.compile(
    r"^(?: *<!-- (?P<note>[^\n]*) -->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```",
    re.DOTALL | re.MULTILINE,
)


class Block(NamedTuple):
    language: str
    text: str
    note: str

    def commands(self):
        """The arguments of each `pingstone` command, up to any pipe or redirection."""
        lines = re.findall(r"^pingstone (.*)", self.text.replace("\\\n", ""), re.MULTILINE)
        for words in (shlex.split(line, comments=True) for line in lines):
            ends = (at for at, word in enumerate(words) if word in ("|", "&&", "&", "<", ">", ">>"))
            yield words[: next(ends, None)]


def blocks_in(markdown):
    return [
        Block(found["language"], textwrap.dedent(found["text"]), found["note"] or "")
        for found in _BLOCK.finditer(markdown)
    ]


class Page:
    """A page, by its path from the project's root."""

    def __init__(self, name):
        self.name, self.path = name, ROOT / name
        self.text = self.path.read_text(encoding="utf-8")

    def blocks(self, language):
        return [block for block in blocks_in(self.text) if block.language == language]

    def commands(self):
        return [command for block in self.blocks("sh") for command in block.commands()]

    def write_files(self, folder, replacing=None):
        """Save the blocks that are files, with each key of `replacing` changed to its value."""
        for block in blocks_in(self.text):
            if block.note.startswith("file: "):
                text, path = block.text, folder / block.note.removeprefix("file: ")
                for old, new in (replacing or {}).items():
                    text = text.replace(old, new)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")


def all_pages():
    paths = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
    return [Page(path.relative_to(ROOT).as_posix()) for path in paths]
