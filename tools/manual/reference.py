"""The library's reference: which names go on which page. autodoc fills in their docstrings."""

import inspect

import pingstone
from tools.manual.public import PublicName, members, public_names

_PAGES = {
    "Asking servers": "check status query check_many QueryClient Server parse_address Address",
    "Results": "Report Failure Status Players Player Mod Plugin",
    "Watching": "watch Watcher Event",
    "Text and pictures": "card Text Span Style",
    "Diagnosing": "diagnose Diagnosis Finding",
    "Answering": "Responder Listing Request",
}


def pages() -> dict[str, str]:
    unplaced = {name.path: name for name in public_names() if not name.is_member}

    def take(paths: list[str]) -> list[PublicName]:
        return [unplaced.pop(path) for path in paths]

    groups = {
        title: take([f"pingstone.{name}" for name in names.split()])
        for title, names in _PAGES.items()
    }
    errors = [path for path in unplaced if path.endswith("Error")]
    groups["Errors"] = take(sorted(errors, key=lambda path: path != "pingstone.Error"))
    groups["asyncio"] = take([path for path in unplaced if path.startswith("pingstone.aio.")])
    groups["Testing"] = take([path for path in unplaced if path.startswith("pingstone.testing.")])
    if unplaced:
        raise LookupError(f"{__file__} has no page for {', '.join(unplaced)}")
    return {
        f"reference/{title.lower().replace(' ', '-')}.rst": _page(title, names)
        for title, names in groups.items()
    }


def _page(title: str, names: list[PublicName]) -> str:
    module = names[0].path.rpartition(".")[0]
    heading = f"{title}\n{'=' * len(title)}\n\n.. currentmodule:: {module}\n"
    return "\n".join([heading, *map(_entry, names)])


def _entry(name: PublicName) -> str:
    short = name.path.rpartition(".")[2]
    if not inspect.isclass(name.value):
        return f".. autofunction:: {short}\n"
    is_error = issubclass(name.value, pingstone.Error)
    lines = [f".. autoexception:: {short}" if is_error else f".. autoclass:: {short}"]
    if is_error:
        lines.append("   :show-inheritance:")
    for member in members(name.path, name.value):
        lines += ["", f"   .. auto{_kind(member)}:: {member.path.rpartition('.')[2]}"]
    return "\n".join([*lines, ""])


def _kind(member: PublicName) -> str:
    if inspect.isfunction(member.value) or inspect.ismethod(member.value):
        return "method"
    is_computed = isinstance(member.value, property) or hasattr(member.value, "func")
    return "property" if is_computed else "attribute"
