"""The blocking `check_many`."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from time import sleep
from typing import Generic, Unpack

from pingstone._common.options import CheckOptions, Options
from pingstone.conversations.check import compacted
from pingstone.engine.limits import Limits
from pingstone.engine.list_run import ListRun, Result
from pingstone.report import Report
from pingstone.server import Server

LONGEST_WAIT = 0.25
"""A consumer looks again this often, to notice Ctrl-C on Windows, a stop, or a failed engine."""


class Batches(Generic[Result]):
    """Iterates over a list's results, in the batches in which they become ready."""

    def __init__(
        self,
        servers: Iterable[str | Server],
        options: Options,
        limits: Limits,
        digest: Callable[[Report], Result],
    ) -> None:
        self._news = threading.Event()
        self.run = ListRun(servers, options, limits, self._news.set, digest)

    def __iter__(self) -> Iterator[list[Result]]:
        while (batch := self.run.take()) is not None:
            if batch:
                yield batch
                sleep(self.run.time_to_next_batch())
            else:
                self._news.wait(LONGEST_WAIT)
                self._news.clear()


def check_many(
    addresses: Iterable[str | Server],
    *,
    concurrency: int | None = None,
    per_server: int | None = None,
    rate: float | None = None,
    **options: Unpack[CheckOptions],
) -> Generator[Report, None, None]:
    """Check any number of servers, in constant memory. Reports come as the checks finish.

    Args:
        addresses: Addresses or `Server`s. They are read on another thread, as they are needed.
        concurrency: The most checks in flight; 1,000 by default. It is lowered to a third of the
            process's descriptor limit, or to half with `edition="java"`.
        per_server: The most checks in flight to one IP address and port, for as long as it answers.
            The wait for a turn is not part of `timeout`.
        rate: The most checks started each second.
        **options: Those of `check`.

    Returns:
        An iterator with one report for each row. Close it to stop early.

    Raises:
        ValueError: An option has a value that it cannot have.
        TypeError: An option is unknown, or a row is neither a string nor a `Server`.

    Example:
        ```python
        servers = ["mc.example.org", pingstone.Server("mc.example.org", data={"id": 7})]
        for report in pingstone.check_many(servers, per_server=3):
            print(report.data, report.condition)
        ```
    """
    refuse_string(addresses)
    return _reports(addresses, Options(**options), Limits(concurrency, per_server, rate))


def _reports(
    addresses: Iterable[str | Server], options: Options, limits: Limits
) -> Generator[Report, None, None]:
    batches = Batches(addresses, options, limits, compacted)
    with closing(batches.run):
        for batch in batches:
            for report in batch:
                for pause in batches.run.pauses():
                    sleep(pause)
                yield report


def refuse_string(addresses: object) -> None:
    if isinstance(addresses, str | bytes):
        raise TypeError("check_many takes an iterable of addresses; for one, use check")
