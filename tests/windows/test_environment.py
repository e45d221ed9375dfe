import selectors
import socket
import sys
from contextlib import ExitStack

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="for `make windows`")


def test_select_takes_512_sockets_and_no_more():
    with ExitStack() as stack, selectors.DefaultSelector() as selector:

        def watch_another():
            sock = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            selector.register(sock, selectors.EVENT_READ)

        for _ in range(512):
            watch_another()
        assert selector.select(0) == []
        watch_another()
        with pytest.raises(ValueError, match="too many"):
            selector.select(0)
