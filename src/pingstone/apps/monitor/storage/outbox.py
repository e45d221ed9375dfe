"""The alerts that wait in the database, so that a restart loses none. The notifier empties it."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

import msgspec


class Message(msgspec.Struct, frozen=True):
    """One alert for one destination."""

    destination: str
    """A hash of the destination's URL. The URL holds a token, so it is never stored."""
    time: float
    kind: str
    text: str
    id: int = 0
    """Given when it is stored, in rising order, and never used again."""


class Outbox:
    """`HistoryWriter.outbox`. Each method is one transaction, and any thread may call it."""

    def __init__(
        self, transaction: Callable[[], AbstractContextManager[sqlite3.Connection]]
    ) -> None:
        self._transaction = transaction

    def add(self, messages: Iterable[Message]) -> None:
        with self._transaction() as database:
            insert_messages(database, messages)

    def waiting(self, destination: str, limit: int = 1000) -> list[Message]:
        """The oldest messages that this destination has not taken."""
        with self._transaction() as database:
            rows = database.execute(
                "SELECT destination, time, kind, text, id FROM outbox "
                "WHERE destination = ? ORDER BY id LIMIT ?",
                (destination, limit),
            )
            return [Message(*row) for row in rows]

    def remove(self, ids: Iterable[int]) -> None:
        with self._transaction() as database:
            database.executemany("DELETE FROM outbox WHERE id = ?", zip(ids))

    def counts(self) -> dict[str, int]:
        """How many messages wait for each destination that has any."""
        with self._transaction() as database:
            return dict(database.execute("SELECT destination, count(*) FROM outbox GROUP BY 1"))

    def keep_only(self, destinations: Iterable[str]) -> int:
        """Drop the messages for all other destinations, and return how many those were."""
        with self._transaction() as database:
            return database.execute(
                "DELETE FROM outbox WHERE destination NOT IN (SELECT value FROM json_each(?))",
                (json.dumps(list(destinations)),),
            ).rowcount


def insert_messages(database: sqlite3.Connection, messages: Iterable[Message]) -> None:
    database.executemany(
        "INSERT INTO outbox (destination, time, kind, text) VALUES (?, ?, ?, ?)",
        [(message.destination, message.time, message.kind, message.text) for message in messages],
    )
