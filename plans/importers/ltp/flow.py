"""Where control can go: a program's loops, and which variables still matter at each place.

A *unit* is a statement or a `@PARALLEL` block, and a *place* is a unit's number.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from plans.format import limits
from plans.importers.ltp.program import Fault, Statement

#: A `?FOREACH` inside the deepest loop may take two more levels.
LOOP_DEPTH = limits.NESTING - 3


def units_of(statements: Sequence[Statement]) -> list[list[Statement]]:
    return [list(unit) for _, unit in groupby(statements, lambda each: each.block or each)]


class Flow:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.units = units_of(statements)
        self.place = {each.id: place for place, unit in enumerate(self.units) for each in unit}

    def jumps(self, place: int) -> list[int]:
        return [self.place[label] for each in self.units[place] for label in each.targets if label in self.place]

    def successors(self, place: int) -> list[int]:
        # A broken jump has its own error, and must not make all after it unreachable as well.
        onward = all(
            each.falls_through or (each.target and (each.target == each.id or each.target not in self.place))
            for each in self.units[place]
        )
        return self.jumps(place) + ([place + 1] if onward else [])

    @cached_property
    def loops(self) -> dict[int, int]:
        """The last place of each loop, by its first. Loops that overlap are stretched until they nest."""
        last = {head: place for place in range(len(self.units)) for head in self.jumps(place) if head <= place}
        later: list[int] = []
        for head in sorted(last, reverse=True):
            while later and later[-1] <= last[head]:
                last[head] = max(last[head], last[later.pop()])
            later.append(head)
        return last

    def faults(self) -> Iterator[Fault]:
        """The jumps that no nesting of groups can express."""
        around: list[int] = []
        entry = []  # For each place, the head of the innermost loop that it is in the middle of.
        for place, unit in enumerate(self.units):
            around = [head for head in around if self.loops[head] >= place]
            entry.append(around[-1] if around else -1)
            if place in self.loops:
                around.append(place)
                if len(around) > LOOP_DEPTH:
                    yield unit[0].fault("unstructured_jump", f"Loops nest at most {LOOP_DEPTH} deep.")
                    return
        for place, unit in enumerate(self.units):
            for each, label in [(member, to) for member in unit for to in member.targets]:
                target = self.place[label]
                if (first := self.units[target][0].id) != label:
                    message = f"{label} is inside a @PARALLEL block. Jump to its first step, {first}."
                    yield each.fault("unstructured_jump", message)
                elif place < entry[target]:
                    head = self.units[entry[target]][0].id
                    message = f"{label} is in the middle of the loop that starts at {head}. Jump to {head}, or past it."
                    yield each.fault("unstructured_jump", message)

    def written(self, first: int, last: int) -> list[str]:
        return list(dict.fromkeys(each.output for unit in self.units[first : last + 1] for each in unit if each.output))

    def is_live(self, name: str, places: Sequence[int]) -> bool:
        """Whether, from any of these places, the variable may be read before it is set again."""
        return any(self._live[place] & self._bits[name] for place in places)

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {name: 1 << number for number, name in enumerate(self.written(0, len(self.units)))}

    @cached_property
    def _live(self) -> list[int]:
        bits, live = self._bits, [0] * (len(self.units) + 1)
        reads = [sum({bits[name] for each in unit for name, _ in each.reads()}) for unit in self.units]
        sets = [sum({bits[each.output] for each in unit if each.output and not each.guard}) for unit in self.units]
        changed = True
        while changed:
            changed = False
            for place in reversed(range(len(self.units))):
                now = reads[place]
                for target in self.jumps(place):
                    now |= live[target]
                if place + 1 in self.successors(place):
                    now |= live[place + 1] & ~sets[place]
                changed |= now != live[place]
                live[place] = now
        return live
