"""Pins what is public. A line may be added to surface.txt; one that changes or goes is a break.

To write the file anew: python -m tests.project.test_surface
"""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pingstone
import pingstone.aio
import pingstone.testing
from pingstone import cli
from pingstone._common.options import CheckOptions
from pingstone.errors import ErrorKind
from pingstone.monitor.site import api, pages
from pingstone.monitor.storage import reader as archive
from pingstone.report import FIELDS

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


def surface():
    for module in (pingstone, pingstone.aio, pingstone.testing):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    for name in cli.pingstone.list_commands(None):
        for flag in cli.pingstone.get_command(None, name).params:
            default = flag.to_info_dict()["default"]
            yield f"command {name} {' '.join(flag.opts + flag.secondary_opts)} = {default}"
    yield f"report {' '.join(FIELDS)}"
    yield f"error kinds {' '.join(get_args(ErrorKind))}"
    yield f"history point {' '.join(archive.Point.__struct_fields__)}"
    yield f"history ranges {' '.join(archive.RANGES)}; sorts {' '.join(archive.SORTS)}"
    routes = re.findall(r'Route\("(/\w+)"', (SOURCE / "monitor/site/app.py").read_text())
    yield from (f"route {path}" for path in (*pages.ROUTES, *api.ROUTES, *routes))
    metrics = re.findall(
        r'"((?:minecraft|pingstone|probe)_\w+)"', (SOURCE / "monitor/site/metrics.py").read_text()
    )
    yield from (f"metric {name}" for name in metrics)


def test_the_surface_is_as_pinned():
    assert list(surface()) == PINNED.read_text().splitlines()


def test_blocking_and_asyncio_take_the_same_arguments():
    for name in pingstone.aio.__all__:
        assert parameters(getattr(pingstone, name)) == parameters(getattr(pingstone.aio, name))
    assert [*inspect.signature(pingstone.check).parameters][1:] == [*CheckOptions.__annotations__]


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
            if parameter.default is not parameter.empty:
                assert defaults.setdefault(name, parameter.default) == parameter.default
    for command in ("status", "query", "check", "doctor", "monitor"):
        for flag in cli.pingstone.get_command(None, command).params:
            default = flag.to_info_dict()["default"]
            assert defaults.get(flag.name, default) == default, (command, flag.name)


def imported_by(code):
    code = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_importing_loads_nothing_heavy():
    heavy = {"asyncio", "ssl", "h11", "pycares", "PIL", "rich", "click", "uvloop", "sqlite3"}
    assert not heavy & imported_by("import pingstone")


def test_nothing_unix_only_is_imported_on_the_way_to_a_command():
    absent = ["uvloop", "resource", "termios", "fcntl", "pwd", "grp"]
    commands = [f"pingstone.cli.{name}" for name in ("status", "query", "check", "serve")]
    code = f"sys.modules.update(dict.fromkeys({absent})); import {', '.join(commands)}"
    assert imported_by(code).issuperset(commands)


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))
