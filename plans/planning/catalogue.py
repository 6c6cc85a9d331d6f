"""Tools as a model sees them: a line each in the prompt, and a branch each in the reply's schema."""

from collections.abc import Iterable
from typing import Any

from plans.format.tooling import Effect, ToolSpec
from plans.llm.text import compact

type Schema = dict[str, Any]
TEXT: Schema = {"type": "string"}
# Spelled out, because llama.cpp reads an empty schema as "an object".
ANYTHING: Schema = {"type": ["string", "number", "boolean", "array", "object"]}
_CALL = ("tool", "args", "steps", "output", "until", "max_iterations")
_STEP_OPTIONS: Schema = {
    "needs": {"type": "array", "items": TEXT},
    "when": TEXT,
    "for_each": {"type": ["string", "array"]},
    "trigger": {"enum": ["success", "failure", "always"]},
    "approval": {"type": "boolean"},
    "retries": {"type": "integer"},
    "timeout": {"type": "number"},
    "on_failure": {"enum": ["replan", "fail", "continue"]},
}


def describe(tool: ToolSpec, *, brief: bool = False) -> str:
    """A signature and what the tool does; `brief` keeps to the first sentence."""
    required, properties = tool.parameters.get("required", ()), tool.parameters.get("properties", {})
    signature = ", ".join(
        f"{name}{'' if name in required else '?'}: {_type(each, tool.parameters)}" for name, each in properties.items()
    )
    returns = f" -> {_type(tool.returns, tool.returns)}" if tool.returns else ""
    about = " ".join(tool.description.split())
    if brief:
        return f"- {tool.name}({signature}){returns}: {about.partition('. ')[0][:200]}"
    effect = " [writes]" if tool.effect in (Effect.WRITE, Effect.DESTRUCTIVE) and not tool.local else ""
    notes = "".join(
        f"\n  {name}: {' '.join(str(each['description']).split())[:200]}"
        for name, each in properties.items()
        if isinstance(each, dict) and each.get("description")
    )
    return f"- {tool.name}({signature}){returns}{effect}: {about[:1000]}{notes}"


def _type(schema: Any, root: Schema, depth: int = 0) -> str:
    """A JSON Schema in the manner of a TypeScript type. The depth bounds a recursive `$ref`."""
    if not isinstance(schema, dict) or depth > 5:
        return "any"
    if isinstance(reference := schema.get("$ref"), str):
        target: Any = root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return _type(target, root, depth + 1)
    if choices := schema.get("enum"):
        return " | ".join(map(compact, choices[:30]))
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(_type(each, root, depth + 1) for each in branches if each != {"type": "null"})
    if properties := schema.get("properties"):
        return "{" + ", ".join(f"{name}: {_type(each, root, depth + 1)}" for name, each in properties.items()) + "}"
    if (kind := schema.get("type", "any")) == "array":
        return f"[{_type(schema.get('items'), root, depth + 1)}]"
    return " | ".join(kind) if isinstance(kind, list) else str(kind)


def record(properties: Schema, required: Iterable[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def call_properties(tool: ToolSpec) -> Schema:
    """The `tool` and `args` of a call. Any argument may be text, since that is how a reference is written."""
    properties = tool.parameters.get("properties", {})
    args = record(
        {name: _argument(each) for name, each in properties.items()},
        [name for name in tool.parameters.get("required", ()) if name in properties],
    )
    open_ended = not properties and tool.parameters.get("additionalProperties") is not False
    return {"tool": {"type": "string", "enum": [tool.name]}, "args": {"type": "object"} if open_ended else args}


def _argument(schema: Any) -> Schema:
    branches = schema.get("anyOf", [schema]) if isinstance(schema, dict) else [{}]
    kinds = [each.get("type") if isinstance(each, dict) else None for each in branches]
    if not all(isinstance(kind, str) for kind in kinds):
        return ANYTHING
    others = [kind for kind in dict.fromkeys(kinds) if kind not in ("string", "null")]
    return {"type": [*others, "string"]} if others else TEXT


def plan_schema(tools: Iterable[ToolSpec]) -> Schema:
    """A step's `call` holds its tool and arguments, or its group. Kept apart, they don't repeat the other fields."""
    steps = {"type": "array", "items": {"$ref": "#/$defs/step"}}
    group = {"steps": steps, "output": ANYTHING, "until": TEXT, "max_iterations": {"type": "integer"}}
    calls = [*(record(call_properties(tool), ["tool", "args"]) for tool in tools), record(group, ["steps"])]
    step = record(
        {"id": TEXT, "description": TEXT, "call": {"anyOf": calls}, **_STEP_OPTIONS}, ["id", "description", "call"]
    )
    plan = record({"steps": steps, "inputs": {"type": "object"}, "output": ANYTHING, "question": TEXT}, ["steps"])
    return plan | {"$defs": {"step": step}}


def as_written(spec: dict[str, Any]) -> dict[str, Any]:
    """The part of a plan that a model writes, in the spelling of `plan_schema`."""

    def respelled(step: dict[str, Any]) -> dict[str, Any]:
        call = {name: step[name] for name in _CALL if name in step}
        if isinstance(call.get("steps"), list):
            call["steps"] = list(map(respelled, call["steps"]))
        head = {name: step[name] for name in ("id", "description") if name in step}
        return head | {"call": call} | {name: step[name] for name in _STEP_OPTIONS if name in step}

    return body_of(spec) | {"steps": list(map(respelled, spec["steps"]))}


def body_of(spec: dict[str, Any]) -> dict[str, Any]:
    return {name: spec[name] for name in ("steps", "inputs", "output") if spec.get(name) not in (None, {})}
