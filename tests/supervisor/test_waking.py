"""What the list shows, who wakes the server, and how they are held."""

import socket
from contextlib import suppress

import pytest

import pingstone
from tests.support import wire
from tests.support.ports import unused_port
from tests.support.servers import eventually

PLAYER_ONE = {"name": "player_one", "uuid": "2464a131-7756-30c3-b336-d7ff23997903"}


def test_the_list_shows_the_last_real_status_even_after_a_restart(hand_over, supervise):
    icon = wire.image()
    mods = {"type": "FML", "modList": [{"modid": "create", "version": "6.0"}]}
    hand_over.set_game(status={"favicon": wire.data_uri(icon), "modinfo": mods})
    hand_over.set_properties("motd=From the folder", "enable-query=true")
    supervisor = supervise(hand_over)
    assert hand_over.status_when("sleeping").motd.plain().startswith("From the folder\nSleeping")
    hand_over.join().expect_play()
    supervisor.stop()

    supervise(hand_over)
    status = pingstone.status(hand_over.address)
    assert status.motd.plain() == "Maple Hollow\nSleeping. Join to wake it up."
    assert (status.condition, status.icon, status.version) == ("sleeping", icon, "1.21.4")
    assert (status.players.online, status.players.max) == (0, 7)
    assert status.mods == (pingstone.Mod("create", "6.0"),)
    legacy = pingstone.status(hand_over.address, legacy=True)
    assert legacy.motd.plain() == "Maple Hollow Sleeping. Join to wake it up."
    assert pingstone.query(hand_over.address).condition == "sleeping"
    assert len(hand_over.events("started")) == 1


def test_damaged_files_of_ours_cost_only_a_warning(hand_over, supervise):
    (hand_over.path / ".pingstone").mkdir()
    for name in ("status.json", "state.json"):
        (hand_over.path / ".pingstone" / name).write_bytes(b"\0\0\0")
    supervisor = supervise(hand_over)
    hand_over.join().expect_play()
    assert supervisor.log.count("ignoring") == 2


def test_no_file_of_the_servers_is_changed(hand_over, supervise):
    before = {path: path.read_bytes() for path in hand_over.path.glob("*.[jp]*")}
    supervisor = supervise(hand_over)
    hand_over.join().expect_play()
    supervisor.stop()
    assert {path: path.read_bytes() for path in before} == before
    new = {path.name for path in hand_over.path.iterdir() if path not in before}
    assert new == {".pingstone", "world", "events.log", "polls.log", "logins.log", "saves.log"}


def test_scans_and_strangers_wake_nothing(hand_over, supervise):
    hand_over.set_properties("white-list=true")
    supervisor = supervise(hand_over)
    for probe in (b"", b"GET / HTTP/1.1\r\n\r\n", b"\xfe\x01", wire.handshake(intent=2)):
        with socket.create_connection(("127.0.0.1", hand_over.port)) as scanner:
            scanner.sendall(probe)
    assert "Invalid player data" in hand_over.join("").outcome()
    assert "not white-listed" in hand_over.join().outcome()
    hand_over.write("whitelist.json", [PLAYER_ONE])
    hand_over.write("banned-players.json", [PLAYER_ONE | {"reason": "Griefing"}])
    assert "Griefing" in hand_over.join().outcome()
    assert pingstone.status(hand_over.address).condition == "sleeping"
    assert "wants to play" not in supervisor.log

    hand_over.write("banned-players.json", [])
    hand_over.join().expect_play()


def test_a_player_is_kept_alive_until_the_status_has_players(folder, supervise):
    supervise(folder)
    with folder.holding("loading"):
        player = folder.join()
        folder.wait_for("bound")
        for _ in range(5):
            player.expect_hold()
        assert not folder.events("login")
    player.expect_play()


def test_one_status_is_not_enough_to_let_a_player_in(relay, supervise):
    supervise(relay)
    relay.join().expect_play()
    assert relay.polls()[: relay.polls().index("login")].count("ready") >= 2


def test_a_player_is_passed_on_only_after_their_last_answer(relay, supervise):
    supervisor = supervise(relay, idle=0.05)
    with relay.holding("loading"):
        player = relay.join()
        late = player.read_frame()
    supervisor.wait_for_log("the game is ready")
    relay.wait_for_polls()
    assert not relay.events("login")
    player.answer(late)
    player.expect_play()


def test_others_are_held_too_up_to_the_limit(relay, supervise):
    supervise(relay, max_held=2)
    with relay.holding("before-bind"):
        first, leaver = relay.join("first").expect_hold(), relay.join("leaver").expect_hold()
        assert "too many are waiting" in relay.join("third").outcome()
        leaver.sock.shutdown(socket.SHUT_WR)
        assert all(frame.startswith(b"\4") for frame in iter(leaver.read_frame, b""))
        fourth = relay.join("fourth", protocol=393).expect_hold()
    first.expect_play()
    fourth.expect_play()
    assert sorted(relay.events("login")) == ["login first", "login fourth"]
    assert len(relay.events("started")) == 1


def test_an_old_client_is_held_in_silence(relay, supervise):
    supervise(relay)
    with relay.holding("loading"):
        patient = relay.join("patient", protocol=47)
        relay.wait_for_polls()
    assert patient.expect_play().requests == 0


def test_an_old_client_is_told_to_come_back_before_it_would_give_up(relay, supervise):
    supervise(relay, pace={"longest_silence": 0.2})
    with relay.holding("loading"):
        early = relay.join("early", protocol=340)
        assert "Join again in a minute" in early.outcome()
    assert early.requests == 0


def test_a_client_that_never_answers_or_floods_loses_its_place(relay, supervise):
    supervisor = supervise(relay, pace={"longest_silence": 1})
    with relay.holding("loading"):
        mute = relay.join("mute")
        relay.wait_for("bound")
        flooder = relay.join("flooder", protocol=47)
        with pytest.raises(ConnectionError):
            for _ in range(10_000):
                flooder.sock.sendall(bytes(10_000))
    supervisor.wait_for_log("refused mute")
    *requests, refusal = iter(mute.read_frame, b"")
    assert requests and b"Join again" in refusal


def test_the_list_says_starting_with_an_estimate_from_the_last_start(relay, supervise):
    (relay.path / ".pingstone").mkdir()
    relay.write(".pingstone/state.json", {"start_seconds": 240})
    supervisor = supervise(relay)
    with relay.holding("loading"):
        supervisor.type("wake")
        relay.wait_for("bound")
        assert relay.status_when("starting").motd.plain().endswith("Starting up (about 4 min)")
    assert relay.status_when("running").motd.plain() == "Maple Hollow\nSeason two"


def test_the_side_ports_go_to_the_game_and_come_back(folder, supervise):
    def query():
        with suppress(pingstone.RefusedError):
            return pingstone.query(f"127.0.0.1:{query_port}")

    query_port, bedrock_port = unused_port(), unused_port()
    folder.set_properties("enable-query=true", f"query.port={query_port}")
    folder.set_game(udp=[query_port, bedrock_port])
    supervisor = supervise(folder, bedrock_port=bedrock_port)
    folder.join().expect_play().close()
    supervisor.type("stop")
    supervisor.wait_for_log("asleep")
    # The side ports open a moment after that line, so each is asked until it answers.
    assert pingstone.check(f"127.0.0.1:{bedrock_port}", edition="bedrock", wait=20).online
    assert eventually(query).condition == "sleeping"


def test_a_nethernet_offer_wakes_it_and_a_bedrock_ping_does_not(hand_over, supervise):
    port = unused_port()
    supervisor = supervise(hand_over, bedrock_port=port)

    def request(text):
        with socket.create_connection(("127.0.0.1", port), timeout=20) as client:
            client.sendall(text.encode())
            return client.recv(1000)

    assert pingstone.status(f"127.0.0.1:{port}", bedrock=True).condition == "sleeping"
    assert request("GET /v1/join HTTP/1.1\r\nHost: x\r\n\r\n").startswith(b"HTTP/1.1 200")
    assert "Bedrock player" not in supervisor.log
    offer = "v=0\r\no=- 1 2 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\n"
    offer += "m=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\n"
    headers = f"Host: x\r\nContent-Type: application/sdp\r\nContent-Length: {len(offer)}"
    request(f"POST /v1/join/123 HTTP/1.1\r\n{headers}\r\n\r\n{offer}")
    hand_over.status_when("running")


def test_a_raknet_join_wakes_it_only_with_our_cookie(hand_over, supervise):
    port = unused_port()
    supervisor = supervise(hand_over, bedrock_port=port)
    address = b"\4" + bytes([0x80, 0xFF, 0xFF, 0xFE]) + port.to_bytes(2)

    def second_request(cookie):
        return b"\7" + wire.RAKNET_MAGIC + cookie + b"\0" + address + (1400).to_bytes(2) + bytes(8)

    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(20)
        client.connect(("127.0.0.1", port))
        client.send((b"\5" + wire.RAKNET_MAGIC + b"\x0b").ljust(1400, b"\0"))
        cookie = client.recv(2000)[26:30]
        client.send(second_request(bytes(byte ^ 1 for byte in cookie)))
        # A login takes the same steps as a join from Bedrock, so its refusal comes after that.
        assert "Invalid player data" in hand_over.join("").outcome()
        assert "Bedrock player" not in supervisor.log
        client.send(second_request(cookie))
        hand_over.status_when("running")
