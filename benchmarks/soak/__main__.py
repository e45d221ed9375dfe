"""Brings on one fault after another, and compares the alerts with those that each should cause."""

import argparse
import os
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.soak.faults import FAULTS, with_an_outage
from benchmarks.soak.world import World

INSIDE = "PINGSTONE_SOAK_NAMESPACE"
OWN_ALERTS = {
    "blind": r"The monitor (can reach nothing|cannot check)",
    "sees again": r"The monitor can reach its servers again",
    "repaired": r"The monitor has repaired its history",
}


def count_alerts(messages):
    """Counts such as {"down srv0007": 1, "blind": 1}. A line that is not known counts as itself."""
    counts = Counter()
    for line in "\n".join(messages).splitlines():
        own = [name for name, pattern in OWN_ALERTS.items() if re.match(pattern, line)]
        about_server = re.match(r"(srv\d+) \S+ is (down|up)", line)
        about_many = re.fullmatch(r"[\d,]+ servers are (down|back):(.*)", line)
        if own:
            counts[own[0]] += 1
        elif about_server:
            counts[f"{about_server[2]} {about_server[1]}"] += 1
        elif about_many:
            counts["many at once"] += 1
            kind = "down" if about_many[1] == "down" else "up"
            counts.update(f"{kind} {name}" for name in re.findall(r"(srv\d+) \(", about_many[2]))
        elif not line.startswith("The monitor is not keeping history"):
            counts[line] += 1
    return counts


def try_fault(world, name, overlap):
    first_message = len(world.messages)
    fault = FAULTS[name]
    try:
        expected = Counter(with_an_outage(world, fault) if overlap else fault(world))
        complaint = ""
    except AssertionError as error:
        expected, complaint = Counter(), f" FAILED: {error}"

    def alerts():
        return count_alerts(world.messages[first_message:])

    # A destination that has failed is tried again within a minute.
    world.wait_for(lambda: alerts() >= expected and world.all_is_well(), 120)
    time.sleep(2 * world.interval)
    missing, extra = expected - alerts(), alerts() - expected
    outages = sum(key.startswith("down") for key in expected)
    is_right = not (missing or extra or complaint) and world.all_is_well()
    print(
        f"{time.strftime('%H:%M:%S')} {'ok   ' if is_right else 'WRONG'} {name}"
        f"{' and an outage' if overlap else ''}: {outages} outages, "
        f"{len(world.messages) - first_message} messages{complaint}",
        flush=True,
    )
    if not is_right:
        print(f"  missing {list(missing)[:10]}, extra {list(extra)[:10]}", flush=True)
        for message in world.messages[first_message:][:6]:
            print(f"  | {message[:400]!r}", flush=True)
    return Counter(
        faults=1, wrong=not is_right, outages=outages, missing=missing.total(), extra=extra.total()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--networks", type=int, default=40, help="of 50 servers each")
    parser.add_argument("--interval", type=float, default=10)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--fault", action="append", choices=FAULTS, help="only these, once each")
    arguments = parser.parse_args()
    if INSIDE not in os.environ:
        user = ["--map-root-user"] if os.geteuid() else []
        command = ["unshare", "--net", *user, sys.executable, "-m", __package__, *sys.argv[1:]]
        path = os.environ["PATH"] + ":/usr/sbin"
        os.execvpe("unshare", command, os.environ | {INSIDE: "1", "PATH": path})

    print(f"{arguments.networks * 50} servers, seed {arguments.seed}", flush=True)
    chance, totals = random.Random(arguments.seed), Counter()
    end = time.monotonic() + arguments.minutes * 60
    with (
        TemporaryDirectory() as directory,
        World(Path(directory), arguments.networks, arguments.interval, chance) as world,
    ):
        for name in arguments.fault or ():
            totals.update(try_fault(world, name, False))
        names = []
        while not arguments.fault and time.monotonic() < end:
            # Every kind comes once before any comes again.
            names = names or chance.sample(list(FAULTS), len(FAULTS))
            totals.update(try_fault(world, names.pop(), chance.random() < 0.4))
        log = world.log.read_text()
    tracebacks = log.count("Traceback")
    if tracebacks:
        print(log[log.index("Traceback") :][:3000])
    print(
        f"RESULT: {totals['faults']} faults, {totals['wrong']} wrong; {totals['outages']} real "
        f"outages; {totals['missing']} alerts missing, {totals['extra']} false or repeated; "
        f"{tracebacks} tracebacks"
    )
    sys.exit(bool(totals["wrong"] or tracebacks))


if __name__ == "__main__":
    main()
