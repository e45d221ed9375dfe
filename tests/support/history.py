"""Fills a monitor's database with made-up checks, on a clock of the test's own."""

import sqlite3
from contextlib import closing, contextmanager

from pingstone import Failure, Report, Server, Text
from pingstone.apps.monitor.storage import files
from pingstone.apps.monitor.storage.reader import HistoryReader
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Target
from tests.support import wire

START = 1_798_200_000  # Friday 25 December 2026, 12:00 UTC
SERVERS = (Server("a.test", "A"), Server("b.test", "B"))


def up(players=0, condition="running", **more):
    return {
        "online": True,
        "condition": condition,
        "edition": "java",
        "version": "26.2",
        "latency_ms": 20.0,
        "players_online": players,
        "motd": "Hi",
        "motd_text": Text("§aHi"),
    } | more


def with_icon():
    return up(favicon=wire.data_uri(wire.image()))


def down(kind="refused", message="nothing listens"):
    return {
        "online": None if kind == "local" else False,
        "condition": None if kind == "local" else "down",
        "error": Failure(kind, "connect", message),
    }


class Bench:
    """A writer with its targets, as the recorder has them."""

    def __init__(self, path, servers=SERVERS, interval=30, now=START):
        self.path, self.servers, self.interval, self.now = path, servers, interval, now
        self.writer = None
        self.restart()

    def restart(self):
        self.close()
        self.writer = HistoryWriter(self.path, inspection_pause=0.01)
        self.watching_since = self.now + 1
        self.targets = [Target(server, server.edition or "auto") for server in self.servers]
        memories = self.writer.memories()
        for target in self.targets:
            target.recall(memories.get(target.id, target.memory))
        self.writer.set_list(self.targets)

    def close(self):
        if self.writer:
            self.writer.close()

    def see(self, *outcomes):
        """One round for each outcome: the first server's, or a tuple with one for each server."""
        checks = []
        for outcome in outcomes:
            self.now += self.interval
            everyone = outcome if isinstance(outcome, tuple) else (outcome,)
            for target, fields in zip(self.targets, everyone, strict=False):
                report = Report(address=target.server.address, **fields)
                check = target.observe(report, self.now, self.watching_since)
                checks.append((target, check))
        self.writer.record(checks)

    @contextmanager
    def reader(self):
        with closing(files.open_for_reading(self.path)) as database:
            yield HistoryReader(database, self.now)

    def icon(self):
        with self.reader() as reader:
            return reader.icon(self.read().memory.icon)

    def read(self, what=None, *arguments):
        """Call one of the reader's methods for the first server, or give that server's entry."""
        with self.reader() as reader:
            entry = reader.entry(self.targets[0].id)
            return getattr(reader, what)(entry, *arguments) if what else entry


def sql(path, query, *arguments):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(query, arguments).fetchall()


def dump(path):
    with closing(files.open_for_reading(path)) as database:
        return list(database.iterdump())
