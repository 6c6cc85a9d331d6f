"""What a valid plan's graph says about its running time."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from plans.format.graph import Graph
from plans.format.spec import StepSpec

#: A step is a bottleneck if it takes this share of the critical path, or if this many steps wait for it alone.
SLOW_SHARE, MANY_WAITING = 0.4, 3


@dataclass(frozen=True)
class Bottleneck:
    step: str
    reason: str


@dataclass(frozen=True)
class Analysis:
    #: The top-level steps by depth. Those of one group don't wait for each other.
    groups: list[list[str]]
    critical_path: list[str]
    #: The expected time along the critical path, and the time if steps ran one by one.
    seconds: float
    serial_seconds: float
    bottlenecks: list[Bottleneck]
    #: Sets of steps that make the same call under the same conditions.
    duplicates: list[list[str]]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def analyse(graph: Graph, seconds: Mapping[str, float] | None = None) -> Analysis:
    """`seconds` is each step's expected time, such as `estimate(version).seconds`; a step without one takes 1."""
    times = {step.id: (seconds or {}).get(step.id, 1.0) for step in graph.spec.steps}
    depth: dict[str, int] = {}
    for name in graph.order():
        depth[name] = 1 + max((depth[need] for need in graph.needs[name]), default=-1)
    groups: list[list[str]] = [[] for _ in set(depth.values())]
    for name in times:
        groups[depth[name]].append(name)
    path, total = longest_path(graph, graph.spec.steps, times)
    return Analysis(groups, path, total, sum(times.values()), _bottlenecks(graph, path, times), duplicates(graph))


def longest_path(graph: Graph, level: Sequence[StepSpec], seconds: Mapping[str, float]) -> tuple[list[str], float]:
    """The slowest chain among steps that stand side by side, and its time."""
    ends: dict[str, float] = {}
    before: dict[str, str | None] = {}
    for name in graph.order(level):
        before[name] = slowest = max(graph.needs[name], key=ends.__getitem__, default=None)
        ends[name] = seconds[name] + (ends[slowest] if slowest else 0)
    path = []
    last = max(reversed(ends), key=ends.__getitem__, default=None)
    while last:
        path.append(last)
        last = before[last]
    return path[::-1], max(ends.values(), default=0.0)


def _bottlenecks(graph: Graph, path: list[str], times: Mapping[str, float]) -> list[Bottleneck]:
    total, found = sum(times[name] for name in path), []
    for name in path:
        waiting = sum(graph.needs[each] == [name] for each in graph.dependants[name])
        if len(path) > 1 and times[name] > total * max(SLOW_SHARE, 1 / len(path)):
            found.append(Bottleneck(name, f"It takes {times[name] / total:.0%} of the expected time."))
        elif waiting >= MANY_WAITING:
            found.append(Bottleneck(name, f"{waiting:,} steps wait for it alone."))
    return found


def duplicates(graph: Graph) -> list[list[str]]:
    alike = defaultdict(list)
    for name, step in graph.steps.items():
        if step.tool:
            # The same call after other steps, such as a check before and after a deploy, is no duplicate.
            place = [graph.parent[name], sorted(graph.needs[name]), step.trigger, step.when, step.for_each]
            alike[json.dumps([step.tool, step.args, place], sort_keys=True)].append(name)
    return [names for names in alike.values() if len(names) > 1]
