"""`delayed_link.py SECONDS`: joins the devices `near` and `far`, and delays each packet.

This stands in for netem, which not every kernel has.
"""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress

TUNSETIFF, TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


def open_device(name):
    fd = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(fd, TUNSETIFF, struct.pack("16sH22x", name, TUN_WITHOUT_HEADER))
    return fd


delay, on_the_way = float(sys.argv[1]), deque()
near, far = open_device(b"near"), open_device(b"far")
print("ready", flush=True)
while True:
    wait = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
    for source in select.select([near, far], [], [], wait)[0]:
        due, target = time.monotonic() + delay, far if source == near else near
        with suppress(BlockingIOError):
            while True:
                on_the_way.append((due, target, os.read(source, 2048)))
    now = time.monotonic()
    while on_the_way and on_the_way[0][0] <= now:
        _, target, packet = on_the_way.popleft()
        with suppress(OSError):  # The other device may not be up yet.
            os.write(target, packet)
