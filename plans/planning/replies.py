"""Reading a plan out of a model's reply."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from plans.format import limits
from plans.format.problems import Problem
from plans.format.spec import every_step
from plans.format.tooling import ToolSpec
from plans.llm.errors import Unreadable
from plans.llm.strict import loosen
from plans.llm.text import compact, read_json, without_thoughts

type Spec = dict[str, Any]


class Flawed(Unreadable):
    """A plan that can't run as it stands."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("The plan has these problems:\n" + "\n".join(f"- {each}" for each in problems[:12]))


def read_reply(text: str, tools: Mapping[str, ToolSpec], earlier: Spec | None = None) -> Spec:
    """The `steps`, and any `inputs`, `output` and `question`. Limits and all else are not the model's to set.

    Steps replan on failure unless they say otherwise, or did in the `earlier` version.
    """
    reply = loosen(read_json(text))
    if isinstance(reply, dict) and isinstance(reply.get("plan"), dict):
        reply = reply["plan"]
    if isinstance(reply, list):
        reply = {"steps": reply}
    if isinstance(reply, dict) and reply.get("question") and not reply.get("steps"):
        return {"steps": [], "question": str(reply["question"])[:2000]}
    if not isinstance(reply, dict):
        raise Unreadable('The model\'s reply is not a plan: it must be a JSON object with "steps".')
    before = {step.get("id"): step for step in every_step((earlier or {}).get("steps"))}
    rest = {name: reply[name] for name in ("inputs", "output") if reply.get(name) not in (None, "", {}, [])}
    return {"steps": _steps(reply.get("steps"), tools, before, 1), **rest}


def _flat(step: Spec) -> Spec:
    """A step in the plan format, whether the model wrote it so or put its tool in `call` as it was asked to."""
    flat: Spec = {}
    for name, value in step.items():
        flat |= value if name == "call" and isinstance(value, dict) else {name: value}
    return flat


def _steps(steps: Any, tools: Mapping[str, ToolSpec], before: Mapping[Any, Spec], depth: int) -> list[Spec]:
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps) or depth > limits.NESTING:
        raise Unreadable('The model\'s reply is not a plan: "steps" must be a list of objects with id, tool and args.')
    tidied = []
    for place, written in enumerate(steps, 1):
        step = {name: value for name, value in _flat(written).items() if value is not None}
        step["id"] = str(step.get("id", f"step_{depth}_{place}"))
        if (tool := tools.get(str(step.get("tool")))) and isinstance(step.get("args"), dict):
            step["args"] = tool_arguments(tool, step["args"])
        if inner := step.pop("steps", None):
            step["steps"] = _steps(inner, tools, before, depth + 1)
        if (old := before.get(step["id"])) is not None:
            step |= {"on_failure": old["on_failure"]} if "on_failure" in old and "on_failure" not in step else {}
        elif step.get("tool") != "fail":  # To fail is that tool's purpose.
            step.setdefault("on_failure", "replan")
        tidied.append(step)
    return tidied


def tool_arguments(tool: ToolSpec, args: Spec) -> Spec:
    """A strict reply writes null for an argument that it leaves out."""
    return {name: arg for name, arg in args.items() if arg is not None or name in tool.parameters.get("required", ())}


def steps_so_far(text: str) -> list[dict[str, str]]:
    """The steps in a reply that is still being written."""
    text = without_thoughts(text)
    try:
        partial = from_json(text[max(0, text.find("{")) :], allow_partial=True)
    except ValueError:
        return []
    return outline(partial) if isinstance(partial, dict) else []


def outline(spec: Spec) -> list[dict[str, str]]:
    return [
        {name: str(_flat(step).get(name) or "") for name in ("id", "description", "tool")}
        for step in every_step(spec.get("steps"))
        if step.get("id")
    ]


def essence(steps: Any) -> list[str]:
    """What steps do, whatever they are called and however they are described or ordered."""
    flat = list(every_step(steps))
    names = {str(step.get("id")): str(step.get("tool")) for step in flat}

    def spelled(step: Spec) -> str:
        args = step.get("args") or {}
        call = [step.get("tool"), sorted(args.items()) if isinstance(args, dict) else args]
        needs = step.get("needs") or []
        order = sorted(names.get(str(name), str(name)) for name in (needs if isinstance(needs, list) else [needs]))
        text = compact([*call, order, *(step.get(name) for name in ("when", "for_each", "until"))])
        return re.sub(r"\{\{\s*(\w+)\s*", lambda found: "{{" + names.get(found[1], found[1]), text)

    return sorted(map(spelled, flat))
