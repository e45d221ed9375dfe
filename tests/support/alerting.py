"""The monitor's rules for alerts, run over a list on a clock that the test moves. No I/O."""

import msgspec

from pingstone.apps.monitor.alerts.digest import next_digest
from pingstone.apps.monitor.alerts.gathering import Gathering
from pingstone.apps.monitor.alerts.rules import AlertRules
from pingstone.apps.monitor.behind import link
from pingstone.apps.monitor.target import Target, TargetState
from pingstone.server import ListedServer
from tests.support.reports import failed, online

MIDNIGHT = 1_798_243_200
INTERVAL = 30

REPORTS = {
    ".": online(),
    "x": failed(),
    "t": failed("timeout"),
    "z": online(condition="sleeping"),
    "s": failed("rejected", condition="starting"),
    "?": failed("local"),
    "e": failed("local", "route"),
}
"""A letter for each check. At `e`, only a second opinion reaches the server."""


def row(name, **settings):
    return ListedServer(f"{name.lower()}.test", name, **settings)


class Team:
    """Gets the messages about some rows, whose checks are spread over the interval."""

    def __init__(self, *rows, after=3, remind=None, restarts=False):
        self.rows, self.restarts = rows or [row("A")], restarts
        self.rules = AlertRules(after, remind=remind, interval=INTERVAL)
        self.now, self.targets, self.waiting = MIDNIGHT, {}, []
        self.restart()

    def restart(self):
        stored = {key: msgspec.json.encode(each.memory) for key, each in self.targets.items()}
        self.targets = {each.id: each for each in (Target(row, "auto") for row in self.rows)}
        for key, memory in stored.items():
            self.targets[key].memory = msgspec.json.decode(memory, type=TargetState)
        link(self.targets)
        self.gathering, self.since = Gathering(self.rules, 5), self.now

    def see(self, *scripts):
        """Each row has a script of `REPORTS`. Return the messages that were sent meanwhile."""
        messages = []
        for letters in zip(*scripts, strict=True):
            for target, letter in zip(self.targets.values(), letters, strict=True):
                hosts = ("far.test",) if letter == "e" else ()
                check = target.observe(REPORTS[letter], self.now, self.since, answers_from=hosts)
                alerts = self.rules.apply(target, check, self.targets)
                self.gathering.note(target, check, alerts, self.targets, self.now)
                self.waiting += alerts
                self.now += INTERVAL / len(letters)
                if not self.gathering.is_waiting(self.now):
                    messages += self._deliver()
            if self.restarts:
                self.restart()
        return messages

    def _deliver(self):
        while self.waiting:
            text, taken = next_digest(self.waiting, bool, self.now)
            self.waiting = [alert for alert in self.waiting if alert not in taken]
            yield text
