"""Everything that can be known to be wrong with a plan before it runs."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from graphlib import CycleError
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from referencing.exceptions import Unresolvable

from plans.format import limits
from plans.format.code import program
from plans.format.graph import RESERVED, Graph, templates
from plans.format.problems import FormatError, Problem, suggestion
from plans.format.references import BadReference, Path, Reference, bind, paths, split, whole
from plans.format.spec import PlanSpec, StepSpec, parse, walk
from plans.format.tooling import ToolSpec, validator

MOST_PROBLEMS = 50
type Faults = Iterator[tuple[str, str]]  # (field, message)


def check(data: Any, tools: Mapping[str, ToolSpec]) -> list[Problem]:
    """Every problem of a plan given as plain data; none if it can run."""
    try:
        spec = parse(data)
    except FormatError as error:
        return error.problems
    if len(json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")) > limits.PLAN_BYTES:
        return [Problem(f"A plan is at most {limits.PLAN_BYTES // 10**6} MB.")]
    return validate(spec, tools)


def validate(spec: PlanSpec, tools: Mapping[str, ToolSpec]) -> list[Problem]:
    # The graph is only meaningful once names are unique and references parse.
    return list(islice(_spelling(spec), MOST_PROBLEMS)) or list(islice(_meaning(Graph(spec), tools), MOST_PROBLEMS))


def _spelling(spec: PlanSpec) -> Iterator[Problem]:
    if not spec.steps:
        yield Problem("A plan needs at least one step.", field="steps")
    for name, count in Counter(step.id for step in walk(spec.steps)).items():
        if count > 1:
            yield Problem(f"The id {name} is a duplicate: {count} steps have it.", name, "id")
        if name in RESERVED:
            yield Problem(f"{name} has a meaning in references; choose another id.", name, "id")
    fields = [(step.id, field, value) for step in walk(spec.steps) for field, value in templates(step)]
    for owner, field, value in [*fields, (None, "output", spec.output)]:
        try:
            list(paths(value))
        except BadReference as error:
            yield Problem(str(error), owner, field)


def _meaning(graph: Graph, tools: Mapping[str, ToolSpec]) -> Iterator[Problem]:
    for name, schema in graph.spec.inputs.items():
        yield from (Problem(message, field=f"inputs.{name}") for message in _input(schema))
    for step in graph.steps.values():
        for faults in (_structure(step), _links(step, graph), _call(step, graph, tools)):
            yield from (Problem(message, step.id, field) for field, message in faults)
    for path in paths(graph.spec.output):
        if message := _unreachable(path, None, "output", graph):
            yield Problem(message, field="output")
    for level in (graph.spec.steps, *(step.steps for step in graph.steps.values() if step.steps)):
        try:
            graph.order(level)
        except CycleError as error:
            cycle = error.args[1]
            yield Problem(f"These steps wait for each other in a cycle: {' → '.join(cycle[:20])}.", cycle[0], "needs")


def _input(schema: dict[str, Any]) -> Iterator[str]:
    try:
        Draft202012Validator.check_schema(schema)
        if "default" in schema:
            yield from (
                f"The default doesn't fit: {e.message}." for e in validator(schema).iter_errors(schema["default"])
            )
    except (SchemaError, Unresolvable) as error:
        yield f"This is not a usable JSON Schema: {getattr(error, 'message', error)}."


def _structure(step: StepSpec) -> Faults:
    if step.steps is None:
        if not step.tool:
            yield "tool", "Choose a tool for this step."
        for field in ("output", "until"):
            if getattr(step, field) is not None:
                yield field, f"Only a group (a step with steps) takes {field}."
    else:
        if not step.steps:
            yield "steps", "A group needs at least one step."
        for field in ("tool", "args", "retries", "timeout"):
            if getattr(step, field):
                yield field, f"A group takes no {field}; put it on a step inside."
    if (step.until is None) != (step.max_iterations is None):
        yield "max_iterations", "until and max_iterations go together, so that every loop has a bound."
    if step.until is not None and step.for_each is not None:
        yield "until", "A group takes for_each or until, not both."
    if isinstance(step.for_each, str) and not whole(step.for_each):
        yield "for_each", "for_each is a list, or one reference to a list."
    if isinstance(step.for_each, list) and len(step.for_each) > limits.LOOP_ITEMS:
        yield "for_each", f"A loop takes at most {limits.LOOP_ITEMS:,} items."
    for field in ("when", "until"):
        if (expression := getattr(step, field)) is not None:
            yield from _syntax(field, expression, "eval")


def _syntax(field: str, code: str, mode: str) -> Faults:
    try:
        program(bind(code), mode)
    except SyntaxError as error:
        yield field, f"This is not valid Python: {error.msg}" + (f" (line {error.lineno})." if error.lineno else ".")


def _links(step: StepSpec, graph: Graph) -> Faults:
    if step.trigger == "failure" and not graph.needs[step.id]:
        yield "trigger", "A step that runs on failure needs a step beside it to watch; add it to needs."
    for name in step.needs:
        if message := _invisible(name, step, "needs", graph):
            yield "needs", message
    for field, template in templates(step):
        for path in paths(template):
            if message := _unreachable(path, step, field, graph):
                yield field, message


def _unreachable(path: Path, step: StepSpec | None, field: str, graph: Graph) -> str | None:
    """Say why a reference can't have a value at this place."""
    around = [*([step] if field != "for_each" else []), *graph.ancestors(step.id)] if step else []
    if field == "when" and step and step.until is not None:
        around = around[1:]  # It is judged once, before the first iteration.
    match path.root:
        case "inputs":
            if path.keys and path.keys[0] not in graph.spec.inputs:
                return f"There is no input {path.keys[0]}." + suggestion(str(path.keys[0]), graph.spec.inputs)
        case "secrets":
            if len(path.keys) != 1 or not field.startswith("args."):
                return "A secret is written {{ secrets.name }} and goes only in a tool's arguments."
        case "item" | "index" | "previous":
            each, until = any(s.for_each is not None for s in around), any(s.until is not None for s in around)
            if not {"item": each, "index": each or until, "previous": until}[path.root]:
                return f"{path.root} has a value only inside {'an until' if path.root == 'previous' else 'a'} loop."
        case name:
            return _invisible(name, step, field, graph)
    return None


def _invisible(name: str, step: StepSpec | None, field: str, graph: Graph) -> str | None:
    if name not in graph.steps:
        hint = f" For the input, write inputs.{name}." if name in graph.spec.inputs else suggestion(name, graph.steps)
        return f"There is no step {name}.{hint}"
    groups = [group.id for group in graph.ancestors(step.id)] if step else []
    if name in groups:
        return f"{name} is the group around this step, and ends after it."
    if step and field in ("until", "output"):
        groups.append(step.id)
    if (home := graph.parent[name]) is not None and home not in groups:
        return f"{name} is inside the group {home}; use that group's output."
    return None


def _call(step: StepSpec, graph: Graph, tools: Mapping[str, ToolSpec]) -> Faults:
    if not step.tool or step.steps is not None:
        return
    if (tool := tools.get(step.tool)) is None:
        yield "tool", f"There is no tool {step.tool}.{suggestion(step.tool, tools)}"
        return
    if faults := list(argument_faults(tool, step.args)):
        yield from faults
        return
    for name, template in step.args.items():
        field, kind = f"args.{name}", tool.formats.get(name)
        pieces = split(template) if isinstance(template, str) else ()
        if kind == "python" and pieces:
            yield from _syntax(field, str(template), "exec")
        elif kind == "uri" and len(pieces) > 1 and isinstance(pieces[0], Reference):
            yield (
                field,
                (
                    "A reference inside a URL is percent-encoded, so it can't supply the start. Write the scheme and "
                    "host out, or build the URL in a value step and pass that as the whole URL."
                ),
            )
        elif kind is None and (given := _declared_type(template, graph, tools)) in ("array", "object"):
            wanted = tool.parameters.get("properties", {}).get(name, {})
            if isinstance(wanted, dict) and wanted.get("type") in ("string", "number", "integer", "boolean"):
                yield field, f"{template} is an {given}, but {name} takes a single {wanted['type']}."
    if tool.delegates:
        yield from _delegated(step.args.get("tools"), tools)
    if tool.check:
        yield from ((f"args.{name}", message) for name, message in tool.check(step.args))


def argument_faults(tool: ToolSpec, args: Mapping[str, Any], *, resolved: bool = False) -> Faults:
    """Hold arguments against a tool's schema. Until they are `resolved`, a reference may turn out to fit."""
    known = tool.parameters.get("properties", {})
    for name in tool.parameters.get("required", []):
        if name not in args:
            yield f"args.{name}", f"{tool.name} needs the argument {name}."
    if tool.parameters.get("additionalProperties") is False and "patternProperties" not in tool.parameters:
        for name in args.keys() - known.keys():
            yield f"args.{name}", f"{tool.name} has no argument {name}. It takes {', '.join(known) or 'none'}."
    for error in tool.validator.iter_errors(args):
        reported = not error.path and error.validator in ("required", "additionalProperties")
        if not reported and (resolved or not _may_fit(error)):
            yield ".".join(["args", *map(str, islice(error.path, 1))]), f"{error.message[:300]}."


def _may_fit(error: ValidationError) -> bool:
    if error.context:  # Alternatives: one branch whose every fault may go away is enough.
        branches = {each.relative_schema_path[0] for each in error.context}
        failed = {each.relative_schema_path[0] for each in error.context if not _may_fit(each)}
        return branches != failed
    if not isinstance(error.instance, str):
        return False
    return bool(whole(error.instance)) or (error.validator != "type" and any(paths(error.instance)))


def _declared_type(template: Any, graph: Graph, tools: Mapping[str, ToolSpec]) -> Any:
    """The JSON type of a whole reference, where the plan or a tool declares it."""
    reference = whole(template)
    if not reference or len(reference.options) > 1 or not isinstance(path := reference.options[0], Path):
        return None
    if path.root == "inputs" and len(path.keys) == 1:
        return graph.spec.inputs.get(str(path.keys[0]), {}).get("type")
    if path.keys or (source := graph.steps.get(path.root)) is None:
        return None
    if source.for_each is not None:
        return "array"
    tool = tools.get(source.tool or "")
    return tool.returns.get("type") if tool and tool.returns else None


def _delegated(names: Any, tools: Mapping[str, ToolSpec]) -> Faults:
    if not isinstance(names, list) or any(paths(names)):
        yield "args.tools", "List the tools by name, so that the reviewer sees what this step may call."
        return
    for name in map(str, names):
        if name not in tools:
            yield "args.tools", f"There is no tool {name}.{suggestion(name, tools)}"
        elif tools[name].delegates:
            yield "args.tools", f"{name} calls tools itself, and can't be called by another such step."
