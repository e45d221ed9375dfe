"""Hands out the ports that tests listen on, so that tests which run side by side never meet.

A port that the system picked is free only on the address that was bound, and only until it is
closed: any other test's socket may take it next. So ours come from below the system's range, and
each of pytest's workers has a share of its own, which it goes through in turn.
"""

import os
import secrets
import socket
from contextlib import suppress
from itertools import cycle, islice

_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
# The gaps leave out the game's own ports, 19132 and 25565, and their neighbours.
_SHARE = [*range(10_000, 19_000), *range(20_000, 25_000), *range(26_000, 32_000)][_WORKER::_WORKERS]
# The random start keeps apart two runs of the tests on one machine.
_candidates = islice(cycle(_SHARE), secrets.randbelow(len(_SHARE)), None)


def unused_port():
    """A port that is free for TCP and UDP and stays free while it changes hands."""
    for port in islice(_candidates, len(_SHARE)):
        with suppress(OSError):
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                with socket.socket(type=kind) as sock:
                    sock.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("all of this worker's ports are in use")
