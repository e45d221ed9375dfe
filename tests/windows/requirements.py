"""Prints the packages that the tests need on Windows, one a line, for setup.sh.

pip judges markers for the machine that it runs on, even when it installs for another. So what is
marked as not for Windows is left out here, and what only Windows needs is added.
"""

import tomllib
from pathlib import Path

FOR_TESTS = Path("tests/portable/requirements.txt").read_text().splitlines()[1:]
FOR_WINDOWS = ["colorama", "tzdata"]
# For trustme. Later builds need bcryptprimitives.dll, which Debian 12's Wine lacks.
FOR_WINE = ["cryptography==41.0.7"]

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
requirements = project["dependencies"] + FOR_TESTS + FOR_WINDOWS + FOR_WINE
for extra in project["optional-dependencies"].values():
    requirements += extra
for requirement in sorted(set(requirements)):
    name, _, marker = requirement.partition(";")
    if "!= 'win32'" not in marker and not name.startswith("pingstone"):
        print(name)
