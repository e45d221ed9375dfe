"""Reads the list that a command was given, and warns on standard error of what is wrong in it."""

from collections.abc import Iterator

from pingstone._common.options import Options
from pingstone.cli import output
from pingstone.lists import ListError, read_list, source_name
from pingstone.server import ListedServer, Server, problems_of

_MOST_WARNINGS = 20


def read_servers(
    path: str, encoding: str | None, options: Options, *, keep_columns: bool = False
) -> Iterator[Server]:
    """Every row, bad ones included. Raises `ListError` if the file is unreadable or has no rows."""
    name = source_name(path)
    row = None
    problem_count = 0
    for row in read_list(
        path, encoding=encoding, keep_columns=keep_columns, for_monitor=False, warn=output.warn
    ):
        if isinstance(row, ListedServer):
            for problem in problems_of(row, options):
                problem_count += 1
                if problem_count <= _MOST_WARNINGS:
                    output.warn(f"{name}: line {row.line}: {problem}")
        yield row
    if problem_count > _MOST_WARNINGS:
        output.warn(f"{name}: {problem_count - _MOST_WARNINGS:,} more settings are ignored")
    if row is None:
        # Exit status 0 would tell a script that all of its servers are online.
        raise ListError(f"{name} lists no servers")
