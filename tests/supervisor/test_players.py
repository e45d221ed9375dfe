"""No harm to a player: nobody is stopped on, banned or crowded out in another's place."""

import json
import sys
from contextlib import suppress

import pytest

from tests.support.commands import limited
from tests.support.servers import eventually

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="it has only 127.0.0.1")

PLAYER_ONE = {"name": "player_one", "uuid": "2464a131-7756-30c3-b336-d7ff23997903"}


def coming_from(ip):
    family, local = ("TCP6", "::1") if ":" in ip else ("TCP4", "127.0.0.1")
    return {"before": f"PROXY {family} {ip} {local} 4000 25565\r\n".encode()}


def banned(folder):
    with suppress(OSError, ValueError):
        return json.loads((folder.path / "banned-ips.json").read_text())
    return None


def test_a_vanished_player_who_came_directly_keeps_it_up(hand_over, supervise):
    supervisor = supervise(hand_over, idle=0.01, pace={"login": 0.2})
    supervisor.type("keep-up")
    hand_over.status_when("running")
    supervisor.type("vanished 1")
    player = hand_over.join().expect_play()
    supervisor.type("auto")
    hand_over.wait_for_polls(20)
    assert not hand_over.events("typed stop")
    player.close()
    hand_over.wait_for("saved")


def test_a_ban_hits_the_real_address_and_no_other(relay, supervise):
    relay.set_game(bans=True)
    supervisor = supervise(relay, require_proxy_protocol=True)
    relay.join("griefer", **coming_from("192.0.2.7")).expect_play()
    seen_as, _ = relay.logins()["griefer"]
    supervisor.type(f"ban-ip {seen_as} Griefing")
    eventually(lambda: banned(relay) == [{"ip": "192.0.2.7", "reason": "Griefing"}])
    assert "Griefing" in relay.join("griefer", **coming_from("192.0.2.7")).outcome()
    relay.join("next", **coming_from("192.0.2.8")).expect_play()

    supervisor.type("pardon-ip 192.0.2.7")
    eventually(lambda: banned(relay) == [])
    relay.join("griefer", **coming_from("192.0.2.7")).expect_play()


def test_a_ban_that_cannot_be_repeated_holds_all_the_same(relay, supervise):
    first = supervise(relay, require_proxy_protocol=True)
    relay.join("griefer", **coming_from("2001:db8::7")).expect_play()
    first.type(f"ban-ip {relay.logins()['griefer'][0]}")
    first.stop()
    supervise(relay, require_proxy_protocol=True)
    assert "is banned" in relay.join("griefer", **coming_from("2001:db8::8")).outcome()
    relay.join("next", **coming_from("2001:db8:1::7")).expect_play()


def test_in_a_hand_over_the_game_sees_a_neighbours_own_address(hand_over, supervise):
    supervise(hand_over)
    hand_over.join("held", source="127.0.0.7").expect_play()
    assert hand_over.logins()["held"][0] == "127.0.0.7"


@pytest.mark.parametrize("proxy_protocol", [None, 1])
def test_held_players_from_one_address_all_pass_a_throttle(relay, supervise, proxy_protocol):
    # With a header the game sees their real address, and they have to take turns.
    relay.set_game(throttle=0.01 if proxy_protocol else 1000, proxy=bool(proxy_protocol))
    supervise(relay, proxy_protocol=proxy_protocol, pace={"throttle": 1})
    with relay.holding("loading"):
        family = [relay.join(name).expect_hold() for name in ("first", "second", "third")]
    for player in family:
        player.expect_play()


def test_prevent_proxy_connections_is_warned_of(hand_over, supervise):
    hand_over.set_properties("online-mode=true", "prevent-proxy-connections=true")
    assert "set it to false" in supervise(hand_over).log


@pytest.mark.linux
@pytest.mark.parametrize("name", ["stranger", "player_one"])
def test_unfinished_logins_from_one_address_crowd_nobody_out(relay, command, name):
    relay.set_properties("white-list=true")
    relay.write("whitelist.json", [PLAYER_ONE])
    command(relay, program=limited("RLIMIT_NOFILE", 1024))
    early = relay.join(source="127.0.0.2").expect_play()
    for _ in range(280):
        assert relay.join(name, source="127.0.0.66").outcome() == f"welcome {name}"
    relay.join(source="127.0.0.3").expect_play()
    early.sock.sendall(b"\2hi")
    assert early.read_frame() == b"hi"
