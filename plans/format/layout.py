"""Where a plan's steps stand in a drawing: in layers from top to bottom, with a group as a box around its own."""

from collections import Counter
from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil, sqrt

from plans.format.graph import Graph
from plans.format.spec import StepSpec

WIDTH, HEIGHT = 172, 52
GAP, DROP, PADDING = 16, 40, 12
#: A line ends straight, under its arrowhead.
_TIP = 7
#: More steps than this that have the same neighbours share one frame, and one line in and out.
_BUNDLE = 3
_MOST_ABREAST = 12
#: Lines get a lane of their own through the layers that they cross, until a level has used this many.
_MOST_LANES = 3_000

type Point = tuple[float, float]


@dataclass(eq=False)
class Box:
    """A step, a group, a frame around steps that run side by side, or (with no width) a line's lane."""

    step: StepSpec | None = None
    width: float = WIDTH
    height: float = HEIGHT
    #: The top left corner, within the box around it.
    x: float = 0
    y: float = 0
    boxes: list[Box] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    @property
    def centre(self) -> float:
        return self.x + self.width / 2

    @property
    def names(self) -> list[str]:
        """The steps that a line to this box stands for."""
        return [self.step.id] if self.step else [name for box in self.boxes for name in box.names]


@dataclass
class Line:
    source: Box
    target: Box
    #: In pairs: each pair is a straight drop, and a curve joins it to the next.
    points: list[Point] = field(default_factory=list)


def layout(graph: Graph, only: Collection[str] | None = None) -> Box:
    """A drawing of every step, or of `only` some with the groups around them.

    A draft with a cycle gets one too, without the line that closes it.
    """
    kept = graph.steps if only is None else {*only, *(group.id for name in only for group in graph.ancestors(name))}
    return _level(Box(), graph.spec.steps, graph, kept, 0)


def _level(outer: Box, steps: Sequence[StepSpec], graph: Graph, kept: Container[str], top: float) -> Box:
    by_id = {step.id: step for step in steps if step.id in kept}
    needs = _direct_needs(by_id, graph)
    box_of = _boxes(by_id, needs, graph, kept)
    outer.boxes = list(dict.fromkeys(box_of[name] for name in needs))
    pairs = dict.fromkeys((box_of[need], box_of[name]) for name in needs for need in needs[name])
    outer.lines = [Line(*pair) for pair in pairs]
    depth = _depths(outer)
    routes = _routes(outer.lines, depth)
    layers: list[list[Box]] = [[] for _ in range(max(depth.values(), default=0) + 1)]
    for box, number in depth.items():
        layers[number].append(box)
    _spread(layers, routes)

    left = min((box.x for box in depth), default=0) - PADDING
    y, floors = top + PADDING, []
    for layer in layers:
        for box in layer:
            box.x, box.y = round(box.x - left), y
        floors.append(y + max((box.height for box in layer), default=0))
        y = floors[-1] + DROP
    for line, route in zip(outer.lines, routes, strict=True):
        for box in route:
            start = box.y + box.height if box is line.source else box.y - _TIP
            line.points += [(box.centre, start), (box.centre, box.y if box is line.target else floors[depth[box]])]
    outer.width = max((box.x + box.width for box in depth), default=WIDTH) + PADDING
    outer.height = floors[-1] + PADDING
    return outer


def _direct_needs(steps: dict[str, StepSpec], graph: Graph) -> dict[str, list[str]]:
    """Each step, dependencies first, with only those that no other of its dependencies already waits for."""
    needs = {name: [need for need in graph.needs[name] if need in steps] for name in steps}
    place: dict[str, int] = {}
    entered = set()
    stack = [(name, False) for name in reversed(steps)]
    while stack:
        name, leaving = stack.pop()
        if leaving:
            place[name] = len(place)
        elif name not in entered:
            entered.add(name)
            stack += [(name, True), *((need, False) for need in reversed(needs[name]))]
    behind: dict[str, int] = {}  # One bit for each step that it waits for, however indirectly.
    direct = {}
    for name in place:
        earlier = [need for need in needs[name] if need in behind]
        implied = 0
        for need in earlier:
            implied |= behind[need]
        # A rollback watches exactly the steps that it names, so each of its lines says something.
        watches = steps[name].trigger == "failure"
        direct[name] = [need for need in earlier if watches or not implied >> place[need] & 1]
        behind[name] = implied | sum(1 << place[need] for need in direct[name])
    return direct


def _boxes(
    steps: dict[str, StepSpec], needs: dict[str, list[str]], graph: Graph, kept: Container[str]
) -> dict[str, Box]:
    dependants: dict[str, list[str]] = {name: [] for name in needs}
    for name in needs:
        for need in needs[name]:
            dependants[need].append(name)
    box_of: dict[str, Box] = {}
    alike: dict[object, list[Box]] = {}
    for name, step in steps.items():
        box_of[name] = _level(Box(step), step.steps, graph, kept, HEIGHT - PADDING) if step.steps else Box(step)
        if not step.steps:
            alike.setdefault((frozenset(needs[name]), tuple(dependants[name]), step.trigger), []).append(box_of[name])
    for boxes in (boxes for boxes in alike.values() if len(boxes) > _BUNDLE):
        columns = min(ceil(sqrt(len(boxes) / 5)), 4)
        for place, box in enumerate(boxes):
            box.x, box.y = 8 + place % columns * (WIDTH + 8), 28 + place // columns * (HEIGHT + 8)
        frame = Box(None, 8 + columns * (WIDTH + 8), boxes[-1].y + HEIGHT + 8, boxes=boxes)
        box_of.update(dict.fromkeys(frame.names, frame))
    return box_of


def _depths(outer: Box) -> dict[Box, int]:
    sources: dict[Box, list[Box]] = {box: [] for box in outer.boxes}
    for line in outer.lines:
        sources[line.target].append(line.source)
    depth: dict[Box, int] = {}
    taken: Counter[int] = Counter()
    room: dict[int, int] = {}  # Where the last search from a layer ended.
    for box in outer.boxes:
        first = max((depth[source] + 1 for source in sources[box]), default=0)
        number = room.get(first, first)
        while taken[number] >= _MOST_ABREAST:
            number += 1
        depth[box] = room[first] = number
        taken[number] += 1
    return depth


def _routes(lines: list[Line], depth: dict[Box, int]) -> list[list[Box]]:
    """The boxes that each line runs through. The lanes made for it are added to `depth`."""
    routes, left = [], _MOST_LANES
    for line in lines:
        crossed = range(depth[line.source] + 1, depth[line.target])
        lanes = {Box(width=0, height=0): number for number in crossed} if len(crossed) <= left else {}
        left -= len(lanes)
        depth.update(lanes)
        routes.append([line.source, *lanes, line.target])
    return routes


def _spread(layers: list[list[Box]], routes: list[list[Box]]) -> None:
    """Pull each box towards its neighbours above, then below, then above again: that also undoes most crossings."""
    above: dict[Box, list[Box]] = {}
    below: dict[Box, list[Box]] = {}
    for route in routes:
        for upper, lower in pairwise(route):
            above.setdefault(lower, []).append(upper)
            below.setdefault(upper, []).append(lower)
    for box in (box for layer in layers for box in layer):
        box.x = -box.width / 2
    for neighbours, sweep in ((above, layers), (below, layers[::-1]), (above, layers)):
        for layer in sweep:
            wish = {box: _mean([each.centre for each in neighbours.get(box, [box])]) for box in layer}
            layer.sort(key=wish.__getitem__)
            _pack(layer, wish)


def _pack(layer: list[Box], wish: dict[Box, float]) -> None:
    """Place a row as near to its wishes as it can be without overlap: boxes that collide move as one block."""
    blocks: list[tuple[float, int]] = []  # The sum of the shifts that its boxes wish for, and their number.
    offset = 0.0
    for box in layer:
        box.x, offset = offset, offset + box.width + GAP
        total, count = wish[box] - box.centre, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
            total, count = total + blocks[-1][0], count + blocks.pop()[1]
        blocks.append((total, count))
    for box, shift in zip(layer, (total / count for total, count in blocks for _ in range(count)), strict=True):
        box.x += shift


def _mean(numbers: list[float]) -> float:
    return sum(numbers) / len(numbers)
