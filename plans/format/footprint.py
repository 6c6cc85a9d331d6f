"""What a plan will touch, as far as its text tells. The review page shows it, and a replan is held to it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from plans.format.gates import gate_reason, texts
from plans.format.graph import Graph, roots
from plans.format.references import MissingKey, NoValue, paths, resolve, resolve_url
from plans.format.spec import StepSpec
from plans.format.tooling import ANY, Args, Effect, Reach, ToolSpec

_AUTHORITY = re.compile(r"[a-z][a-z0-9+.-]{0,15}://([^/?#]*)", re.IGNORECASE)
_SEVERITY = list(Effect)


@dataclass
class StepFootprint:
    effect: Effect = Effect.READ
    #: It writes somewhere other than the run's own folder.
    writes: bool = False
    reach: set[Reach] = field(default_factory=set)
    #: The arguments that may derive from untrusted output.
    untrusted_args: list[str] = field(default_factory=list)
    #: Why it is expected to wait at a gate, waivers aside. Values that only the run will tell can add a gate.
    gate: str | None = None


def footprint(
    graph: Graph, tools: Mapping[str, ToolSpec], inputs: Mapping[str, Any] | None = None
) -> dict[str, StepFootprint]:
    """The footprint of every step of a valid plan. With a run's `inputs`, names that come from them are known."""
    found: dict[str, StepFootprint] = {}
    known = {} if inputs is None else {"inputs": inputs}
    tainted: set[str] = set()
    tainted_stores = tainted_files = False

    def visit(steps: Sequence[StepSpec], outer: set[str]) -> None:
        nonlocal tainted_stores, tainted_files
        for step in (graph.steps[name] for name in graph.order(steps)):
            loop = outer
            if step.for_each is not None:
                loop = outer - {"item"} | ({"item"} if derives(step.for_each, outer) else set())
            if step.steps:
                visit(step.steps, loop)
                dirty = (
                    derives(step.output, loop) if step.output is not None else any(s.id in tainted for s in step.steps)
                )
                if dirty and step.until is not None and "previous" not in loop:
                    visit(step.steps, loop | {"previous"})
                found[step.id] = StepFootprint(
                    gate="The plan asks for approval of this group." if step.approval else None
                )
            else:
                marked = [name for name, value in step.args.items() if derives(value, loop)]
                called = list(_called(step, tools))
                found[step.id] = mine = _footprint(step, called, marked, known, tainted_files)
                stores = any(each.kind in ("file", "memory", "database") for each in mine.reach)
                dirty = bool(marked) or any(tool.untrusted for tool in called) or (stores and tainted_stores)
                tainted_stores |= dirty and mine.effect is not Effect.READ
                tainted_files |= dirty and any(tool.local for tool in called)
            if dirty:
                tainted.add(step.id)

    def derives(template: Any, loop: set[str]) -> bool:
        return any(root in tainted or root in loop for root in roots(template))

    visit(graph.spec.steps, set())
    return found


def _called(step: StepSpec, tools: Mapping[str, ToolSpec]) -> Iterator[ToolSpec]:
    if tool := tools.get(step.tool or ""):
        yield tool
        if tool.delegates:
            yield from (tools[name] for name in texts(step.args.get("tools")) if name in tools)


def _footprint(
    step: StepSpec, called: list[ToolSpec], marked: list[str], known: Args, tainted_files: bool
) -> StepFootprint:
    mine = StepFootprint(untrusted_args=marked)
    mine.reach |= {Reach("secret", str(path.keys[0])) for path in paths(step.args) if path.root == "secrets"}
    untrusted = bool(marked) or any(tool.untrusted for tool in called[1:])
    for place, tool in enumerate(called):
        # Nothing is known of the arguments of a call that a model will make up during the run.
        args = (
            dict.fromkeys(tool.parameters.get("properties", {}), "{{ model }}") if place else _fill(tool, step, known)
        )
        mine.effect = max(mine.effect, tool.effect_of(args), key=_SEVERITY.index)
        mine.writes |= tool.writes_outside(args)
        mine.reach |= reach_of(tool, args)
        fed = untrusted or (tainted_files and tool.sends_files(args))
        mine.gate = mine.gate or gate_reason(tool, args, asked=step.approval, untrusted=fed, waived=False)
    return mine


def _fill(tool: ToolSpec, step: StepSpec, known: Args) -> Args:
    """The arguments, with those that use nothing but known values resolved."""
    args = dict(step.args)
    for name, template in args.items():
        kind = tool.formats.get(name)
        if kind in (None, "uri") and set(roots(template)) <= known.keys():
            try:
                args[name] = (
                    resolve_url(template, known) if kind and isinstance(template, str) else resolve(template, known)
                )
            except MissingKey, NoValue:
                continue
    return args


def reach_of(tool: ToolSpec, args: Args) -> set[Reach]:
    """What one call touches, whether or not its arguments are resolved."""
    found = set(tool.reach(args)) if tool.reach else set()
    for name, value in args.items():
        for text in texts(value):
            # A tool that says nothing of its reach may do anything with a URL that it is given.
            if tool.formats.get(name) == "uri" or (tool.reach is None and _AUTHORITY.match(text)):
                found.add(Reach("host", host_of(text)))
    return {Reach(kind, ANY if "{{" in name else name) for kind, name in found}


def host_of(url: str) -> str:
    """A URL's host, with its port if it names one; `ANY` if a reference stands in the way."""
    authority = _AUTHORITY.match(url.strip())
    if not authority or "{{" in authority[1] or "\\" in authority[1]:
        return ANY
    try:
        return urlsplit(url.strip()).netloc.rpartition("@")[2].lower() or ANY
    except ValueError:
        return ANY
