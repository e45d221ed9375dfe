"""What `pingstone serve` runs: a responder that follows a folder, and perhaps a real server."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from pingstone._common.file_changes import edits
from pingstone.address import join_address
from pingstone.conversations import calls
from pingstone.errors import Error
from pingstone.net.asynchronous import run
from pingstone.responder.admission import Admission
from pingstone.responder.declaration import running_by_default
from pingstone.responder.joins import JoinAttempt, JoinDecider, Refuse
from pingstone.responder.listing import Listing
from pingstone.responder.logs import RateLimitedLog, logger
from pingstone.responder.mirror import reflect
from pingstone.responder.server import DecidingResponder, Responder
from pingstone.responder.settings import Ports, Settings, Source
from pingstone.responder.state import ListingSource, who_joins
from pingstone.results import Condition, Status
from pingstone.text import one_line


class Mirror(msgspec.Struct, frozen=True):
    """The real server whose status is repeated, and how to ask it."""

    address: str
    interval: float
    timeout: float
    dns: str | None


class WakeOnJoin:
    """Decides joins for `--exit-on-join`: calls `wake` for a player whom the game would admit."""

    def __init__(self, directory: Path | None, wake: Callable[[], None]) -> None:
        self._admission = Admission(directory)
        self._wake = wake
        self._log_refusal = RateLimitedLog(logging.INFO)

    async def __call__(self, attempt: JoinAttempt) -> Refuse:
        who, ip = who_joins(attempt.request), attempt.request.peer[0]
        refusal = await self._admission.refusal(attempt)
        if refusal is None:
            logger.info("%s tried to join from %s", who, ip)
            self._wake()
        else:
            self._log_refusal("refused %s from %s: %s", who, ip, one_line(refusal.plain()))
        return Refuse(refusal)


class Service:
    """Keeps a responder's ports and listing in step with the settings and the mirrored server."""

    def __init__(
        self,
        source: Source,
        mirror: Mirror | None,
        decide_join: JoinDecider | None = None,
        **responder_options: Any,
    ) -> None:
        self._source = source
        # Watching begins before the first reading, so that no edit can fall between the two.
        self._edits = edits(source.files())
        self._settings = source.load()
        self._mirror = mirror
        self._real: Status | None = None
        # None until the mirrored server has been asked once.
        self._away: bool | None = None
        self._new_responder: Callable[..., Responder]
        if decide_join:
            responder_options["decide_join"] = decide_join
            self._new_responder = partial(DecidingResponder, **responder_options)
        else:
            self._new_responder = partial(Responder, **responder_options)

    async def run(self, stop: asyncio.Event) -> None:
        _log_warnings(self._settings)
        self._responder = await self._open(self._settings.ports)
        try:
            async with asyncio.TaskGroup() as group:
                followers = [group.create_task(self._follow_edits())]
                if self._mirror:
                    followers.append(group.create_task(self._follow_real_server(self._mirror)))
                await stop.wait()
                for follower in followers:
                    follower.cancel()
        finally:
            await self._responder.close()

    async def _open(self, ports: Ports) -> Responder:
        responder = self._new_responder(self._listing_source(), **msgspec.structs.asdict(ports))
        await responder.start()
        parts = [f"listening on {join_address(ports.host or '*', responder.port)}"]
        parts.append(f"Query on UDP {responder.query_port}" if ports.query else "Query is off")
        if responder.bedrock_port:
            parts.append(f"Bedrock on UDP and TCP {responder.bedrock_port}")
        logger.info("%s", "; ".join(parts))
        return responder

    def _listing(self) -> Listing:
        own = self._settings.listing
        if not self._mirror:
            return running_by_default(own)
        # A server that has not answered yet counts as away: we must not vouch for it.
        away = self._away is not False
        if own.condition is None:
            own = replace(own, condition=self._mirrored_condition(away))
        return reflect(own, self._real, away=away) if self._real else own

    def _mirrored_condition(self, away: bool) -> Condition | None:
        if away or self._real is None:
            return "stopped"
        return None if self._real.condition == "running" else self._real.condition

    def _listing_source(self) -> ListingSource:
        settings, listing = self._settings, self._listing()
        if settings.status and not settings.hide_players:
            return listing
        online = len(listing.players) if listing.players_online is None else listing.players_online
        shown = replace(listing, players=(), players_online=online) if settings.status else None
        # As in the game, the two settings bear on Java's server list alone.
        return lambda request: shown if request.via in ("status", "legacy") else listing

    async def _follow_edits(self) -> None:
        async for _ in self._edits:
            try:
                await self._reload()
            except (ValueError, Error) as error:
                logger.warning("keeping the last good settings: %s", one_line(str(error)))

    async def _reload(self) -> None:
        settings = await asyncio.to_thread(self._source.load)
        if settings.is_blank and not self._settings.is_blank:
            # A save that stalled or failed must not move us to the default port.
            raise ValueError("server.properties has no settings")
        if settings.ports != self._settings.ports:
            await self._move(settings.ports)
        self._settings = settings
        self._responder.listing = self._listing_source()
        _log_warnings(settings)
        logger.info("reloaded the settings")

    async def _move(self, ports: Ports) -> None:
        # The old ports close first, since the new ones may overlap them.
        await self._responder.close()
        try:
            self._responder = await self._open(ports)
        except Error:
            await self._responder.start()
            raise

    async def _follow_real_server(self, mirror: Mirror) -> None:
        while True:
            await self._ask_real_server(mirror)
            self._responder.listing = self._listing_source()
            await asyncio.sleep(mirror.interval)

    async def _ask_real_server(self, mirror: Mirror) -> None:
        try:
            ask = calls.status(mirror.address, timeout=mirror.timeout, dns=mirror.dns)
            self._real = await run(ask)
        except Error as error:
            if not self._away:
                logger.warning("%s is away: %s", mirror.address, error)
            self._away = True
        else:
            if self._away is not False:
                logger.info("mirroring %s", mirror.address)
            self._away = False


def _log_warnings(settings: Settings) -> None:
    for warning in settings.warnings:
        logger.warning("warning: %s", one_line(warning))
