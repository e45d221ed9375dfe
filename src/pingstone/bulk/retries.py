"""Makes a check again when its failure was ours, so that a server is never blamed for it.

| The check failed because                 | So we                                            |
|------------------------------------------|--------------------------------------------------|
| we tripped the server's throttle         | wait the throttle out; see `turns.py`            |
| we are out of descriptors or ports       | wait for other checks to release some            |
| this process was held up during a wait   | try again up to three times, then report `local` |
| our resolver failed, or our code raised  | try again once, then report `local`              |
"""

from collections.abc import Callable

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.bulk.dispatcher import Dispatcher
from pingstone.bulk.turns import ServerTurns, Turn
from pingstone.conversations.check import check
from pingstone.conversations.steps import NOW, CloseAll, Conversation, Wait
from pingstone.errors import AddressError, LocalError
from pingstone.report import Report, report_of_failure
from pingstone.server import BadRow, Server, options_for, problems_of

_RETRY_PAUSE = 0.1
_RETRIES_AFTER_STALL, _RETRIES_AFTER_LOCAL_FAILURE = 3, 1
# A timeout is in doubt if we were held up for more than this share of it.
_HARMLESS_STALL = 0.25
_OVERLOADED = "this process was too busy to give the server time to answer"


class RetryingChecker:
    """Makes the engine's conversation for each server.

    `stalled` gives the seconds for which the loop has been held up so far.
    """

    def __init__(
        self, dispatcher: Dispatcher, per_server: int | None, stalled: Callable[[], float]
    ) -> None:
        self._dispatcher = dispatcher
        self._turns = ServerTurns(dispatcher, per_server)
        self._stalled = stalled
        self._last_finished = 0.0

    def check(self, server: str | Server, options: Options) -> Conversation[Report]:
        if isinstance(server, str):
            return (yield from self._check_with_retries(server, options))
        if isinstance(server, BadRow):
            report = report_of_failure(server.address, AddressError(server.problem, "address"))
        else:
            report = yield from self._check_with_retries(
                server.address, options_for(server, options)
            )
        warnings = problems_of(server, options) + report.warnings
        return replace(
            report, name=server.name, line=server.line, data=server.data, warnings=warnings
        )

    def _check_with_retries(self, address: str, options: Options) -> Conversation[Report]:
        started = yield NOW
        retries, was_throttled = 0, False
        while True:
            stalled_before = self._stalled()
            turn = Turn(self._turns, is_retry=was_throttled)
            try:
                report = yield from check(address, options, turn)
            except Exception as bug:
                # One reply must not end a run of a million, whatever it trips over.
                problem = f"pingstone failed on this server: {bug!r}"
                report = report_of_failure(address, LocalError(problem, "internal"))
            now = yield NOW
            was_throttled = turn.end(report, now)
            error = report.error
            if was_throttled:
                yield CloseAll()
                continue
            if error is None or error.step == "limit":
                break

            if error.kind == "local" and error.step not in ("dns", "internal"):
                # We are out of descriptors or ports. A finishing check releases some, so wait for
                # one, and give up if none has finished for a whole timeout.
                if now - max(started, self._last_finished) > options.timeout + options.wait + 1:
                    return report
                self._dispatcher.waiting_for_descriptors += 1
                yield from _pause()
                self._dispatcher.waiting_for_descriptors -= 1
                continue
            if error.kind == "local":
                if retries >= _RETRIES_AFTER_LOCAL_FAILURE:
                    break
            elif error.kind != "timeout" or not self._was_held_up(stalled_before, options):
                break
            elif retries >= _RETRIES_AFTER_STALL:
                report = report_of_failure(address, LocalError(_OVERLOADED, "connect"))
                break
            retries += 1
            yield from _pause()
        self._last_finished = now
        return report

    def _was_held_up(self, stalled_before: float, options: Options) -> bool:
        return self._stalled() - stalled_before >= options.timeout * _HARMLESS_STALL


def _pause() -> Conversation[None]:
    yield CloseAll()
    yield Wait((), (yield NOW) + _RETRY_PAUSE)
