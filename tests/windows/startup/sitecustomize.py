"""Gives `select` the limit that it has in python.org's build, in every Python that the tests run.

conda-forge's build, which the tests use, takes 2,048 sockets. Most users' takes 512.
"""

import select

LIMIT = 512
_select = select.select


def limited_select(readers, writers, errors, timeout=None):
    lists = [list(readers), list(writers), list(errors)]
    if max(map(len, lists)) > LIMIT:
        raise ValueError("too many file descriptors in select()")
    return _select(*lists, timeout)


# `selectors` stores this on a class, where a plain function would be bound as a method.
select.select = staticmethod(limited_select)
