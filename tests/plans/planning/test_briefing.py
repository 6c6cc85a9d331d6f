import json
import re

import pytest

from plans.format.tooling import ToolSpec, validator
from plans.planning.briefing import brief
from plans.planning.numbered import numbered, numbered_schema
from plans.tools.registry import installed
from tests.execution.engine.steps import call


@pytest.fixture
def crowd():
    names = [f"{verb}_{thing}{n}" for verb in ("list", "close") for thing in ("ticket", "order") for n in range(100)]
    abouts = {name: f"Works on a {name}." for name in names} | {"getForecast": "Tomorrow's weather in a city."}
    made = {name: ToolSpec(name=name, description=about, parameters={}) for name, about in abouts.items()}
    return {**installed(), **made}


@pytest.mark.parametrize("context", [4096, 128_000])
def test_of_hundreds_of_tools_the_prompt_holds_the_relevant_after_its_fixed_part(
    namespace, model, settings, crowd, context
):
    settings.PLANNER_MODEL_CONTEXT = context
    weather, other = (brief(namespace.pk, goal, crowd) for goal in ("What is the weather in Oslo?", "Close ticket7"))
    assert weather.messages[:-1] == other.messages[:-1]
    assert ("- getForecast(" in weather.messages[-1]["content"], "getForecast" in json.dumps(weather.schema)) == (
        True,
        True,
    )
    assert "- close_ticket7(" in other.messages[-1]["content"]
    assert int(re.search(r"shown the (\d+) most relevant of 4\d\d tools", weather.notes[0])[1]) <= 48


@pytest.mark.parametrize("context", [4096, 128_000])
def test_every_worked_example_fits_the_schema_and_is_a_valid_plan(drafted, model, settings, context):
    settings.PLANNER_MODEL_CONTEXT = context
    drafted("Begin")
    [request] = model.requests
    examples = [message["content"] for message in request["messages"] if message["role"] == "assistant"]
    assert len(examples) >= 3
    for example in examples:
        validator(request["response_format"]["json_schema"]["schema"]).validate(json.loads(example))
        assert drafted("Again", example).current.errors == []


def test_a_small_models_schema_lets_a_step_use_only_earlier_ones():
    def plan(first, second):
        return numbered(
            {"steps": [call("b", "calculate", {"expression": first}), call("a", "calculate", {"expression": second})]}
        )

    fits = validator(numbered_schema([installed()["calculate"]])).is_valid
    assert (fits(plan("1 + 2", "{{ b }} * 3")), fits(plan("{{ a }} * 3", "1 + 2"))) == (True, False)
