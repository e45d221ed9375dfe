"""A hook for hatchling, which makes the package's page on PyPI from the README.

The README's links are relative, and on PyPI they would lead nowhere. The release workflow sets
`PINGSTONE_REPOSITORY` to the repository's address on GitHub, and they then lead to the release's
tag there. Without it, the page has no pictures and no such links.
"""

import os
import re
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

_RELATIVE_LINK = re.compile(r"(?P<picture>!?)\[(?P<text>[^\]]*)\]\((?![a-z]+:)(?P<path>[^)]+)\)")


def page_from(readme: str, repository: str | None, tag: str) -> str:
    def rewrite(link: re.Match[str]) -> str:
        picture, text, path = link.groups()
        if not repository:
            return "" if picture else text
        path = f"README.md{path}" if path.startswith("#") else path
        return f"{picture}[{text}]({repository}/{'raw' if picture else 'blob'}/{tag}/{path})"

    # Whoever reads this page installs from the index, and has no clone.
    readme = readme.replace('from a clone with `pip install ".[', 'with `pip install "pingstone[')
    return _RELATIVE_LINK.sub(rewrite, readme)


class PackagePage(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        repository, tag = os.environ.get("PINGSTONE_REPOSITORY"), f"v{metadata['version']}"
        page = page_from(Path(self.root, "README.md").read_text("utf-8"), repository, tag)
        metadata["readme"] = {"content-type": "text/markdown", "text": page}
        metadata["urls"] = {}
        if repository:
            metadata["urls"] = {
                "Source": repository,
                "Documentation": f"{repository}/blob/{tag}/README.md#manual",
                "Changelog": f"{repository}/blob/{tag}/CHANGELOG.md",
                "Issues": f"{repository}/issues",
            }
