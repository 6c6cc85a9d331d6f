"""Which `needs` a plan can do without."""

from collections.abc import Mapping

from plans.format.footprint import footprint
from plans.format.graph import Graph, roots, templates
from plans.format.spec import StepSpec
from plans.format.tooling import WAITING_TOOLS, Effect, ToolSpec

#: They write nothing, but the steps after them are there because of what they do.
STEERING = frozenset({*WAITING_TOOLS, "finish", "fail", "replan"})


def needless_needs(graph: Graph, tools: Mapping[str, ToolSpec]) -> dict[str, list[str]]:
    """The new `needs` of each step that changes, if plain reads stop waiting for reads whose output they don't use.

    Every other step (a write, a gate, a condition, a group) still follows all that it followed, and precedes all
    that it preceded.
    """
    prints = footprint(graph, tools)

    def is_plain(step: StepSpec) -> bool:
        usual = step.trigger == "success" and step.when is None and step.on_failure != "continue"
        tool = tools.get(step.tool or "")
        simple = tool is not None and not tool.delegates and tool.name not in STEERING
        return usual and simple and prints[step.id].effect is Effect.READ and not prints[step.id].gate

    changed = {}
    for level in (graph.spec.steps, *(step.steps for step in graph.steps.values() if step.steps)):
        order = graph.order(level)
        free = {name for name in order if is_plain(graph.steps[name])}
        # Whether a step is skipped or triggered goes by its direct dependencies, so near those nothing may move.
        uncertain = [
            step.id for step in level if step.when or step.trigger != "success" or step.on_failure == "continue"
        ]
        free -= graph.downstream(*uncertain)
        free -= _upstream(graph, order, [step.id for step in level if step.trigger != "success"])
        fixed_before: dict[str, set[str]] = {}  # The nearest steps upstream that are not free.
        dropped: dict[str, set[str]] = {}
        for name in order:
            step = graph.steps[name]
            fixed_before[name] = {each for need in graph.needs[name] for each in _fixed(need, free, fixed_before)}
            used = set(roots([value for _, value in templates(step)]))
            dropped[name] = (set(step.needs) & free) - used if name in free else set()
            if dropped[name]:
                inherited = {each for need in dropped[name] for each in fixed_before[need]}
                changed[name] = sorted((set(step.needs) - dropped[name]) | inherited)
        if any(dropped.values()):
            changed |= _kept_order(graph, order, free, dropped)
    return changed


def _upstream(graph: Graph, order: list[str], names: list[str]) -> set[str]:
    found = set(names)
    for name in reversed(order):
        found.update(graph.needs[name] if name in found else ())
    return found


def _fixed(name: str, free: set[str], fixed_before: Mapping[str, set[str]]) -> set[str]:
    return fixed_before[name] if name in free else {name}


def _kept_order(
    graph: Graph, order: list[str], free: set[str], dropped: Mapping[str, set[str]]
) -> dict[str, list[str]]:
    """A step that is not free now waits directly for the reads that it used to follow through a dropped link."""
    changed = {}
    for name in (name for name in order if name not in free):
        fresh = [need for need in graph.needs[name] if need in free]
        seen, cut = set(fresh), set()
        while fresh:
            read = fresh.pop()
            cut |= dropped[read]
            fresh += (more := [need for need in graph.needs[read] if need in free and need not in seen])
            seen.update(more)
        if cut - set(graph.needs[name]):
            changed[name] = sorted({*graph.steps[name].needs, *cut})
    return changed
