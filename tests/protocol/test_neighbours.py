"""Legacy pings, Bedrock, LAN announcements and the PROXY header."""

import json

import pytest

from pingstone import Players, ProtocolError
from pingstone.protocol import bedrock, lan, legacy, proxy_header
from pingstone.protocol.framing import MalformedError
from tests.support import wire


@pytest.mark.parametrize(
    ("text", "motd", "players", "protocol"),
    [
        ("§1\x0078\x001.6.4\0§aHi\x003\x0020", "Hi", Players(3, 20), 78),
        ("§1\x0078\x001.6.4\0a\0b\x003\x0020\0\0", "a\ufffdb", Players(3, 20), 78),
        ("§1\0x\x001.6.4\0Hi\0???\0", "Hi", Players(), None),
        ("§1Blue §2Green§3§20", "Blue Green", Players(3, 20), None),
        ("\ud83c§0§-1", "\ufffd", Players(0, -1), None),
    ],
)
def test_legacy_replies(text, motd, players, protocol):
    status = legacy.decode_reply(wire.kick(text))
    assert (status.motd.plain(), status.players, status.protocol) == (motd, players, protocol)


def test_half_of_a_number_is_not_reported():
    for text in ("§1\x0078\x001.6.4\0Hi\x003\x00200", "Hi§3§200"):
        assert legacy.decode_reply(wire.kick(text)[:-2]).players == Players(3, None)


def test_the_1_6_request():
    channel, host = "MC|PingHost".encode("utf-16-be"), "ab".encode("utf-16-be")
    expected = b"\xfe\1\xfa\0\x0b" + channel + b"\0\x0b\x4e\0\2" + host + b"\0\0\x63\xdd"
    assert legacy.encode_request_1_6("ab", 25565) == expected


@pytest.mark.parametrize(
    ("text", "motd", "level", "players"),
    [
        ("MCPE;a;1;2;3;4;766;1.21.50;3;20;42;V;Survival", "a;1;2;3;4", "V", Players(3, 20)),
        ("MCPE;a;766;1.21.50;3;20;42;V; W;Creative;1;", "a", "V; W", Players(3, 20)),
        ("MCPE;a;766;;3;20;42;;", "a", None, Players(3, 20)),
        ("MCPE;a;766;1.21.50;;lots;42;V\0\0", "a", "V", Players()),
        (b"MCPE;a\xe2\x98;766;1.21.50;3;20", "a\ufffd", None, Players(3, 20)),
        ("MCPE;a", "a", None, Players()),
    ],
)
def test_pongs(text, motd, level, players):
    status = bedrock.decode_pong(wire.pong(text))
    assert (status.motd.plain(), status.map, status.players) == (motd, level, players)


def test_nethernet_is_as_forgiving_as_status():
    status = bedrock.decode_nethernet(b'{name:"a\nb",players:"3",maxPlayers:null,gameType:9,}')
    assert (status.motd.plain(), status.players, status.game_type) == ("a\nb", Players(3), None)
    with pytest.raises(ProtocolError):
        bedrock.decode_nethernet(json.dumps({"name": "some API", "version": "2"}).encode())


def test_lan_announcements():
    motd, port = lan.decode_announcement("[MOTD]§aé[/MOTD][AD]4321[/AD]".encode())
    assert (motd.plain(), port) == ("é", 4321)
    for ignored in (b"[MOTD]a[/MOTD][/MOTD][AD]1[/AD]", b"[MOTD]a[/MOTD][AD]70000[/AD]", b""):
        assert lan.decode_announcement(ignored) is None


def test_proxy_headers():
    ends = ("192.0.2.1", 4000), ("192.0.2.2", 25565)
    v2 = bytes.fromhex("0D0A0D0A000D0A515549540A 21 11 000C C0000201 C0000202 0FA0 63DD")
    assert proxy_header.encode_header(1, ends) == b"PROXY TCP4 192.0.2.1 192.0.2.2 4000 25565\r\n"
    assert proxy_header.encode_header(2, ends) == v2
    with_tlv = v2[:15] + b"\x10" + v2[16:] + b"\4\0\1\0"
    assert proxy_header.decode_header(with_tlv + b"more") == (ends[0], 32)
    for bad in (
        b"PROXY TCP4 nonsense 1 2 3\r\n",
        b"PROXY " + b"x" * 200,
        v2[:14] + b"\xff\xff",
        b"\x10",
    ):
        with pytest.raises(MalformedError) as caught:
            proxy_header.decode_header(bad)
        assert caught.type is MalformedError


def test_a_wrong_length_never_gives_a_wrong_count():
    text = "MCPE;§aMaple;766;1.21.50;3;20"
    header, encoded = wire.pong()[:33], text.encode()
    for size, body, maximum in (
        (len(text), encoded, 20),
        (0, encoded, 20),
        (30, encoded[:-1], None),
        (30, encoded + b"77", 20),
    ):
        assert bedrock.decode_pong(header + size.to_bytes(2) + body).players == Players(3, maximum)
    kick = wire.kick("🍁§3§20")
    assert legacy.decode_reply(b"\xff\0\6" + kick[3:]).players == Players(3, 20)


def test_ipv4_clients_of_a_dual_stack_proxy_are_ipv4():
    for version in (1, 2):
        header = proxy_header.encode_header(version, (("::ffff:192.0.2.1", 1), ("::1", 2)))
        assert proxy_header.decode_header(header)[0] == ("192.0.2.1", 1)
