"""Loads ahead of time what the library otherwise loads on first use, for `pingstone.aio`.

A command starts sooner without these modules. In an event loop, however, an import holds up every
other task, and Home Assistant reports it as a blocking call.
"""

import codecs
from contextlib import suppress
from importlib import import_module

_NEEDED = (
    *("pingstone.conversations.tls", "pingstone.net.ares", "pingstone.doctor.motd_width"),
    *("pingstone.drawing", "concurrent.futures.thread", "h11", "PIL.ImageColor"),
)
# The first needs an extra, and Windows lacks the second.
_OPTIONAL = ("pingstone.conversations.socks", "resource")
# Python keeps each encoding in a module of its own. A font's archive names its files in cp437.
_ENCODINGS = (
    "idna",
    "punycode",
    "utf-16",
    "utf-16-be",
    "utf-16-le",
    "utf-8-sig",
    "latin-1",
    "cp437",
)


def load_everything() -> None:
    for name in _NEEDED:
        import_module(name)
    for name in _OPTIONAL:
        with suppress(ImportError):
            import_module(name)
    for name in _ENCODINGS:
        codecs.lookup(name)
    import_module("PIL.Image").preinit()  # Saving a picture would load these file formats.
