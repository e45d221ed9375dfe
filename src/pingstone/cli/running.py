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
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels `main` instead.
                loop.add_signal_handler(number, stop.set)
        await main(stop)

    with suppress(KeyboardInterrupt):
        if sys.platform == "win32":
            asyncio.run(with_signals())
        else:
            import uvloop

            uvloop.run(with_signals())
