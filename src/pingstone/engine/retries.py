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
from pingstone.conversations.check import check
from pingstone.conversations.failures import HeldUpError
from pingstone.conversations.steps import NOW, CloseAll, Conversation, Wait
from pingstone.engine.dispatcher import Dispatcher
from pingstone.engine.turns import ServerQueues, Turn
from pingstone.errors import AddressError, LocalError
from pingstone.report import Failure, Report, report_of_failure
from pingstone.server import BadRow, Server, options_for, problems_of

_Cause = Literal["none", "shortage", "stall", "other"]

_RETRY_PAUSE = 0.1
_RETRIES: dict[_Cause, int] = {"none": 0, "stall": 3, "other": 1}
# A timeout is in doubt if we were held up for more than this share of it.
_HARMLESS_STALL = 0.25


class RetryingChecker:
    """Makes the engine's conversation for each server.

    `stalled` gives the seconds for which the loop has been held up so far.
    """

    def __init__(
        self, dispatcher: Dispatcher, per_server: int | None, stalled: Callable[[], float]
    ) -> None:
        self._dispatcher = dispatcher
        self._queues = ServerQueues(dispatcher, per_server)
        self._clock = dispatcher.clock
        self._stalled = stalled
        self._last_finished = 0.0

    def check(self, server: str | Server, defaults: Options) -> Conversation[Report]:
        if isinstance(server, BadRow):
            error = AddressError(server.problem, "address")
            return _labelled(report_of_failure(server.address, error), server, defaults)
        if isinstance(server, str):
            address, options = server, defaults
        else:
            address, options = server.address, options_for(server, defaults)

        started = self._clock()
        turn, retries = Turn(self._queues), 0
        while True:
            stalled_before = self._stalled()
            try:
                report = yield from check(address, options, turn)
            except Exception as bug:
                # One reply must not end a run of a million, whatever it trips over.
                problem = f"pingstone failed on this server: {bug!r}"
                report = report_of_failure(address, LocalError(problem, "internal"))
            now = self._clock()
            if turn.end(report, now):
                yield CloseAll()
                continue
            if report.error is None:
                break

            cause = _our_part_in(report.error, (self._stalled() - stalled_before) / options.timeout)
            if cause == "shortage":
                # A finishing check releases descriptors and ports, so wait for one, and give up if
                # none has finished for a whole timeout.
                if now - max(started, self._last_finished) > options.timeout + options.wait + 1:
                    return _labelled(report, server, defaults)
                self._dispatcher.waiting_for_descriptors += 1
                yield from _pause()
                self._dispatcher.waiting_for_descriptors -= 1
            elif retries < _RETRIES[cause]:
                retries += 1
                yield from _pause()
            else:
                if cause == "stall":
                    report = report_of_failure(address, HeldUpError())
                break
        self._last_finished = now
        return _labelled(report, server, defaults)


def _labelled(report: Report, server: str | Server, defaults: Options) -> Report:
    """The report with what its row gave: a name, a line, data, and any ignored settings."""
    if isinstance(server, str):
        return report
    warnings = problems_of(server, defaults) + report.warnings
    return replace(report, name=server.name, line=server.line, data=server.data, warnings=warnings)


def _our_part_in(error: Failure, stalled_share: float) -> _Cause:
    """Which trouble of ours caused a failure, given the share of its timeout that we lost."""
    if error.cause == HeldUpError().cause or (
        error.kind == "timeout" and stalled_share >= _HARMLESS_STALL
    ):
        return "stall"
    if error.kind != "local" or error.step == "limit":
        return "none"
    return "other" if error.step in ("dns", "tls", "internal") else "shortage"


def _pause() -> Conversation[None]:
    yield CloseAll()
    yield Wait((), (yield NOW) + _RETRY_PAUSE)
