import pytest

from pingstone.net import sockets
from tests.support.simulation import FakeLoop


@pytest.fixture
def loop(monkeypatch):
    loop = FakeLoop()
    monkeypatch.setattr(sockets, "open_socket", loop.open_socket)
    yield loop
    assert not loop.sockets, "a socket was left open"
