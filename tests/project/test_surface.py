"""Pins what the manual shows, one fact on each line of surface.txt.

A line that no longer holds is a break. If users gain by it, delete the line by hand and give the
upgrade step in CHANGELOG.md. To add what is new: python -m tests.project.test_surface
"""

import inspect
import pkgutil
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path
from typing import get_args, get_type_hints

import grimp

import pingstone
import pingstone.aio
import pingstone.testing
from pingstone import cli
from pingstone._common.options import CheckOptions, Options
from pingstone.apps.lookup import routes as lookup_routes
from pingstone.apps.monitor.site import api, pages, selection
from pingstone.apps.monitor.storage import reader as archive
from pingstone.errors import ErrorKind
from pingstone.report import FIELDS
from pingstone.results import Condition
from tests.support.manual import all_pages
from tools.manual.public import commands, public_names

PINNED = Path(__file__).with_name("surface.txt")
SOURCE = Path(pingstone.__file__).parent


def parameters(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(bare))


def describe_call(path, function):
    position = 0
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self" or parameter.kind is parameter.VAR_KEYWORD:
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{path} takes {name} as argument {(position := position + 1)}"
        # The default of `fields` is every field of the report, and those are pinned one by one.
        if parameter.default is not parameter.empty and name != "fields":
            yield f"{path} takes {name} = {parameter.default!r}"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{path} needs {name}"


def describe(name):
    path, value = name.path, name.value
    yield path
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from describe_call(path, value)
    elif inspect.isclass(value) and issubclass(value, Exception):
        yield from (f"{path} is {base.__name__}" for base in value.__mro__[1:-3])
        yield f"{path} has the kind {getattr(value, 'kind', None)}"
    elif inspect.isclass(value) and not path.endswith(".Watcher") and not is_a_report(value):
        yield from describe_call(path, value)


def is_a_report(cls):
    """Users read these two, whose fields are pinned by name, and do not make them."""
    return cls in (pingstone.Report, pingstone.Status)


def each(label, names):
    return (f"{label} {name}" for name in names)


def surface():
    for name in public_names():
        yield from describe(name)
    for context in commands():
        for flag in context.command.params:
            default = flag.to_info_dict()["default"]
            if not getattr(flag, "hidden", False):
                spellings = flag.opts + flag.secondary_opts
                yield from (f"{context.command_path} {word} = {default}" for word in spellings)
    yield from each("condition", get_args(Condition))
    yield from each("event kind", get_args(get_type_hints(pingstone.Event)["kind"]))
    for module in pkgutil.iter_modules(lookup_routes.__path__, f"{lookup_routes.__name__}."):
        routes = getattr(import_module(module.name), "ROUTES", ())
        yield from (f"look-up route {route.path}" for route in routes)
    yield from (f"report field {number} is {name}" for number, name in enumerate(FIELDS, 1))
    yield from each("error kind", get_args(ErrorKind))
    yield from each("history point", archive.Point.__struct_fields__)
    yield from each("history range", archive.RANGES)
    yield from each("history sort", selection.SORTS)
    routes = re.findall(r'Route\("(/[^"]+)"', (SOURCE / "apps/monitor/site/app.py").read_text())
    yield from (f"route {path}" for path in (*pages.ROUTES, *api.ROUTES, *routes))
    metrics = re.findall(
        r'"((?:minecraft|pingstone|probe)_\w+)"',
        (SOURCE / "apps/monitor/site/metrics.py").read_text(),
    )
    yield from (f"metric {name.removesuffix('_total')}" for name in metrics)


def pinned():
    return PINNED.read_text(encoding="utf-8").splitlines()


def shown():
    """The reference shows every name and flag. A route or metric counts if a page names it."""
    manual = "".join(page.text for page in all_pages())
    for line in surface():
        is_in_reference = not line.startswith(("route ", "metric "))
        if is_in_reference or line.split()[-1].rpartition("}")[2] in manual:
            yield line


def test_every_pinned_line_still_holds():
    assert set(pinned()) - set(surface()) == set()


def test_what_the_manual_shows_is_pinned():
    assert set(shown()) - set(pinned()) == set()


def test_the_typed_keywords_are_the_options():
    assert get_type_hints(CheckOptions) == get_type_hints(Options)


def test_blocking_and_asyncio_take_the_same_arguments():
    for name in pingstone.aio.__all__:
        assert parameters(getattr(pingstone, name)) == parameters(getattr(pingstone.aio, name))


def test_an_option_has_one_default_in_every_function_and_command():
    defaults = {}
    for function in (
        pingstone.check,
        pingstone.status,
        pingstone.query,
        pingstone.diagnose,
        pingstone.check_many,
    ):
        for name, parameter in inspect.signature(function).parameters.items():
            # `status` asks as Java Edition unless it is told otherwise.
            is_exception = (function, name) == (pingstone.status, "edition")
            if parameter.default is not parameter.empty and not is_exception:
                assert defaults.setdefault(name, parameter.default) == parameter.default
    for command in ("status", "query", "check", "doctor", "watch", "monitor"):
        for flag in cli.pingstone.get_command(None, command).params:
            default = flag.to_info_dict()["default"]
            if (command, flag.name) != ("status", "edition"):
                assert defaults.get(flag.name, default) == default, (command, flag.name)


def test_no_modules_import_each_other():
    graph = grimp.build_graph("pingstone", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    TopologicalSorter(imports).prepare()  # This raises an error that names any cycle.
    assert "pingstone.net.task" in imports["pingstone.engine.core"]


def imported_by(code):
    code = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_importing_loads_nothing_heavy():
    heavy = {"asyncio", "ssl", "h11", "pycares", "PIL", "rich", "click", "uvloop", "sqlite3"}
    heavy |= {"logging", "concurrent.futures"}
    assert not heavy & imported_by("import pingstone")


def test_nothing_unix_only_is_imported_on_the_way_to_a_command():
    absent = ["uvloop", "resource", "termios", "fcntl", "pwd", "grp"]
    modules = [f"pingstone.cli.{name}" for name in ("status", "query", "check", "serve")]
    code = f"sys.modules.update(dict.fromkeys({absent})); import {', '.join(modules)}"
    assert imported_by(code).issuperset(modules)


if __name__ == "__main__":
    lines = sorted({*pinned(), *shown()})
    PINNED.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
