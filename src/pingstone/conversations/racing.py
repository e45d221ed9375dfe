"""Conversations that run side by side."""

from collections.abc import Callable, Sequence
from math import inf

from pingstone.conversations.failures import most_telling, unless_outdone
from pingstone.conversations.steps import NOW, Cancel, Child, Conversation, Start, T, Wait
from pingstone.errors import Error, TimedOutError


def race(
    contenders: Sequence[Conversation[T]],
    stagger: float,
    blame: Callable[[list[Error]], Error] = most_telling,
) -> Conversation[T]:
    """The first result. Each contender starts `stagger` after the last, or as soon as one fails."""
    started: list[Child[T]] = []
    running: list[Child[T]] = []
    errors: dict[Child[T], Error] = {}
    while len(errors) < len(contenders):
        if len(started) < len(contenders):
            started.append((yield Start(contenders[len(started)])))
            running.append(started[-1])
        next_start = (yield NOW) + stagger if len(started) < len(contenders) else inf
        if finished := (yield Wait(running, next_start)):
            running.remove(finished)
            try:
                result: T = finished.result()
            except Error as error:
                errors[finished] = error
                continue
            for loser in running:
                yield Cancel(loser)
            return result
    raise blame([errors[child] for child in started])


def prefer(
    favourite: Conversation[T], fallback: Conversation[T], fallback_at: float, grace: float
) -> Conversation[tuple[T, Error | None]]:
    """The favourite's result, or else the fallback's together with the favourite's failure.

    The fallback starts at `fallback_at`, or when the favourite fails. Once it has a result, the
    favourite still has `grace` seconds to win.
    """
    first: Child[T] = yield Start(favourite)
    second: Child[T] | None = None
    if not (yield Wait([first], fallback_at)):
        second = yield Start(fallback)
        if (yield Wait([first, second], inf)) is second:
            patience = inf if _failure(second) else (yield NOW) + grace
            if not (yield Wait([first], patience)):
                yield Cancel(first)
                return second.result(), TimedOutError("it did not answer in time")
    if (failure := _failure(first)) is None:
        if second:
            yield Cancel(second)
        return first.result(), None
    if failure.kind == "local":
        raise failure  # the favourite was never asked, so the fallback's answer would mislead
    second = second or (yield Start(fallback))
    yield Wait([second], inf)
    if other_failure := _failure(second):
        raise unless_outdone(failure, other_failure)
    return second.result(), failure


def _failure(child: Child[object]) -> Error | None:
    try:
        child.result()
    except Error as error:
        return error
    return None
