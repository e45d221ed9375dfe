"""Pins what is public. surface.txt only grows: a line that no longer holds is a break.

To add what is new: python -m tests.project.test_surface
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

import click
import grimp
import pytest

import pingstone
import pingstone.aio
import pingstone.testing
from pingstone import cli
from pingstone._common.options import CheckOptions, Options
from pingstone.apps.lookup import routes as lookup_routes
from pingstone.apps.monitor.site import api, pages
from pingstone.apps.monitor.storage import reader as archive
from pingstone.errors import ErrorKind
from pingstone.report import FIELDS
from pingstone.results import Condition

PINNED = Path(__file__).with_name("surface.txt")
SOURCE = Path(pingstone.__file__).parent


def parameters(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(bare))


def describe(path, value):
    if inspect.isfunction(value):
        yield path + parameters(value)
    if not inspect.isclass(value):
        return
    if issubclass(value, Exception):
        bases = [base.__name__ for base in value.__bases__]
        yield f"{path} is {', '.join(bases)}; kind {getattr(value, 'kind', None)}"
        return
    if inspect.isfunction(value.__init__):
        yield path + parameters(value.__init__)
    fields = getattr(value, "__struct_fields__", None) or getattr(value, "_fields", ())
    if fields:
        yield f"{path} has {' '.join(name for name in fields if name[0] != '_')}"
    for name, member in inspect.getmembers(value):
        if name[0] != "_" and name not in (*fields, *getattr(value, "__dataclass_fields__", ())):
            if inspect.isfunction(member):
                yield f"{path}.{name}{parameters(member)}"
            elif not inspect.isroutine(member) or hasattr(member, "func"):
                yield f"{path}.{name}"


def subcommands(group, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield prefix + name, command
        if isinstance(command, click.Group):
            yield from subcommands(command, f"{name} ")


def surface():
    for module in (pingstone, pingstone.aio, pingstone.testing):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    for name, command in subcommands(cli.pingstone):
        for flag in command.params:
            default = flag.to_info_dict()["default"]
            yield f"command {name} {' '.join(flag.opts + flag.secondary_opts)} = {default}"
    yield f"conditions {' '.join(get_args(Condition))}"
    yield f"event kinds {' '.join(get_args(get_type_hints(pingstone.Event)['kind']))}"
    for module in pkgutil.iter_modules(lookup_routes.__path__, f"{lookup_routes.__name__}."):
        routes = getattr(import_module(module.name), "ROUTES", ())
        yield from (f"look-up route {route.path}" for route in routes)
    yield f"report {' '.join(FIELDS)}"
    yield f"error kinds {' '.join(get_args(ErrorKind))}"
    yield f"history point {' '.join(archive.Point.__struct_fields__)}"
    yield f"history ranges {' '.join(archive.RANGES)}; sorts {' '.join(archive.SORTS)}"
    routes = re.findall(r'Route\("(/\w+)"', (SOURCE / "apps/monitor/site/app.py").read_text())
    yield from (f"route {path}" for path in (*pages.ROUTES, *api.ROUTES, *routes))
    metrics = re.findall(
        r'"((?:minecraft|pingstone|probe)_\w+)"',
        (SOURCE / "apps/monitor/site/metrics.py").read_text(),
    )
    yield from (f"metric {name.removesuffix('_total')}" for name in metrics)


def pinned():
    return PINNED.read_text(encoding="utf-8").splitlines()


def extends(new, old):
    """Whether `new` adds only what no caller notices: defaulted keywords, or names at the end."""
    if old.startswith("command"):  # A flag may gain another spelling.
        (old_names, _, old_default), (new_names, _, default) = (
            old.partition(" ="),
            new.partition(" ="),
        )
        return f"{new_names} ".startswith(f"{old_names} ") and default == old_default
    if new == old or old.startswith(("route", "look-up route", "metric")):
        return new == old
    name, is_call, arguments = old.partition("(")
    if not is_call:
        parts = zip(new.split("; "), old.split("; "), strict=False)
        return all(f"{ours} ".startswith(f"{theirs} ") for ours, theirs in parts)
    if not new.startswith(f"{name}("):
        return False
    if arguments.startswith("fields=("):
        return new.startswith(old.rstrip(")"))
    old_positional, _, old_keywords = old[:-1].partition("*, ")
    new_positional, _, new_keywords = new[:-1].partition("*, ")
    old_keywords, new_keywords = set(old_keywords.split(", ")), set(new_keywords.split(", "))
    return (
        old_positional.rstrip(", ") == new_positional.rstrip(", ")
        and old_keywords - {""} <= new_keywords
        and all("=" in keyword for keyword in new_keywords - old_keywords)
    )


@pytest.mark.parametrize(
    ("new", "old", "holds"),
    [
        ("f(a, *, b=1, c=2)", "f(a, *, c=2)", True),
        ("f(a, *, b=1)", "f(a)", True),
        ("f(a, *, b)", "f(a)", False),
        ("f(a, *, c=3)", "f(a, *, c=2)", False),
        ("f(b, *, c=2)", "f(a, *, c=2)", False),
        ("command c --a --b = 1", "command c --a = 1", True),
        ("command c --ab = 1", "command c --a = 1", False),
        ("command c --a = 2", "command c --a = 1", False),
        ("R has a b c", "R has a b", True),
        ("R has a c b", "R has a b", False),
        ("R has a bc", "R has a b", False),
    ],
)
def test_what_counts_as_a_break(new, old, holds):
    assert extends(new, old) == holds


def test_every_pinned_line_still_holds():
    current = list(surface())
    assert [old for old in pinned() if not any(extends(new, old) for new in current)] == []


def test_everything_public_is_pinned():
    assert set(surface()) - set(pinned()) == set()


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
    commands = [f"pingstone.cli.{name}" for name in ("status", "query", "check", "serve")]
    code = f"sys.modules.update(dict.fromkeys({absent})); import {', '.join(commands)}"
    assert imported_by(code).issuperset(commands)


if __name__ == "__main__":
    lines = dict.fromkeys([*pinned(), *surface()])
    PINNED.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
