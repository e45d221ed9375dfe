"""The soak test's faults. Each one ends what it began, and returns the alerts that are due."""

import re
import resource
import signal
import socket
from contextlib import ExitStack, contextmanager
from itertools import chain
from time import sleep

from benchmarks.soak.world import DNS_TTL, GATEWAY, SITE, TIMEOUT
from tests.support import wire

FAULTS = {}
BLIND = ["blind", "sees again"]
YEAR = 365 * 86_400


def fault(function):
    FAULTS[function.__name__] = function
    return function


def any_server(world):
    """One from any rack but the first, which is kept for `with_an_outage`."""
    return world.chance.choice(world.chance.choice(world.racks[1:]))


def outages(world, ips):
    return [f"{kind} {world.names[ip]}" for ip in ips for kind in ("down", "up")]


def until_confirmed(world):
    sleep(3 * world.interval + 2 * TIMEOUT + 2)


@contextmanager
def blocked(world, how, members):
    world.firewall("add", how, members)
    world.blocked.update(members)
    try:
        yield
    finally:
        world.firewall("delete", how, members)
        world.blocked.difference_update(members)


@contextmanager
def outage(world, ips, how=None):
    """The servers are dead for the block, and then until the monitor has logged each as down.

    A busy machine takes longer to confirm an outage, so this waits for up to two minutes.
    """
    logged_before = world.log.stat().st_size
    names = {world.names[ip] for ip in ips}

    def are_logged():
        new_lines = world.log.read_bytes()[logged_before:].decode()
        return names <= set(re.findall(r"(srv\d+) \S+ is down", new_lines))

    with blocked(world, how or world.chance.choice(["silent", "refusing"]), ips):
        yield
        world.wait_for(are_logged, 120)


def with_an_outage(world, other_fault):
    """A server really dies as another fault begins, and stays dead until after it."""
    ip = world.chance.choice(world.racks[0])
    with outage(world, [ip]):
        alerts = other_fault(world)
        sleep(world.interval)
    return [*alerts, *outages(world, [ip])]


@fault
def a_server_dies(world):
    ip = any_server(world)
    with outage(world, [ip]):
        until_confirmed(world)
    return outages(world, [ip])


@fault
def a_rack_dies(world):
    rack = world.chance.choice(world.racks[1:])
    with outage(world, rack, "silent"):
        until_confirmed(world)
    return [*outages(world, rack), "many at once", "many at once"]


@fault
def a_long_digest_is_refused_at_first(world):
    """Of 2,000 servers, a quarter with their causes are more than the webhook's 32 KB."""
    ips = list(chain(*world.chance.sample(world.racks[1:], len(world.racks) // 4)))
    world.webhook.refused.clear()
    world.webhook.works = False
    with outage(world, ips, "refusing"):
        world.wait_for(lambda: world.webhook.refused, 120)
        world.webhook.works = True
    return [*outages(world, ips), "many at once", "many at once"]


@fault
def a_server_misses_a_check(world):
    with blocked(world, "silent", [any_server(world)]):
        sleep(world.interval * 1.3)
    return []


@fault
def our_link_is_down_for_9_seconds(world):
    world.on_monitor_side("ip link set uplink down")
    sleep(9)
    world.on_monitor_side("ip link set uplink up")
    world.on_monitor_side(f"ip route add default via {GATEWAY}")
    return BLIND


@fault
def our_link_drops_everything(world):
    with blocked(world, "cut", ["uplink"]):
        sleep(world.chance.choice([9, 5 * world.interval]))
    return BLIND


@fault
def our_resolver_is_silent(world):
    return with_the_resolver(world, "silent")


@fault
def our_resolver_fails_for_every_name(world):
    return with_the_resolver(world, "failing")


def with_the_resolver(world, mode):
    world.resolver = mode
    sleep(DNS_TTL + 4 * world.interval)
    health = world.text("/health")
    world.resolver = "working"
    assert "resolver" in health, f"/health said {health}"
    return BLIND


@fault
def we_are_out_of_descriptors(world):
    resource.prlimit(world.monitor.pid, resource.RLIMIT_NOFILE, (3, 1024))
    until_confirmed(world)
    resource.prlimit(world.monitor.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    return BLIND


@fault
def idle_web_connections(world):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    with ExitStack() as stack:
        for _ in range(1100):
            stack.enter_context(socket.create_connection(SITE, timeout=30))
        until_confirmed(world)
        assert world.all_is_well(), "checks or the site failed"
    return []


@fault
def a_restart_while_the_destination_is_down(world):
    ip = any_server(world)
    world.webhook.works = False
    with outage(world, [ip], "refusing"):
        until_confirmed(world)
        world.kill_monitor()
        world.start_monitor()
        sleep(world.interval)
    world.webhook.works = True
    sleep(2 * world.interval)
    listed = world.get(f"/api/servers/{world.server(ip)['id']}/outages")["outages"]
    assert listed[0]["seconds"] > 3 * world.interval, f"the outage was listed as {listed}"
    return outages(world, [ip])


@fault
def the_database_is_deleted(world):
    world.db.unlink()
    return ["repaired"]


@fault
def the_database_is_corrupt(world):
    world.kill_monitor()
    with world.db.open("r+b") as file:
        file.seek(4096)
        file.write(world.chance.randbytes(world.db.stat().st_size // 2))
    # The log may hold good copies of the same pages, which would hide the damage.
    world.db.with_name(f"{world.db.name}-wal").unlink(missing_ok=True)
    world.start_monitor()
    return ["repaired"]


@fault
def a_start_with_the_clock_a_year_ahead(world):
    history = f"/api/servers/{world.server(any_server(world))['id']}/history?range=hour"
    before = {point["time"] for point in world.get(history)["points"][-10:]}
    for offset in (YEAR, 0):
        world.kill_monitor()
        world.start_monitor(offset)
        sleep(world.interval)
    after = {point["time"] for point in world.get(history)["points"]}
    assert before and before <= after, "history was deleted"
    return []


@fault
def the_list_is_emptied_and_half_saved(world):
    whole = world.list_file.read_text()
    try:
        for broken in ("", whole[: whole.index(":", len(whole) // 2)]):
            world.list_file.write_text(broken)
            sleep(world.interval)
            assert world.all_is_well(), "servers were dropped"
    finally:
        world.list_file.write_text(whole)
    return []


@fault
def a_reply_claims_absurd_counts(world):
    ip = any_server(world)
    for count in (-1, 2_000_000_000):
        world.replies[ip] = wire.response(players={"online": count, "max": 20})
        sleep(world.interval * 1.5)
    del world.replies[ip]
    record = world.server(ip)["players_record"]
    assert record == 3, f"the record became {record}"
    return []


@fault
def a_server_sleeps(world):
    ip = any_server(world)
    world.replies[ip] = wire.response(pingstone={"condition": "sleeping"})
    until_confirmed(world)
    condition = world.server(ip)["condition"]
    del world.replies[ip]
    assert condition == "sleeping", f"it was shown as {condition}"
    return []


@fault
def the_monitor_is_suspended(world):
    world.monitor.send_signal(signal.SIGSTOP)
    until_confirmed(world)
    world.monitor.send_signal(signal.SIGCONT)
    return []
