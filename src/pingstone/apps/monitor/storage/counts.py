"""Decides which player counts to believe, for the writer and the import alike. No I/O."""

# The largest network has had a little over 200,000 players at once.
MOST_PLAYERS = 1_000_000


def plausible(count: int | None) -> int | None:
    """The count, or None if no server could have it."""
    return count if count is not None and 0 <= count <= MOST_PLAYERS else None


def highest_after(count: int) -> int:
    """The most players that we believe at once, one check away from `count`."""
    return 2 * count + 50


class SpikeFilter:
    """Finds the counts of one server that tower over both the count before and the one after.

    A jump is held back until the next count shows whether it was real. Before the first count
    the server is taken to be empty, so a large first count waits for the second too.
    """

    __slots__ = ("_held", "_previous")

    def __init__(self, previous: int = 0) -> None:
        self._previous = previous
        self._held: tuple[float, int] | None = None

    def believe(self, time: float, count: int) -> list[tuple[float, int]]:
        """Take a plausible count, and return each (time, count) that can now be believed."""
        believed = []
        held, self._held = self._held, None
        if held and held[1] <= highest_after(count):
            believed.append(held)
            self._previous = held[1]
        if count <= highest_after(self._previous):
            believed.append((time, count))
            self._previous = count
        else:
            self._held = time, count
        return believed
