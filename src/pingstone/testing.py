"""A fake server for your own tests."""

import asyncio
import threading
from concurrent.futures import Future
from typing import Self

from pingstone.responder import Listing, Responder
from pingstone.responder.state import JoinHook, ListingSource

__all__ = ["FakeServer"]


class FakeServer:
    """Answers Status, legacy pings and Query on a free loopback port.

    It has a thread of its own, so `with` and `async with` both suit blocking and asyncio clients.
    """

    def __init__(
        self, listing: ListingSource | None = None, *, on_join: JoinHook | None = None
    ) -> None:
        self._responder = Responder(
            listing or Listing(), host="127.0.0.1", port=0, query=True, on_join=on_join
        )
        self._stop: Future[None] = Future()

    @property
    def port(self) -> int:
        """The port of both Status and Query."""
        return self._responder.port

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def listing(self) -> ListingSource:
        """What it answers. Assign to it to change that."""
        return self._responder.listing

    @listing.setter
    def listing(self, listing: ListingSource) -> None:
        self._responder.listing = listing

    def __enter__(self) -> Self:
        started: Future[None] = Future()
        self._stop = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=(self._serve(started),), daemon=True
        )
        self._thread.start()
        started.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.__exit__)

    async def _serve(self, started: "Future[None]") -> None:
        try:
            await self._responder.start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        await asyncio.wrap_future(self._stop)
        await self._responder.close()
