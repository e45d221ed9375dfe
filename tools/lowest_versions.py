"""Prints the lowest version of each dependency that pyproject.toml allows, for `make lowest`."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        print(re.sub(r">=([\d.]+)[^;]*", r"==\1", requirement))
