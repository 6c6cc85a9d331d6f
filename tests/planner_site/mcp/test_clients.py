"""The official client against real processes."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.live import ROOT, Server
from tests.planner_site.callers import ECHO, GATED, spec

pytestmark = pytest.mark.services
PROGRAM = 'S1: @CALCULATE ("1 + 2") > $sum\nS2: @RESPOND ($sum)'
FAILING = {"id": "bad", "tool": "fail", "args": {"message": "Out of order"}}


@asynccontextmanager
async def over_http(server, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.token}"}, timeout=100) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(server, mode):
    env = server.env | {"PLANNER_TOKEN": server.token}
    command = StdioServerParameters(command=sys.executable, args=[str(ROOT / "manage.py"), "mcp"], env=env)
    return Client(command, mode=mode)


@pytest.mark.parametrize(("connect", "mode"), [(over_http, "auto"), (over_http, "legacy"), (over_stdio, "auto")])
def test_the_official_client_lists_and_calls_every_tool(live, connect, mode):
    async def tour():
        async with connect(live, mode) as client:
            listed = {tool.name for tool in (await client.list_tools()).tools}
            assert await _call_everything(client, live) == listed

    asyncio.run(tour())


async def _call_everything(client, live):
    called, progress = set(), []

    async def note(done, total, message):
        progress.append((done, message))

    async def call(name, **arguments):
        called.add(name)
        result = await client.call_tool(name, arguments, progress_callback=note)  # It checks the output schema.
        assert not result.is_error, result.content
        return result.structured_content

    live.model.say({"steps": [], "question": "Which?"}, {"steps": [ECHO, GATED], "output": "{{ send }}"})
    plan = await call("create_plan", goal="Send it", context="Today", namespace="default")
    it = {"plan_id": plan["id"]}
    assert plan["question"] == "Which?"
    assert [step["id"] for step in (await call("answer_question", **it, answer="That"))["steps"]] == ["echo", "send"]
    assert await call("validate_plan", **it) == {"valid": True, "issues": []}
    assert len((await call("estimate_cost", **it))["breakdown"]) == 2
    assert (await call("optimize_plan", **it))["critical_path"] == ["echo", "send"]
    assert (await call("plan_diagram", **it))["result"].startswith("flowchart")
    unapproved = await client.call_tool("execute_plan", it)
    assert (unapproved.is_error, f"{live.url}/plans/" in unapproved.content[0].text) == (True, True)

    await call("decide_plan", **it, version=1, decision="approve")
    assert (await call("execute_step", **it, step_id="echo"))["output"] == "echo"
    progress.clear()
    run = await call("execute_plan", **it)
    assert (run["status"], progress[-1][0]) == ("waiting", run["last_seq"])
    [gate] = (await call("list_approvals", run_id=run["id"]))["approvals"]
    assert (await call("decide", approval_id=gate["id"], decision="approve"))["status"] == "completed"
    assert (await call("get_run", run_id=run["id"], wait=True))["output"] == "echo"
    assert (await call("get_output", run_id=run["id"], step_id="send"))["output"] == "echo"
    assert (await call("get_plan", **it))["latest_run"]["id"] == run["id"]
    assert (await call("list_plans", namespace="default", status="completed"))["plans"][0]["progress"] == 1
    assert (await call("plan_history", namespace="default", limit=1))["plans"][0]["total_cost"] > 0
    await call("execute_plan", **it)
    assert (await call("cancel_plan", **it))["status"] == "cancelled"

    it = {"plan_id": (await call("save_plan", spec=spec(FAILING)))["id"]}
    await call("decide_plan", **it, version=1, decision="approve")
    assert (await call("execute_plan", **it))["status"] == "failed"
    live.model.say({"steps": [ECHO], "output": "{{ echo }}"})
    assert (await call("replan", **it, failed_step_id="bad"))["latest_run"]["output"] == "echo"

    live.model.say(PROGRAM)
    compiled = await call("compile_ltp", goal="Add", namespace="default")
    assert (compiled["raw"], len(compiled["steps"]), len(compiled["variables"])) == (PROGRAM, 2, 1)
    assert (await call("validate_ltp", source=PROGRAM))["valid"] is True
    ran = await call("run_ltp", source=PROGRAM)
    assert (ran["response"], list(ran["variables"].values()), ran["terminated"]) == ("3", [3], False)

    assert "calculate" in [tool["name"] for tool in (await call("list_tools"))["tools"]]
    assert all(template["steps"] for template in (await call("list_templates"))["templates"])
    assert "test-key" not in json.dumps(await call("plan_config"))
    return called


def test_s6_with_no_server_stdout_carries_only_the_protocol_and_the_agent_cannot_approve(tmp_path):
    alone = Server(tmp_path, PLANNER_TOOL_MODULES="tests.planner_site.noisy")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, ROOT / "manage.py", "mcp"], env=alone.env, text=True, **pipes) as process:

        def ask(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=process.stdin)
            process.stdin.flush()
            return json.loads(process.stdout.readline())["result"]

        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "test", "version": "1"})
        saved = ask("tools/call", name="save_plan", arguments={"spec": spec({"id": "a", "tool": "noisy"})})
        it = {"plan_id": saved["structuredContent"]["id"]}
        assert ask("tools/call", name="decide_plan", arguments=it | {"version": 1, "decision": "approve"})["isError"]
        alone.planner("approve", it["plan_id"])
        assert ask("tools/call", name="execute_plan", arguments=it)["structuredContent"]["output"] == "quiet"
        rest, noise = process.communicate(timeout=60)
    assert (rest, noise.count("Noise"), process.returncode) == ("", 3, 0)
