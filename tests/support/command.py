"""Runs the command in this process, which costs far less than starting another."""

import sys
from contextlib import contextmanager
from importlib.metadata import version

from click.testing import CliRunner

IS_OLD_CLICK = version("click").startswith("8.1.")


class Runner(CliRunner):
    """Before 8.2.1, click's runner mixes the two streams, or leaves standard error unflushed."""

    mix_stderr = property(lambda self: False, lambda self, value: None)

    @contextmanager
    def isolation(self, *arguments, **options):
        with super().isolation(*arguments, **options) as streams:
            sys.stderr.reconfigure(write_through=True)
            yield streams
