"""Reads a list of servers, for `check --file`, the monitor and `history import`.

`lines` decodes the file, and `files` tells its form: an address a line, a `table`, or one of the
`json_lists`. `columns` says what each heading or key means, and `rows` makes a `Server` of each
row, with the values that `cells` reads. Everything but a JSON array streams.
"""

from pingstone.lists.files import ListError, read_list, source_name
from pingstone.lists.repeats import RepeatFilter

__all__ = ["ListError", "RepeatFilter", "read_list", "source_name"]
