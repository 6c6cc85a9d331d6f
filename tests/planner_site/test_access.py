"""Every API route and MCP tool, as each role, as another namespace's admin (S7) and signed out."""

import json
import re
from contextlib import contextmanager
from io import BytesIO
from string import Template

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import resolve

from execution.schedules import create_schedule
from execution.webhooks import create_webhook, send_test
from planner_site.api.urls import router
from plans.access import Actor
from plans.budgets import set_budget
from plans.files import upload
from plans.models import Membership, Namespace, Role, Token
from plans.review import create_plan
from tests.planner_site.callers import BROKEN, ECHO, GATED, Caller, spec

#: `decider` is an approver whose token may approve, and `keeper` is such an admin.
ALLOWED = {role: set(Role.values[rank:]) | {"weak"} for rank, role in enumerate(Role.values)}
ALLOWED |= {"decider": {"approver", "admin"}, "keeper": {"admin"}}
HERE = {"namespace": "default"}
LTP = 'S1: @RESPOND("hi")'
#: The least role, the method, the path and the body. A 409 counts as allowed: the state is checked after the role.
ROUTES = [
    ("viewer", "GET", "plans/?namespace=default", None),
    ("author", "POST", "plans/", HERE | {"spec": spec()}),
    ("author", "POST", "plans/", HERE | {"goal": "x"}),
    ("author", "POST", "plans/", HERE | {"source": LTP}),
    ("author", "POST", "plans/", HERE | {"template": "split-a-bill"}),
    ("viewer", "POST", "plans/validate/", HERE | {"spec": spec()}),
    ("viewer", "GET", "plans/similar/?namespace=default&goal=test", None),
    *[
        ("viewer", "GET", f"plans/$draft/{tail}", None)
        for tail in (
            "",
            "estimate/",
            "analysis/",
            "diagram/",
            "export/",
            "versions/",
            "versions/1/",
            "diff/",
            "comments/",
        )
    ],
    ("author", "PUT", "plans/$draft/", {"version": 1, "spec": spec()}),
    ("decider", "POST", "plans/$draft/approve/", {"version": 1}),
    ("decider", "POST", "plans/$draft/reject/", {"version": 1}),
    ("author", "POST", "plans/$draft/adopt/", {"version": 1, "number": 1}),
    ("author", "POST", "plans/$draft/optimize/", {"version": 1}),
    ("author", "POST", "plans/$draft/revise/", {"version": 1, "instruction": "x"}),
    ("author", "POST", "plans/$draft/answer/", {"answer": "x"}),
    ("author", "POST", "plans/$draft/comments/", {"text": "x"}),
    *[("author", "POST", f"plans/$plan/{verb}/", None) for verb in ("redraft", "duplicate", "like", "runs", "cancel")],
    ("author", "POST", "plans/$plan/runs/", {"step": "echo"}),
    ("author", "DELETE", "plans/$plan/like/", None),
    ("decider", "POST", "execute/?wait=0", HERE | {"spec": spec()}),
    ("viewer", "GET", "runs/?namespace=default", None),
    ("viewer", "GET", "runs/?plan=$plan", None),
    *[("viewer", "GET", f"runs/$run/{tail}", None) for tail in ("", "events/", "files/", "repeated-writes/")],
    *[("author", "POST", f"runs/$run/{verb}/", None) for verb in ("cancel", "pause", "resume")],
    *[("author", "POST", f"runs/$failed/{verb}/", {"step": "broken"}) for verb in ("retry", "replan", "rerun")],
    ("decider", "POST", "runs/$failed/skip/", {"step": "broken"}),
    ("viewer", "GET", "approvals/?namespace=default", None),
    ("viewer", "GET", "approvals/?run=$run", None),
    ("viewer", "GET", "approvals/$approval/", None),
    ("decider", "POST", "approvals/$approval/decide/", {"decision": "approve"}),
    ("decider", "POST", "approvals/decide/", {"decision": "deny", "ids": ["$approval"]}),
    *[
        ("viewer", "GET", f"{things}/?{scope}", None)
        for things in ("budgets", "charges")
        for scope in ("namespace=default", "plan=$plan", "run=$run")
    ],
    ("admin", "POST", "budgets/", HERE | {"max_cost": 1}),
    ("approver", "POST", "budgets/", {"plan": "$plan", "max_cost": 1}),
    ("viewer", "GET", "budgets/$budget/", None),
    ("admin", "DELETE", "budgets/$budget/", None),
    ("admin", "POST", "budgets/$budget/raise/", None),
    *[
        ("viewer", "GET", f"{things}/?namespace=default", None)
        for things in ("usage", "schedules", "templates", "tools", "files", "audit", "members")
    ],
    ("viewer", "GET", "audit/?plan=$plan", None),
    ("author", "POST", "schedules/", {"plan": "$plan", "cron": "0 0 1 1 *"}),
    ("decider", "POST", "schedules/", HERE | {"goal": "x", "cron": "0 0 1 1 *"}),
    ("viewer", "GET", "schedules/$schedule/", None),
    ("author", "POST", "schedules/$schedule/run/", None),
    ("anyone", "GET", "schedules/preview/?cron=@daily", None),
    ("viewer", "GET", "schedules/$schedule/history/", None),
    ("author", "PATCH", "schedules/$schedule/", {"name": "x"}),
    ("author", "PATCH", "schedules/$schedule/", {"enabled": False}),
    ("author", "DELETE", "schedules/$schedule/", None),
    ("admin", "GET", "webhooks/?namespace=default", None),
    ("admin", "POST", "webhooks/", HERE | {"url": "$receiver"}),
    *[("admin", method, "webhooks/$webhook/", None) for method in ("GET", "PATCH", "DELETE")],
    ("admin", "POST", "webhooks/$webhook/test/", None),
    ("admin", "GET", "webhooks/$webhook/deliveries/", None),
    ("admin", "POST", "deliveries/$delivery/redeliver/", None),
    ("author", "POST", "templates/", {"plan": "$plan", "name": "x"}),
    ("author", "POST", "files/", HERE),
    ("viewer", "GET", "files/$file/", None),
    ("author", "DELETE", "files/$file/", None),
    ("keeper", "POST", "members/", HERE | {"user": "stranger", "role": "viewer"}),
    ("keeper", "PATCH", "members/$member/", {"role": "author"}),
    ("keeper", "DELETE", "members/$member/", None),
    ("anyone", "GET", "me/", None),
    ("anyone", "GET", "tokens/", None),
    ("anyone", "POST", "tokens/", None),
    ("owner", "DELETE", "tokens/$token/", None),
]
TOOLS = [
    ("author", "create_plan", HERE | {"goal": "x", "template": "split-a-bill"}),
    ("author", "answer_question", {"plan_id": "$draft", "answer": "x"}),
    ("author", "save_plan", HERE | {"spec": spec()}),
    ("author", "save_plan", {"plan_id": "$draft", "version": 1, "spec": spec()}),
    ("decider", "decide_plan", {"plan_id": "$draft", "version": 1, "decision": "approve"}),
    *[
        ("viewer", name, {"plan_id": "$plan"})
        for name in ("get_plan", "validate_plan", "estimate_cost", "plan_diagram")
    ],
    *[("author", name, {"plan_id": "$plan"}) for name in ("optimize_plan", "execute_plan", "cancel_plan")],
    *[
        ("viewer", name, HERE)
        for name in ("list_plans", "plan_history", "list_templates", "list_tools", "list_approvals")
    ],
    ("viewer", "list_approvals", {"run_id": "$run"}),
    ("author", "execute_step", {"plan_id": "$plan", "step_id": "echo"}),
    *[("viewer", name, {"run_id": "$run"}) for name in ("get_run", "get_output")],
    ("author", "replan", {"plan_id": "$broken", "failed_step_id": "broken"}),
    ("decider", "decide", {"approval_id": "$approval", "decision": "approve"}),
    ("author", "compile_ltp", HERE | {"source": LTP}),
    ("author", "run_ltp", HERE | {"source": LTP}),
    ("viewer", "validate_ltp", HERE | {"source": LTP}),
    ("anyone", "plan_config", {}),
]
ALLOWED |= {"anyone": ALLOWED["viewer"] | {"stranger"}, "owner": {"viewer"}}


@pytest.fixture
def world(caller, namespace, member, approver, approved, finish, receiver):
    """Callers by name, and the id of one of everything in `default`."""
    by, elsewhere = Actor(None), Namespace.objects.create(name="elsewhere")
    people = {role: approver if role == "approver" else member(role, role) for role in Role.values}
    callers = {role: Caller(actor) for role, actor in people.items()}
    callers |= {"weak": Caller(people["admin"], can_approve=False), "nobody": Caller()}
    callers["stranger"] = Caller(member("stranger", "admin", elsewhere))
    plan, broken = approved(ECHO, GATED), approved(BROKEN)
    things = {
        "plan": plan,
        "broken": broken,
        "draft": create_plan(namespace, spec(), by=by),
        "run": (run := finish(plan)),
        "failed": finish(broken),
        "approval": run.approvals.get(),
        "budget": set_budget(by=by, namespace=namespace, max_cost=1),
        "schedule": create_schedule(by=by, plan=plan, cron="0 0 1 1 *"),
        "webhook": (webhook := create_webhook(namespace, receiver.url, by=by)),
        "delivery": send_test(webhook, by=by),
        "file": upload(namespace, "a.txt", BytesIO(b"a"), by=by),
        "member": Membership.objects.get(user__username="viewer"),
        "token": Token.objects.get(user__username="viewer"),
    }
    return callers, {name: str(each.pk) for name, each in things.items()} | {"receiver": receiver.url}


def filled(value, ids):
    return json.loads(Template(json.dumps(value)).substitute(ids))


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def outcome_of(caller, method, path, body):
    with undone():
        if (method, path) == ("POST", "files/"):
            status = caller.client.post("/api/v1/files/", body | {"file": SimpleUploadedFile("b", b"b")}).status_code
        else:
            status = caller.send(method, path, body).status_code
    return "allowed" if status in (200, 201, 204, 409) else status


def tool_outcome_of(caller, name, arguments):
    with undone():
        reply = caller.rpc("tools/call", name=name, arguments=arguments)
    if reply.status_code != 200:
        return reply.status_code
    result = reply.json()["result"]
    refusal = result.get("_meta", {}).get("planner/status", 500) if result["isError"] else 200
    return "allowed" if refusal in (200, 409) else refusal


def expected(least, name):
    if name in ALLOWED[least]:
        return "allowed"
    return 401 if name == "nobody" else 404 if name == "stranger" or least == "owner" else 403


def test_s7_each_route_and_tool_answers_each_caller_as_the_table_says(world, monkeypatch):
    monkeypatch.setattr("planner_site.mcp.contract.PATIENCE", 0)  # What is undone never reaches the engine.
    (callers, ids), wrong = world, []
    for name, caller in callers.items():
        for least, method, path, body in filled(ROUTES, ids):
            if (found := outcome_of(caller, method, path, body)) != expected(least, name):
                wrong.append((name, method, path, found))
        for least, tool, arguments in filled(TOOLS, ids):
            if (found := tool_outcome_of(caller, tool, arguments)) != expected(least, name):
                wrong.append((name, tool, found))
    assert wrong == []

    stranger = callers["stranger"]
    for things in "plans", "runs", "approvals", "budgets", "charges", "schedules", "webhooks", "files", "audit":
        assert stranger.get(f"{things}/")["results"] == []
    assert [each["user"] for each in stranger.get("members/")["results"]] == ["stranger"]
    assert stranger.tool("list_plans")["plans"] == stranger.tool("plan_history")["plans"] == []
    assert stranger.tool("list_approvals")["approvals"] == []


def test_the_table_holds_every_route_and_tool(caller):
    paths = [(method, re.sub(r"\$\w+", "1", path.partition("?")[0])) for _, method, path, _ in ROUTES]
    tried = {(method.lower(), resolve(f"/api/v1/{path}").url_name) for method, path in paths}
    routes = {(method, url.name) for url in router.urls for method in url.callback.actions if method != "head"}
    assert tried == routes
    assert {name for _, name, _ in TOOLS} == {
        tool["name"] for tool in caller.rpc("tools/list").json()["result"]["tools"]
    }
