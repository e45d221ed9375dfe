"""The blocking `check_many`."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from time import sleep
from typing import TypedDict, Unpack

from pingstone._common.options import EditionChoice, Options
from pingstone.bulk.limits import Limits
from pingstone.bulk.list_run import Run
from pingstone.report import Report
from pingstone.server import Server


class CheckOptions(TypedDict, total=False):
    """The options of `check`, with the same defaults."""

    timeout: float
    edition: EditionChoice
    ping: bool
    protocol: int | None
    virtual_host: str | None
    query: bool
    query_port: int | None
    wait: float
    dns: str | None
    proxy_protocol: int | None
    socks: str | None
    public_only: bool


class Batches:
    """A run's reports, in the batches in which they become ready."""

    def __init__(self, start: Callable[[Callable[[], object]], Run]) -> None:
        self._news = threading.Event()
        self._run = start(self._news.set)
        self.stop, self.pauses = self._run.stop, self._run.pauses

    def __iter__(self) -> Iterator[list[Report]]:
        while (batch := self._run.take()) is not None:
            if batch:
                yield batch
            else:
                self._news.wait(1)  # with a limit, because on Windows Ctrl-C cannot end a wait
                self._news.clear()

    def close(self) -> None:
        self._run.stop()
        self._run.join()


def check_many(
    addresses: Iterable[str | Server],
    *,
    concurrency: int | None = None,
    per_server: int | None = None,
    rate: float | None = None,
    **options: Unpack[CheckOptions],
) -> Generator[Report, None, None]:
    """Check any number of servers, in constant memory. Reports come as the checks finish.

    `concurrency` caps the checks in flight, `per_server` those to one IP address and port, and
    `rate` the checks started each second. The other options are those of `check`.
    `addresses` is read on another thread.
    """
    refuse_string(addresses)
    settings, limits = Options(**options), Limits(concurrency, per_server, rate)

    def reports() -> Generator[Report, None, None]:
        batches = Batches(lambda on_output: Run(addresses, settings, limits, on_output))
        try:
            for batch in batches:
                for report in batch:
                    for pause in batches.pauses():
                        sleep(pause)
                    yield report
        finally:
            batches.close()

    return reports()


def refuse_string(addresses: object) -> None:
    if isinstance(addresses, str | bytes):
        raise TypeError("check_many takes an iterable of addresses; for one, use check")
