"""Copies the written pages, with what they link to, and puts them in order."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from pygments.lexers import find_lexer_class_for_filename

_TOPICS = (
    *("library", "commands", "lists", "card", "events", "doctor", "supervise", "responder"),
    *("monitor", "dashboard", "history", "api", "deploy", "migrating"),
)
_BACKGROUND = (
    *("CHANGELOG.md", "docs/protocol.md", "docs/performance.md", "docs/architecture.md"),
    "CONTRIBUTING.md",
)
_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)#\s]+")
_PICTURES = (".png", ".svg", ".gif", ".jpg")


def save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def copy(root: Path, source: Path) -> None:
    """Copy the pages from `root` to `source`. The README becomes the site's first page."""
    root = root.resolve()

    def name_on_site(path: Path) -> Path:
        name = path.relative_to(root)
        if name == Path("README.md"):
            return source / "index.md"
        return source / (name if name.suffix in (".md", *_PICTURES) else f"{name}.md")

    def bring(path: Path) -> None:
        if (copied := name_on_site(path)).exists():
            return
        save(copied, "")  # Pages link to each other, and this marks one as taken.
        if path.suffix in _PICTURES:
            shutil.copyfile(path, copied)
        elif path.suffix == ".md":
            save(copied, _LINK.sub(lambda link: follow(path, link[0]), path.read_text("utf-8")))
        else:
            body = listing(path) if path.is_dir() else _as_code(path)
            title = path.relative_to(root).as_posix()
            save(copied, f"---\norphan: true\nnosearch: true\n---\n# {title}\n\n{body}")

    def follow(page: Path, link: str) -> str:
        target = (page.parent / link).resolve()
        if not target.exists():
            return link  # Sphinx reports it, with its page and line.
        bring(target)
        return Path(os.path.relpath(name_on_site(target), name_on_site(page).parent)).as_posix()

    def listing(folder: Path) -> str:
        files = sorted(path for path in folder.rglob("[!._]*") if _is_text(path))
        return "".join(
            f"- [{file.relative_to(folder).as_posix()}]({follow(folder, str(file))})\n"
            for file in files
        )

    for page in [*root.glob("*.md"), *root.glob("docs/**/*.md")]:
        bring(page)


def _is_text(path: Path) -> bool:
    return path.is_file() and b"\0" not in path.read_bytes()


def _as_code(path: Path) -> str:
    lexer = find_lexer_class_for_filename(path.name)
    language = lexer.aliases[0] if lexer else "text"
    return f"``````{language}\n{path.read_text('utf-8').rstrip()}\n``````\n"


def add_navigation(source: Path, generated: Mapping[str, Iterable[str]]) -> None:
    """List every page in the side bar. A topic that has no place yet goes last among them."""

    def found(pattern: str) -> list[str]:
        return sorted(path.relative_to(source).as_posix() for path in source.glob(pattern))

    topics = [name for topic in _TOPICS for name in found(f"docs/{topic}.md")]
    placed = (*topics, *_BACKGROUND, "docs/reference.md")
    sections = {
        "Guides": found("docs/guides/status-bot.md") + found("docs/guides/*.md"),
        "Topics": topics + [name for name in found("docs/*.md") if name not in placed],
        "Reference": found("docs/reference.md"),
        "About": [name for page in _BACKGROUND for name in found(page)],
    }
    with (source / "index.md").open("a", encoding="utf-8") as index:
        for caption, names in sections.items():
            index.write(_toctree(caption, names, ":hidden:"))
    with (source / "docs/reference.md").open("a", encoding="utf-8") as contents:
        for caption, names in generated.items():
            contents.write(_toctree(caption, names, ":maxdepth: 1"))


def _toctree(caption: str, names: Iterable[str], option: str) -> str:
    entries = "".join(f"/{name}\n" for name in dict.fromkeys(names))
    return f"\n```{{toctree}}\n:caption: {caption}\n{option}\n\n{entries}```\n" if entries else ""
