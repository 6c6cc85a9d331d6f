import json

import pytest
import yaml

from plans.format import limits
from plans.models import Plan
from tests.planner_site.callers import ECHO, Caller, spec

SOURCE = "goal: Add\nsteps:\n  - id: sum\n    tool: calculate\n    args: {expression: 1 + 2}\n"


def test_a_plan_is_made_edited_and_approved_and_a_stale_version_gets_409(caller):
    made = caller.send("POST", "plans/", {"spec": spec()})
    plan = made.json()
    assert (made.status_code, plan["status"], plan["version"], plan["spec"], plan["errors"]) == (
        201,
        "draft",
        1,
        spec(),
        [],
    )
    at = f"plans/{plan['id']}/"
    caller.refused(409, "POST", f"{at}runs/")
    assert caller.post(f"{at}approve/", version=1)["status"] == "approved"

    edited = caller.ok("PUT", at, {"version": 1, "spec": spec(goal="Changed")})
    assert (edited["status"], edited["version"]) == ("draft", 2)
    caller.refused(409, "POST", f"{at}runs/")
    caller.refused(409, "POST", f"{at}approve/", {"version": 1})
    caller.refused(409, "PUT", at, {"version": 1, "spec": spec()})
    assert caller.post(f"{at}reject/", version=2)["status"] == "rejected"

    assert [(each["version"], each["approved_by"]) for each in caller.get(f"{at}versions/")["results"]] == [
        (2, None),
        (1, "approver"),
    ]
    assert caller.get(f"{at}versions/1/")["spec"] == spec()
    assert caller.get(f"{at}diff/")["plan"] == [{"field": "goal", "before": "A test", "after": "Changed"}]
    caller.refused(404, "GET", f"{at}versions/3/")
    assert caller.get(f"{at}export/?format=json&version=1") == spec()
    assert caller.post(f"{at}adopt/", version=2, number=1)["spec"] == spec()
    assert caller.post(f"{at}approve/", version=3, comment=None, waive=None)["status"] == "approved"


def test_p1_an_invalid_plan_is_400_with_the_step_field_and_line(caller):
    [error] = caller.refused(400, "POST", "plans/", {"spec": spec(ECHO | {"tool": "prob"})})
    assert (error["step"], error["field"]) == ("echo", "tool")
    broken = {"source": SOURCE.replace("calculate", "calculator")}
    [error] = caller.refused(400, "POST", "plans/", broken)
    assert (error["step"], error["line"]) == ("sum", 4)
    assert caller.post("plans/validate/", **broken) == {"valid": False, "issues": [error]}
    assert not Plan.objects.exists()


def test_a_portia_plan_with_a_tool_that_we_lack_is_a_draft_with_errors(caller):
    source = json.dumps({"steps": [{"task": "Weather in Oslo", "tool_id": "weather_tool", "output": "$sky"}]})
    plan = caller.post("plans/", source=source, format="portia")
    assert (plan["status"], plan["errors"][0]["field"]) == ("draft", "tool")
    caller.refused(400, "POST", f"plans/{plan['id']}/approve/", {"version": 1})
    caller.refused(409, "GET", f"plans/{plan['id']}/estimate/")


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "exactly one of"),
        ({"goal": "x", "spec": spec()}, "exactly one of"),
        ({"goal": "  "}, "goal is empty"),
        ({"source": "x", "format": "toml"}, "one of yaml"),
        ({"goall": "x"}, "Did you mean goal"),
        ('{"spec": NaN}', "not valid JSON"),
        ('{"spec": 1e999}', "not valid JSON"),
        ('{"goal": "\\ud800"}', "not valid JSON"),
        ("[" * 10_000, "not valid JSON"),
        ("[]", "JSON object"),
        (b"\xff", "not valid JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_400_with_its_cause(caller, body, named):
    assert named in caller.refused(400, "POST", "plans/", body)[0]["message"]


def test_a_plan_at_the_size_limit_fits_and_one_past_it_is_refused_by_name(caller):
    def sized(length):
        return spec({"id": "big", "tool": "value", "args": {"value": "é" * (length // 2)}})

    caller.post("plans/", source=json.dumps(sized(limits.PLAN_BYTES - 1000), ensure_ascii=False))
    for body in {"spec": sized(limits.PLAN_BYTES + 10)}, {"source": "#" * (limits.PLAN_BYTES + 1)}, b" " * 16_000_000:
        assert "5 MB" in caller.refused(400, "POST", "plans/", body)[0]["message"]


def test_export_and_import_give_the_same_plan(caller):
    plan = caller.post("plans/", source="\ufeff" + SOURCE.replace("\n", "\r\n"))
    at = f"plans/{plan['id']}/"
    for format in "yaml", "json":
        text = caller.send("GET", f"{at}export/?format={format}", Accept=f"application/{format}").content.decode()
        assert yaml.safe_load(text) == caller.post("plans/", source=text)["spec"] == plan["spec"]
    assert caller.send("GET", f"{at}export/?format=mermaid").content.decode() == caller.get(f"{at}diagram/")["mermaid"]


def test_review_aids(caller):
    second = ECHO | {"id": "later", "needs": ["echo"], "tool": "calculate", "args": {"expression": "2"}}
    at = f"plans/{caller.post('plans/', spec=spec(second | {'id': 'echo', 'needs': []}, second))['id']}/"
    assert caller.get(f"{at}analysis/")["parallel_groups"] == [["echo"], ["later"]]
    optimised = caller.post(f"{at}optimize/", version=1)
    assert (optimised["changed"], optimised["plan"]["version"], optimised["parallel_groups"]) == (
        True,
        2,
        [["echo", "later"]],
    )
    assert [step["id"] for step in caller.get(f"{at}estimate/")["breakdown"]] == ["echo", "later"]
    caller.post(f"{at}comments/", text="Why two?", step="later")
    assert [each["message"] for each in caller.get(f"{at}comments/")["results"]] == ["Why two?"]
    caller.post(f"{at}like/")
    assert [each["liked"] for each in caller.get("plans/similar/?goal=A+test")["results"]] == [True]
    caller.ok("DELETE", f"{at}like/")
    assert caller.get("plans/similar/?goal=A+test")["results"] == []


def test_a_plan_becomes_a_template_and_a_template_a_plan(caller):
    caller.post("templates/", plan=caller.post("plans/", spec=spec())["id"], name="mine")
    assert "mine" in [each["name"] for each in caller.get("templates/")["results"]]
    assert caller.post("plans/", template="mine", goal="Again")["spec"] == spec(goal="Again")


def test_a_key_makes_one_plan_and_is_bound_to_its_body_and_user(caller, member):
    key = {"Idempotency-Key": "once"}
    caller.refused(400, "POST", "plans/", {"spec": {}}, **key)
    first, again = (caller.ok("POST", "plans/", {"spec": spec()}, **key) for _ in range(2))
    assert first == again
    caller.refused(409, "POST", "plans/", {"spec": spec(goal="Other")}, **key)
    assert Caller(member("other", "author")).ok("POST", "plans/", {"spec": spec()}, **key)["id"] != first["id"]
    assert Plan.objects.count() == 2


def test_pages_hold_each_plan_once_even_with_equal_times_and_arrivals(caller, django_assert_max_num_queries):
    made = {caller.post("plans/", spec=spec(goal=f"Number {number}"))["id"] for number in range(7)}
    Plan.objects.update(created_at=Plan.objects.earliest("created_at").created_at)
    seen, following = [], "plans/?limit=3&q=number&status=draft"
    while following:
        with django_assert_max_num_queries(3):
            page = caller.get(following)
        seen, following = seen + [each["id"] for each in page["results"]], page["next"]
        caller.post("plans/", spec=spec(goal="Number new"))
    assert sorted(seen) == sorted(made)
    assert caller.refused(400, "GET", "plans/?cursor=nonsense")[0]["field"] == "cursor"
