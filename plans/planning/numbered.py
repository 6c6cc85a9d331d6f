"""The form in which a small model drafts: a few numbered steps.

Small models mostly fail by referring to steps that don't exist. Local servers decode under the schema, so this one
spells out, for each place in the list, the references that are possible there.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from plans.format.tooling import ToolSpec
from plans.planning.catalogue import TEXT, Schema, call_properties, record

MOST_STEPS = 6
_PATH = r"(\.[a-z_]+|\[[0-9]\]){0,3}"
#: It comes before the call, so writing it is the model's chance to think. Left free, some fill it with punctuation.
_DESCRIPTION = TEXT | {"pattern": r'^[A-ZÀ-힣][^"\\\n]{0,119}$'}
_INPUT = r"\{\{ inputs\.[a-z_]+ \}\}"


def numbered_schema(tools: Sequence[ToolSpec]) -> Schema:
    places = range(1, MOST_STEPS + 1)
    steps = [{"$ref": f"#/$defs/step{place}"} for place in places]
    lists = [{"type": "array", "prefixItems": steps[:count]} for count in places]
    output = {"type": "string", "enum": [f"{{{{ step{place} }}}}" for place in places]}
    plan = record({"steps": {"anyOf": lists}, "inputs": {"type": "object"}, "output": output}, ["steps"])
    return plan | {"$defs": {f"step{place}": {"anyOf": [_step(tool, place) for tool in tools]} for place in places}}


def _step(tool: ToolSpec, place: int) -> Schema:
    call = call_properties(tool)
    earlier = [rf"\{{\{{ step[1-{place - 1}]{_PATH} \}}\}}"] if place > 1 else []
    arguments = call["args"].get("properties", {})
    for name in arguments:
        if tool.name == "calculate":
            arguments[name] = TEXT | {"pattern": _arithmetic(earlier)}
        elif arguments[name] == TEXT and name not in tool.formats:
            arguments[name] = TEXT | {"pattern": "^(" + "|".join([r'[^{"\\\n]', r"\\n", _INPUT, *earlier]) + ")+$"}
    fields = {"id": {"type": "string", "enum": [f"step{place}"]}, "description": _DESCRIPTION, **call}
    return record(fields, fields)


def _arithmetic(references: list[str]) -> str:
    number = "(" + "|".join([r"-?(0|[1-9][0-9]{0,11})(\.[0-9]{1,6})?", *references]) + ")"
    sign = r" ([-+*/%]|\*\*|//) "
    operand = rf"({number}|(sqrt|round|abs)?\({number}({sign}{number}){{0,4}}\))"
    return f"^{operand}({sign}{operand}){{0,5}}$"


def is_simple(spec: dict[str, Any]) -> bool:
    """Whether a plan loses nothing by being `numbered`."""
    plain = {"id", "description", "tool", "args", "on_failure"}
    return len(spec["steps"]) <= MOST_STEPS and all(step.keys() <= plain for step in spec["steps"])


def numbered(body: dict[str, Any]) -> dict[str, Any]:
    """A simple plan as a small model would write it."""
    names = {str(step["id"]): f"step{place}" for place, step in enumerate(body["steps"], 1)}
    steps = [
        {
            "id": names[str(step["id"])],
            "description": step.get("description") or f"Call {step['tool']}",
            "tool": step["tool"],
            "args": step.get("args", {}),
        }
        for step in body["steps"]
    ]
    text = json.dumps(body | {"steps": steps})
    return json.loads(re.sub(r"(\{\{\s*|\?\?\s*)(\w+)", lambda found: found[1] + names.get(found[2], found[2]), text))
