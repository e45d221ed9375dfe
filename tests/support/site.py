"""A monitor for the site's tests: its list, a past for its database, and its running process."""

import csv
import re
from contextlib import closing
from copy import copy
from itertools import chain

from prometheus_client.parser import text_string_to_metric_families

from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Check, Target
from pingstone.report import Report
from pingstone.server import Server
from tests.support.commands import Daemon
from tests.support.servers import eventually


class Site:
    """Give it a list and a past, and then start it. As a context manager, it stops at the end."""

    def __init__(self, directory):
        self.directory = directory
        self.list, self.db = directory / "list.csv", directory / "history.db"
        self.running = None

    def write_list(self, *rows):
        with self.list.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, {"address": None} | dict.fromkeys(chain(*rows)))
            writer.writeheader()
            writer.writerows(rows)

    def add_past(self, address, sums=(), widths=(300, 3600, 86_400), outages=(), checks=()):
        """`checks` are (time, report). Call this before `start`."""
        target = Target(Server(address), "auto")
        with closing(HistoryWriter(self.db)) as writer:
            writer.set_list([target])
            for width in widths:
                writer.add_sums(target.id, width, sums)
            recorded = [_check_with(outage, address) for outage in outages]
            recorded += [target.observe(report, time, 0) for time, report in checks]
            writer.record([(target, check) for check in recorded])

    def start(self, *flags, interval=0.2, wait_for_checks=True):
        self.stop()
        flags = ("--db", self.db, "--port", 0, "--interval", interval, *flags)
        self.running = Daemon(self.directory / "monitor.log", ("monitor", self.list, *flags))
        self.running.ready()
        if wait_for_checks:
            eventually(lambda: all(server["state"] != "unknown" for server in self.servers()))
        return self.running

    @property
    def public(self):
        """Like `running`, but its requests go to the public site."""
        client = copy(self.running)
        port = eventually(lambda: re.search(r":(\d+)/ \(the public site\)", client.log))[1]
        client.port, client.address = int(port), f"127.0.0.1:{port}"
        client.url = f"http://{client.address}"
        return client

    def servers(self, query="per_page=500"):
        return self.running.json(f"/api/servers?{query}")["servers"]

    def id_of(self, name):
        return next(server["id"] for server in self.servers() if server["name"] == name)

    def stop(self):
        if self.running:
            self.running.stop()
            assert "Traceback" not in self.running.log, self.running.log

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def samples(text, name):
    """The samples of one metric, as (labels, value)."""
    families = text_string_to_metric_families(text)
    return [(s.labels, s.value) for family in families for s in family.samples if s.name == name]


def _check_with(outage, address):
    return Check(
        report=Report(address=address, online=False),
        time=outage.start,
        state="down",
        outage=outage,
        new_icon=None,
    )
