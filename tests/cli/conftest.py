import signal

import pytest
from click.testing import CliRunner

from pingstone.cli import pingstone


@pytest.fixture
def run():
    """Runs the command in this process, which costs far less than starting another."""

    def run(*words):
        return CliRunner().invoke(pingstone, [*map(str, words)], catch_exceptions=False)

    handler = signal.getsignal(signal.SIGINT)
    yield run
    signal.signal(signal.SIGINT, handler)
