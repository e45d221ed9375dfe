"""Seeded property tests: round trips, any split of a stream, and arbitrary bytes."""

import json
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzz.catalog import SEEDS, TARGETS
from fuzz.targets import play
from pingstone import Listing, Text
from pingstone._common.options import Options
from pingstone.conversations.check import check
from pingstone.protocol import framing, legacy, proxy_header, query, status
from pingstone.protocol.query_reply import decode_stat
from pingstone.protocol.requests import Join, LegacyPing, Ping, RequestParser
from tests.support import wire

int32 = st.integers(-(2**31), 2**31 - 1)
ports = st.integers(0, 0xFFFF)
words = st.text(
    st.characters(categories=["L", "N", "P", "So"], exclude_characters="§"), max_size=20
)


def split(data, cuts):
    edges = sorted({0, len(data), *(cut % len(data) for cut in cuts)})
    return [data[start:end] for start, end in pairwise(edges)]


@given(int32)
def test_varints(value):
    encoded = framing.encode_varint(value)
    assert encoded == wire.varint(value)
    assert framing.read_varint(encoded + b"x") == (value, len(encoded))


def test_known_varints():
    assert framing.encode_varint(-1) == bytes.fromhex("FFFFFFFF0F")
    assert framing.encode_varint(775) == bytes.fromhex("8706")
    assert framing.read_varint(bytes.fromhex("8180808000")) == (1, 5)


@given(int32, st.text(max_size=255), ports, st.integers(1, 3))
def test_handshakes(protocol, host, port, intent):
    frame = status.encode_handshake(protocol, host, port, intent)
    start, _ = framing.frame_bounds(frame, 0, 4096)
    assert status.decode_handshake(frame[start:]) == status.Handshake(protocol, host, port, intent)


@given(words, words.filter(bool), st.lists(words.filter(bool)), int32, ports)
def test_query_replies(motd, level, names, online, port):
    values = wire.QUERY_VALUES | {"hostname": motd, "map": level}
    values |= {"numplayers": str(online), "hostport": str(port)}
    full, basic = (
        decode_stat(query.encode_full(values, names)),
        decode_stat(query.encode_basic(values)),
    )
    assert full.raw == values and [player.name for player in full.players.sample] == names
    assert basic.raw.items() <= values.items() and len(basic.raw) == 7


@given(st.sampled_from(["beta", "1.4"]), words, int32, int32)
def test_legacy_replies(form, motd, online, maximum):
    reply = legacy.decode_reply(legacy.encode_reply(form, Text(motd), "1.0", online, maximum))
    assert (reply.motd.plain(), reply.players.online, reply.players.max) == (motd, online, maximum)


@given(
    st.sampled_from([1, 2]), st.ip_addresses().filter(lambda ip: "::ffff:" not in str(ip)), ports
)
def test_proxy_headers(version, ip, port):
    header = proxy_header.encode_header(version, ((str(ip), port), (str(ip), 1)))
    assert proxy_header.decode_header(header + b"rest") == ((str(ip), port), len(header))


@given(
    st.text("aé楓🍁\n", max_size=200), st.lists(words, max_size=12), st.lists(st.integers(0, 10**4))
)
def test_any_split_of_a_reply_gives_the_same_report(motd, names, cuts):
    data = Listing(motd, players=names)._replies.status(769) + b"\x09\1" + bytes(8)
    report = play(check("127.0.0.1:1", Options(edition="java")), split(data, cuts))
    assert (report.motd, report.warnings) == (motd, ())
    assert [player.name for player in report.players or ()] == names


@pytest.mark.parametrize(
    "data", [*SEEDS["java_stream"], wire.http(), b"SSH-2.0-x\r\n"], ids=lambda data: data[:3].hex()
)
@given(cuts=st.lists(st.integers(0, 300)))
def test_any_split_of_an_odd_reply_gives_the_same_report(data, cuts):
    whole, pieces = (
        play(check("127.0.0.1:1", Options(edition="java")), c) for c in ([data], split(data, cuts))
    )
    assert pieces == whole


@pytest.mark.parametrize("data", SEEDS["client_request"], ids=["status", "legacy", "join"])
@given(cuts=st.lists(st.integers(0, 300)))
def test_any_split_of_a_request_gives_the_same_events(data, cuts):
    def events(chunks):
        parser = RequestParser(proxy_protocol=data[0] in b"P\r")
        for chunk in chunks:
            parser.feed(chunk)
            while event := parser.next_event():
                yield event
                if isinstance(event, Ping | LegacyPing | Join):
                    return

    whole = list(events([data]))
    assert len(whole) == 2 and list(events(split(data, cuts))) == whole


def damaged(data, random):
    for _ in range(random.randint(0, 3)):
        start = random.randint(0, len(data))
        inserted = random.randbytes(random.randint(0, 4))
        data = data[:start] + inserted + data[start + random.randint(0, 6) :]
    return data


@pytest.mark.parametrize("name", TARGETS)
def test_arbitrary_bytes_raise_only_our_own_errors(name):
    # Drawing these through hypothesis would take longer than the targets do.
    random = Random(name)
    for size in range(20):
        TARGETS[name](random.randbytes(size))
    for _ in range(60):
        TARGETS[name](damaged(random.choice(SEEDS[name]), random))


KEYS = "description text extra translate with fallback type color bold players"
KEYS += " online max sample name id version protocol favicon forgeData"
KEYS += " d mods modId modinfo modList gameType level"
keys = st.sampled_from(KEYS.split())
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | keys,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
)


@given(st.dictionaries(keys, documents))
def test_arbitrary_json_raises_only_our_own_errors(document):
    for name in ("status_json", "text", "nethernet"):
        TARGETS[name](json.dumps(document).encode())
