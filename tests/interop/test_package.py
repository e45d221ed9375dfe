"""The wheel and the source archive are fit to publish."""

import os
import re
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes, policy

import pytest
from readme_renderer.markdown import render

import pingstone
from tests.support.manual import ROOT

pytestmark = pytest.mark.interop

REPOSITORY = "https://forge.example/someone/pingstone"


def build(folder, repository):
    """The page and the addresses in a wheel that was made from the archive, as a release's is."""
    environment = os.environ | {"PINGSTONE_REPOSITORY": repository}
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(command, env=environment, check=True)
    command = [sys.executable, "-m", "twine", "check", "--strict", *folder.iterdir()]
    subprocess.run(command, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        text = wheel.read(f"pingstone-{pingstone.__version__}.dist-info/METADATA")
    metadata = message_from_bytes(text, policy=policy.default)
    return render(metadata.get_payload(decode=True).decode()), metadata.get_all("Project-URL", [])


def targets(page):
    return [url for url in re.findall(r'(?:href|src)="([^"]*)"', page) if not url.startswith("#")]


def test_the_pages_pictures_and_links_lead_to_the_tag(tmp_path):
    page, addresses = build(tmp_path, REPOSITORY)
    assert page.count("<img") >= 2 and f"Source, {REPOSITORY}" in addresses
    assert "pip install &quot;pingstone[" in page or 'pip install "pingstone[' in page
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        files = {name.partition("/")[2] for name in archive.getnames()}
    for url in targets(page):
        found = re.fullmatch(rf"{REPOSITORY}/(raw|blob)/v{pingstone.__version__}/([^#]+).*", url)
        assert found and found[2] in files, url
    assert {"Makefile", "requirements-dev.txt", "tests/conftest.py"} <= files
    assert not any(re.search(r"(^|/)(\.venv|node_modules|build|corpus)\b", name) for name in files)


def test_without_a_repository_the_page_has_no_dead_links(tmp_path):
    page, addresses = build(tmp_path, "")
    assert "Minecraft" in page and (targets(page), addresses) == ([], [])
