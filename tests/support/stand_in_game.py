"""A stand-in for the game, which starts and stops in the order that vanilla does.

It runs in a server's folder, takes its settings from game.json, and appends what happens to
events.log. A player who logs in gets `welcome NAME` and then an echo. It uses nothing of ours.
"""

import json
import os
import re
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

settings = json.loads(Path("game.json").read_text())
players = set()
console = {"status": "loading", "visitors": 0}


def note(event, file="events.log"):
    with Path(file).open("a", encoding="utf-8") as log:
        log.write(event + "\n")


def wait_while(name):
    """A test holds the game at this point for as long as it keeps a file of this name."""
    while Path(name).exists():
        time.sleep(0.01)


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def framed(data):
    return varint(len(data)) + data


def read_frame(stream):
    size = shift = 0
    while True:
        (byte,) = stream.read(1)
        size |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return stream.read(size)


def status():
    document = {"description": "Maple Hollow\nSeason two"}
    if console["status"] != "loading":
        document["version"] = {"name": "1.21.4", "protocol": 769}
        document["players"] = {"max": 7, "online": len(players) + console["visitors"]}
    if console["status"] == "uncounted":
        del document["players"]["online"]
    if console["status"] == "garbled":
        return b"<html>"
    return json.dumps(document | settings.get("status", {})).encode()


def serve(client):
    with suppress(OSError, ValueError), client, client.makefile("rb") as stream:
        header = stream.readline().decode().strip() if settings.get("proxy") else ""
        handshake, request = read_frame(stream), read_frame(stream)
        if handshake[-1] == 1:
            note(console["status"], "polls.log")
            if console["status"] != "silent":
                client.sendall(framed(b"\0" + framed(status())))
                client.sendall(framed(read_frame(stream)))
            return
        name = request[2 : 2 + request[1]]
        players.add(client)
        note("login", "polls.log")
        note(f"login {name.decode()} {header}".strip())
        try:
            client.sendall(framed(b"welcome " + name))
            while data := stream.read1(65536):
                client.sendall(data)
            client.sendall(framed(b"goodbye"))
        finally:
            players.discard(client)


def accept(listener):
    with suppress(OSError):
        while True:
            threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()


def port_in_properties():
    return int(re.search(r"server-port=(\d+)", Path("server.properties").read_text())[1])


def open_world():
    Path("world").mkdir(exist_ok=True)
    lock = Path("world/session.lock").open("ab")  # noqa: SIM115
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        os.lockf(lock.fileno(), os.F_TLOCK, 0)
    return lock


def obey_console():
    for line in sys.stdin:
        note(f"typed {line.strip()}")
        match line.split():
            case [word] if word == settings.get("stop_command", "stop"):
                return
            case ["an-op-stops-it"]:
                return
            case ["crash"]:
                print("java.lang.OutOfMemoryError \x1b[2J", file=sys.stderr, flush=True)
                os._exit(0)
            case ["status", kind]:
                console["status"] = kind
            case ["visitors", count]:
                console["visitors"] = int(count)
            case ["say", *words]:
                print("[Server]", *words, flush=True)
    note("end of input")
    time.sleep(60)


def main():
    note(f"started {os.getpid()}")
    if settings.get("first_run"):
        Path("eula.txt").write_text("eula=false\n")
        return print("You need to agree to the EULA")
    lock = open_world() if settings.get("lock", True) else None
    wait_while("hold-before-bind")
    if settings.get("fail"):
        return print("Failed to load the mod")
    listener = socket.create_server(("127.0.0.1", settings.get("port") or port_in_properties()))
    threading.Thread(target=accept, args=[listener], daemon=True).start()
    note("bound")
    side_ports = [socket.socket(type=socket.SOCK_DGRAM) for _ in settings.get("udp", ())]
    for sock, port in zip(side_ports, settings.get("udp", ()), strict=True):
        sock.bind(("127.0.0.1", port))
    wait_while("hold-loading")
    console["status"] = "ready"
    print("Done!", flush=True)
    obey_console()
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)
    listener.close()
    wait_while("hold-saving")
    note("saved")
    return lock and lock.close()


# No failed test may leave a game behind for long.
watchdog = threading.Timer(120, os._exit, [1])
watchdog.daemon = True
watchdog.start()
main()
