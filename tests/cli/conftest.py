import signal

import pytest

from pingstone.cli import pingstone
from tests.support.command import Runner


@pytest.fixture
def run():
    def run(*words):
        return Runner().invoke(pingstone, [*map(str, words)], catch_exceptions=False)

    handler = signal.getsignal(signal.SIGINT)
    yield run
    signal.signal(signal.SIGINT, handler)
