import pytest

from pingstone import Plugin, ProtocolError
from pingstone.protocol import query
from pingstone.protocol.query_reply import decode_stat
from tests.support import wire

# The byte dumps of the Query page of the Minecraft Wiki.
SESSION, TOKEN = bytes.fromhex("00000001"), bytes.fromhex("0091295B")
CHALLENGE = bytes.fromhex("09 00 00 00 01 39 35 31 33 33 30 37 00")
BASIC = bytes.fromhex(
    "00000000 0141204D 696E6563 72616674 20536572 76657200 534D5000 776F726C"
    "64003200 323000DD 63313237 2E302E30 2E3100"
)
FULL = bytes.fromhex(
    "00000000 0173706C 69746E75 6D008000 686F7374 6E616D65 0041204D 696E6563"
    "72616674 20536572 76657200 67616D65 74797065 00534D50 0067616D 655F6964"
    "004D494E 45435241 46540076 65727369 6F6E0042 65746120 312E3920 50726572"
    "656C6561 73652034 00706C75 67696E73 00006D61 7000776F 726C6400 6E756D70"
    "6C617965 72730032 006D6178 706C6179 65727300 32300068 6F737470 6F727400"
    "32353536 3500686F 73746970 00313237 2E302E30 2E310000 01706C61 7965725F"
    "00006261 726E6579 67616C65 00566976 616C6168 656C7669 670000"
)
VALUES = wire.QUERY_VALUES | {"hostname": "A Minecraft Server", "version": "Beta 1.9 Prerelease 4"}
NAMES = ("barneygale", "Vivalahelvig")


def test_the_wikis_bytes_as_a_client():
    assert query.encode_handshake(SESSION) == bytes.fromhex("FE FD 09 00 00 00 01")
    token, padding = query.decode_challenge(CHALLENGE[5:])
    request = bytes.fromhex("FE FD 00 00 00 00 01 00 91 29 5B")
    assert query.encode_stat_request(SESSION, token) == request
    assert query.encode_stat_request(SESSION, token, padding) == request + bytes(4)
    basic, full = decode_stat(BASIC[5:]), decode_stat(FULL[5:])
    for stat in (basic, full):
        assert (stat.motd.plain(), stat.game_type, stat.map) == (
            "A Minecraft Server",
            "SMP",
            "world",
        )
        assert (stat.players.online, stat.players.max) == (2, 20)
        assert (stat.host_ip, stat.host_port, stat.warnings) == ("127.0.0.1", 25565, ())
    assert (full.raw, full.players.names, basic.players.sample) == (VALUES, NAMES, None)


def test_the_wikis_bytes_as_a_server():
    assert query.encode_challenge(SESSION, 9513307) == CHALLENGE
    assert query.encode_basic(VALUES) == BASIC[5:]
    assert query.encode_full(VALUES, NAMES) == FULL[5:]


def test_session_ids_are_masked():
    assert query.session_id(0xFFEEDDCC) == b"\x0f\x0e\x0d\x0c"


@pytest.mark.parametrize(
    ("body", "challenge"),
    [
        (b"-1\0", (b"\xff" * 4, bytes(4))),
        (b"4294967295\0\0\0", (b"\xff" * 4, bytes(4))),
        (b"9513307", (TOKEN, bytes(4))),
        (b"\x9a\0\x01\xff", (b"\x9a\0\x01\xff", bytes(8))),
        (b"7\0\x01\xff", (b"7\0\x01\xff", bytes(8))),
        (b"not a token\0", None),
    ],
)
def test_tokens(body, challenge):
    assert query.decode_challenge(body) == challenge


@pytest.mark.parametrize(
    "motd", ["\0", "\0\0\0a\0\0\0", "a\0b\0c d", "\0map\0", "map", "a\0\1player_\0\0b"]
)
def test_nuls_and_keys_in_the_motd(motd):
    expected = motd.replace("\0", "\ufffd").replace("\1", "\ufffd")
    full = decode_stat(wire.full_stat(hostname=motd))
    basic = decode_stat(motd.encode() + b"\0SMP\0world\x002\x0020\0\0\x64127.0.0.1\0")
    for stat in (full, basic):
        assert (stat.motd.plain(), stat.map, stat.players.max) == (expected, "world", 20)
    assert (basic.host_port, len(full.players.names)) == (25600, 2)


def test_keys_in_any_order_with_extra_ones_and_padding():
    pairs = [("own", "x"), *reversed(wire.QUERY_VALUES.items()), ("tps", ""), ("map", "again")]
    stat = decode_stat(wire.full_stat(pairs).replace(b"splitnum", b"GeyserMC") + bytes(9))
    assert stat.raw == wire.QUERY_VALUES | {"own": "x", "tps": ""}
    assert stat.players.names == ("player_one", "player_two")


def test_each_value_has_its_own_encoding():
    stat = decode_stat(wire.full_stat(hostname="楓", map="X").replace(b"X", b"\xe9"))
    assert (stat.motd.plain(), stat.map) == ("楓", "é")


def test_what_is_missing_is_none():
    stat = decode_stat(b"splitnum\0\x80\0numplayers\0many\0maxplayers\x0020\0\0")
    assert (stat.players.online, stat.players.max, stat.players.sample) == (None, 20, None)
    assert (stat.version, stat.plugins, len(stat.warnings)) == (None, None, 2)
    assert decode_stat(wire.full_stat()[:-4]).players.names == ("player_one",)
    with pytest.raises(ProtocolError):
        decode_stat(b"hello")


@pytest.mark.parametrize(
    ("value", "software", "plugins"),
    [
        ("Velocity: ", "Velocity", []),
        ("Paper on 1.21.4", "Paper on 1.21.4", []),
        (
            "P: A 1.0 (build 7); B dev; C v2: beta",
            "P",
            [("A", "1.0 (build 7)"), ("B", "dev"), ("C", "v2: beta")],
        ),
        ("P: Land Claims", "P", [("Land Claims", None)]),
    ],
)
def test_plugins(value, software, plugins):
    stat = decode_stat(wire.full_stat(plugins=value))
    assert (stat.software, stat.plugins) == (software, tuple(Plugin(*p) for p in plugins))


def test_a_map_whose_name_is_a_number():
    stat = decode_stat(b"a\0b\0SMP\x002024\x003\x008\0\xdd\x63127.0.0.1\0")
    assert (stat.map, stat.players.online, stat.players.max, stat.host_port) == (
        "2024",
        3,
        8,
        25565,
    )


@pytest.mark.parametrize("names", [(), ("map",), ("Ann", "player_one", "Éa")])
@pytest.mark.parametrize(
    ("first", "second"),
    [(bytes(11), bytes(10)), (b"\xff" * 11, b"\xff" * 10), (b"", b""), (bytes(3), b"\1player_\0"),
     (b"A longer proxy\0\x80\0", b"\1players\0\0"), (b"splitnum\0\0\0", b"\2ab\0cdef\0\0"),
     (b"elevenbytes", b" " * 10)],
)  # fmt: skip
def test_a_full_stat_whatever_its_paddings_and_order(first, second, names):
    pairs = [*(wire.QUERY_VALUES | {"plugins": "", "extra": "1"}).items()]
    for turn in range(len(pairs)):
        ordered = pairs[turn:] + pairs[:turn]
        keys = "".join(f"{key}\0{value}\0" for key, value in ordered).encode() + b"\0"
        players = "".join(f"{name}\0" for name in names).encode() + b"\0"
        stat = decode_stat(first + keys + second + players)
        assert (stat.motd.plain(), stat.map, stat.host_ip) == ("Maple Hollow", "world", "127.0.0.1")
        assert (stat.players.online, stat.players.max, stat.players.names) == (2, 20, names)
        assert not stat.warnings


def test_a_basic_stat_whose_texts_are_names_of_keys():
    stat = decode_stat(b"hostname\0SMP\0map\x002\x0020\0\xdd\x63127.0.0.1\0")
    assert (stat.motd.plain(), stat.map, stat.players.sample) == ("hostname", "map", None)
