"""`pingstone history`: import, export, merge and back up the monitor's history."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from time import time

import click

from pingstone._common.options import Options
from pingstone.apps.monitor.storage import access, minetrack
from pingstone.apps.monitor.storage.export import MEDIA_TYPES, export
from pingstone.apps.monitor.storage.importer import Importer
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.storage.spans import RANGES
from pingstone.cli import flags, output
from pingstone.cli.flags import option
from pingstone.errors import AddressError
from pingstone.lists import ListError, read_list
from pingstone.server import Server, identify

# The monitor reads the same variable, so in its container these commands find the same file.
_db = option(
    "--db",
    type=Path,
    metavar="FILE",
    default="pingstone.db",
    envvar="PINGSTONE_DB",
    show_envvar=True,
    help="The monitor's database.",
)


@click.group()
def history() -> None:
    """Import, export, merge or back up the monitor's history.

    All of these are safe while the monitor runs.
    """


@history.command("import")
@click.argument("sources", metavar="FILE...", nargs=-1, required=True, type=Path)
@option("--list", "list_file", metavar="FILE", required=True, help="Minetrack's servers.json.")
@flags.encoding
@option("--batch-size", default=minetrack.BATCH_SIZE, hidden=True, help="Pings in a transaction.")
@_db
def import_(
    sources: Sequence[Path], list_file: str, encoding: str | None, batch_size: int, db: Path
) -> None:
    """Add Minetrack's history and records.

    FILE is its database.sql, a daily copy, or the folder that holds them. It is only read. The
    import can be interrupted and repeated: nothing is added twice.
    """
    with _clear_errors():
        servers = list(_usable_servers(list_file, encoding))
        if not servers:
            raise ListError(f"no row of {list_file} names a server")
        now = time()
        # Every file is tried first, so that a wrong one is refused before anything is written.
        sizes = {}
        for path in (path for source in sources for path in minetrack.find_files(source)):
            with closing(minetrack.open_file(path, now)) as source:
                sizes[path] = source.estimate_size()
        with access.writing(db) as database:
            importer = Importer(database, servers, now)
            try:
                _import_files(importer, sizes, now, batch_size)
            except KeyboardInterrupt:
                output.warn("interrupted; what was imported stays, and the same command goes on")
                raise
    for remark in importer.remarks():
        output.warn(remark)
    print(importer.summary())


@history.command("export")
@option(
    "--range", "range_name", type=click.Choice(list(RANGES)), default="all", help="How far back."
)
@option("--format", type=click.Choice(list(MEDIA_TYPES)), default="csv", help="What to print.")
@_db
def export_(range_name: str, format: str, db: Path) -> None:
    """Print every server's history."""
    with _clear_errors(), access.in_current_format(db) as path:
        try:
            for piece in export(path, range_name, format):
                sys.stdout.buffer.write(piece)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise  # The reader has all that it wants, and click ends quietly.
        except OSError as error:
            output.fail(f"cannot write the history: {error.strerror}")


@history.command()
@click.argument("old")
@click.argument("new")
@_db
def merge(old: str, new: str, db: Path) -> None:
    """Give the history of the server OLD to the server NEW.

    Each is an id, a name or an address. Use this when a row's name and address were both changed
    at once. Where both servers were watched at the same time, NEW's own history stands. Links to
    OLD then lead to NEW. A merge cannot be undone, except from a backup.
    """
    with _clear_errors():
        gone, kept = access.merge(db, old, new)
    print(f"Merged {gone} into {kept}.")
    if gone.is_listed:
        output.warn("take the old server out of the list, or it will start a new history")


@history.command()
@click.argument("file", type=Path)
@_db
def backup(file: Path, db: Path) -> None:
    """Copy the history to a new FILE.

    Copying the database by other means is not safe while the monitor runs.
    """
    with _clear_errors():
        access.back_up(db, file)
    print(f"Wrote {click.format_filename(file)}, {file.stat().st_size / 1e6:,.1f} MB.")


@contextmanager
def _clear_errors() -> Iterator[None]:
    try:
        yield
    except (DatabaseError, ListError, minetrack.MinetrackError) as error:
        output.fail(error, output.WRONG_USAGE)


def _usable_servers(list_file: str, encoding: str | None) -> Iterator[Server]:
    for server in read_list(list_file, encoding=encoding, warn=output.warn):
        try:
            identify(server, Options())
        except AddressError as error:
            output.warn(f"skipping line {server.line} of {list_file}: {error.message}")
        else:
            yield server


def _import_files(importer: Importer, sizes: dict[Path, int], now: float, batch_size: int) -> None:
    from rich.progress import Progress

    console = output.console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Importing", total=sum(sizes.values()))
        for path in sizes:
            with closing(minetrack.open_file(path, now)) as source:
                for pings in importer.add_file(source, batch_size):
                    progress.advance(bar, pings)
