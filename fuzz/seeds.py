"""Well-formed inputs for each target, from which the fuzzer and the property tests start."""

import json

from tests.support import wire

_MOTD = [
    {"translate": "%s %1$s%%", "with": [{"text": "§la", "color": "#123456"}], "bold": True},
    "b",
]
_SAMPLE = {"online": 1, "max": "2", "sample": [{"name": "a", "id": wire.UUID}]}
_DOCUMENT = wire.DOCUMENT | {"description": _MOTD, "players": _SAMPLE}
_DOCUMENT |= {"favicon": wire.data_uri(wire.image((1, 1))), "forgeData": {"mods": [{"modId": "a"}]}}
_KICK = wire.kick("§1\x0078\x001.6.4\0Hi\x003\x0020")
_PING = b"\x09\1" + bytes(8)

SEEDS = {
    "java_stream": [
        wire.response() + _PING,
        _KICK,
        wire.framed(b"\x40" + wire.framed(b'{"text":"a"}')),
    ],
    "status_json": [
        json.dumps(_DOCUMENT).encode(),
        wire.response()[3:],
        b"{a='\\ud83c';/**/b:[1,],}",
    ],
    "text": [json.dumps(_MOTD).encode(), "§x§f§f§8§8§0§0a§r§kb".encode()],
    "packed_mods": [b"\1\0\2\2\1a\0011\4main\0011\1\1\1b\0"],
    "query_stat": [
        wire.full_stat(plugins="P: a 1; b")[11:],
        b"a\0SMP\0w\x002\x0020\0\xddc::1\0",
        b"-12\0",
    ],
    "legacy_reply": [_KICK, wire.kick("Hi§3§20")],
    "raknet_pong": [wire.BEDROCK_TEXT.encode()],
    "nethernet": [wire.http(), json.dumps(wire.NETHERNET).encode()],
    "socks": [b"\5\2\1\0\5\0\0\1" + bytes(6), b"\5\0\5\0\0\3\1a\0\0"],
    "announcement": [b"[MOTD]a[/MOTD][AD]1[/AD]"],
    "client_request": [
        wire.handshake() + b"\1\0" + _PING,
        b"PROXY TCP4 1.1.1.1 2.2.2.2 1 2\r\n\xfe\1\xfa" + bytes(40),
        b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12) + wire.handshake(intent=2) + b"\3\0\1a",
    ],
    "address": [b"[fe80::1%lo]:25565", "bücher.test:1".encode(), "id@１.0.0.1 ：1?a=%20".encode()],
    "condition": [b"Offline\0Server is down - join to wake it", "1.7+\0状态: 维护中?".encode()],
    "server_list": [
        b'Title\nHost;Port;Name\n"a.test";1;x\n',
        b'[{"ip":"a","type":"PE"},\n"b"]',
        b"a.test # c\n",
        'Server,IP,timeout,muted,color,x\nA,a.test,"2,5",x,#fff,1'.encode("utf-16"),
        b'{"address":"a","via":null,"data":{"a":1}}\n{"host":"a","ip":"b.c","query_port":1e3}',
    ],
}
