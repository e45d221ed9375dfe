"""`pingstone serve`: a responder that follows a folder, and perhaps a real server."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

import msgspec

from pingstone._common.file_changes import edits
from pingstone.address import join_address
from pingstone.conversations import calls
from pingstone.errors import Error
from pingstone.net.asynchronous import run
from pingstone.responder.logs import logger
from pingstone.responder.mirror import reflect
from pingstone.responder.server import Responder
from pingstone.responder.settings import Ports, Source
from pingstone.responder.state import ListingSource
from pingstone.results import Status
from pingstone.text import one_line


class Mirror(msgspec.Struct, frozen=True):
    address: str
    interval: float
    timeout: float
    dns: str | None


class Service:
    def __init__(self, source: Source, mirror: Mirror | None, **responder_options: Any) -> None:
        self._source = source
        self._edits: AsyncIterator[None] = edits(source.files())
        self._settings = source.load()
        self._mirror = mirror
        self._real: Status | None = None
        self._away: bool | None = None
        self._options = responder_options

    async def run(self, stop: asyncio.Event) -> None:
        self._responder = await self._open(self._settings.ports)
        try:
            async with asyncio.TaskGroup() as group:
                chores = [group.create_task(self._follow_edits())]
                if self._mirror:
                    chores.append(group.create_task(self._follow_real_server(self._mirror)))
                await stop.wait()
                for chore in chores:
                    chore.cancel()
        finally:
            await self._responder.close()

    async def _open(self, ports: Ports) -> Responder:
        responder = Responder(self._listing(), **msgspec.structs.asdict(ports), **self._options)
        await responder.start()
        where = join_address(ports.host or "*", responder.port)
        query = f"Query on UDP {responder.query_port}" if responder.query_port else "Query is off"
        logger.info("listening on %s; %s", where, query)
        return responder

    def _listing(self) -> ListingSource:
        settings = self._settings
        listing = settings.listing
        if self._real:
            listing = reflect(listing, self._real, away=bool(self._away))
        if settings.status and not settings.hide_players:
            return listing
        # As in the game, neither setting touches Query.
        online = len(listing.players) if listing.players_online is None else listing.players_online
        shown = replace(listing, players=(), players_online=online) if settings.status else None
        return lambda request: listing if request.via == "query" else shown

    async def _follow_edits(self) -> None:
        async for _ in self._edits:
            try:
                settings = await asyncio.to_thread(self._source.load)
                if settings.ports != self._settings.ports:
                    await self._move(settings.ports)
            except (ValueError, Error) as error:
                logger.warning("keeping the last good settings: %s", one_line(str(error)))
                continue
            self._settings = settings
            self._responder.listing = self._listing()
            logger.info("reloaded the settings")

    async def _move(self, ports: Ports) -> None:
        await self._responder.close()  # first, since the new ports may overlap the old
        try:
            self._responder = await self._open(ports)
        except Error:
            await self._responder.start()
            raise

    async def _follow_real_server(self, mirror: Mirror) -> None:
        while True:
            was_away = self._away
            try:
                ask = calls.status(mirror.address, timeout=mirror.timeout, dns=mirror.dns)
                self._real, self._away = await run(ask), False
                if was_away is not False:
                    logger.info("mirroring %s", mirror.address)
            except Error as error:
                self._away = True
                if not was_away:
                    logger.warning("%s is away: %s", mirror.address, error)
            self._responder.listing = self._listing()
            await asyncio.sleep(mirror.interval)
