"""What a responder reads: Bedrock's requests, the start of a login, and a server's own files."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from pingstone.protocol.bedrock import MAGIC
from pingstone.protocol.framing import MalformedError
from pingstone.protocol.handshake_host import connection_id, virtual_host
from pingstone.protocol.login import decode_login_start, decode_old_login
from pingstone.protocol.nethernet_requests import NetherNetParser, Offer
from pingstone.protocol.raknet import ProvenJoin, RakNetServer, UnprovenJoin
from pingstone.protocol.tokens import Tokens
from pingstone.responder.admission import Rules, judge
from pingstone.responder.joins import JoinAttempt
from pingstone.responder.properties import parse_properties
from pingstone.responder.replies import encode_disconnect
from pingstone.responder.request import Request
from pingstone.responder.user_lists import parse_user_list

PEER = "192.0.2.1", 4000
PLAYER_ID = UUID("4566e69f-c907-48ee-8d71-d7ba5aa00d20")
NOW = datetime(2026, 1, 1, tzinfo=UTC)
TOKENS = Tokens(b"secret")
COOKIE = TOKENS.issue(PEER, 0).to_bytes(4)
RAKNET = RakNetServer(1, TOKENS)
PROPERTIES = parse_properties(b"white-list=true")


def raknet_request(data):
    event = RAKNET.read(data, PEER, 0)
    if isinstance(event, UnprovenJoin):
        assert len(event.reply) <= 2 * len(data)  # A forger gains little by aiming it at someone.
    if isinstance(event, ProvenJoin):
        # The fuzzer sees our comparisons, so it can learn any cookie. A join must carry its own.
        assert any(TOKENS.accepts(data[start : start + 4], PEER, 0) for start in range(len(data)))


def nethernet_request(data):
    for cut in (len(data), len(data) // 2):
        parser = NetherNetParser()
        # An empty piece would mean the end of the input, and a connection never passes one on.
        events = map(parser.feed, filter(None, (data[:cut], data[cut:])))
        if isinstance(next(filter(None, events), None), Offer):
            assert data.startswith(b"POST /v1/join/") and b"application/sdp" in data.lower()


def login_start(data):
    for protocol in (47, 759, 760, 761, 764):
        login = decode_login_start(data, protocol)
        assert login.name is None or 0 < len(login.name) <= 16
    with suppress(MalformedError):
        decode_old_login(b"\2" + data)
    host = data.decode(errors="replace")
    assert not set(virtual_host(host)) & set("\0\\?@")
    connection_id(host)


def user_lists(data):
    try:
        users = parse_user_list(data)
    except ValueError:
        return
    rules = Rules(PROPERTIES, users, users, users, users)
    for edition in ("java", "bedrock"):
        request = Request(via="join", peer=PEER, player="player_one", edition=edition)
        refusal = judge(JoinAttempt(request, player_id=PLAYER_ID), rules, NOW)
        if refusal is not None:
            encode_disconnect(refusal, old_client=False)


def server_properties(data):
    with suppress(ValueError):
        assert 0 <= parse_properties(data).port <= 0xFFFF


BAN = {"uuid": str(PLAYER_ID), "name": "player_one", "ip": PEER[0], "reason": "§cNo"}
BAN |= {"expires": "2027-01-31 18:00:00 +0100", "bypassesPlayerLimit": True}
ADDRESS = b"\4\x80\xff\xff\xfe\x4a\xbc"
POST = b"POST /v1/join/1 HTTP/1.1\r\nHost: a:1\r\nContent-Type: application/sdp\r\n"

TARGETS = {
    target.__name__: target
    for target in (raknet_request, nethernet_request, login_start, user_lists, server_properties)
}
SEEDS = {
    "raknet_request": [
        b"\1" + bytes(8) + MAGIC + bytes(8),
        b"\5" + MAGIC + b"\x0b" + bytes(400),
        b"\7" + MAGIC + COOKIE + b"\0" + ADDRESS + bytes(10),
        b"\7" + MAGIC + ADDRESS + bytes(10),
        b"\x84\0\0\0\x40\0\x90\0\0\0\x09" + bytes(17),
        b"\x84\1\0\0\0\0\xc0\x13" + ADDRESS + bytes(12) + COOKIE,
    ],
    "nethernet_request": [
        b"GET /v1/join HTTP/1.1\r\nHost: [::1]:19132\r\n\r\n",
        POST + b"Content-Length: 5\r\n\r\nv=0\r\n",
        POST + b"Transfer-Encoding: chunked\r\n\r\n3\r\nv=0\r\n0\r\n\r\n",
    ],
    "login_start": [
        b"\0\x0aplayer_one" + PLAYER_ID.bytes,
        b"\0\1a\1" + bytes(8) + b"\2ke\3sig\1" + PLAYER_ID.bytes,
        b"\x4e\0\1\0a",
        b"id@play.test.?_id=a%20b\0FORGE",
    ],
    "user_lists": [json.dumps([BAN]).encode(), json.dumps([BAN, None]).encode("utf-16")],
    "server_properties": [b"#c\nmotd=\\u00a7a\xe9\\\n b\nserver-port = 1\nwhite-list:true\n"],
}
