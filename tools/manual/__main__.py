"""Builds the site into build/manual. A broken link or a missing description is an error."""

import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import build_main

from tools.manual import command_pages, reference, written
from tools.manual.gaps import undescribed

ROOT = Path(__file__).parents[2]


def build(root: Path, output: Path) -> int:
    """Make the site from the pages under `root`, and give an exit status."""
    if names := list(undescribed()):
        print("These have no description:", *names, sep="\n  ", file=sys.stderr)
        return 1
    source = output.with_name(f"{output.name}-source")
    for folder in (source, output):
        shutil.rmtree(folder, ignore_errors=True)
    written.copy(root, source)
    generated = {"Library": reference.pages(), "Commands": command_pages.pages()}
    for pages in generated.values():
        for name, text in pages.items():
            written.save(source / name, text)
    written.add_navigation(source, generated)
    folders = ["--conf-dir", Path(__file__).parent, "--doctree-dir", source / ".doctrees"]
    return build_main(["--quiet", "--fail-on-warning", *map(str, [*folders, source, output])])


if __name__ == "__main__":
    site = ROOT / "build/manual"
    sys.exit(build(ROOT, site) or print(f"The manual is in {site / 'index.html'}"))
