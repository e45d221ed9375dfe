"""Shares the work of checks: between callers who ask at once, and with those who ask soon after."""

import asyncio
import pickle
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from math import inf
from time import monotonic

import msgspec
from cachetools import TTLCache

from pingstone.apps.lookup.outcomes import Outcome, ShareSpentError, UnavailableError
from pingstone.apps.lookup.questions import Question

FindOut = Callable[[Question, float, str], Awaitable[Outcome]]
"""Checks a server within a timeout, for a caller. It is `Checker.find_out`, outside tests."""

# What Python and the cache need around the bytes that we count, measured and rounded up.
_BYTES_FOR_AN_ANSWER = 1000
_BYTES_FOR_A_RENDERING = 600
# Callers choose a card's name and size, so one answer could have any number of renderings.
_MOST_RENDERINGS = 8


class Rendering(msgspec.Struct, frozen=True, gc=False):
    """An answer as one route sends it."""

    body: bytes
    etag: bytes


class Answer(msgspec.Struct):
    """The outcome of one check, with its times and the responses that were made from it."""

    question: Question
    pickled: bytes
    """The outcome. As bytes its size is known exactly, whatever the server put into its reply."""
    timeout: float
    made_at: float
    """On the monotonic clock, so that setting the date changes nothing."""
    lifetime: float
    renderings: dict[Hashable, Rendering] = {}

    def outcome(self) -> Outcome:
        outcome: Outcome = pickle.loads(self.pickled)
        return outcome

    def size(self) -> int:
        rendered = sum(len(each.body) + _BYTES_FOR_A_RENDERING for each in self.renderings.values())
        return _BYTES_FOR_AN_ANSWER + len(self.question.address) + len(self.pickled) + rendered


class AnswerCache:
    """Gives the answer to a question with as few checks as it can. Every route asks through it."""

    def __init__(
        self,
        find_out: FindOut,
        *,
        seconds: float,
        max_bytes: int,
        max_in_flight: int,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        self._find_out = find_out
        self._seconds = seconds
        self._clock = clock
        self._answers: TTLCache[Question, Answer] = TTLCache(max_bytes, seconds, clock, Answer.size)
        self._checks: dict[tuple[Question, float], asyncio.Task[Answer]] = {}
        self._checks_by_caller: Counter[str] = Counter()
        self.max_in_flight = max_in_flight
        self.sources = Counter(dict.fromkeys(("cache", "shared", "check"), 0))
        """How many questions were answered in each way, for the metrics."""

    @property
    def in_flight(self) -> int:
        return len(self._checks)

    @property
    def bytes_used(self) -> int:
        return int(self._answers.currsize)

    async def answer(
        self, question: Question, timeout: float, caller: str, newer_than: float = -inf
    ) -> tuple[Answer, bool]:
        """The answer, and whether it was in the cache. Raises `UnavailableError`."""
        answer = self._fresh(question)
        # A short timeout can change even an answer that came quickly, as when it leaves no time
        # for the SRV record. So an answer serves only those who would wait no longer for it.
        if answer and answer.timeout >= timeout and answer.made_at > newer_than:
            self.sources["cache"] += 1
            return answer, True
        # Checks are shielded, since a caller who leaves must not cancel one that others wait for.
        if check := self._checks.get((question, timeout)):
            self.sources["shared"] += 1
            try:
                return await asyncio.shield(check), False
            except ShareSpentError:
                # That was the share of whoever started the check, and this caller has their own.
                return await self.answer(question, timeout, caller, newer_than)
        free = self.max_in_flight - len(self._checks)
        if free == 0 or self._checks_by_caller[caller] > free:
            raise UnavailableError("too many checks are in flight")
        self.sources["check"] += 1
        self._checks_by_caller[caller] += 1
        check = asyncio.create_task(self._check(question, timeout, caller))
        self._checks[question, timeout] = check
        return await asyncio.shield(check), False

    def seconds_left(self, answer: Answer) -> int:
        return max(0, round(answer.made_at + self._seconds - self._clock()))

    def add_rendering(self, answer: Answer, key: Hashable, rendering: Rendering) -> None:
        answer.renderings[key] = rendering
        if len(answer.renderings) > _MOST_RENDERINGS:
            del answer.renderings[next(iter(answer.renderings))]
        # The cache measures an answer only when it is stored.
        if self._answers.get(answer.question) is answer:
            self._store(answer)

    def cancel_checks(self) -> None:
        for check in self._checks.values():
            check.cancel()

    async def _check(self, question: Question, timeout: float, caller: str) -> Answer:
        try:
            outcome = await self._find_out(question, timeout, caller)
        finally:
            del self._checks[question, timeout]
            self._checks_by_caller[caller] -= 1
            if not self._checks_by_caller[caller]:
                del self._checks_by_caller[caller]
        answer = Answer(question, pickle.dumps(outcome), timeout, self._clock(), self._seconds)
        # A more patient answer stays, since it serves callers whom this one cannot.
        kept = self._fresh(question)
        if not (kept and kept.timeout > timeout):
            self._store(answer)
        return answer

    def _fresh(self, question: Question) -> Answer | None:
        answer = self._answers.get(question)
        # Storing an answer again restarts the cache's own timer, so that timer only frees memory.
        return answer if answer and answer.made_at + self._seconds > self._clock() else None

    def _store(self, answer: Answer) -> None:
        self._answers.pop(answer.question, None)
        if self._seconds and answer.size() <= self._answers.maxsize:
            self._answers[answer.question] = answer
