from io import BytesIO

import pytest

from execution.schedules import create_schedule
from execution.webhooks import create_webhook, send_test
from plans.access import Actor
from plans.budgets import set_budget
from plans.files import upload
from plans.importing import import_plan
from plans.models import Membership, Namespace, Role, Token
from plans.review import create_plan
from tests.fakes.model import FakeModel
from tests.live import Server
from tests.planner_site.callers import BROKEN, ECHO, GATED, LTP, Caller, spec


@pytest.fixture
def caller(approver, monkeypatch):
    """An approver whose token may approve."""
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)  # It would end the test's transaction.
    return Caller(approver)


@pytest.fixture
def admin_caller(member, caller):
    return Caller(member("boss", "admin"))


@pytest.fixture(scope="package")
def live(tmp_path_factory):
    """A real `planner serve` that several tests share. `live.model` is its model."""
    with FakeModel() as model:
        tools = {"PLANNER_TOOL_MODULES": "tests.tools,tests.planner_site.noisy", "PLANNER_WIKIPEDIA_URL": model.url}
        with Server(tmp_path_factory.mktemp("live"), **model.env, **tools) as server:
            server.model = model
            server.get("me/")
            yield server


@pytest.fixture
def world(caller, namespace, member, approver, approved, finish, receiver):
    """Callers by name, and the id of one of everything in `default`."""
    by, elsewhere = Actor(None), Namespace.objects.create(name="elsewhere")
    people = {role: approver if role == "approver" else member(role, role) for role in Role.values}
    callers = {role: Caller(actor) for role, actor in people.items()}
    callers |= {"weak": Caller(people["admin"], can_approve=False), "nobody": Caller()}
    callers["stranger"] = Caller(member("stranger", "admin", elsewhere))
    save = {"id": "save", "tool": "write_file", "args": {"path": "b.txt", "content": "b"}}
    plan, broken = approved(ECHO, GATED, save), approved(BROKEN)
    things = {
        "plan": plan,
        "broken": broken,
        "draft": create_plan(namespace, spec(), by=by),
        "imported": import_plan(namespace, LTP, by=by),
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
