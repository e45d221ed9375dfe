import socket
from contextlib import ExitStack, closing

from pingstone.net.pollers import READ, WRITE, PortablePoller


def test_sockets_are_watched_in_every_group():
    with closing(PortablePoller(group_size=4)) as poller, ExitStack() as stack:
        pairs = [[*map(stack.enter_context, socket.socketpair())] for _ in range(10)]
        for ours, _ in pairs:
            poller.register(ours.fileno(), READ)
        assert poller.poll(0) == []
        for ours, theirs in pairs:
            theirs.send(b"!")
            while not (ready := poller.poll(10)):
                pass
            assert ready == [(ours.fileno(), READ)]
            ours.recv(1)
        last = pairs[-1][0].fileno()
        poller.modify(last, WRITE)
        assert poller.poll(10) == [(last, WRITE)]
        poller.unregister(last)
        assert poller.poll(0) == []
