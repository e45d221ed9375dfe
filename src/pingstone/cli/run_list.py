"""Runs a list for `pingstone check`: results on standard output, progress on standard error."""

import os
import shutil
import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from pingstone._common.options import Options
from pingstone.cli import formats, output
from pingstone.engine.limits import Limits
from pingstone.engine.many import Batches
from pingstone.errors import LocalError
from pingstone.lists import ListError
from pingstone.report import Report
from pingstone.server import Server

if TYPE_CHECKING:
    from rich.progress import Progress

_Result = tuple[str, bool | None, str]
"""A report's state in one word, its `online`, and its line of output."""

_READER_LEFT = 141  # This is what a shell reports for SIGPIPE.


class Tally:
    """Counts rows in and reports out."""

    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.online = 0
        self._read = 0
        self._read_all = False
        self._started = monotonic()

    def counted(self, servers: Iterable[str | Server]) -> Iterator[str | Server]:
        for server in servers:
            self._read += 1
            yield server
        self._read_all = True

    def add(self, rows: Sequence[_Result]) -> None:
        self.outcomes.update([state for state, _, _ in rows])
        self.online += [online for _, online, _ in rows].count(True)

    def total(self, expected: int | None) -> int | None:
        """How many rows there are, or about how many, if that can be known yet."""
        return self._read if self._read_all else expected and max(expected, self._read)

    def summary(self) -> str:
        parts = [f"{self.outcomes['online']:,} online"]
        parts += [f"{n:,} {kind}" for kind, n in self.outcomes.most_common() if kind != "online"]
        took = monotonic() - self._started
        return f"{self.outcomes.total():,} checked in {took:.1f} s: {', '.join(parts)}"


def check_list(
    servers: Iterable[str | Server],
    options: Options,
    limits: Limits,
    format_name: str | None,
    fields: Sequence[str] | None,
    expected: int | None,
    quiet: bool = False,
) -> int:
    """Check every row, write its report unless `quiet`, and give the exit status."""
    tally, format = Tally(), _choose_format(format_name, fields)

    def to_row(report: Report) -> _Result:
        return formats.state_of(report), report.online, "" if quiet else format.line(report)

    try:
        batches = Batches(tally.counted(servers), options, limits, to_row)
    except LocalError as error:
        output.fail(error)
    interrupted = False

    def interrupt(*_: object) -> None:
        # The first Ctrl-C stops between batches, which leaves whole lines. A second stops at once.
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)
        batches.run.stop()

    signal.signal(signal.SIGINT, interrupt)
    try:
        if quiet:
            for batch in batches:
                tally.add(batch)
        else:
            _write_rows(batches, format.header(), tally, expected)
            print(("Interrupted. " if interrupted else "") + tally.summary(), file=sys.stderr)
    except BrokenPipeError:
        return _READER_LEFT
    except OSError as error:
        output.fail(f"cannot write the results: {error.strerror}")
    except ListError as error:
        output.fail(error, output.WRONG_USAGE)
    finally:
        batches.run.close()
    if interrupted:
        return output.INTERRUPTED
    return 0 if tally.online == tally.outcomes.total() else output.NOT_ONLINE


def _write_rows(batches: Batches[_Result], header: str, tally: Tally, expected: int | None) -> None:
    bar = _new_bar() if sys.stderr.isatty() else None
    try:
        for batch in batches:
            if bar and sys.stdout.isatty():
                bar.stop()  # The rows go where the bar was.
            # The header waits for the first rows, so that an unreadable list prints nothing.
            print(header + "".join([line for _, _, line in batch]), end="", flush=True)
            header = ""
            tally.add(batch)
            if bar:
                done, total = tally.outcomes.total(), tally.total(expected)
                online = f"{tally.online:,} online"
                bar.update(bar.task_ids[0], completed=done, total=total, description=online)
                bar.start()
                bar.refresh()
    finally:
        if bar:
            bar.stop()
    print(header, end="", flush=True)


def _new_bar() -> "Progress":
    # Loading rich takes as long as two hundred checks, which a list in a pipe is spared.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    bar = Progress(
        *(BarColumn(), MofNCompleteColumn(" of "), "({task.description})", TimeRemainingColumn()),
        console=output.console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    return bar


def _choose_format(name: str | None, fields: Sequence[str] | None) -> formats.Format:
    on_terminal = sys.stdout.isatty()
    if name == "table" or (name is None and on_terminal):
        width = shutil.get_terminal_size().columns if on_terminal else 200
        return formats.Table(fields, width, on_terminal and not os.environ.get("NO_COLOR"))
    return formats.Csv(fields) if name == "csv" else formats.JsonLines(fields)


def count_lines(path: str | None) -> int | None:
    """About how many rows a file has, for the bar. A pipe can be read only once."""
    if not (path and sys.stderr.isatty() and Path(path).is_file()) or path.endswith(".json"):
        return None
    with suppress(OSError), Path(path).open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
    return None
