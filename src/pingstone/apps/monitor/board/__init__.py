"""The servers as they are now, for the pages, the badges, the metrics and Discord. No I/O.

All of those read a `Board`, so they cannot disagree. It is made from the recorder's memory, so it
is right even while the database fails. `status` has the words for what a server is doing, `row`
decides what the public may learn of it, and `totals` sums many rows up in a headline.
"""

from pingstone.apps.monitor.board.board import Board
from pingstone.apps.monitor.board.row import PrivateRow, Row
from pingstone.apps.monitor.board.status import WORDS, Standing
from pingstone.apps.monitor.board.totals import Totals

__all__ = ["WORDS", "Board", "PrivateRow", "Row", "Standing", "Totals"]
