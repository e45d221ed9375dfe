"""Your own tests, against a fake server.

pytest examples/test_with_fake_server.py
"""

from collections.abc import Iterator

import pytest

import pingstone
from pingstone.testing import FakeServer


def free_slots(address: str) -> int:
    """The code under test."""
    report = pingstone.check(address, edition="java")
    if report.condition != "running":
        return 0
    return (report.players_max or 0) - (report.players_online or 0)


@pytest.fixture
def server() -> Iterator[FakeServer]:
    with FakeServer(pingstone.Listing(players=["player_one"], players_max=5)) as server:
        yield server


def test_a_server_with_room(server: FakeServer) -> None:
    assert free_slots(server.address) == 4


def test_a_server_that_fills_up(server: FakeServer) -> None:
    server.listing = pingstone.Listing(players_online=5, players_max=5)
    assert free_slots(server.address) == 0


def test_a_server_in_maintenance(server: FakeServer) -> None:
    server.listing = pingstone.Listing(players_max=5, condition="maintenance")
    assert free_slots(server.address) == 0


def test_a_server_that_hangs_up(server: FakeServer) -> None:
    server.listing = lambda request: None
    assert free_slots(server.address) == 0
