"""Runs a list for `pingstone check`: results on standard output, progress on standard error."""

import gc
import os
import shutil
import signal
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from pingstone._common.options import Options
from pingstone.cli import formats, output
from pingstone.engine.limits import Limits
from pingstone.engine.many import Batches
from pingstone.errors import LocalError
from pingstone.lists import ListError
from pingstone.report import Report
from pingstone.server import Server

_Row = tuple[str, bool | None, str]
"""A report's state in one word, its `online`, and its line of output."""

_BAR_WIDTH = 24
_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
_READER_LEFT = 141  # This is what a shell reports for SIGPIPE.


class Tally:
    """Counts rows in and reports out, and draws them as a bar on a terminal."""

    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.online = 0
        self._read = 0
        self._read_all = False
        self._started = monotonic()
        self._is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def counted(self, servers: Iterable[str | Server]) -> Iterator[str | Server]:
        for server in servers:
            self._read += 1
            yield server
        self._read_all = True

    def add(self, rows: Sequence[_Row]) -> None:
        self.outcomes.update([state for state, _, _ in rows])
        self.online += [online for _, online, _ in rows].count(True)

    def draw(self, expected: int | None) -> None:
        if not self._is_live:
            return
        done = self.outcomes.total()
        total = self._read if self._read_all else max(expected or 0, self._read)
        filled = _BAR_WIDTH * done // max(total, 1)
        bar = "━" * filled + "─" * (_BAR_WIDTH - filled)
        of = f"{total:,}" if self._read_all or expected else f"{total:,}+"
        line = f"{bar} {done:,} of {of}, {self.online:,} online"
        print(line[: shutil.get_terminal_size().columns - 1], end="\r", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._is_live:
            print("\x1b[K", end="", file=sys.stderr, flush=True)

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
    # Checks leave few cycles, but the many that are in flight would be searched again and again.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    tally, format = Tally(), _choose_format(format_name, fields)

    def to_row(report: Report) -> _Row:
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


def _write_rows(batches: Batches[_Row], header: str, tally: Tally, expected: int | None) -> None:
    # The header waits for the first rows, so that a list that cannot be read prints nothing.
    try:
        for batch in batches:
            tally.erase()
            tally.add(batch)
            print(header + "".join([line for _, _, line in batch]), end="", flush=True)
            header = ""
            tally.draw(expected)
        print(header, end="", flush=True)
    finally:
        tally.erase()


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
