"""Makes the look-up service's checks on the engine, and tells our own trouble from a verdict."""

import asyncio
import errno
import socket
from functools import partial
from time import monotonic

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.apps.lookup import privacy
from pingstone.apps.lookup.config import LookupConfig
from pingstone.apps.lookup.handover import Handover
from pingstone.apps.lookup.limits import DialAllowance, MinuteCounter
from pingstone.apps.lookup.outcomes import Examination, Outcome, ShareSpentError, UnavailableError
from pingstone.apps.lookup.questions import Question
from pingstone.apps.lookup.trimming import trimmed
from pingstone.doctor.examination import examine
from pingstone.doctor.run import Progress
from pingstone.engine.core import Engine
from pingstone.engine.limits import Limits
from pingstone.report import Report

# Some clients give up after the very timeout that they send, so a check must end a little sooner.
_SHARE_OF_TIMEOUT = 0.9
# The engine makes a check again after our own failure, and waits out a proxy's throttle. A caller
# is kept waiting for this many timeouts and seconds at most, so that such checks cannot pile up.
_MOST_TIMEOUTS = {"check": 2, "doctor": 10}
_EXTRA_SECONDS = 6
_OUR_FAULT = "this service's network or resolver failed, so nothing is known of the server"
_NO_ROUTE = (errno.ENETUNREACH, errno.ENETDOWN, errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)


class _ServiceOptions(Options, frozen=True):
    """One thread reads every reply, so none may take it long. A thousand mods still fit."""

    most_values = 4000


class Checker:
    """Runs the cache's questions, within the cap on each target and the rules of `privacy`."""

    def __init__(self, config: LookupConfig, concurrency: int) -> None:
        self._config = config
        self._is_public = not config.allow_private
        limits = Limits(concurrency=concurrency)
        self._engine = Engine(limits, Options(), hide_private=self._is_public)
        self._handover = Handover()
        # Only the engine's thread touches this counter.
        self._dials = MinuteCounter()

    @property
    def concurrency(self) -> int:
        """How many checks can run without waiting for one another."""
        return self._engine.concurrency

    @property
    def is_healthy(self) -> bool:
        """False once the engine has stopped, which only a restart mends."""
        return self._engine.failure is None

    def close(self) -> None:
        self._engine.close()

    async def find_out(self, question: Question, timeout: float, caller: str) -> Outcome:
        """The verdict on a server. Raises `UnavailableError` if we could not reach one."""
        if not self.is_healthy:
            raise UnavailableError("this service has stopped checking")
        started = monotonic()
        permit = DialAllowance(self._dials, self._config.dial_limit, caller)
        options = _ServiceOptions(
            timeout=timeout * _SHARE_OF_TIMEOUT,
            edition=question.edition,
            query=question.query,
            dns=self._config.dns,
            public_only=self._is_public,
        )
        run = self._check if question.kind == "check" else self._examine
        patience = timeout * _MOST_TIMEOUTS[question.kind] + _EXTRA_SECONDS
        try:
            async with asyncio.timeout(min(patience, self._config.longest_wait)):
                outcome = await run(question.address, options, permit)
        except TimeoutError:
            permit.is_withdrawn = True
            raise UnavailableError("the check could not be finished in time") from None

        if permit.retry_after:
            reason = "that machine has been asked too often in the last minute"
            raise ShareSpentError(reason, permit.retry_after)
        must_hide = self._is_public and (not permit.dialled or _failed_on_name(outcome))
        if must_hide and privacy.is_named(question):
            await asyncio.sleep(self._config.hold - (monotonic() - started) % self._config.hold)
        self._raise_if_our_fault(outcome, permit.dialled)
        if must_hide:
            return privacy.nothing_public(question)
        if self._is_public and isinstance(outcome, Report) and outcome.edition == "bedrock":
            # Java's SRV record may lead somewhere private, though the name's own address is public.
            return replace(outcome, srv=None)
        return outcome

    async def _check(self, address: str, options: Options, permit: DialAllowance) -> Outcome:
        report: asyncio.Future[Report] = asyncio.get_running_loop().create_future()
        on_report = partial(self._handover.deliver, report)
        self._engine.submit(address, options, on_report, permit.before_dial)
        return trimmed(await report)

    async def _examine(self, address: str, options: Options, permit: DialAllowance) -> Outcome:
        steps: list[Progress] = []
        conversation = examine(address, options, False, steps.append)
        diagnosis = await asyncio.wrap_future(self._engine.run(conversation, permit.before_dial))
        return Examination(diagnosis, tuple(steps))

    def _raise_if_our_fault(self, outcome: Outcome, dialled: set[str]) -> None:
        if isinstance(outcome, Report):
            online, error = outcome.online, outcome.error
            may_lack_route = error is not None and error.kind == "unreachable"
        else:
            online, error = outcome.diagnosis.online, None
            may_lack_route = not online
        if online is None:
            # The real message can quote an internal name.
            raise UnavailableError(error.message if error and not self._is_public else _OUR_FAULT)
        if may_lack_route and dialled and not any(map(_has_route, dialled)):
            raise UnavailableError("this service has no route to that address")


def _failed_on_name(outcome: Outcome) -> bool:
    if isinstance(outcome, Report) and outcome.error:
        return outcome.error.kind in ("dns", "forbidden")
    return False


def _has_route(ip: str) -> bool:
    """Whether our own machine has a route. Connecting a UDP socket asks that, and sends nothing."""
    family = socket.AF_INET6 if ":" in ip else socket.AF_INET
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((ip, 1))
    except OSError as error:
        return error.errno not in _NO_ROUTE
    return True
