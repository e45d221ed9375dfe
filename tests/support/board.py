"""Makes a `Board` from made-up checks, without a monitor or a database."""

from pingstone import Report
from pingstone.apps.monitor.behind import link
from pingstone.apps.monitor.board import Board
from pingstone.apps.monitor.target import Target
from pingstone.server import ListedServer
from tests.support.history import START

ALWAYS = "2020-01-01 00:00 to 2999-01-01 00:00 UTC"


def target(name, *outcomes, address=None, answers_from=(), **settings):
    """A row that has had these checks, each a dict of a report's fields."""
    address = address or f"{name.encode().hex()[:60]}.test"
    made = Target(ListedServer(address, name, **settings), "auto")
    made.public_id, made.public_number = made.id[::-1], 7
    for second, fields in enumerate(outcomes, -len(outcomes)):
        report = Report(address=address, **fields)
        made.observe(report, START + second, 0, answers_from=answers_from)
    return made


def board(*targets, public=False):
    by_id = {each.id: each for each in targets}
    link(by_id)
    return Board(by_id, 0, START, public=public)
