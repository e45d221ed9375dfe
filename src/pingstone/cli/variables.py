"""Lets each flag of a long-running command come from a variable, as containers prefer."""

import os
import re

import click

_EPILOG = (
    "Each flag can also come from a variable: --some-flag from PINGSTONE_SOME_FLAG. "
    "For a flag that can be repeated, put spaces between the values."
)
# Kubernetes, and Docker's links, set PINGSTONE_PORT=tcp://IP:PORT for a service named pingstone.
_SERVICE_LINK = re.compile(r"(?:tcp|udp|sctp)://")


def read_flags_from_variables(command: click.Command) -> None:
    """Give every option of `command` its variable. A flag on the command line still wins."""
    command.epilog = command.epilog or _EPILOG
    for option in command.params:
        if isinstance(option, click.Option):
            _give_variable(option)


def _give_variable(option: click.Option) -> None:
    name = _variable_name(max(option.opts, key=len))
    option.envvar = name if _is_given(name) else None
    # With this, the message for a bad value names the variable that it came from.
    option.show_envvar = _is_given(name)


def _variable_name(flag: str) -> str:
    return "PINGSTONE_" + flag.removeprefix("--").upper().replace("-", "_")


def _is_given(variable: str) -> bool:
    value = os.environ.get(variable, "")
    return bool(value) and not _SERVICE_LINK.match(value)
