"""A plan as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence
from textwrap import shorten

from plans.format.graph import Graph
from plans.format.spec import StepSpec

_ARROWS = {"success": "-->", "failure": "-. on failure .->", "always": "-- always -->"}


def mermaid(graph: Graph) -> str:
    # Nodes are numbered, since an id such as `end` is a keyword there.
    nodes = {name: f"s{number}" for number, name in enumerate(graph.steps, 1)}
    edges = [
        f"    {nodes[need]} {_ARROWS[step.trigger]} {nodes[name]}"
        for name, step in graph.steps.items()
        for need in graph.needs[name]
    ]
    return "\n".join(["flowchart TD", *_nodes(graph.spec.steps, nodes, "    "), *edges]) + "\n"


def _nodes(steps: Sequence[StepSpec], nodes: dict[str, str], indent: str) -> Iterator[str]:
    for step in steps:
        if step.steps:
            yield f'{indent}subgraph {nodes[step.id]} ["{_label(step)}"]'
            yield from _nodes(step.steps, nodes, indent + "    ")
            yield f"{indent}end"
        else:
            opening, closing = ("{{", "}}") if step.approval else ("[", "]")
            yield f'{indent}{nodes[step.id]}{opening}"{_label(step)}"{closing}'


def _label(step: StepSpec) -> str:
    lines = [
        f"{step.id}: {step.tool}" if step.tool else step.id,
        step.description,
        step.when and f"when {step.when}",
        step.for_each is not None and f"for each of {step.for_each}",
        step.until and f"until {step.until}",
        step.approval and "needs approval",
    ]
    return "<br/>".join(_plain(shorten(str(line)[:300], 80, placeholder="…")) for line in lines if line)


def _plain(text: str) -> str:
    return re.sub(r"[^\w .,:?!/+*=-]", lambda found: f"#{ord(found[0])};", text)
