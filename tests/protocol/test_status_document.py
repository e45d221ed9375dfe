import json

import pytest

from pingstone import Mod, Player, Players, ProtocolError, RejectedError
from pingstone.protocol.document import decode_status
from tests.support import wire

PNG = wire.image()
URI = wire.data_uri(PNG)


def decode(document=wire.DOCUMENT, **changes):
    encoded = document if isinstance(document, bytes) else json.dumps(document | changes).encode()
    return decode_status(wire.framed(encoded))


def test_every_field():
    sample = [{"name": "player_one", "id": wire.UUID}]
    players = {"online": 1, "max": 5, "sample": sample}
    status = decode(players=players, favicon=URI, enforcesSecureChat=True, isModded=True)
    assert status.players == Players(1, 5, (Player("player_one", wire.UUID),))
    assert (status.version, status.protocol, status.icon) == ("1.21.4", 769, PNG)
    assert status.enforces_secure_chat is status.raw["isModded"] is True
    assert status.warnings == ()


def test_every_field_is_optional():
    status = decode({})
    assert (status.motd.plain(), status.players, status.version) == ("", Players(), None)
    assert (status.enforces_secure_chat, status.warnings) == (False, ())


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ("7", 7),
        (" -1 ", -1),
        (2**31, None),
        (10**30, None),
        (True, None),
        (1.5, None),
        ("x", None),
        ([], None),
    ],
)
def test_a_bad_count_costs_that_count(sent, read):
    status = decode(players={"online": sent, "max": 20.0})
    assert (status.players.online, status.players.max) == (read, 20)
    assert len(status.warnings) == 1


@pytest.mark.parametrize(
    "key", ["version", "players", "favicon", "enforcesSecureChat", "forgeData", "modinfo"]
)
@pytest.mark.parametrize("junk", [7, "junk", [1]])
def test_a_field_of_the_wrong_type_is_a_warning(key, junk):
    status = decode(**{key: junk})
    assert status.motd.plain() == "Maple Hollow" and status.warnings


def test_malformed_sample_entries_are_skipped():
    sample = [None, "bare", {"id": wire.UUID}, {"name": "a", "id": 5}]
    assert decode(players={"sample": sample}).players.sample == (Player("bare"), Player("a"))


@pytest.mark.parametrize(
    "encoded",
    [
        b'\xef\xbb\xbf{"description":"a/b","players":{"online":3}}',
        b'{"description":"a/b","players":{"online":3,},}\0\0junk',
        b"{description:'a\\/b'; /* c */ players = {online => 3} // d\n}",
        b'{"description":"a/b","players":{"online":3,"max":NaN},"x":1e999,"y":"\\q\'"}',
        b'{"description":"a/b","players":{"online":3,"max":%b}}' % (b"9" * 5000),
        b'{"description":"x","description":"a/b","players":{"online":3,"max":"\xff"}}',
    ],
)
def test_lenient_json(encoded):
    status = decode(encoded)
    assert (status.motd.plain(), status.players.online, status.players.max) == ("a/b", 3, None)
    assert status.warnings and status.raw["description"] == "a/b"


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (b"a\xffb", "a\ufffdb"),
        (b"\xed\xa0\xbc\xed\xbd\x81", "🍁"),
        (b"\\ud83c\\udf41\\udf41", "🍁\ufffd"),
        (b"\\\\ud83c\n", "\\ud83c\n"),
    ],
)
def test_broken_encodings(text, plain):
    assert decode(b'{"description":"%b"}' % text).motd.plain() == plain


def test_a_length_counted_in_characters():
    document = '{"description":"ééé"}'
    status = decode_status(wire.varint(len(document)) + document.encode())
    assert status.motd.plain() == "ééé" and "off by 3" in status.warnings[0]


@pytest.mark.parametrize("encoded", [b'"Wait"', b'["Wa","it"]', b'{"translate":"Wait"}', b"Wait"])
def test_a_message_in_place_of_a_status(encoded):
    with pytest.raises(RejectedError, match="Wait") as caught:
        decode(encoded)
    assert caught.value.reason.plain() == "Wait"


@pytest.mark.parametrize(
    "encoded", [b"", b"null", b"12", b"[]", b'{"description":"a', b"\x01\x02", b"[" * 10**6]
)
def test_what_is_no_status(encoded):
    with pytest.raises(ProtocolError):
        decode(encoded)


def test_text_5000_deep():
    encoded = b'{"description":' + b'{"text":"a","extra":[' * 5000 + b'"z"' + b"]}" * 5000 + b"}"
    try:
        assert "nested" in decode(encoded).warnings[-1]
    except ProtocolError as error:
        assert "nested" in str(error)


@pytest.mark.parametrize(
    "sent",
    [
        URI.rstrip("="),
        URI + "====",
        URI.replace("png", "jpeg", 1),
        URI.replace("png", "gif", 1),
        URI[22:],
        URI[:60] + "\r\n" + URI[60:],
        URI[:62] + '"><!' + URI[62:],
    ],
)
def test_a_favicon_is_cleaned(sent):
    assert decode(favicon=sent).favicon == URI


@pytest.mark.parametrize(
    "sent",
    [
        wire.data_uri(wire.image(format="JPEG")),
        URI[:90],
        "javascript:alert(1)",
        URI[:60] + "é" + URI[61:],
    ],
)
def test_a_favicon_must_be_a_png(sent):
    status = decode(favicon=sent)
    assert status.favicon is None and status.warnings == ("favicon is not a PNG",)


def test_a_favicon_cannot_carry_markup():
    assert decode(favicon=URI[:62] + '"><"' + URI[62:]).favicon == URI


@pytest.mark.parametrize(
    ("player", "kind"),
    [
        (Player("player_one", wire.UUID), "player"),
        (Player(".bedrock_one", "00000000-0000-0000-0009-01f64f65c7c3"), "player"),
        (Player("A Gamertag"), "player"),
        (Player("Anonymous Player", "00000000-0000-0000-0000-000000000000"), "anonymous"),
        (Player("Welcome", "00000000-0000-0000-0000-000000000000"), "advert"),
        (Player("§6Sale", wire.UUID), "advert"),
        (Player("Join us now", wire.UUID), "advert"),
        (Player("Welcome", ""), "advert"),
    ],
)
def test_kinds_of_entry(player, kind):
    assert player.kind == kind
    assert Players(1, 20, (player,)).complete == (kind == "player")


def test_a_list_is_complete_only_if_it_matches_the_count():
    one = Player("player_one", wire.UUID)
    assert Players(0, 20).complete
    assert not any(
        p.complete for p in (Players(2, 20, (one,)), Players(2, 20, (one, one)), Players())
    )


def test_listed_mods():
    modinfo = {"type": "FML", "modList": [{"modid": "a", "version": "1"}]}
    assert decode(modinfo=modinfo).mods == (Mod("a", "1"),)
    mods = [{"modId": "a", "modmarker": "1"}, {"modId": "b", "modmarker": "OHNOES😱"}, 3]
    status = decode(forgeData={"mods": mods, "truncated": True})
    assert (status.mods, status.mods_truncated) == ((Mod("a", "1"), Mod("b")), True)


def packed(data, size=None):
    bits, size = int.from_bytes(data, "little"), size or len(data)
    units = [bits >> shift & 0x7FFF for shift in range(0, len(data) * 8, 15)]
    return "".join(map(chr, [size & 0x7FFF, size >> 15, *units]))


@pytest.mark.parametrize("network_version", [0, 3, None])
@pytest.mark.parametrize("channel_version", [wire.framed(b"1.0"), wire.varint(300), wire.varint(1)])
def test_packed_mods_in_both_channel_layouts(network_version, channel_version):
    channel = wire.framed(b"main") + channel_version + b"\1"
    data = b"\1\0\2" + b"\2" + wire.framed(b"a") + wire.framed(b"1") + channel
    data += b"\1" + wire.framed(b"b") + b"\1" + channel
    status = decode(forgeData={"fmlNetworkVersion": network_version, "mods": [], "d": packed(data)})
    assert (status.mods, status.mods_truncated) == ((Mod("a", "1"), Mod("b")), True)


def test_a_packed_size_is_bounded_before_allocating():
    status = decode(forgeData={"d": packed(b"\0\0\0\0", size=2**30 - 1)})
    assert status.mods is None and "damaged" in status.warnings[0]


@pytest.mark.parametrize("tail", [b"'", b'\1"\0', b"/*"])
@pytest.mark.parametrize("encoded", [b'{"description":"a"}', b"{description:a}"])
def test_spare_bytes_may_be_anything(encoded, tail):
    assert decode_status(wire.framed(encoded) + tail).motd.plain() == "a"


def test_a_lone_surrogate_anywhere_in_a_long_document():
    status = decode(b'{"x":[' + b"0," * 200_000 + b'0],"version":{"name":"\\ud83c"}}')
    assert status.version == "\ufffd"


def test_repair_is_for_documents_of_ordinary_size():
    with pytest.raises(ProtocolError):
        decode(b"{'description':'" + b'"' * 2_000_000 + b"'}")
