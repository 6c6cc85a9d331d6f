import json

import pytest

from execution.models import Run
from tests.planner_site.callers import BROKEN, Caller, undone

#: The names and arguments that people arrive with, and `?` for one that may be left out.
FIXED = {
    "create_plan": "goal context? namespace?",
    "execute_step": "plan_id step_id",
    "list_plans": "namespace? status?",
    "replan": "plan_id failed_step_id",
    "plan_history": "namespace? limit?",
    **dict.fromkeys(["plan_config", "list_templates"], ""),
    **dict.fromkeys(["compile_ltp", "run_ltp", "validate_ltp"], "goal? namespace? source?"),
    **dict.fromkeys(["execute_plan", "get_plan", "cancel_plan", "estimate_cost"], "plan_id"),
    **dict.fromkeys(["validate_plan", "optimize_plan", "plan_diagram"], "plan_id"),
}


def test_s6_the_17_tools_keep_their_arguments_and_every_schema_is_a_plain_object(caller):
    tools = {tool["name"]: tool for tool in caller.rpc("tools/list").json()["result"]["tools"]}
    assert len(FIXED) == 17
    for name, arguments in FIXED.items():
        schema = tools[name]["inputSchema"]
        assert set(arguments.replace("?", "").split()) <= schema["properties"].keys()
        assert schema.get("required", []) == [each for each in arguments.split() if "?" not in each]
    for tool in tools.values():
        assert tool["inputSchema"]["type"] == tool["outputSchema"]["type"] == "object"
        assert len(tool["annotations"]) == 4
    assert "$ref" not in json.dumps(tools)


def test_a_large_run_is_abridged_to_fit_a_context_and_keeps_what_went_wrong(caller, approved, finish):
    loop = {"id": "loop", "tool": "value", "for_each": list(range(150)), "args": {"value": "x" * 1000}}
    run = finish(approved(loop, BROKEN | {"needs": ["loop"]}))
    shown = caller.tool("get_run", run_id=str(run.pk))
    assert (shown["abridged"], len(shown["steps"]), shown["steps"][-1]["status"]) == (True, 100, "failed")
    assert len(json.dumps(shown)) < 150_000
    assert caller.tool("get_output", run_id=str(run.pk), step_id="loop")["output"] == ["x" * 1000] * 150
    assert "no step loop[150]" in caller.tool_error("get_output", run_id=str(run.pk), step_id="loop[150]")

    small = str(finish(approved(BROKEN)).pk)
    assert caller.tool("get_run", run_id=small) == caller.get(f"runs/{small}/")


def test_a_token_that_may_not_approve_gets_a_link_and_nothing_runs(caller, approver):
    reply = Caller(approver, can_approve=False).tool("run_ltp", source='S1: @RESPOND("hi")')
    assert (reply["status"], reply["url"].endswith(f"/plans/{reply['plan_id']}/")) == ("needs_approval", True)
    assert not Run.objects.exists()


def test_bad_arguments_are_errors_that_name_the_cause(caller):
    assert "plan_id" in caller.tool_error("get_plan")
    assert "There is no plan" in caller.tool_error("get_plan", plan_id="nonsense")
    assert "A status is one of" in caller.tool_error("list_plans", status="done")
    assert "either a goal or a source" in caller.tool_error("compile_ltp")
    assert caller.tool("validate_ltp", source="S1: @RESPOND($missing)")["errors"][0]["line"] == 1


@pytest.mark.parametrize("text", ["a\x00b", "é" * 20_000], ids=["nul", "long"])
def test_odd_text_in_any_argument_is_taken_or_refused_and_never_breaks_a_tool(world, monkeypatch, text):
    monkeypatch.setattr("planner_site.mcp.contract.PATIENCE", 0)
    caller, ids, broken = world[0]["admin"], world[1], []
    sound = {"plan_id": ids["broken"], "run_id": ids["run"], "approval_id": ids["approval"], "version": 1}
    sound |= {"decision": "approve", "goal": "x", "answer": "x", "step_id": "broken", "failed_step_id": "broken"}
    for tool in caller.rpc("tools/list").json()["result"]["tools"]:
        schema = tool["inputSchema"]
        for name in (name for name, each in schema["properties"].items() if each.get("type") == "string"):
            arguments = {each: sound[each] for each in schema.get("required", [])} | {name: text}
            with undone():
                result = caller.rpc("tools/call", name=tool["name"], arguments=arguments).json()["result"]
            if result["isError"] and "planner/status" not in result.get("_meta", {}) and name != "decision":
                broken.append((tool["name"], name))
    assert broken == []
