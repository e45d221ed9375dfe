"""A stand-in for the game, which starts and stops in the order that vanilla does.

It runs in a server's folder, takes its settings from game.json, and appends what happens to
events.log. A player who logs in gets `welcome NAME` and then an echo. It uses nothing of ours.
"""

import json
import os
import queue
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

settings = json.loads(Path("game.json").read_text())
players = set()
console = {"status": "loading", "visitors": 0, "vanished": 0}
last_login = {}
endings = queue.SimpleQueue()


def note(event, file="events.log"):
    with Path(file).open("a", encoding="utf-8") as log:
        log.write(event + "\n")
    if file == "events.log" and settings.get("timeline"):
        note(f"{Path.cwd().name} {event}", settings["timeline"])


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
        online = max(len(players) + console["visitors"] - console["vanished"], 0)
        document["players"] = {"max": 7, "online": online}
    if console["status"] == "uncounted":
        del document["players"]["online"]
    if console["status"] == "garbled":
        return b"<html>"
    return json.dumps(document | settings.get("status", {})).encode()


def bans():
    with suppress(OSError, ValueError):
        return json.loads(Path("banned-ips.json").read_text())
    return []


def refuse(ip):
    if settings.get("bans") and any(ban["ip"] == ip for ban in bans()):
        return b"banned by the game"
    before, last_login[ip] = last_login.get(ip), time.monotonic()
    is_too_soon = before and last_login[ip] - before < settings.get("throttle", 0)
    return b"logging in too fast" if is_too_soon else None


def serve_bedrock(client):
    with suppress(OSError), client:
        if client.recv(4096).startswith(b"GET /v1/join"):
            entry = {"name": "Reef", "protocol": 860, "version": "1.21.124", "level": "Bedrock"}
            body = json.dumps(entry | {"players": console["visitors"], "maxPlayers": 10}).encode()
            head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n"
            client.sendall(head.encode() + body)


def answer_raknet(sock):
    with suppress(OSError):
        while True:
            ping, peer = sock.recvfrom(2048)
            text = f"MCPE;Reef;860;1.21.124;{console['visitors']};10;1;Bedrock;Survival;".encode()
            pong = b"\x1c" + ping[1:9] + bytes(8) + ping[9:25] + len(text).to_bytes(2) + text
            sock.sendto(pong, peer)


def serve(client):
    with suppress(OSError, ValueError), client, client.makefile("rb") as stream:
        header = stream.readline().decode().strip() if settings.get("proxy") else ""
        handshake, request = read_frame(stream), read_frame(stream)
        if handshake[-1] == 1:
            note(console["status"], "polls.log")
            if console["status"] == "loading" and settings.get("hangs_up"):
                return None
            if console["status"] != "silent":
                client.sendall(framed(b"\0" + framed(status())))
                client.sendall(framed(read_frame(stream)))
            return None
        name = request[2 : 2 + request[1]]
        ip = header.split()[2] if header else client.getpeername()[0]
        if refusal := refuse(ip):
            return client.sendall(framed(refusal))
        note(f"{name.decode()} {ip} {handshake.hex()}", "logins.log")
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


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def option(*names):
    words = [word for argument in sys.argv for word in argument.split("=")]
    return next((words[words.index(name) + 1] for name in names if name in words), None)


def accept(listener):
    with suppress(OSError):
        while True:
            in_background(serve_bedrock if settings.get("bedrock") else serve, listener.accept()[0])


def port_in_properties():
    return int(re.search(r"server-port=(\d+)", Path("server.properties").read_text())[1])


def open_world():
    world = Path(option("--universe") or ".", option("--world") or "world")
    world.mkdir(parents=True, exist_ok=True)
    lock = (world / "session.lock").open("ab")
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        os.lockf(lock.fileno(), os.F_TLOCK, 0)
    return lock


def obey_console():
    # Python's own buffer would take lines that are meant for the script, and block its exit.
    for line in map(bytes.decode, os.fdopen(0, "rb", buffering=0, closefd=False)):
        note(f"typed {line.strip()}")
        match line.split():
            case [word] if word in (settings.get("stop_command", "stop"), "an-op-stops-it"):
                return endings.put("stop")
            case ["an-op-restarts-it"]:
                return endings.put("restart")
            case ["ban-ip", ip, *reason]:
                ban = {"ip": ip, "reason": " ".join(reason)}
                Path("banned-ips.json").write_text(json.dumps([*bans(), ban]))
            case ["pardon-ip", ip]:
                Path("banned-ips.json").write_text(json.dumps([b for b in bans() if b["ip"] != ip]))
            case ["crash"]:
                print("java.lang.OutOfMemoryError \x1b[2J", file=sys.stderr, flush=True)
                os._exit(0)
            case ["status", kind]:
                console["status"] = kind
            case ["visitors" | "vanished" as kind, count]:
                console[kind] = int(count)
            case ["say", *words]:
                print("[Server]", *words, flush=True)
    return note("end of input")


def flood():
    wait_while("hold-flood")
    for _ in range(settings["flood"] * 1024):
        os.write(1, b"x" * 1023 + b"\n")
    note("flooded")


def main():
    note(f"started {os.getpid()}")
    if settings.get("first_run"):
        Path("eula.txt").write_text("eula=false\n")
        return print("You need to agree to the EULA")
    lock = open_world() if settings.get("lock", True) else None
    wait_while("hold-before-bind")
    if settings.get("fail"):
        return print("Failed to load the mod")
    port = option("-p", "--port", "--server-port") or settings.get("port") or port_in_properties()
    if settings.get("bedrock") == "raknet":
        listener = socket.socket(type=socket.SOCK_DGRAM)
        listener.bind(("127.0.0.1", int(port)))
        in_background(answer_raknet, listener)
    else:
        listener = socket.create_server(("127.0.0.1", int(port)))
        in_background(accept, listener)
    note("bound")
    side_ports = [socket.socket(type=socket.SOCK_DGRAM) for _ in settings.get("udp", ())]
    for sock, port in zip(side_ports, settings.get("udp", ()), strict=True):
        sock.bind(("127.0.0.1", port))
    wait_while("hold-loading")
    # Like Java's, this handler exists only late in the start.
    signal.signal(signal.SIGTERM, lambda *_: endings.put("signal"))
    console["status"] = "ready"
    print("Done!", flush=True)
    if settings.get("console", True):
        in_background(obey_console)
    if settings.get("flood"):
        in_background(flood)
    while endings.empty():
        time.sleep(0.01)  # A signal that reaches another thread would not end a wait on the queue.
    ending = endings.get()
    if ending == "signal":
        note("signalled")
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)
    listener.close()
    note("saving", "saves.log")
    wait_while("hold-saving")
    note("saved")
    if lock:
        lock.close()
    if ending == "restart":  # As Spigot does it.
        subprocess.Popen(["sh", "./start.sh"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    return os._exit(143 if ending == "signal" else 0)


# No failed test may leave a game behind for long.
watchdog = threading.Timer(settings.get("lifetime", 120), os._exit, [1])
watchdog.daemon = True
watchdog.start()
main()
