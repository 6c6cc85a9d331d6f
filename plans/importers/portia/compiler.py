"""Portia's steps as ours.

Portia has a model make up each call's arguments, and judge each condition, while it runs. Here each of those is
a step of its own, which the reviewer sees and the budget counts.
"""

import re
from collections.abc import Mapping
from typing import Any

from plans.format.graph import RESERVED, roots
from plans.format.loading import Document
from plans.format.problems import FormatError, Problem, suggestion
from plans.format.references import as_text, escape
from plans.format.tooling import Effect, ToolSpec
from plans.importers.literals import escaped, literal, takes_text
from plans.importers.portia import shape
from plans.importers.portia.tools import OURS, parameter_for, tool_name

#: How many earlier outputs a condition that names none is shown, and how many branches may share an output.
MOST_OUTPUTS = 20
_MENTION = re.compile(r"\$([^\W\d]\w*)")
type Step = dict[str, Any]


class Compiler:
    def __init__(self, document: Document, tools: Mapping[str, ToolSpec]) -> None:
        self.document, self.tools = document, tools
        self.steps: list[Step] = []
        self.lines: dict[str, int] = {}
        self.line = 1
        #: Where each variable's value may be, the latest first.
        self.paths: dict[str, list[str]] = {}
        #: The steps that have a condition.
        self.optional: set[str] = set()
        self.judges: dict[str, str] = {}
        #: The last write, and the steps since.
        self.write: list[str] = []
        self.since: list[str] = []

    def compile(self, plan: shape.Plan) -> dict[str, Any]:
        inputs: dict[str, Any] = {}
        for variable in plan.plan_inputs:
            name = _identifier(variable.name, inputs)
            schema = {"description": variable.description, "default": variable.value}
            inputs[name] = {key: value for key, value in schema.items() if value is not None}
            self.paths[variable.name] = [f"inputs.{name}"]
        latest: list[str] = []
        for number, step in enumerate(plan.steps):
            self.line = self.document.line(["steps", number])
            latest = self._over(self._step(step, number), latest[:MOST_OUTPUTS])
        goal = (plan.query or "").strip() or " ".join(step.task for step in plan.steps[:3])[:500]
        return {
            "goal": goal,
            **({"inputs": inputs} if inputs else {}),
            "steps": self.steps,
            "output": self._read(latest),
        }

    def _step(self, step: shape.Step, number: int) -> str:
        id = self._claim(step.output or f"step_{number + 1}")
        name = tool_name(step.tool_id or step.tool_name or "", self.tools)
        tool, when = self.tools.get(name), self._judge(step, id)
        data = self._variables(step, number)
        literals = {each.name: each.value for each in step.inputs if each.value is not None}
        if name == "llm":
            call = {"tool": "llm", "args": _asked(step.task, data, literals)}
        elif tool is None:
            call = {"tool": name, "args": escaped(literals) | {key[1:]: value for key, value in data.items()}}
        else:
            call = self._call(step, id, tool, data, literals, when)
        # Portia runs in file order. That can matter only around a write, so reads between two writes run at once.
        writes = name != "llm" and (tool is None or tool.effect is not Effect.READ)
        self._add({"id": id, "description": step.task} | call, when, self.write + (self.since if writes else []))
        self.write, self.since = ([id], []) if writes else (self.write, [*self.since, id])
        if step.output:
            self.paths[step.output] = self._over(id, self.paths.get(step.output, [])[:MOST_OUTPUTS])
        return id

    def _variables(self, step: shape.Step, number: int) -> dict[str, str]:
        """The variables that a step lists as inputs or mentions in its task."""
        for place, variable in enumerate(step.inputs):
            if variable.value is None and variable.name not in self.paths:
                hint = suggestion(f"${variable.name}", (f"${name}" for name in self.paths))
                message = f"${variable.name} is neither an earlier step's output nor a plan input.{hint}"
                line = self.document.line(["steps", number, "inputs", place])
                raise FormatError(Problem(message, field=f"steps.{number}.inputs", line=line))
        given = {each.name for each in step.inputs if each.value is not None}
        names = [each.name for each in step.inputs] + _MENTION.findall(step.task)
        return self._data([name for name in names if name not in given])

    def _call(
        self,
        step: shape.Step,
        id: str,
        tool: ToolSpec,
        data: dict[str, str],
        literals: dict[str, Any],
        when: str | None,
    ) -> Step:
        schemas, required = tool.parameters.get("properties", {}), tool.parameters.get("required", [])
        args, spare = {}, {}
        for name, value in literals.items():
            lone = required[0] if len(required) == len(literals) == 1 and not data else None
            if parameter := parameter_for(name, [each for each in schemas if each not in args]) or lone:
                args[parameter] = escaped(_fitted(value, schemas.get(parameter)))
            else:
                spare[name] = value
        missing = [name for name in required if name not in args]
        if any(tool.formats.get(name) in ("python", "sql") for name in missing):
            # A reference is never run as code. An agent's calls are recorded and gated as they are made.
            return {"tool": "agent", "args": _asked(step.task, data, literals) | {"tools": [tool.name]}}
        # Where ours stands in for a tool of Portia's, the plan knows nothing of its options, such as a mail's cc.
        optional = {
            name: f" ?? {as_json}"
            for name, schema in ({} if tool.name in OURS.values() else schemas).items()
            if name not in args and name not in required and name not in tool.formats and (as_json := _default(schema))
        }
        if missing or (optional and (data or spare or not args)):
            wanted = {name: schemas.get(name, {}) for name in [*missing, *optional]}
            schema = {"type": "object", "properties": wanted, "required": missing}
            schema |= {key: tool.parameters[key] for key in ("$defs", "definitions") if key in tool.parameters}
            task = f"Give the arguments of {tool.name} that do this: {step.task}\n\n{tool.name}: {tool.description}"
            filler = {"id": self._claim(f"{id}_args"), "description": f"Fill in the arguments of {id}", "tool": "llm"}
            self._add(filler | {"args": _asked(task, data, literals) | {"schema": escaped(schema)}}, when, [])
            args |= {name: f"{{{{ {filler['id']}{_key(name)}{optional.get(name, '')} }}}}" for name in wanted}
        return {"tool": tool.name, "args": args}

    def _judge(self, step: shape.Step, id: str) -> str | None:
        """The id of the step that judges a condition. Steps that share one get the same verdict."""
        if not (condition := (step.condition or "").strip()):
            return None
        data = self._data(_MENTION.findall(condition)) or self._data(list(self.paths)[-MOST_OUTPUTS:])
        if (key := as_text([condition, data])) not in self.judges:
            self.judges[key] = self._claim(f"{id}_if")
            args = _asked(f"Is this condition true of the data? {condition}", data, {}) | {
                "schema": {"type": "boolean"}
            }
            self._add(
                {"id": self.judges[key], "description": f"Judge: {condition}", "tool": "llm", "args": args}, None, []
            )
        return self.judges[key]

    def _add(self, step: Step, judge: str | None, after: list[str]) -> None:
        used = [name for name in roots(step["args"]) if name != "inputs"]
        needs = [name for name in after if name not in used]
        # In Portia a step runs even if all that it waits for was skipped; here it needs one that wasn't.
        if not judge and (waits := used + needs) and self.optional.issuperset(waits):
            needs.append(next(iter(self.judges.values())))
        self.steps.append(
            step | ({"needs": needs} if needs else {}) | ({"when": f"{{{{ {judge} }}}}"} if judge else {})
        )
        if judge:
            self.optional.add(step["id"])

    def _claim(self, name: str) -> str:
        self.lines[id := _identifier(name, self.lines)] = self.line
        return id

    def _over(self, id: str, earlier: list[str]) -> list[str]:
        return [id, *earlier] if id in self.optional else [id]

    def _read(self, paths: list[str]) -> str:
        return "{{ " + " ?? ".join([*paths, "null"] if paths[-1] in self.optional else paths) + " }}"

    def _data(self, names: list[str]) -> dict[str, str]:
        return {f"${name}": self._read(self.paths[name]) for name in names if name in self.paths}


def _asked(task: str, data: dict[str, str], literals: dict[str, Any]) -> dict[str, Any]:
    given = data | {f"${name}": escaped(value) for name, value in literals.items()}
    return {"task": escape(task)} | ({"data": given} if given else {})


def _fitted(value: Any, schema: Any) -> Any:
    if isinstance(value, str):
        return literal(value, schema, quoted=True)
    if takes_text(schema):
        return as_text(value[0] if isinstance(value, list) and len(value) == 1 else value)
    return value


def _default(schema: Any) -> str | None:
    """A parameter's default as a reference spells it, if it can."""
    if isinstance(schema, dict) and isinstance(default := schema.get("default", ()), str | int | float | None):
        return None if "e" in repr(default) and isinstance(default, float) else as_text([default])[1:-1]
    return None


def _key(name: str) -> str:
    return f".{name}" if re.fullmatch(r"[\w-]+", name) else as_text([name])


def _identifier(name: str, taken: Mapping[str, Any]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", name)[:48].strip("_") or "step"
    # A reference would read digits alone as a number.
    id = stem = f"step_{stem}" if stem in RESERVED or stem.isdigit() else stem
    number = 2
    while id in taken:
        id, number = f"{stem}_{number}", max(number + 1, len(taken) if number > 9 else 0)
    return id
