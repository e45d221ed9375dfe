"""The list's `behind` column: whose players another row already counts. No I/O.

A proxy's count includes the players of its back ends, and a Geyser port repeats the count of its
Java port. Both are called the row's proxy here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import TypeVar

from pingstone.apps.monitor.target import Target
from pingstone.text import one_line

Count = TypeVar("Count", int, float)

_LONGEST_CHAIN = 8


def link(targets: Mapping[str, Target]) -> list[tuple[Target, str]]:
    """Set each target's `behind` to the id of its proxy.

    Returns:
        Each row whose `behind` cannot be used, with the reason. Such a row stands on its own.
    """
    wanted = {key: each.settings.behind for key, each in targets.items() if each.settings.behind}
    by_title = defaultdict(list)
    if wanted:
        for key, target in targets.items():
            by_title[target.title.casefold()].append(key)

    proxies, faults = {}, {}
    for key, name in wanted.items():
        alike = by_title[name.casefold()]
        named = [other for other in alike if targets[other].title == name] or alike
        if len(named) == 1:
            proxies[key] = named[0]
        else:
            faults[key] = f"{len(named)} rows have that name" if named else "no row has that name"

    def chain(key: str) -> list[str]:
        return list(islice(_above(key, proxies), _LONGEST_CHAIN + 1))

    # Circles are opened first, so that a row that merely leads into one keeps its proxy.
    faults |= {key: "it leads in a circle back to this row" for key in proxies if key in chain(key)}
    proxies = {key: proxy for key, proxy in proxies.items() if key not in faults}
    too_long = f"it leads through more than {_LONGEST_CHAIN} rows"
    faults |= {key: too_long for key in proxies if len(chain(key)) > _LONGEST_CHAIN}

    for key, target in targets.items():
        target.behind = None if key in faults else proxies.get(key)
    return [
        (targets[key], one_line(f"behind {name[:60]!r} is ignored: {faults[key]}"))
        for key, name in wanted.items()
        if key in faults
    ]


def proxies_of(target: Target, targets: Mapping[str, Target]) -> list[Target]:
    """The rows that a row is behind, the nearest first."""
    found: list[Target] = []
    # The bound matters while another thread links an edited list.
    while target.behind and target.behind in targets and len(found) < _LONGEST_CHAIN:
        target = targets[target.behind]
        found.append(target)
    return found


def counted_once(
    counts: Mapping[str, Count | None], proxies: Mapping[str, Collection[str]]
) -> dict[str, Count]:
    """The counts that go into a total. This is the rule for every total of players.

    A row is left out if one of its proxies is in the same total and has a known count.

    Args:
        counts: The players of each row in the total, by id. None is unknown.
        proxies: The ids of all the rows that a row is behind. A row without any may be absent.
    """
    known = {key: count for key, count in counts.items() if count is not None}
    repeated = [key for key, above in proxies.items() if not known.keys().isdisjoint(above)]
    for key in repeated:
        known.pop(key, None)
    return known


def _above(key: str, proxies: Mapping[str, str]) -> Iterator[str]:
    while key in proxies:
        key = proxies[key]
        yield key
