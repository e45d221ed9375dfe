"""`FakeServer`, a Minecraft server's stand-in for the tests of your own programs."""

import asyncio
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from inspect import isawaitable
from typing import Any, Self

from pingstone.responder import Listing, Request, Responder
from pingstone.responder.declaration import running_by_default
from pingstone.responder.state import JoinHook, ListingSource

__all__ = ["FakeServer"]


class FakeServer:
    """Answers Status, legacy pings and Query on a free loopback port.

    With `bedrock`, the same port answers RakNet and NetherNet too. Its condition is `running`
    unless the listing declares another.

    It has a thread of its own, so `with` and `async with` both suit blocking and asyncio clients.

    Args:
        listing: A `Listing`, or a function from a `Request` to one, as for `Responder`.
        on_join: A function that gets the `Request` of each join, and may return a message.
        bedrock: Whether to answer Bedrock's protocols.

    Example:
        ```python
        from pingstone.testing import FakeServer

        with FakeServer(pingstone.Listing(players_online=7)) as server:
            assert pingstone.check(server.address).players_online == 7
        ```
    """

    def __init__(
        self,
        listing: ListingSource | None = None,
        *,
        on_join: JoinHook | None = None,
        bedrock: bool = False,
    ) -> None:
        self._listing = listing or Listing()
        self._responder = Responder(
            _running_unless_declared(self._listing),
            host="127.0.0.1",
            port=0,
            query=True,
            on_join=on_join,
            bedrock_port=0 if bedrock else None,
        )
        self._stop: Future[None] = Future()

    @property
    def port(self) -> int:
        """The port of both Status and Query."""
        return self._responder.port

    @property
    def bedrock_port(self) -> int | None:
        """The same port, or None while Bedrock is off."""
        return self._responder.bedrock_port

    @property
    def address(self) -> str:
        """What to give a client: `127.0.0.1:PORT`."""
        return f"127.0.0.1:{self.port}"

    @property
    def listing(self) -> ListingSource:
        """What it answers. Assign to it to change that."""
        return self._listing

    @listing.setter
    def listing(self, listing: ListingSource) -> None:
        self._listing = listing
        self._responder.listing = _running_unless_declared(listing)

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


def _running_unless_declared(source: ListingSource) -> ListingSource:
    """Keep a MOTD such as "Offline" in someone's test data from changing what clients report."""
    if isinstance(source, Listing):
        return running_by_default(source)

    def declare(answer: Any) -> Any:
        return running_by_default(answer) if isinstance(answer, Listing) else answer

    async def declare_later(answer: Awaitable[Listing | None]) -> Any:
        return declare(await answer)

    def ask(request: Request) -> Any:
        answer = source(request)
        return declare_later(answer) if isawaitable(answer) else declare(answer)

    return ask
