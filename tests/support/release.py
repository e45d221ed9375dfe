"""The first release's source, for comparing against. It is read from the repository's history."""

import io
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest import SkipTest

COMMIT = "6e430b3"


def unpack(directory):
    """The release's whole tree, in a folder of `directory`."""
    tree = Path(directory, "release")
    if not shutil.which("git"):
        raise SkipTest("this needs git")
    if not tree.exists():
        root = Path(__file__).parents[2]
        archive = subprocess.run(["git", "archive", COMMIT], cwd=root, capture_output=True)
        if archive.returncode:
            raise SkipTest(f"this needs a clone whose history includes {COMMIT}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(tree, filter="data")
        subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "src"], check=True)
    return tree


def python(directory):
    """A command that starts Python with the release in place of this checkout."""
    return ["env", f"PYTHONPATH={unpack(directory) / 'src'}", sys.executable]
