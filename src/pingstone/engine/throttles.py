"""Recognises a proxy's connection throttle, and says how long to leave the proxy alone.

A throttle hangs up without a word (see `protocol/throttle.py`). So does a server while it starts,
and a router for a name that it does not know. We tell them apart so:

1. A hang-up is suspect if we may have caused it: another of our checks was at that server at the
   same time, or one has just ended there without a ping.
2. We then leave the server alone for longer than the throttle lasts, and make that check again by
   itself. This is the trial.
3. If the trial is answered, there is a throttle. The server's checks then go one at a time, each
   with a ping, and more slowly after each further hang-up.
4. If the trial is hung up on too, there is none, and for a while we believe all hang-ups. But a
   name that was answered shortly before first gets a second trial, after a longer pause.
"""

from math import inf

import msgspec

from pingstone.address import HostAndPort
from pingstone.protocol.throttle import THROTTLE_SECONDS

_LONGER_THROTTLE = 10.0
# For how long a conclusion about a server holds, and an answer counts as recent.
_MEMORY = 30.0
# The pause between checks after the first hang-up, the second, and so on. At the last of these,
# three connections take over four seconds, so that no ping is needed.
_GAPS = (0.0, 0.05, 0.3, 1.5)
_MOST_REMEMBERED = 4096


class Throttle(msgspec.Struct):
    """What we have concluded about a server that hung up on a suspect check."""

    forget_at: float = 0.0
    next_dial: float = 0.0
    hang_ups: int = 0
    quiet_time: float = THROTTLE_SECONDS
    needs_trial: bool = False
    is_disproved: bool = False
    was_answering_nobody: bool = False
    """If so, it may only have been starting, and the disproof ends with its next answer."""


class _Answer(msgspec.Struct, frozen=True, gc=False):
    """The last answer that a server gave us."""

    time: float
    host: str
    was_pinged: bool


_NO_ANSWER = _Answer(-inf, "", True)


class Throttles:
    """The throttles of all the servers that the engine checks. It does no I/O."""

    def __init__(self) -> None:
        self._throttles: dict[HostAndPort, Throttle] = {}
        self._answers: dict[HostAndPort, _Answer] = {}

    def in_force(self, endpoint: HostAndPort, now: float) -> Throttle | None:
        """The server's throttle, if it has one or may have one."""
        throttle = self._throttles.get(endpoint)
        is_in_force = throttle and now < throttle.forget_at and not throttle.is_disproved
        return throttle if is_in_force else None

    def note_answer(self, endpoint: HostAndPort, host: str, was_pinged: bool, now: float) -> None:
        if len(self._answers) >= _MOST_REMEMBERED:
            self._answers.clear()
        self._answers[endpoint] = _Answer(now, host, was_pinged)
        throttle = self._throttles.get(endpoint)
        if throttle is None:
            return
        if throttle.was_answering_nobody:
            del self._throttles[endpoint]
        else:
            gap = _GAPS[min(throttle.hang_ups, len(_GAPS)) - 1]
            throttle.next_dial = max(throttle.next_dial, now + gap)

    def note_hang_up(
        self, endpoint: HostAndPort, host: str, was_alone: bool, was_trial: bool, now: float
    ) -> bool:
        """True if a throttle may be the cause, so that the check must be made again."""
        last = self._answers.get(endpoint, _NO_ANSWER)
        throttle = self._throttles.get(endpoint)
        if throttle is None or now >= throttle.forget_at:
            follows_unpinged = not last.was_pinged and now - last.time < THROTTLE_SECONDS
            if was_alone and not follows_unpinged:
                return False
            if len(self._throttles) >= _MOST_REMEMBERED:
                del self._throttles[next(iter(self._throttles))]
            throttle = self._throttles[endpoint] = Throttle()
        if throttle.is_disproved:
            return False

        throttle.forget_at = now + _MEMORY
        if was_trial:
            has_answered = now - last.time < _MEMORY
            if not (has_answered and last.host == host and throttle.quiet_time == THROTTLE_SECONDS):
                throttle.is_disproved, throttle.was_answering_nobody = True, not has_answered
                return False
            throttle.quiet_time = _LONGER_THROTTLE
        elif not throttle.needs_trial:
            throttle.hang_ups += 1
        throttle.needs_trial, throttle.next_dial = True, now + throttle.quiet_time
        return True
