"""Each release's own examples and manual still work, with its tests, against this checkout."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support import release

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("commit", [release.FIRST, release.LATEST])
def test_its_examples_and_the_code_in_its_manual(tmp_path, commit):
    tree = release.unpack(tmp_path, commit)
    shutil.rmtree(tree / "src")
    paths = ["examples", "tests/project/test_examples.py", "tests/project/test_docs.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-k", "not test_links", *paths]
    result = subprocess.run(command, cwd=tree, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) > 20
