"""Makes a check again when its failure was ours, so that a server is never blamed for it.

| The check failed because                 | So we                                            |
|------------------------------------------|--------------------------------------------------|
| we tripped the server's throttle         | wait the throttle out; see `throttles.py`        |
| we are out of descriptors or ports       | wait for other checks to release some            |
| this process was held up during a wait   | try again up to three times, then report `local` |
| our resolver failed, or our code raised  | try again once, then report `local`              |
"""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.conversations.check import find_outcome, report_on
from pingstone.conversations.failures import HeldUpError
from pingstone.conversations.route import LookUpFailedError, Trail
from pingstone.conversations.steps import NOW, UNIX_TIME, CloseAll, Conversation, Wait
from pingstone.engine.blame.probes import blame_servfail
from pingstone.engine.dispatcher import Dispatcher
from pingstone.engine.turns import ServerQueues, Turn
from pingstone.errors import AddressError, Error, LocalError
from pingstone.report import Report, without_nul
from pingstone.results import Status
from pingstone.server import BadRow, Server, options_for, problems_of

_OurPart = Literal["none", "shortage", "stall", "other"]

_RETRY_PAUSE = 0.1
_RETRIES: dict[_OurPart, int] = {"none": 0, "stall": 3, "other": 1}
# A timeout is in doubt if we were held up for more than this share of it.
_HARMLESS_STALL = 0.25


class RetryingChecker:
    """Makes the engine's conversation for each server.

    `stalled` gives the seconds for which the loop has been held up so far. With `probes_resolver`,
    a SERVFAIL counts against a server only if our resolver works for other names.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        per_server: int | None,
        stalled: Callable[[], float],
        probes_resolver: bool = False,
    ) -> None:
        self._dispatcher = dispatcher
        self._queues = ServerQueues(dispatcher, per_server)
        self._clock = dispatcher.clock
        self._stalled = stalled
        self._probes_resolver = probes_resolver
        self._last_finished = 0.0

    def check(self, server: str | Server, defaults: Options) -> Conversation[Report]:
        """A server's own edition and options outrank `defaults`."""
        row = Server(server) if isinstance(server, str) else server
        return self.check_row(row, options_for(row, defaults), problems_of(row, defaults))

    def check_row(
        self, row: Server, options: Options, warnings: tuple[str, ...] = ()
    ) -> Conversation[Report]:
        """Check with exactly these options. The report has the row's name, line and data."""
        started = self._clock()
        turn, retries = Turn(self._queues), 0
        outcome: Status | Error
        while True:
            trail, stalled_before = Trail(), self._stalled()
            if isinstance(row, BadRow):
                outcome = AddressError(row.problem, "address")
                break
            try:
                outcome = yield from find_outcome(row.address, options, trail, turn)
            except Exception as bug:
                # One reply must not end a run of a million, whatever it trips over.
                outcome = LocalError(f"pingstone failed on this server: {bug!r}", "internal")
            now = self._clock()
            if turn.met_throttle(outcome, now):
                yield CloseAll()
                continue
            if isinstance(outcome, Status):
                turn.release(now)
                self._last_finished = now
                break

            our_part = _our_part_in(outcome, (self._stalled() - stalled_before) / options.timeout)
            if outcome.kind == "timeout" and our_part == "none":
                yield from turn.notice_silence()
            turn.release(self._clock())
            if our_part == "shortage":
                # A finishing check releases descriptors and ports, so wait for one, and give up if
                # none has finished for a whole timeout.
                if now - max(started, self._last_finished) > options.timeout + options.wait + 1:
                    break
                self._dispatcher.waiting_for_descriptors += 1
                yield from _pause()
                self._dispatcher.waiting_for_descriptors -= 1
            elif retries < _RETRIES[our_part]:
                retries += 1
                yield from _pause()
            else:
                self._last_finished = now
                if our_part == "stall":
                    outcome = HeldUpError()
                elif self._probes_resolver and isinstance(outcome, LookUpFailedError):
                    outcome = yield from blame_servfail(outcome, row.address, options)
                break
        name, data = row.name and without_nul(row.name), row.data and without_nul(row.data)
        checked_at = yield UNIX_TIME
        report = report_on(
            row.address, outcome, trail, checked_at, name=name, line=row.line, data=data
        )
        return replace(report, warnings=warnings + report.warnings) if warnings else report


def _our_part_in(error: Error, stalled_share: float) -> _OurPart:
    """Which trouble of ours caused a failure, given the share of its timeout that we lost."""
    is_in_doubt = error.kind == "timeout" and stalled_share >= _HARMLESS_STALL
    if is_in_doubt or isinstance(error, HeldUpError):
        return "stall"
    if error.kind != "local" or error.step == "limit":
        return "none"
    return "other" if error.step in ("dns", "tls", "internal") else "shortage"


def _pause() -> Conversation[None]:
    yield CloseAll()
    yield Wait((), (yield NOW) + _RETRY_PAUSE)
