"""The timeline's axis. Time in which nothing ran is folded, so that hours at a gate don't squash the work."""

from bisect import bisect_right
from collections.abc import Iterable

#: An idle stretch is folded if it is longer than this many seconds, and than all the work together.
SHORTEST_FOLD = 2.0
#: The share of the axis that a fold takes, and that all of them may take.
FOLD, ALL_FOLDS = 0.06, 0.3


class Axis:
    def __init__(self, start: float, end: float, work: Iterable[tuple[float, float]]) -> None:
        idle, reached = [], start
        for began, ended in [*sorted(work), (end, end)]:
            if began > reached:
                idle.append((reached, began))
            reached = max(reached, ended)
        worked = end - start - sum(until - since for since, until in idle)
        folded = [(since, until) for since, until in idle if until - since > max(SHORTEST_FOLD, worked)]
        unfolded = max(end - start - sum(until - since for since, until in folded), 0.001)
        width = 100 * min(FOLD, ALL_FOLDS / (len(folded) or 1))
        scale = (100 - width * len(folded)) / unfolded
        #: Where the scale changes: the moment, its place, and the percent per second from there on.
        self._bends = [(start, 0.0, scale)]
        #: Each fold's place and width in percent, and the seconds in it.
        self.folds: list[tuple[float, float, float]] = []
        for since, until in folded:
            left = self.place(since)
            self._bends += [(since, left, width / (until - since)), (until, left + width, scale)]
            self.folds.append((left, width, until - since))

    def place(self, moment: float) -> float:
        """How far along the axis a moment is, in percent."""
        since, left, scale = self._bends[max(bisect_right(self._bends, moment, key=lambda bend: bend[0]) - 1, 0)]
        return left + (moment - since) * scale
