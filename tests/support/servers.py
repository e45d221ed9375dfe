"""Scripted servers on loopback."""

import socket
import sys
import threading
import time
from contextlib import suppress

from tests.support import wire
from tests.support.ports import unused_port

# Under Wine every system call goes through one process, which many idle threads would swamp.
POLL = 0.1 if sys.platform == "win32" else 0.02


class Peer:
    """One TCP client. Reads raise EOFError once it has hung up, or the server is stopping."""

    def __init__(self, sock, server):
        self.sock, self.server = sock, server

    def some(self, size=4096):
        while not self.server.stopping.is_set():
            with suppress(TimeoutError):
                if data := self.sock.recv(size):
                    return data
                break
        raise EOFError

    def read(self, size):
        data = b""
        while len(data) < size:
            data += self.some(size - len(data))
        return data

    def packet(self):
        size = 0
        for shift in (0, 7):
            byte = self.read(1)[0]
            if shift == 0 and byte == 0xFE:  # a legacy ping
                raise EOFError
            size |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        if (packet_id := self.read(1)) not in (b"\0", b"\1"):  # PROXY, HTTP or TLS
            raise EOFError
        return packet_id + self.read(size - 1)

    def write(self, data, chunk=None, pause=0.001):
        while data and not self.server.stopping.is_set():
            with suppress(TimeoutError):
                data = data[self.sock.send(data[:chunk]) :]
            if chunk:
                self.sleep(pause)

    def sleep(self, seconds):
        self.server.stopping.wait(seconds)

    def idle(self):
        while True:
            self.some()


class Server:
    """One port number for TCP and UDP. Where it has no script it refuses, and keeps the number.

    `tcp(peer)` runs for each connection; `udp(datagram)` gives the datagrams to answer with.
    """

    def __init__(self, tcp=None, udp=None, host="127.0.0.1", port=0):
        self.host, self.stopping = host, threading.Event()
        self.connections, self.datagrams, self._threads = 0, [], []
        self.tcp, self.udp = _bind_both(host, port)
        self.port = self.tcp.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        if tcp:
            self.tcp.listen(1024)
            self._spawn(self._accept, tcp)
        elif sys.platform == "darwin":
            self.tcp.close()  # There, a port that is bound but does not listen is silent.
        if udp:
            self._spawn(self._answer, udp)
        else:
            self.udp.connect((host, self.port))  # it now hears only itself

    def _spawn(self, *call):
        self._threads.append(threading.Thread(target=call[0], args=call[1:], daemon=True))
        self._threads[-1].start()

    def _accept(self, script):
        while not self.stopping.is_set():
            with suppress(TimeoutError, ConnectionError):
                sock = self.tcp.accept()[0]
                self.connections += 1
                self._spawn(self._converse, script, Peer(sock, self))

    def _converse(self, script, peer):
        with suppress(EOFError, OSError):
            peer.sock.settimeout(POLL)
            peer.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(EOFError):
                script(peer)
            peer.sock.shutdown(socket.SHUT_WR)
            peer.idle()  # closing on unread input would reset the connection
        peer.sock.close()

    def _answer(self, script):
        while not self.stopping.is_set():
            with suppress(TimeoutError, ConnectionError):
                datagram, self.sender = self.udp.recvfrom(65_535)
                self.datagrams.append(datagram)
                for reply in script(datagram) or ():
                    self.udp.sendto(reply, self.sender)

    def close(self):
        self.stopping.set()
        for thread in self._threads:
            thread.join()
        self.tcp.close()
        self.udp.close()


def _bind_both(host, port):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    while True:
        tcp, udp = socket.socket(family), socket.socket(family, socket.SOCK_DGRAM)
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, bool(port))
        try:
            tcp.bind((host, port or unused_port()))
            udp.bind(tcp.getsockname())
        except OSError:
            tcp.close()
            udp.close()
            if port:
                raise
        else:
            tcp.settimeout(POLL)
            udp.settimeout(POLL)
            return tcp, udp


def java(reply=None, pong="echo", delay=0, seen=None, **changes):
    def script(peer):
        handshake = peer.packet()
        if seen is not None:
            seen.append(handshake)
        packet = peer.packet()
        if packet == b"\0":
            peer.sleep(delay)
            peer.write(reply or wire.response(**changes))
            packet = peer.packet()
        if pong == "silent":
            peer.idle()
        if len(packet) == 9:
            peer.write(wire.framed(packet if pong == "echo" else b"\1" + bytes(8)))

    return script


def says(data, then_idle=False):
    def script(peer):
        peer.some()
        peer.write(data)
        if then_idle:
            peer.idle()

    return script


silent = Peer.idle
hangs_up = says(b"")


def old_java(text="§1\x0078\x001.6.4\0Maple Old\x003\x0020", knows=None, otherwise=None):
    def script(peer):
        request = peer.some()
        if request[0] == 0xFE and (knows is None or knows(request)):
            peer.write(wire.kick(text))
        elif otherwise == "idle":
            peer.idle()
        elif otherwise:
            peer.write(wire.kick(otherwise))

    return script


def query(stat=None, token=b"4180277\0"):
    def script(datagram):
        if datagram[:3] == b"\xfe\xfd\x09":
            yield datagram[2:7] + token
        elif datagram[:3] == b"\xfe\xfd\x00":
            yield datagram[2:7] + (stat or wire.full_stat())

    return script


def raknet(text=wire.BEDROCK_TEXT):
    return lambda datagram: [wire.pong(text, datagram[1:9])] if datagram[0] == 1 else []


def drops(_datagram):
    return []


def eventually(condition, seconds=20):
    """The condition's first true value."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "it never came about"
        time.sleep(0.03)
    return value
