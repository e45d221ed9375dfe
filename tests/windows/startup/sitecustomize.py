"""Python runs this first in every process of `make windows`. It makes two changes.

`select` gets the limit of 512 sockets that it has in python.org's build, which most users have.
conda-forge's build, which the tests use, takes 2,048.

A process gets a Ctrl-C once the file that `CTRL_C_FILE` names exists. That is how the tests stop a
command, since Windows has no SIGTERM and they have no console to type in.
"""

import _thread
import os
import select
import threading
import time
from pathlib import Path

LIMIT = 512
_select = select.select


def limited_select(readers, writers, errors, timeout=None):
    lists = [list(readers), list(writers), list(errors)]
    if max(map(len, lists)) > LIMIT:
        raise ValueError("too many file descriptors in select()")
    return _select(*lists, timeout)


def press_ctrl_c_when(path):
    while not path.exists():
        time.sleep(0.1)
    _thread.interrupt_main()


# `selectors` stores this on a class, where a plain function would be bound as a method.
select.select = staticmethod(limited_select)

# The variable is removed, so that the processes which this one starts are left alone.
if "CTRL_C_FILE" in os.environ:
    path = Path(os.environ.pop("CTRL_C_FILE"))
    threading.Thread(target=press_ctrl_c_when, args=(path,), daemon=True).start()
