"""What judging conditions adds to the CPU of a list. The target is 5% at most."""

import json
import time
from statistics import mean

from benchmarks import harness
from pingstone.conditions import with_condition
from pingstone.protocol.document import decode_status
from pingstone.protocol.framing import prefixed

ROWS = 10_000
REPEATS = 2000
TARGET = 0.05

# Each is a MOTD and the number of players on. All of these servers are running.
ORDINARY = {
    "the list's own reply": (harness.MOTD, 12),
    "an empty server": ("A Minecraft Server", 0),
    "empty, with symbols": ("✦ Maple Hollow » Survival | Towns | Jobs ✦\nSeason two is open", 0),
    "empty, in Russian": ("Кленовая долина — выживание без вайпов\nЗаходи к нам", 0),
}
WITH_STATE_WORD = ("Ember Factions\nYour base is safe while you are offline", 0)


def run(directory):
    harness.heading("Conditions: CPU for one reply, and its share of a row of a list")
    row_cost = _cost_of_a_row(directory)
    harness.row("a row of a list, judging included", f"{row_cost:.1f} µs")
    costs = {name: _cost_of_judging(*reply) for name, reply in ORDINARY.items()}
    without_judging = row_cost - costs["the list's own reply"]
    for name, cost in costs.items():
        harness.row(name, f"{cost:.1f} µs", f"{cost / without_judging:.1%} more")
    share = mean(costs.values()) / without_judging
    verdict = "met" if share <= TARGET else "MISSED"
    harness.row("a list of these in equal parts", f"{share:.1%}", f"the target of 5% is {verdict}")
    cost = _cost_of_judging(*WITH_STATE_WORD)
    harness.row("empty, with a state word never seen before", f"{cost:.1f} µs", "read in full")


def _cost_of_a_row(directory):
    listed, output = directory / "conditions.txt", directory / "conditions.jsonl"
    costs = []
    with harness.responder(directory):
        for rows in (1, ROWS):
            listed.write_text("".join(f"{harness.loopback_ip(n)}\n" for n in range(rows)))
            command = [harness.PINGSTONE, "check", "--file", listed]
            costs.append(min(harness.measure(command, output).cpu for _ in range(harness.ROUNDS)))
    conditions = [json.loads(line)["condition"] for line in output.read_text().splitlines()]
    assert conditions == ["running"] * ROWS
    return (costs[1] - costs[0]) / (ROWS - 1) * 1e6


def _cost_of_judging(motd, online):
    # No two MOTDs are the same, so that no cache helps.
    statuses = [_status(f"{motd} {number}", online) for number in range(REPEATS)]
    assert all(status.condition == "running" for status in statuses)
    times = []
    for _ in range(5):
        started = time.process_time()
        for status in statuses:
            with_condition(status)
        times.append(time.process_time() - started)
    return min(times) / REPEATS * 1e6


def _status(motd, online):
    document = {
        "version": {"name": "Paper 1.21.4", "protocol": 769},
        "players": {"online": online, "max": 100},
        "description": motd,
    }
    return decode_status(prefixed(json.dumps(document).encode()))
