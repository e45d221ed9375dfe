"""Makes up the life of the demo's servers: their players, their outages, and a year of history."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from pingstone.apps.monitor.storage.schema import DAY, HOUR, MINUTE
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Check, Target
from pingstone.apps.monitor.uptime import Outage
from pingstone.cli.demo_servers import BACK_ENDS, DOWN, FLAKY, LISTINGS, PROXY, SLEEPING
from pingstone.report import Failure, Report
from pingstone.results import Condition
from pingstone.server import Server

# For each width of sums, how far back the charts can show it.
_SUMS = {DAY: 365 * DAY, HOUR: 56 * DAY, 5 * MINUTE: DAY}
# The count is a sum of waves. Each has its height (a share of the player limit) and period.
_WAVES = ((0.22, DAY), (0.07, 7 * DAY), (0.05, 140 * DAY), (0.03, 47 * MINUTE), (0.01, 11 * MINUTE))
# All the waves crest together on a Saturday evening, here the first one of Unix time.
_CREST = 2 * DAY + 19 * HOUR
# Each outage: how long before the demo it began, and how long it lasted.
_OUTAGES: dict[str, Sequence[tuple[float, float]]] = {
    FLAKY: [(41 * DAY, 9 * HOUR), (12 * DAY, 3 * HOUR), (7 * HOUR, 25 * MINUTE), (2400, 300)],
    **dict.fromkeys((PROXY, *BACK_ENDS), ((4 * DAY, 12 * MINUTE),)),
    DOWN: [(23 * MINUTE, math.inf)],
}


class Story:
    """Says what each server does at any time, before the demo began or after."""

    def __init__(self, began: float) -> None:
        self.began = began

    def players(self, name: str, at: float, width: float = 0) -> int:
        """The mean over `width` seconds, which evens out the waves that are quicker than that."""
        if name == PROXY:
            return sum(self.players(back_end, at, width) for back_end in BACK_ENDS)
        limit = LISTINGS[name].players_max
        # Each server lags by its own amount, so that their lines differ.
        since_crest = at - _CREST - limit * 23
        share = 0.42 + sum(
            height * math.cos(math.tau * since_crest / period)
            for height, period in _WAVES
            if period > width
        )
        return round(limit * share)

    def outages(self, name: str) -> list[tuple[float, float]]:
        """The start and end of each."""
        outages = _OUTAGES.get(name, [])
        return [(self.began - ago, self.began - ago + length) for ago, length in outages]

    def condition(self, name: str, at: float) -> Condition:
        if any(start <= at < end for start, end in self.outages(name)):
            return "down"
        # It is woken for three hours a day, and has always just gone back to sleep.
        if name == SLEEPING and not 40 * MINUTE < (self.began - at) % DAY < 220 * MINUTE:
            return "sleeping"
        return "running"


def write_past(path: Path, servers: Sequence[Server], story: Story, interval: int) -> None:
    """The last hour goes in check by check, as the monitor would write it, and the rest as sums."""
    hour_ago = int(story.began - HOUR)
    targets = [Target(server, "auto") for server in servers]
    with closing(HistoryWriter(path)) as writer:
        writer.set_list(targets)
        for target in targets:
            for width, kept in _SUMS.items():
                starts = range((hour_ago - kept) // width * width, hour_ago, width)
                sums = [
                    _sums(story, target.title, start, min(start + width, hour_ago))
                    for start in starts
                ]
                writer.add_sums(target.id, width, sums)
            checks = list(_old_outages(story, target, hour_ago))
            for at in range(hour_ago, int(story.began), interval):
                checks.append(target.observe(_report(story, target, at), at, 0))
            writer.record([(target, check) for check in checks])


def _sums(story: Story, name: str, start: float, end: float) -> Sums:
    seconds = end - start
    down = sum(max(0, min(end, last) - max(start, first)) for first, last in story.outages(name))
    if down == seconds:
        return Sums(start, down_seconds=down)
    awake = 1.0
    if name == SLEEPING:
        moments = [start + seconds * part / 8 for part in range(8)]
        awake = sum(story.condition(name, at) == "running" for at in moments) / len(moments)
    mean = story.players(name, start + seconds / 2, seconds)
    # A period's peak is above its mean by the waves that the mean evens out.
    evened_out = sum(height for height, period in _WAVES if period <= seconds)
    peak = mean + round(LISTINGS[name].players_max * evened_out * random.uniform(0.7, 1))
    return Sums(
        start,
        up_seconds=(seconds - down) * awake,
        down_seconds=down,
        sleeping_seconds=seconds * (1 - awake),
        answers=1,
        latency_sum=_latency(),
        counts=1,
        players_sum=round(mean * awake),
        players_peak=peak if awake else 0,
    )


def _old_outages(story: Story, target: Target, before: float) -> Iterator[Check]:
    failure = _refusal(target)
    for start, end in story.outages(target.title):
        if start < before:
            yield Check(
                report=_report(story, target, start),
                time=start,
                state="down",
                outage=Outage(start, end, failure.kind, failure.message),
                new_icon=None,
            )


def _report(story: Story, target: Target, at: float) -> Report:
    name, address = target.title, target.server.address
    condition = story.condition(name, at)
    if condition == "down":
        return Report(address=address, online=False, condition=condition, error=_refusal(target))
    return Report(
        address=address,
        online=True,
        condition=condition,
        edition="java",
        version=LISTINGS[name].version,
        players_online=story.players(name, at),
        latency_ms=_latency(),
    )


def _refusal(target: Target) -> Failure:
    return Failure("refused", "connect", f"{target.server.address} refused the connection")


def _latency() -> float:
    """What a round trip on loopback takes, so that the past matches the live checks."""
    return random.uniform(0.2, 0.3)
