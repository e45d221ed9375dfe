import errno

import pytest

from pingstone.net import sockets
from tests.support.simulation import FakeLoop


@pytest.fixture
def loop(monkeypatch):
    loop = FakeLoop()
    monkeypatch.setattr(sockets, "open_socket", loop.open_socket)
    monkeypatch.setattr(sockets, "_STILL_CONNECTING", errno.EINPROGRESS)
    monkeypatch.setattr(sockets, "_error_for", lambda code: OSError(code, errno.errorcode[code]))
    yield loop
    assert not loop.sockets, "a socket was left open"
