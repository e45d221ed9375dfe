import pickle
import socket
import struct
import tracemalloc

import pytest

import pingstone
from tests.support import servers, wire


def failure(ask, *args, **options):
    with pytest.raises(pingstone.Error) as caught:
        ask(*args, **options)
    return caught.value


@pytest.mark.parametrize("pong", ["echo", "wrong", "silent"])
def test_a_bad_pong_costs_only_a_warning(api, start, pong):
    status = api.status(start(servers.java(pong=pong)).address)
    assert ["pong" in warning for warning in status.warnings] == ([] if pong == "echo" else [True])


def test_the_handshake(api, start):
    server = start(servers.java(seen=(seen := [])))
    api.status(server.address)
    api.status(server.address, protocol=-1, virtual_host="lobby.test")
    port = server.port.to_bytes(2)
    assert seen == [
        b"\0\x89\6\x09127.0.0.1%b\1" % port,
        b"\0\xff\xff\xff\xff\x0f\x0alobby.test%b\1" % port,
    ]


def test_one_fresh_try_at_47_unless_the_number_was_chosen(api, start):
    server = start(servers.hangs_up)
    error = failure(api.status, server.address)
    assert (error.kind, error.step, server.connections) == ("closed", "status", 2)
    failure(api.status, server.address, protocol=769)
    assert server.connections == 3


def test_a_reset_counts_as_hanging_up(api, start):
    def resets_unless_47(peer):
        if peer.packet()[1] == 47:
            return peer.write(wire.response())
        peer.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return peer.sock.close()

    assert api.status(start(resets_unless_47).address).version == "1.21.4"


@pytest.mark.parametrize(
    "reply",
    [
        wire.response() * 2,
        wire.response() + bytes(7),
        b"\x09\1" + bytes(8) + wire.response(),
        b"\x85\x80\x80\x80\0\0\x82\0{}",
        wire.response(b"{}".ljust(252)),  # a frame of 255 bytes starts like a legacy kick
    ],
    ids=["doubled", "padded", "pong first", "padded varints", "FF 01"],
)
def test_odd_framing(start, reply):
    status = pingstone.status(start(servers.java(reply)).address)
    assert status.via == "status" and status.warnings == ()


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (b"SSH-2.0-OpenSSH_9.2\r\n", "protocol", "SSH"),
        (b"\x15\3\3\0\2\2\x46", "protocol", "TLS"),
        (b"220 mail ready\r\n", "protocol", "mail"),
        (b"\0\0\0\0", "protocol", "claims 0 bytes"),
        (b"\xff\xff\xff\xff\xff\xff", "protocol", "five bytes"),
        (wire.varint(2**21) + b"\0", "protocol", "2,097,152"),
        (wire.kick("Outdated client!"), "rejected", "Outdated client!"),
        (wire.framed(b"\x40" + wire.framed(b'{"text":"Lobby down"}')), "rejected", "Lobby down"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_status_is_named_without_waiting(start, reply, kind, words):
    error = failure(pingstone.status, start(servers.says(reply, then_idle=True)).address)
    assert error.kind == kind and words in str(error)


def test_a_2_gb_length_is_refused_in_little_memory(api, start):
    server = start(servers.says(wire.varint(2**31 - 1) + bytes(1000), then_idle=True))
    tracemalloc.start()
    error = failure(api.status, server.address)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error.kind == "protocol" and peak < 5e6


def test_the_largest_frame_is_read(start):
    reply = wire.response(b'{"description":"big"}'.ljust(2_097_147))
    assert reply[:3] == b"\xff\xff\x7f"
    assert pingstone.status(start(servers.java(reply)).address).motd.plain() == "big"


def test_half_a_reply_and_a_closed_port(api, start):
    assert "middle" in str(failure(api.status, start(servers.says(wire.response()[:30])).address))
    error = failure(api.status, start().address)
    assert (error.kind, error.step) == ("refused", "connect")


def test_results_are_frozen_hashable_and_picklable(start):
    server = start(servers.java())
    status = pingstone.status(server.address)
    assert (status.ip, status.port, status.raw) == ("127.0.0.1", server.port, wire.DOCUMENT)
    for result in (status, pingstone.check(server.address)):
        assert {pickle.loads(pickle.dumps(result))} == {result}
        with pytest.raises(AttributeError):
            result.port = 1


@pytest.mark.parametrize("form", [b"\xfe", b"\xfe\1", b"\xfe\1\xfa"])
@pytest.mark.parametrize("otherwise", [None, "idle", "Protocol error"])
def test_a_server_that_knows_one_legacy_form(start, form, otherwise):
    server = start(servers.old_java(knows=lambda request: request[:3] == form, otherwise=otherwise))
    assert pingstone.status(server.address, legacy=True).version == "1.6.4"


@pytest.mark.parametrize(
    "options",
    [{"timeout": 0}, {"timeout": float("nan")}, {"dns": "name.test"}, {"socks": "http://u:secret@a"},
     {"proxy_protocol": 3}, {"legacy": True, "bedrock": True}, {"protocol": 2**31}],
)  # fmt: skip
def test_bad_options_are_the_callers_fault(api, start, options):
    with pytest.raises(ValueError, match=next(iter(options))) as caught:
        api.status(start().address, **options)
    assert not isinstance(caught.value, pingstone.Error) and "secret" not in str(caught.value)
