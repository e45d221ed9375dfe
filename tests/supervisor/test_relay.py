"""The relay, and what the game sees through it."""

import socket
from contextlib import suppress

import pingstone
from tests.support import wire


def test_bytes_sent_ahead_and_a_half_close_reach_the_game(relay, supervise):
    supervise(relay)
    held = relay.join("held", after=wire.framed(b"early"))
    assert held.outcome() == "welcome held"
    assert held.read_frame() == b"early"

    direct = relay.join("direct", after=wire.framed(b"early"))
    direct.sock.shutdown(socket.SHUT_WR)
    frames = [direct.read_frame() for _ in range(4)]
    assert frames == [b"welcome direct", b"early", b"goodbye", b""]


def fill(player):
    """Send without reading the echo, until the connection takes no more. Gives the byte count."""
    player.sock.settimeout(0.3)
    sent = 0
    with suppress(TimeoutError):
        while sent < 200 * 2**20:
            sent += player.sock.send(bytes(2**16))
    player.sock.settimeout(20)
    return sent


def test_a_reader_that_stalls_slows_the_sender_and_loses_nothing(relay, supervise):
    supervise(relay)
    player = relay.join().expect_play()
    sent = fill(player)
    assert sent < 100 * 2**20
    player.sock.shutdown(socket.SHUT_WR)
    received = sum(map(len, iter(lambda: player.sock.recv(2**20), b"")))
    assert received == sent + len(wire.framed(b"goodbye"))


def test_a_reader_that_never_resumes_cannot_keep_the_server_up(relay, supervise):
    supervise(relay, idle=0.1, pace={"stall": 0.1})
    with suppress(ConnectionError):
        fill(relay.join().expect_play())
    relay.wait_for("saved")


def test_the_game_is_told_the_real_address(relay, supervise):
    relay.set_game(proxy=True)
    supervise(relay, proxy_protocol=1, require_proxy_protocol=True)
    relay.join("held", before=b"PROXY TCP4 192.0.2.7 192.0.2.1 4000 25565\r\n").expect_play()
    relay.join("direct", before=b"PROXY TCP6 2001:db8::7 2001:db8::1 4001 25565\r\n").expect_play()
    assert relay.events("login") == [
        f"login held PROXY TCP4 192.0.2.7 127.0.0.1 4000 {relay.port}",
        f"login direct PROXY TCP6 2001:db8::7 :: 4001 {relay.port}",
    ]
    assert pingstone.status(relay.address, proxy_protocol=2).players.online == 2


def test_a_running_game_judges_names_and_we_judge_addresses(relay, supervise):
    relay.set_properties("white-list=true")
    supervise(relay).type("wake")
    relay.status_when("running")
    relay.join("stranger").expect_play()
    relay.write("banned-ips.json", [{"ip": "127.0.0.1"}])
    assert not relay.join("stranger").outcome().startswith("welcome")
    relay.set_properties()
    assert "Your IP address is banned" in relay.join().outcome()


def test_in_a_hand_over_later_players_do_not_need_us(hand_over, supervise):
    supervise(hand_over)
    hand_over.join("held").expect_play()
    # We would refuse this address, and the stand-in game refuses nobody.
    hand_over.write("banned-ips.json", [{"ip": "127.0.0.1"}])
    hand_over.join("direct").expect_play()
