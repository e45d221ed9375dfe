"""What the commands that keep running have in common: a loop, a log and a clean end."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any


def run_until_stopped(main: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> None:
    """Run `main(stop)`. Ctrl-C and SIGTERM set `stop`."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("pingstone")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)

    async def with_signals() -> None:
        stop = asyncio.Event()
        on_termination(stop.set)
        await main(stop)

    try:
        # uvloop only makes a server faster, so it is used where it is installed.
        from uvloop import run
    except ImportError:
        from asyncio import run  # type: ignore[assignment]

    with suppress(KeyboardInterrupt):
        run(with_signals())


def on_termination(handler: Callable[[], None]) -> None:
    """From now on, call `handler` on the running loop each time that we are told to end."""
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGBREAK, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(handler))
    else:
        loop.add_signal_handler(signal.SIGINT, handler)
        loop.add_signal_handler(signal.SIGTERM, handler)
        # A closed terminal ends us too, unless `nohup` has said otherwise.
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            loop.add_signal_handler(signal.SIGHUP, handler)
