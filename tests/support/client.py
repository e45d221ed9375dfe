"""A client that sends exactly the bytes that a test gives it."""

import json
import socket
import struct
import sys
import time
from contextlib import suppress

from tests.support import wire

PING = b"\x09\1\x80\xff\0\1\2\3\4\5"
REQUEST = wire.handshake() + b"\1\0"


def exchange(port, data, pause=None, half_close=False, host="127.0.0.1"):
    """All that the server says until it closes."""
    with socket.create_connection((host, port), 10) as sock:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in [data[i : i + 1] for i in range(len(data))] if pause else [data]:
            sock.sendall(piece)
            time.sleep(pause or 0)
        if half_close:
            sock.shutdown(socket.SHUT_WR)
        return read_all(sock)


def reset(port, data=b""):
    """Connect, send, and reset the connection."""
    with socket.create_connection(("127.0.0.1", port), 10) as sock:
        sock.sendall(data)
        linger = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)


def read_all(sock):
    received = b""
    with suppress(ConnectionResetError):
        while chunk := sock.recv(65_536):
            received += chunk
    return received


def document(reply):
    return json.loads(reply[reply.index(b'{"') : reply.rindex(b"}") + 1])


def join(port, name="player_one", intent=2):
    login = wire.framed(b"\0" + wire.framed(name.encode()) + bytes(16))
    return document(exchange(port, wire.handshake("Play.test", intent=intent) + login))


def udp(port):
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.settimeout(5)
    sock.connect(("127.0.0.1", port))
    return sock


def token(sock, session=b"\1\2\3\4"):
    sock.send(b"\xfe\xfd\x09" + session)
    reply = sock.recv(64)
    assert reply[:5] == b"\x09" + session
    return int(reply[5:-1]).to_bytes(4)
