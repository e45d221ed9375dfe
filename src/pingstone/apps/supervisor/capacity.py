"""`max_running`: decides which games may start, and which must make way. It does no I/O."""

from collections.abc import Collection

from pingstone.apps.supervisor.lifecycle import Lifecycle


def share_room(lifecycles: Collection[Lifecycle], max_running: int) -> None:
    """Set `has_room` and `must_make_way` on each. Call it before taking any of their actions.

    Those who have waited longest go first. Each gets a free place, or else waits for a game that
    is leaving, or else has an empty game make way. A place is free only once its game has ended.
    """
    running = [each for each in lifecycles if each.takes_room]
    waiting = [each for each in lifecycles if each.needs_room]
    waiting.sort(key=lambda each: each.wanted_since)
    free = max_running - len(running)
    leaving = sum(each.is_leaving for each in running)
    spare = [each for each in running if each.could_make_way]
    spare.sort(key=lambda each: each.occupancy.last_played_at)

    # `free` is below zero if someone else has started a game, or the limit was lowered.
    making_way = spare[: max(len(waiting) - free - leaving, 0)]
    for each in lifecycles:
        each.has_room = free >= 0 if each.takes_room else each in waiting[: max(free, 0)]
        each.must_make_way = each in making_way
    for each in waiting[max(free + leaving + len(making_way), 0) :]:
        each.room_refused()
