"""NESTFUL's gold plans (IBM Research, Apache-2.0) in our format, against their tools' schemas."""

import json
import re

import pytest

from plans.format.graph import Graph
from plans.format.spec import parse
from plans.format.tooling import Effect, ToolSpec
from plans.format.validation import check
from tests.conftest import SHARED

pytestmark = pytest.mark.shared
FOLDER = SHARED / "data" / "nestful"


def parameter(about):
    kind = about["type"].lower()
    choices = about.get("enum") or about.get("allowed_values")
    return {"type": kind if kind in ("number", "boolean", "array") else "string"} | (
        {"enum": choices} if isinstance(choices, list) and choices else {}
    )


def tool(api):
    given = api.get("query_parameters", {}) | api.get("path_parameters", {})
    parameters = {
        "type": "object",
        "properties": {name: parameter(about) for name, about in given.items()},
        "required": [name for name, about in given.items() if about.get("required") is True],
        "additionalProperties": False,
    }
    return ToolSpec(name=api["name"], description=api["description"], parameters=parameters, effect=Effect.READ)


def respelled(value):
    """`$var1.Ask Price$` is `{{ var1["Ask Price"] }}`."""
    if isinstance(value, dict):
        return {name: respelled(each) for name, each in value.items()}
    if not isinstance(value, str):
        return value
    return re.sub(
        r"\$(var\d+[^$]*)\$", lambda found: "{{ " + re.sub(r"\.(\w+ [\w ]+)", r'["\1"]', found[1]) + " }}", value
    )


def plan(item):
    *calls, result = item["output"]
    steps = [{"id": call["label"], "tool": call["name"], "args": respelled(call["arguments"])} for call in calls]
    return {"goal": item["input"], "steps": steps, "output": respelled(result["arguments"])}


@pytest.fixture(scope="module")
def items():
    return [json.loads(line) for line in (FOLDER / "items.jsonl").read_bytes().splitlines()]


@pytest.fixture(scope="module")
def tools():
    return {api["name"]: tool(api) for api in json.loads((FOLDER / "tools_rapidapi.json").read_bytes())}


def faults(item, tools):
    """The steps and arguments at which a gold plan departs from its tools, found without our validator."""
    kinds = {"string": str, "number": int | float, "boolean": bool, "array": list}
    for call in item["output"][:-1]:
        schema, given = tools[call["name"]].parameters, call["arguments"]
        wrong = (given.keys() - schema["properties"].keys()) | (set(schema["required"]) - given.keys())
        for name in given.keys() - wrong:
            wanted, value = schema["properties"][name], given[name]
            fits = isinstance(value, kinds[wanted["type"]]) and value in wanted.get("enum", [value])
            wrong |= set() if fits or "$var" in str(value) else {name}
        yield from ((call["label"], f"args.{name}") for name in wrong)


def test_every_gold_plan_validates_or_is_refused_for_a_true_reason(items, tools):
    refusals = {item["id"]: {(each.step, each.field) for each in check(plan(item), tools)} for item in items}
    assert refusals == {item["id"]: set(faults(item, tools)) for item in items}
    assert (len(items), sum(not each for each in refusals.values())) == (85, 61)


def test_every_gold_reference_is_a_dependency(items):
    for item in items:
        needs = Graph(parse(plan(item))).needs
        for call in item["output"][:-1]:
            assert set(needs[call["label"]]) == set(re.findall(r"\$(var\d+)", json.dumps(call["arguments"])))
