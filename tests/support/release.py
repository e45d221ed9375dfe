"""A release's source, for comparing against. It is read from the repository's history."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest import SkipTest

FIRST, LATEST = "6e430b3", "db7eefb"


def unpack(directory, commit=FIRST):
    """The release's whole tree, in a folder of `directory`."""
    tree = Path(directory, f"release-{commit}")
    if not shutil.which("git"):
        raise SkipTest("this needs git")
    if not tree.exists():
        root = Path(__file__).parents[2]
        archive = subprocess.run(["git", "archive", commit], cwd=root, capture_output=True)
        if archive.returncode:
            raise SkipTest(f"this needs a clone whose history includes {commit}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(tree, filter="data")
        subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "src"], check=True)
    return tree


def python(directory, commit=FIRST):
    """A command that starts Python with the release in place of this checkout."""
    return ["env", f"PYTHONPATH={unpack(directory, commit) / 'src'}", sys.executable]
