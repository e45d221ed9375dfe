"""The flags that several commands share, each declared once and named as in the library."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click
from msgspec.structs import asdict

from pingstone._common.fields import value_types
from pingstone._common.options import Options
from pingstone.engine.limits import Limits
from pingstone.errors import Error

if TYPE_CHECKING:
    from click.types import OptionHelpExtra

Command = TypeVar("Command", bound=Callable[..., Any])
Chosen = TypeVar("Chosen", str, str | None)

PORT = click.IntRange(0, 0xFFFF)
POSITIVE = click.IntRange(min=1)
# Unlike a plain `Path`, this makes the shell complete file names.
FILE_TO_WRITE = click.Path(readable=False, path_type=Path)


class _Option(click.Option):
    """An option whose help leaves out ranges like `0<=x<=65535`. A bad value's error has them."""

    def get_help_extra(self, context: click.Context) -> "OptionHelpExtra":
        extra = super().get_help_extra(context)
        extra.pop("range", None)
        if isinstance(self.default, float) and "default" in extra:
            extra["default"] = f"{self.default:g}"
        return extra


class Seconds(click.FloatRange):
    """A length of time. click's own range lets `nan` through."""

    name = "number of seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if isnan(number):
            self.fail(f"{value!r} is not a {self.name}", param, ctx)
        return number


ABOVE_ZERO_SECONDS = Seconds(min=0, min_open=True)

option = partial(click.option, cls=_Option, show_default=True)
switch = partial(click.option, is_flag=True)
seconds = partial(option, type=Seconds(min=0), metavar="SECONDS")

json = switch("--json", help="Print JSON.")
bedrock = switch("--bedrock", help="The same as --edition bedrock.")
list_file = option(
    "--file",
    "-f",
    type=click.Path(readable=False),
    metavar="FILE",
    help="A list: lines, CSV, TSV, JSON or JSON Lines; - for stdin.",
)
dashboard_port = option(
    "--port", type=PORT, metavar="PORT", default=8765, help="The dashboard's port."
)


def _check_encoding(
    context: click.Context, option: click.Parameter, name: str | None
) -> str | None:
    if name is not None:
        # This is imported late so that a single check does not load the list reader.
        from pingstone.lists.lines import find_encoding

        try:
            find_encoding(name)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return name


encoding = option(
    "--encoding",
    metavar="NAME",
    callback=_check_encoding,
    help="The list's encoding, if it is not UTF-8 and has no byte-order mark.",
)

# The metavar and the help of each field of `Options` and `Limits`, which give the rest.
_SHARED = {
    "timeout": ("SECONDS", "The deadline of each check."),
    "edition": (None, "The edition to look for."),
    "ping": (None, "Measure latency with a ping."),
    "protocol": ("N", "The protocol number to send."),
    "virtual_host": ("HOST", "The host in the handshake."),
    "query": (None, "Add Query's full player list, plugins and map."),
    "query_port": ("PORT", "Query's port, if it is not the game's."),
    "wait": ("SECONDS", "Keep trying this long until it is online."),
    "dns": ("IP[:PORT]", "The name server to ask."),
    "proxy_protocol": ("1|2", "Send a PROXY header first."),
    "socks": ("URL", "A proxy: socks5://[USER:PASSWORD@]HOST[:PORT]."),
    "public_only": (None, "Refuse private and other special addresses."),
    "concurrency": ("N", "Checks in flight; by default, what fits."),
    "per_server": ("N", "Checks in flight to one IP address and port."),
    "rate": ("N", "Checks started each second."),
}
_TYPES = value_types(Options) | value_types(Limits)
_DEFAULTS = asdict(Options()) | asdict(Limits())


def shared(*names: str) -> Callable[[Command], Command]:
    """Add the flags of these options to a command; by default, all those of a list's checks."""

    def add(command: Command) -> Command:
        for name in reversed(names or _TYPES):
            command = _flag_for(name)(command)
        return command

    return add


def _flag_for(name: str) -> Callable[[Command], Command]:
    metavar, help = _SHARED[name]
    value_type, default = _TYPES[name], _DEFAULTS[name]
    word = name.replace("_", "-")
    if value_type is bool:
        spelling = f"--{word}/--no-{word}" if default else f"--{word}"
        return option(spelling, is_flag=True, default=default, help=help)
    choices = get_args(value_type)
    click_type = click.Choice(choices) if choices else value_type
    return option(f"--{word}", type=click_type, default=default, metavar=metavar, help=help)


@contextmanager
def usage_errors() -> Iterator[None]:
    """An option that the library refuses is wrong usage."""
    try:
        yield
    except Error:
        raise
    except ValueError as error:
        name, _, rest = str(error).partition(" ")
        message = f"--{name.replace('_', '-')} {rest}" if name in _SHARED else str(error)
        raise click.UsageError(message) from None


def choose_edition(edition: Chosen, bedrock: bool) -> Chosen:
    """The edition that `--edition` and `--bedrock` ask for together."""
    if bedrock and edition == "java":
        raise click.UsageError("--bedrock and --edition java exclude each other")
    return "bedrock" if bedrock else edition


def options_and_limits(given: dict[str, Any]) -> tuple[Options, Limits]:
    """Validate the values of the `shared` flags, and of `--bedrock`."""
    if given.pop("bedrock", False):
        given["edition"] = choose_edition(given["edition"], bedrock=True)
    limits = {name: given.pop(name, None) for name in Limits.__struct_fields__}
    with usage_errors():
        return Options(**given), Limits(**limits)
