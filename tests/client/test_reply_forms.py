"""Padded numbers, NetherNet's empty reply, and what 26.4 adds."""

import json

import pytest

import pingstone
from tests.support import servers, wire


def padded(value, size):
    groups = [value >> shift & 0x7F for shift in range(0, 7 * size, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


# Lengths of 127 and 255 start with FF, as an old server's kick does.
@pytest.mark.parametrize("length", [127, 255, 300])
@pytest.mark.parametrize(("frame", "id", "string"), [(2, 2, 2), (3, 1, 5), (2, 5, 2), (5, 5, 5)])
def test_any_varint_may_be_padded(start, length, frame, id, string):
    document = json.dumps(wire.DOCUMENT, separators=(",", ":")).encode().ljust(length - id - string)
    packet = padded(0, id) + padded(len(document), string) + document

    def script(peer):
        peer.packet(), peer.packet()
        peer.write(padded(len(packet), frame) + packet)
        peer.write(padded(id + 8, frame) + padded(1, id) + peer.packet()[1:])

    status = pingstone.status(start(script).address)
    assert (status.via, status.motd.plain(), status.warnings) == ("status", "Maple Hollow", ())


@pytest.mark.parametrize("reply", [wire.http(b""), b"HTTP/1.1 200 OK\r\n\r\n"])
def test_nethernet_without_a_body_is_up_and_says_no_more(api, start, reply):
    report = api.check(start(servers.says(reply)).address, edition="bedrock")
    assert (report.online, report.condition, report.via) == (True, "running", "nethernet")
    assert (report.motd, report.players_online, report.version) == (None, None, None)


@pytest.mark.parametrize(("sent", "read"), [("ops@mc.test", "ops@mc.test"), ("", None), (7, None)])
def test_contact(start, sent, read):
    report = pingstone.check(start(servers.java(contact=sent)).address)
    assert (report.contact, report.to_dict()["contact"], report.players_online) == (read, read, 3)


def test_properties_reach_the_server(start):
    server = start(servers.java(seen=(seen := [])))
    assert pingstone.check(f"key@{server.address}?lobby=2").online
    assert wire.framed(b"127.0.0.1?lobby=2&_id=key") in seen[0]
