"""Notices edits to files, for the commands that reload theirs while they run."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

_POLL = 0.25


def edits(paths: Sequence[Path]) -> AsyncIterator[None]:
    """Yields after each edit from now on.

    It waits until two looks in a row find the same, so that a half-written file is not read.
    """

    async def watch(known: list[object]) -> AsyncIterator[None]:
        previous = known
        while True:
            await asyncio.sleep(_POLL)
            current = list(map(_fingerprint, paths))
            has_settled = current == previous
            if has_settled and current != known:
                known = current
                yield
            previous = current

    return watch(list(map(_fingerprint, paths)))


def _fingerprint(path: Path) -> object:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size, stat.st_ino
