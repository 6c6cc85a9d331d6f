"""One statement's own steps: its call, with the casts and the loop around it."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from plans.format.spec import StepSpec
from plans.format.tooling import ToolSpec
from plans.importers.ltp.calls import call_of
from plans.importers.ltp.program import Loop, Statement
from plans.importers.ltp.variables import Reader, Value, expression

type Step = dict[str, Any]
_TYPES = {"int": "integer", "float": "number", "bool": "boolean", "list": "array", "str": "string"}


def both(*conditions: str) -> str:
    return " and ".join(filter(None, conditions))


@dataclass
class Steps:
    """Makes steps, with ids that are unique, and remembers the line of each."""

    lines: dict[str, int] = field(default_factory=dict)

    def make(self, statement: Statement, name: str, description: str, **fields: Any) -> Step:
        id = stem = f"{statement.id}_{re.sub('[^A-Za-z0-9]+', '_', name)[:24]}".rstrip("_") if name else statement.id
        if name and (id == statement.id or id in self.lines):
            id = f"{stem}__{len(self.lines)}"
        self.lines[id] = statement.line
        return {"id": id, "description": description} | fields


def tidy(step: Step) -> Step:
    """The step with its fields in the format's order, less those that say nothing."""
    inner = {"steps": [tidy(each) for each in step["steps"]]} if "steps" in step else {}
    return {name: inner.get(name, step[name]) for name in StepSpec.model_fields if step.get(name)}


@dataclass
class Work:
    """What a statement compiles to. Each step after the first `entries` follows from those by its references."""

    steps: list[Step]
    entries: int
    #: The statement's own condition; a loop's is judged per item instead.
    guard: str = ""
    #: The JSON type of the last step's output, if that is known.
    yields: str | None = None


def work_of(
    statement: Statement, values: Mapping[str, Value], tools: Mapping[str, ToolSpec], maker: Steps, jumped: bool
) -> Work:
    """`jumped`: a jump may pass over the statement."""
    seen = ChainMap({statement.loop.variable: Value(("item",))} if statement.loop else {}, values)  # type: ignore[arg-type]
    guard = expression(statement.guard, seen) if statement.guard else ""
    described = " ".join(statement.text[:400].split())
    if statement.target:
        return Work([maker.make(statement, "", described, tool="value", args={"value": True})], 1, guard)
    steps: list[Step] = []
    retries = int(statement.on_fail_value[:20]) if statement.on_fail == "RETRY" else 0

    def add(name: str, tool: str, args: dict[str, Any]) -> str:
        what = {"cast": f"Read ${name}", "llm": name.replace("_", " ").capitalize()}.get(tool, f"The {name}")
        again = retries if tool == "llm" else 0
        steps.append(maker.make(statement, name, f"{what} for {statement.id}", tool=tool, args=args, retries=again))
        return str(steps[-1]["id"])

    call = call_of(statement, Reader(seen, add), tools)
    steps.append(maker.make(statement, "", described, tool=call.tool, args=call.args, retries=retries))
    work, cast = Work(steps, len(steps), guard, call.yields), statement.cast
    # A loop's result is a list already; any other cast applies to each item.
    if cast and _TYPES.get(cast, "") != call.yields and not (statement.loop and cast == "list"):
        args = {"value": "{{ " + statement.id + " }}", "to": cast}
        steps.append(maker.make(statement, cast, f"${statement.output} as {cast}", tool="cast", args=args))
        work.yields = _TYPES.get(cast)
    return _looped(statement, statement.loop, work, values, maker, jumped) if statement.loop else work


def _looped(
    statement: Statement, loop: Loop, body: Work, values: Mapping[str, Value], maker: Steps, jumped: bool
) -> Work:
    name, dot, fields = loop.source[1:].partition(".")
    each = body.steps[0]
    if len(body.steps) > 1:
        last = "{{ " + body.steps[-1]["id"] + " }}"
        each = maker.make(statement, "each", f"For each in {loop.source}", steps=body.steps, output=last)
    each["for_each"] = values[name].reference(dot + fields, None if fields and values[name].sure else "[]")
    if body.guard:
        # Only a condition that names the item or the index is judged per item.
        each["when"] = body.guard if "{{ item" in body.guard else both("{{ index }} >= 0", body.guard)
        if jumped:  # A loop that is jumped over has no value, not an empty list.
            each = maker.make(statement, "unless_jumped", "Unless a jump passes over it", steps=[each])
    steps = [each]
    if statement.responds:
        args = {"items": "{{ " + each["id"] + " }}", "separator": "\n"}
        steps.append(maker.make(statement, "lines", "Join the lines", tool="join_text", args=args))
        args = {"output": "{{ " + steps[-1]["id"] + " }}"}
        steps.append(maker.make(statement, "respond", "Respond", tool="finish", args=args))
    return Work(steps, 1, yields="array")
