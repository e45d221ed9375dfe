"""The checks of a list, in which our own trouble is never the server's fault."""

from time import perf_counter as now

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.bulk.limits import PerServerLimit, Slot
from pingstone.conversations.check import check
from pingstone.conversations.steps import NOW, CloseAll, Conversation, Wait
from pingstone.errors import AddressError, LocalError
from pingstone.net.loop import SelectorLoop
from pingstone.report import Report, report_of_failure
from pingstone.server import BadRow, Server, options_for

_SHORTAGE_PAUSE = 0.1
_MOST_RETRIES = 3
_OVERLOADED = "this process was too busy to give the server time to answer"


class RetryingChecker:
    def __init__(self, loop: SelectorLoop, per_server: int | None) -> None:
        self.waiting_for_descriptors = 0
        """Checks that are waiting for a descriptor or a port. No new one should start meanwhile."""
        self._loop = loop
        self._gate = PerServerLimit(per_server) if per_server else None
        self._last_progress = now()

    def check(self, server: str | Server, options: Options) -> Conversation[Report]:
        if isinstance(server, str):
            return (yield from self._check_fairly(server, options))
        if not isinstance(server, Server):
            raise TypeError(f"a list holds addresses or Servers, not {type(server).__name__}")
        if isinstance(server, BadRow):
            report = report_of_failure(server.address, AddressError(server.problem, "address"))
        else:
            report = yield from self._check_fairly(server.address, options_for(server, options))
        return replace(report, name=server.name, line=server.line, data=server.data)

    def _check_fairly(self, address: str, options: Options) -> Conversation[Report]:
        """Check, and check again if the failure was ours: a shortage, or a held-up loop."""
        retries = 0
        while True:
            stalled = self._loop.stalled
            place = Slot(self._gate) if self._gate else None
            try:
                report = yield from check(address, options, place.take_turn if place else None)
            except Exception as bug:  # one reply must not end the run, whatever it trips over
                report = _our_fault(
                    address, f"pingstone failed on this server: {bug!r}", "internal"
                )
            if place:
                place.give_back()
            error = report.error
            if error is None or error.kind not in ("local", "timeout"):
                break
            if error.kind == "timeout" and self._loop.stalled - stalled < options.timeout / 4:
                break
            yield CloseAll()
            if error.step == "limit":
                break
            if error.kind == "local" and error.step not in ("dns", "internal"):
                # Checks that end free what we lack. If none does, waiting will not help.
                if now() - self._last_progress > options.timeout + options.wait + 1:
                    return report
                self.waiting_for_descriptors += 1
                yield Wait((), (yield NOW) + _SHORTAGE_PAUSE)
                self.waiting_for_descriptors -= 1
            elif (retries := retries + 1) > (1 if error.kind == "local" else _MOST_RETRIES):
                return (
                    report if error.kind == "local" else _our_fault(address, _OVERLOADED, "connect")
                )
            else:
                yield Wait((), (yield NOW) + _SHORTAGE_PAUSE)
        self._last_progress = now()
        return report


def _our_fault(address: str, message: str, step: str) -> Report:
    return report_of_failure(address, LocalError(message, step))
