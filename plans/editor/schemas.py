"""What the editor's forms ask for, as JSON Schema. Keywords that start with `x-` tell `Field` how to show it."""

from collections.abc import Mapping, Sequence
from textwrap import shorten
from typing import Any

from plans.editor.shapes import Schema
from plans.format.spec import PlanSpec, StepSpec
from plans.format.tooling import ToolSpec

_OURS = ("control", "labels", "reshapes", "open", "only_for", "adds")
_TYPES = {
    "string": "text",
    "number": "number",
    "integer": "whole number",
    "boolean": "yes or no",
    "array": "list",
    "object": "named values",
}


def _control(label: str, help: str = "", *, references: bool = False, **more: Any) -> Schema:
    ours = {f"x-{name}": more.pop(name) for name in _OURS if name in more}
    return {"x-label": label, "description": help, "x-references": references, **ours, **more}


def _choice(label: str, labels: Mapping[str, str], help: str = "", **more: Any) -> Schema:
    return _control(label, help, enum=list(labels), labels=labels, **more)


def _form(shape: type[PlanSpec | StepSpec], properties: Schema, *required: str) -> Schema:
    for name, field in shape.model_fields.items():
        if name in properties and isinstance(field.default, str | int):
            properties[name].setdefault("default", field.default)
    return {"properties": properties, "required": list(required), "x-open": True}


def _summary(tool: ToolSpec) -> str:
    sentence = shorten(tool.description.replace("`", "").partition(". ")[0], 64, placeholder="…")
    return f"{tool.name} – {sentence.rstrip('.')}" if sentence else tool.name


def step_schema(
    tools: Mapping[str, ToolSpec] | None,
    tool: ToolSpec | None,
    others: Sequence[str],
    implied: Sequence[str],
    groups: Sequence[str],
    members: Sequence[str] = (),
) -> Schema:
    """A step's form, or without `tools` a group's.

    Of the `others` it refers to those `implied`. `members` are the steps that a new group may take in.
    """
    also = "It also waits for each step that it refers to" + (f": {', '.join(implied[:12])}." if implied else ".")
    asked = {
        "id": _control("Id", "References follow a rename.", type="string", control="line"),
        "description": _control("Description", "What it does, for the reviewer.", type="string", control="line"),
        "needs": _control("Waits for", also, enum=others, control="set"),
        "trigger": _choice(
            "Runs", {"success": "if they succeed", "failure": "if one of them fails", "always": "however they end"}
        ),
        "when": _control("Only if", "Such as {{ total }} > 100.", references=True, type="string", format="python"),
        "for_each": _control(
            "For each",
            "A reference to a list, or a list. Each value is {{ item }}.",
            references=True,
            type=["string", "array"],
        ),
        "approval": _control("Ask for approval first", type="boolean"),
        "on_failure": _choice(
            "If it fails", {"fail": "fail the run", "continue": "go on without it", "replan": "have the model replan"}
        ),
    }
    if groups:
        asked["group"] = _choice("Inside the group", {name: name for name in groups})
    if tools is None:
        if members:
            asked["members"] = _control("Steps to move into it", enum=members, control="set")
        asked |= {
            "output": _control("Output", "What the group yields.", references=True),
            "until": _control(
                "Repeat until", "Checked after each round.", references=True, type="string", format="python"
            ),
            "max_iterations": _control("Rounds at most", type="integer"),
        }
    else:
        parameters = tool.parameters if tool else {"additionalProperties": False}
        asked |= {
            "tool": _choice("Tool", {name: _summary(tools[name]) for name in sorted(tools)}, reshapes=True),
            "args": parameters | _control("Arguments", references=True, open=True, type="object") | {"$id": ""},
            "retries": _control("Extra attempts", type="integer"),
            "timeout": _control("Seconds for each attempt", type="number", default=tool and tool.timeout),
        }
    return _form(StepSpec, asked, "id", "tool", "args")


def plan_schema() -> Schema:
    an_input = {
        "type": "object",
        "x-describes": "default",
        "properties": {
            "type": _choice("Type", _TYPES, reshapes=True),
            "description": _control("Description", type="string", control="line"),
            "items": _control(
                "Items",
                properties={"type": _choice("Type of each item", _TYPES, reshapes=True)},
                only_for=["array"],
                adds="a type",
            ),
            "default": _control("Default", "Without one, each run has to give it.", default=None),
            "enum": _control("Allowed values", type="array", only_for=["string"], items={"type": "string"}),
        },
        "required": ["type"],
    }
    asked = {
        "goal": _control("Goal", type="string"),
        "inputs": _control(
            "Inputs",
            "What each run is given. Steps use one as {{ inputs.name }}.",
            type="object",
            additionalProperties=an_input,
            open=True,
            adds="input",
        ),
        "output": _control("Output", "The run's result. Without one, a model writes an answer.", references=True),
        "max_parallel": _control("Steps at once", type="integer"),
        "max_replans": _control("Replans at most", type="integer"),
        "max_cost": _control("USD for each run at most", type="number"),
    }
    return _form(PlanSpec, asked, "goal", "inputs")


def inputs_schema(spec: PlanSpec) -> Schema:
    """The form that starts a run. Each input's schema is the root of its own `$ref`s."""
    return {
        "type": "object",
        "properties": {name: schema | {"$id": ""} for name, schema in spec.inputs.items()},
        "required": [name for name, schema in spec.inputs.items() if "default" not in schema],
        "additionalProperties": False,
        "x-open": True,
    }
