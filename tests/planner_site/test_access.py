"""Every API route, MCP tool and page, as each role, as another namespace's admin (S7) and signed out."""

import json
import re
from string import Template

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import resolve

import execution.urls
import plans.urls
from planner_site.api.urls import router
from plans.models import Role
from tests.planner_site.callers import LTP, spec, undone

#: `decider` is an approver whose token may approve, and `keeper` is such an admin.
ALLOWED = {role: set(Role.values[rank:]) | {"weak"} for rank, role in enumerate(Role.values)}
ALLOWED |= {"decider": {"approver", "admin"}, "keeper": {"admin"}}
HERE = {"namespace": "default"}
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
V1 = {"version": 1}
CRON = V1 | {"cron": "0 0 1 1 *", "timezone": "UTC", "missed": "skip", "overlap": "skip"}
#: The least role, the path, and the form to POST, if any. A page names its namespace in the query.
PAGES = [
    *[
        ("viewer", f"/{tail}?namespace=default", None)
        for tail in ["plans/", "runs/", "usage/", "usage/export/", "schedules/", "members/", "files/", "audit/"]
    ],
    *[
        ("viewer", f"/{tail}?namespace=default", None)
        for tail in ("", "templates/", "pulse/", "approvals/", "audit/export/")
    ],
    ("viewer", "/files/view/?namespace=default&path=a.txt", None),
    ("author", "/files/upload/", HERE | {"files": "FILE"}),
    ("author", "/files/delete/", HERE | {"path": "a.txt"}),
    ("admin", "/members/", HERE | {"username": "stranger", "role": "viewer"}),
    *[("admin", f"/members/{verb}/", HERE | {"username": "viewer", "role": "author"}) for verb in ("change", "remove")],
    ("anyone", "/tokens/", None),
    ("anyone", "/tokens/", {"label": "x"}),
    ("owner", "/tokens/$token/revoke/", {}),
    ("author", "/plans/new/", HERE | {"goal": "x"}),
    ("viewer", "/plans/new/similar/", HERE | {"goal": "test"}),
    *[("viewer", f"/plans/$imported/{tail}", None) for tail in ("", "progress/", "versions/", "source/", "yaml/")],
    ("viewer", "/plans/$imported/export/yaml/", None),
    *[("author", f"/plans/$draft/{tail}/", None) for tail in ("edit", "add", "steps/echo")],
    *[
        ("author", f"/plans/$plan/{verb}/", V1 | dict.fromkeys(["answer", "instruction", "text", "name"], "x"))
        for verb in ["answer", "redraft", "stop", "revise", "comment", "optimise", "like", "duplicate", "keep", "run"]
    ],
    ("author", "/plans/$plan/steps/send/remove/", V1),
    ("author", "/plans/$plan/adopt/", V1 | {"number": 1}),
    ("author", "/plans/$plan/yaml/", V1 | {"yaml": json.dumps(spec())}),
    *[("approver", f"/plans/$draft/{verb}/", V1) for verb in ("approve", "reject", "approve-and-run")],
    *[("viewer", f"/runs/$run/{tail}", None) for tail in ("", "step/?key=echo", "output/?key=echo")],
    ("viewer", "/runs/$run/file/?path=b.txt", None),
    *[("author", f"/runs/$run/{verb}/", {}) for verb in ("pause", "resume", "cancel")],
    *[("author", f"/runs/$failed/{verb}/", {"step": "broken"}) for verb in ("retry", "replan", "rerun")],
    ("approver", "/runs/$failed/skip/", {"step": "broken"}),
    ("viewer", "/approvals/?run=$run", None),
    ("viewer", "/approvals/$approval/", None),
    ("approver", "/approvals/$approval/", {"decision": "approve"}),
    ("approver", "/approvals/decide/", {"decision": "deny", "chosen": "$approval"}),
    ("author", "/schedules/new/?plan=$plan", CRON),
    ("anyone", "/schedules/preview/", None),
    ("viewer", "/schedules/$schedule/", None),
    *[("author", f"/schedules/$schedule/{verb}/", CRON) for verb in ("edit", "run", "enable", "disable", "delete")],
]
ALLOWED |= {"anyone": ALLOWED["viewer"] | {"stranger"}, "owner": {"viewer"}}


def filled(value, ids):
    return json.loads(Template(json.dumps(value)).substitute(ids))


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


def page_outcome_of(browser, path, form):
    with undone():
        sent = form and {name: SimpleUploadedFile("b", b"b") if each == "FILE" else each for name, each in form.items()}
        reply = browser.get(path) if form is None else browser.post(path, sent)
    if reply.get("Location", "").startswith("/accounts/login/"):
        return 401
    # A form is checked after the role, so one that comes back with its errors was allowed.
    return "allowed" if reply.status_code in (200, 204, 302, 400, 409) else reply.status_code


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
    assert not wrong, "\n".join(map(str, wrong))

    stranger = callers["stranger"]
    for things in "plans", "runs", "approvals", "budgets", "charges", "schedules", "webhooks", "files":
        assert stranger.get(f"{things}/")["results"] == []
    assert ["of stranger," in each["message"] for each in stranger.get("audit/")["results"]] == [True]  # Its token.
    assert [each["user"] for each in stranger.get("members/")["results"]] == ["stranger"]
    assert stranger.tool("list_plans")["plans"] == stranger.tool("plan_history")["plans"] == []
    assert stranger.tool("list_approvals")["approvals"] == []


def test_s7_each_page_answers_each_visitor_as_the_table_says(world):
    wrong = []
    for name in *Role.values, "stranger", "nobody":
        browser = Client()
        if name != "nobody":
            browser.force_login(User.objects.get(username=name))
        for least, path, form in filled(PAGES, world[1]):
            if (found := page_outcome_of(browser, path, form)) != expected(least, name):
                wrong.append((name, path, found))
    assert not wrong, "\n".join(map(str, wrong))


def test_the_table_holds_every_page():
    tried = {resolve(re.sub(r"\$\w+", "1", path.partition("?")[0])).route for _, path, _ in PAGES}
    pages = {str(url.pattern) for url in plans.urls.urlpatterns + execution.urls.urlpatterns}
    assert pages - tried == {"webhooks/"}  # A redirect into the admin, which has a table of its own.


def test_the_table_holds_every_route_and_tool(caller):
    paths = [(method, re.sub(r"\$\w+", "1", path.partition("?")[0])) for _, method, path, _ in ROUTES]
    tried = {(method.lower(), resolve(f"/api/v1/{path}").url_name) for method, path in paths}
    routes = {(method, url.name) for url in router.urls for method in url.callback.actions if method != "head"}
    assert tried == routes
    assert {name for _, name, _ in TOOLS} == {
        tool["name"] for tool in caller.rpc("tools/list").json()["result"]["tools"]
    }
