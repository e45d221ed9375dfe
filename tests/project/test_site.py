"""`make docs` refuses a broken link and a public name without a description."""

import inspect
import re

import pytest

import pingstone
from tests.support.manual import all_pages
from tools.manual import gaps
from tools.manual.__main__ import build
from tools.manual.public import PublicName


@pytest.mark.parametrize("page", all_pages(), ids=lambda page: page.name)
def test_links_work_between_the_files_too(page):
    for path, anchor in re.findall(r"\]\((?![a-z]+:)([^)#]*)#?([^)]*)\)", page.text):
        target = page.path.parent / path if path else page.path
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_a_name_without_a_description_fails_the_build(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(pingstone.card, "__doc__", None)
    assert build(tmp_path, tmp_path / "site") == 1
    assert "pingstone.card" in capsys.readouterr().err.split()


@pytest.mark.interop
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_each_kind_of_broken_link_fails_the_build(tmp_path, capsys):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/reference.md").write_text("# Reference\n")
    (tmp_path / "README.md").write_text(
        "# Title\n[a](docs/no-page.md) [b](docs/reference.md#no-heading) [c](no-file.yml)\n"
        "![d](no-picture.png) [e](#not-here) [f](docs/reference.md#reference)\n"
    )
    assert build(tmp_path, tmp_path / "build/site") == 1
    warnings = capsys.readouterr().err
    assert warnings.count("WARNING") == 5, warnings
    for name in ("no-page", "no-heading", "no-file", "no-picture", "not-here"):
        assert name in warnings


def test_every_function_and_class_has_its_arguments_result_errors_and_example():
    assert gaps.gaps() == []


def test_what_a_docstring_lacks_is_found():
    def add(first, second) -> int:
        """Add.

        Args:
            first: One.
            third: Another.
        """

    assert list(gaps.lacking_in(PublicName("add", add, inspect.getdoc(add)))) == [
        "the argument second",
        "a parameter for its argument third",
        *(f"the section {title}" for title in ("Example", "Returns", "Raises")),
    ]
