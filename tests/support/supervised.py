"""A server's folder with the stand-in game, and a player who joins it."""

import json
import os
import signal
import socket
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pingstone
from tests.support import wire
from tests.support.ports import unused_port
from tests.support.servers import eventually

GAME = (sys.executable, "-I", "-S", str(Path(__file__).with_name("stand_in_game.py")))


class ServerFolder:
    """`port` is the one that players use, and `game_port` the one in server.properties."""

    def __init__(self, path, relays):
        self.path = path
        self.relays = relays
        self.game_port = unused_port()
        self.port = unused_port() if relays else self.game_port
        self.address = f"127.0.0.1:{self.port}"
        self.flags = ["--host", "127.0.0.1", "--port", str(self.port)] if relays else []
        self._players = []
        path.mkdir()
        (path / "events.log").touch()
        (path / "polls.log").touch()
        self.set_properties()
        self.set_game()

    def set_properties(self, *lines):
        basics = "server-ip=127.0.0.1", f"server-port={self.game_port}", "online-mode=false"
        (self.path / "server.properties").write_text("\n".join([*basics, *lines, ""]))

    def set_game(self, **settings):
        self.write("game.json", settings)

    def write(self, name, value):
        (self.path / name).write_text(json.dumps(value))

    @contextmanager
    def holding(self, point):
        """Keep the game at `before-bind`, `loading` or `saving`."""
        marker = self.path / f"hold-{point}"
        marker.touch()
        try:
            yield
        finally:
            marker.unlink()

    def events(self, start=""):
        lines = (self.path / "events.log").read_text(encoding="utf-8").splitlines()
        return [line for line in lines if line.startswith(start)]

    def wait_for(self, start, count=1):
        eventually(lambda: len(self.events(start)) >= count)

    def polls(self):
        """The game's state at each request for its status, with `login` wherever one came."""
        return (self.path / "polls.log").read_text().split()

    def wait_for_polls(self, count=6):
        enough = len(self.polls()) + count
        eventually(lambda: len(self.polls()) >= enough)

    def status_when(self, condition):
        """The status, once it declares this condition, or has players and declares none."""

        def matching():
            with suppress(pingstone.Error):
                status = pingstone.status(self.address, ping=False, timeout=2)
                declared = status.raw.get("pingstone", {}).get("condition", "running")
                return declared == condition and status.players.max is not None and status
            return None

        return eventually(matching)

    def join(self, name="player_one", **options):
        self._players.append(Player(self.port, name, **options))
        return self._players[-1]

    def disconnect_players(self):
        for player in self._players:
            player.close()

    def kill_game(self):
        os.kill(int(self.events("started")[-1].split()[1]), getattr(signal, "SIGKILL", 9))


class Player:
    """Logs in, and answers login plugin requests as the game does."""

    def __init__(self, port, name, protocol=769, intent=2, before=b"", after=b""):
        self.sock = socket.create_connection(("127.0.0.1", port), timeout=20)
        self._stream = self.sock.makefile("rb")
        self.name = name
        self.requests = 0
        login = b"\0" + wire.framed(name.encode()) + (bytes(16) if protocol >= 764 else b"")
        handshake = wire.handshake(protocol=protocol, intent=intent)
        self.sock.sendall(before + handshake + wire.framed(login) + after)

    def read_frame(self):
        size = shift = 0
        while byte := self._stream.read(1):
            size |= (byte[0] & 0x7F) << shift
            shift += 7
            if byte[0] < 0x80:
                return self._stream.read(size)
        return b""

    def answer(self, request):
        assert request[0] == 4 and request.endswith(b"\x0epingstone:wait"), request
        self.requests += 1
        self.sock.sendall(wire.framed(b"\2" + request[1:-15] + b"\0"))

    def expect_hold(self):
        self.answer(self.read_frame())
        return self

    def outcome(self):
        """The first frame that is no request, as text."""
        while (frame := self.read_frame()).startswith(b"\4"):
            self.answer(frame)
        return frame.decode(errors="replace")

    def expect_play(self):
        """The game welcomes us, and the first thing that it hears from us is no stray answer."""
        assert self.outcome() == f"welcome {self.name}"
        self.sock.sendall(wire.framed(b"hello"))
        assert self.read_frame() == b"hello"
        return self

    def close(self):
        self._stream.close()
        self.sock.close()
