"""What a replan keeps, and whether it stays within what was approved."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from execution.rules.records import Mark, Record
from plans.format.footprint import footprint, reach_of
from plans.format.graph import Graph
from plans.format.spec import walk
from plans.format.tooling import ANY, ASKING_TOOLS, Args, Reach, ToolSpec


def finished(graph: Graph, records: Mapping[str, Record]) -> dict[str, Record]:
    """The top-level steps that are over and done with. A rollback is not: it answers a failure that is being undone."""
    done: dict[str, Record] = {}
    for name in graph.order():
        record = records.get(name)
        if record and all(each in done for each in graph.needs[name]):
            tolerated = record.status == "failed" and graph.steps[name].on_failure == "continue"
            if tolerated or (record.status in ("completed", "skipped") and record.mark != Mark.BLOCKED):
                done[name] = record
    return done


def kept(old: Graph, new: Graph, records: Mapping[str, Record]) -> set[str]:
    """The finished steps whose results stand under the new version."""
    return {
        name
        for name, record in finished(old, records).items()
        if record.status == "completed" or new.steps.get(name) == old.steps[name]
    }


def excesses(
    approved: Graph, new: Graph, done: Collection[str], tools: Mapping[str, ToolSpec], inputs: Mapping[str, Any]
) -> Iterator[str]:
    """Each way in which the steps yet to run go beyond the approved version.

    A write counts even if it is unchanged, since the model now decides what feeds it and what guards it.
    """
    allowed = reached(approved, tools, inputs)
    prints = footprint(new, tools, inputs)
    ahead = list(walk([step for step in new.spec.steps if step.id not in done]))
    for step in ahead:
        if prints[step.id].writes:
            yield f"{step.id} writes outside the run's folder"
        for kind, name in sorted(prints[step.id].reach):
            if name == ANY:
                yield f"{step.id} reaches a {kind} that only the run will tell"
            elif (kind, name) not in allowed:
                yield f"{step.id} reaches the {kind} {name}, which the approved version didn't"
    fresh = {step.tool for step in ahead if approved.steps.get(step.id) != step and not step.approval}
    for step in walk([step for step in approved.spec.steps if step.id not in done]):
        if step.approval or step.tool in ASKING_TOOLS:
            guarded = {each.tool for each in walk([step]) if each.tool} if step.approval else set()
            if not _stands(step.id, approved, new) or not fresh.isdisjoint({"finish", *guarded}):
                yield f"it changes or goes around {step.id}, which waits for a person"


def reached(graph: Graph, tools: Mapping[str, ToolSpec], inputs: Mapping[str, Any]) -> set[Reach]:
    return {reach for each in footprint(graph, tools, inputs).values() for reach in each.reach}


def straying(allowed: Collection[Reach], tool: ToolSpec, args: Args) -> str | None:
    """A tool that doesn't declare its reach shows it only in its resolved arguments, so it is held to them."""
    if tool.reach is None and (new := sorted(each for each in reach_of(tool, args) if each not in allowed)):
        return f"Since the replan it is given the host {new[0].name}, which the approved version didn't reach."
    return None


def _stands(name: str, approved: Graph, new: Graph) -> bool:
    """Whether a step is unchanged, and still holds back all that it did."""
    return new.steps.get(name) == approved.steps[name] and new.downstream(name) >= approved.downstream(name)
