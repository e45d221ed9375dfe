"""A Bedrock client's first packets, written out by hand."""

from tests.support.wire import RAKNET_MAGIC as MAGIC

GUID = b"clientid"
SERVER_ADDRESS = b"\4\x80\xff\xff\xfe\x4a\xbc"
PING = b"\1timetime" + MAGIC + GUID
REQUEST_1 = (b"\5" + MAGIC + b"\x0b").ljust(1464, b"\0")
SDP = b"v=0\r\no=- 1 2 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\n"
LIST_REQUEST = b"GET /v1/join HTTP/1.1\r\nHost: Play.test:19132\r\n\r\n"


def request_2(cookie=None):
    proof = b"" if cookie is None else cookie + b"\0"
    return b"\7" + MAGIC + proof + SERVER_ADDRESS + b"\5\x78" + GUID


def frame_set(packet):
    """One reliable frame, with message number 0."""
    return b"\x84\0\0\0\x40" + (8 * len(packet)).to_bytes(2) + bytes(3) + packet


def cookie(sock):
    sock.send(REQUEST_1)
    reply = sock.recv(2048)
    assert (reply[:17], reply[25], len(reply)) == (b"\6" + MAGIC, 1, 32)
    return reply[26:30]


def offer(body=SDP, path="/v1/join/12345", content_type="application/sdp"):
    head = f"POST {path} HTTP/1.1\r\nHost: play.test\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
