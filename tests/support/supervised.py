"""A server's folder with the stand-in game, and a player who joins it."""

import json
import os
import shlex
import signal
import socket
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pingstone
from pingstone.apps.supervisor.config import Pace
from tests.support import wire
from tests.support.ports import unused_port
from tests.support.servers import eventually

GAME = (sys.executable, "-I", "-S", str(Path(__file__).with_name("stand_in_game.py")))


def quick_pace(**waits):
    """Short waits, apart from those that would end a test's game or player on a busy machine."""
    polls = {"process_poll": 0.02, "quick_poll": 0.03, "loading_poll": 0.05, "slow_poll": 0.1}
    return Pace(**{"tick": 0.05, "first_back_off": 0.1, "keep_alive": 0.05} | polls | waits)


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
        for name in ("events", "polls", "logins", "saves"):
            (path / f"{name}.log").touch()
        self.host = None
        """The name by which players reach it, if it shares its port."""
        self.set_properties()
        self.set_game()

    def set_properties(self, *lines):
        basics = "server-ip=127.0.0.1", f"server-port={self.game_port}", "online-mode=false"
        (self.path / "server.properties").write_text("\n".join([*basics, *lines, ""]))

    def set_game(self, **settings):
        self.write("game.json", settings)

    def write(self, name, value):
        (self.path / name).write_text(json.dumps(value))

    def script(self, text):
        """Write start.sh, in which GAME stands for the game's command. Gives its own command."""
        (self.path / "start.sh").write_text("#!/bin/sh\n" + text.replace("GAME", shlex.join(GAME)))
        (self.path / "start.sh").chmod(0o755)
        return ("./start.sh",)

    def logins(self):
        """For each name, the address that the game saw and the handshake that it got."""
        lines = map(str.split, (self.path / "logins.log").read_text().splitlines())
        return {name: (ip, bytes.fromhex(handshake)) for name, ip, handshake in lines}

    def wait_until_saving(self, count=1):
        eventually(lambda: (self.path / "saves.log").read_text().count("saving") >= count)

    def steps(self):
        """The first word of each event."""
        return [event.split()[0] for event in self.events()]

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

    def status_when(self, condition, bedrock=False):
        """The status, once it declares this condition, or has players and declares none."""

        def matching():
            with suppress(pingstone.Error):
                options = {"bedrock": True} if bedrock else {"virtual_host": self.host}
                status = pingstone.status(self.address, ping=False, timeout=2, **options)
                return status.condition == condition and status.players.max is not None and status
            return None

        return eventually(matching)

    def join(self, name="player_one", **options):
        self._players.append(Player(self.port, name, **{"host": self.host} | options))
        return self._players[-1]

    def join_from_bedrock(self, transport):
        kind = socket.SOCK_DGRAM if transport == "raknet" else socket.SOCK_STREAM
        with socket.socket(type=kind) as client:
            client.settimeout(20)
            client.connect(("127.0.0.1", self.port))
            if transport == "raknet":
                client.send((b"\5" + wire.RAKNET_MAGIC + b"\x0b").ljust(1400, b"\0"))
                cookie = client.recv(2000)[26:30]
                address = b"\4\x80\xff\xff\xfe" + self.port.to_bytes(2)
                client.send(
                    b"\7" + wire.RAKNET_MAGIC + cookie + b"\0" + address + b"\5x" + bytes(8)
                )
            else:
                headers = "Host: x\r\nContent-Type: application/sdp\r\nContent-Length: 5"
                client.sendall(f"POST /v1/join/1 HTTP/1.1\r\n{headers}\r\n\r\nv=0\r\n".encode())
            assert client.recv(2000)

    def disconnect_players(self):
        for player in self._players:
            player.close()
        self._players.clear()

    def kill_game(self):
        os.kill(int(self.events("started")[-1].split()[1]), getattr(signal, "SIGKILL", 9))


def type_line(supervisor, line):
    supervisor.process.stdin.write(line + b"\r\n")
    supervisor.process.stdin.flush()


def kill(supervisor):
    supervisor.process.kill()
    supervisor.process.wait()


class ServersFile:
    """A file for `--config`. Change `top` and `tables`, and then `save` it."""

    def __init__(self, directory, **top):
        self.path = directory / "servers.toml"
        self.port = unused_port()
        self.top = {"host": "127.0.0.1", "port": self.port} | top
        self.tables = {}
        self.folders = []

    def folder(self, name):
        folder = ServerFolder(self.path.with_name(name), relays=True)
        folder.port, folder.address, folder.host = (
            self.port,
            f"127.0.0.1:{self.port}",
            f"{name}.test",
        )
        self.folders.append(folder)
        return folder

    def add(self, name, **keys):
        """A game that the supervisor runs."""
        folder = self.folder(name)
        self.tables[name] = {"hosts": [folder.host], "directory": name, "command": GAME} | keys
        return folder

    def add_external(self, name, **keys):
        """A game that two commands start and stop. Like a panel's API, neither waits for it."""
        folder = self.folder(name)
        self.tables[name] = {
            "hosts": [folder.host],
            "address": f"127.0.0.1:{folder.game_port}",
            "start": f"cd {name}; {shlex.join(GAME)} >/dev/null 2>&1 &",
            "stop": f"kill $(grep started {name}/events.log | tail -n 1 | cut -d ' ' -f 2)",
        } | keys
        return folder

    def save(self):
        def lines(keys):
            return [f"{key} = {json.dumps(value)}" for key, value in keys.items()]

        text = lines(self.top)
        for name, keys in self.tables.items():
            text += [f"[servers.{name}]", *lines(keys)]
        self.path.write_text("\n".join([*text, ""]))


class Player:
    """Logs in, and answers login plugin requests as the game does."""

    def __init__(
        self, port, name, protocol=769, intent=2, before=b"", after=b"", host=None, source=""
    ):
        self.sock = socket.create_connection(("127.0.0.1", port), 20, (source, 0))
        self._stream = self.sock.makefile("rb")
        self.name = name
        self.requests = 0
        login = b"\0" + wire.framed(name.encode()) + (bytes(16) if protocol >= 764 else b"")
        self.handshake = handshake = wire.handshake(
            host=host or "localhost", protocol=protocol, intent=intent
        )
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
