"""Runs conversations side by side: a server's addresses, its editions, or its protocols."""

from collections.abc import Callable, Sequence
from math import inf

from pingstone.conversations.failures import most_telling, unless_outdone
from pingstone.conversations.steps import NOW, Cancel, Child, Conversation, Start, T, Wait
from pingstone.errors import Error, TimedOutError


def race(
    contenders: Sequence[Conversation[T]],
    stagger: float,
    choose_error: Callable[[list[Error]], Error] = most_telling,
) -> Conversation[T]:
    """The first result. Each contender starts `stagger` after the last, or as soon as one fails."""
    started: list[Child[T]] = []
    running: list[Child[T]] = []
    errors: dict[Child[T], Error] = {}
    while len(errors) < len(contenders):
        if len(started) < len(contenders):
            child = yield Start(contenders[len(started)])
            started.append(child)
            running.append(child)
        next_start = (yield NOW) + stagger if len(started) < len(contenders) else inf
        finished: Child[T] | None = yield Wait(running, next_start)
        if finished is None:
            continue
        running.remove(finished)
        failure = failure_of(finished)
        if failure:
            errors[finished] = failure
            continue
        for loser in running:
            yield Cancel(loser)
        return finished.result()
    raise choose_error([errors[child] for child in started])


def prefer(
    favourite: Conversation[T],
    fallback: Conversation[T],
    fallback_at: float,
    grace: float,
    is_final: Callable[[Error], bool] | None = None,
) -> Conversation[tuple[T, Error | None]]:
    """The favourite's result, or else the fallback's together with the favourite's failure.

    The fallback starts at `fallback_at`, or when the favourite fails. Once it has a result, the
    favourite still has `grace` seconds to win. A failure that `is_final` is raised all the same.
    """
    first: Child[T] = yield Start(favourite, fallback_at)
    second: Child[T] | None = None
    if not (first.done or (yield Wait([first], fallback_at))):
        second = yield Start(fallback)
        if (yield Wait([first, second], inf)) is second:
            give_up_at = inf if failure_of(second) else (yield NOW) + grace
            if not (yield Wait([first], give_up_at)):
                yield Cancel(first)
                return second.result(), TimedOutError("it did not answer in time")
    failure = failure_of(first)
    if failure is None:
        if second:
            yield Cancel(second)
        return first.result(), None
    # After a local failure the favourite was never asked, so the fallback's answer would mislead.
    if failure.kind == "local" or (is_final and is_final(failure)):
        raise failure
    second = second or (yield Start(fallback))
    yield Wait([second], inf)
    other_failure = failure_of(second)
    if other_failure:
        raise unless_outdone(failure, other_failure)
    return second.result(), failure


def failure_of(child: Child[object]) -> Error | None:
    """The error with which a finished child failed, if it did."""
    try:
        child.result()
    except Error as error:
        # The traceback refers to the child, and that cycle would be left for the garbage collector.
        return error.with_traceback(None)
    return None
