"""Packets written out by hand, so that tests do not lean on the code that they test."""

import base64
import json
from io import BytesIO

from PIL import Image

UUID = "4566e69f-c907-48ee-8d71-d7ba5aa00d20"
DOCUMENT = {
    "version": {"name": "1.21.4", "protocol": 769},
    "players": {"max": 20, "online": 3},
    "description": {"text": "Maple Hollow"},
}
RAKNET_MAGIC = bytes.fromhex("00ffff00fefefefefdfdfdfd12345678")
BEDROCK_TEXT = "MCPE;Maple Bedrock;766;1.21.50;3;20;42;Valley;Survival;1;19132;19133;"
NETHERNET = {"name": "Maple Nether", "protocol": 900, "version": "1.26.50", "level": "Valley"}
NETHERNET |= {"players": 3, "maxPlayers": 20, "gameType": 1}
QUERY_VALUES = {"hostname": "Maple Hollow", "gametype": "SMP", "game_id": "MINECRAFT"}
QUERY_VALUES |= {"version": "1.21.4", "plugins": "", "map": "world", "numplayers": "2"}
QUERY_VALUES |= {"maxplayers": "20", "hostport": "25565", "hostip": "127.0.0.1"}
HOSTILE = "<script>alert(1)</script>\x1b[31m\x1b]0;x\x07\x9b2J\x7f[/bold]\u202e\ud83c"


def varint(value):
    value %= 2**32
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def framed(data):
    return varint(len(data)) + data


def response(document=DOCUMENT, **changes):
    encoded = document if isinstance(document, bytes) else json.dumps(document | changes).encode()
    return framed(b"\0" + framed(encoded))


def handshake(host="localhost", protocol=769, intent=1):
    return framed(b"\0" + varint(protocol) + framed(host.encode()) + b"\x63\xdd" + varint(intent))


def kick(text):
    encoded = text.encode("utf-16-be", "surrogatepass")
    return b"\xff" + (len(encoded) // 2).to_bytes(2) + encoded


def full_stat(pairs=None, names=("player_one", "player_two"), **changes):
    pairs = pairs or (QUERY_VALUES | changes).items()
    fields = "".join(f"{key}\0{value}\0" for key, value in pairs)
    text = fields + "\0\1player_\0\0" + "".join(f"{name}\0" for name in names) + "\0"
    return b"splitnum\0\x80\0" + text.encode(errors="surrogatepass")


def pong(text=BEDROCK_TEXT, echo=bytes(8)):
    encoded = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
    return b"\x1c" + echo + bytes(8) + RAKNET_MAGIC + len(encoded).to_bytes(2) + encoded


def http(body=NETHERNET, status="200 OK", headers=""):
    encoded = body if isinstance(body, bytes) else json.dumps(body).encode()
    return (
        f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(encoded)}\r\n\r\n".encode() + encoded
    )


def image(size=(64, 64), format="PNG", color="green"):
    Image.new("RGB", size, color).save(file := BytesIO(), format)
    return file.getvalue()


def data_uri(png):
    return "data:image/png;base64," + base64.b64encode(png).decode()


def is_harmless(text):
    """Nothing in it that a terminal would obey, or that cannot be encoded."""
    return not any(c in text for c in "\x1b\x07\x9b\x7f\u202e\ud83c")
