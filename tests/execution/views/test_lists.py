"""Home, the lists, usage and the audit trail."""

import csv
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from lxml import html

from benchmarks.seed import seed
from execution.models import Approval, Run
from plans.budgets import set_budget
from plans.events import audit
from plans.models import Charge, Membership, Namespace, Plan
from tests.forms import signed_in, words

PAGES = ["/", "/plans/", "/runs/", "/runs/?q=branch", "/approvals/", "/approvals/?show=drafts", "/audit/", "/usage/"]


@pytest.fixture
def admin(member):
    return member("root", "admin")


@pytest.fixture
def root(admin):
    return signed_in(admin)


def listed(reply):
    return [row.get("id").partition("-")[2] for row in html.fromstring(reply.content).xpath("//tbody/tr")]


def table(reply):
    return list(csv.DictReader(reply.content.decode("utf-8-sig").splitlines()))


def test_the_number_of_queries_does_not_grow_with_what_is_listed(root, admin):
    def queries(runs):
        seed(runs, plans=runs, days=5)
        Plan.objects.update(created_by=admin.user, status="draft")
        Run.objects.update(created_by=admin.user)
        Approval.objects.bulk_create(
            Approval(run=run, namespace=run.namespace, kind="gate") for run in Run.objects.all()
        )
        counts = {}
        for path in PAGES:
            with CaptureQueriesContext(connection) as made:
                assert root.get(path).status_code == 200
            # Which model is set up is cached for a time, so that query comes and goes.
            counts[path] = sum("languagemodel" not in query["sql"] for query in made)
        return counts

    assert queries(2) == queries(40)


def test_a_new_installation_says_what_to_do_next(root):
    says = {"/": "No model is set up", "/plans/": "See the examples", "/runs/": "Open an approved plan"}
    says |= {"/approvals/": "Nothing is waiting", "/usage/": "No model calls", "/files/": "Upload a spreadsheet"}
    assert [path for path, advice in says.items() if advice not in words(root.get(path))] == []


def test_runs_are_searched_filtered_and_paged(root):
    seed(70, plans=5, days=5)
    newest = Run.objects.order_by("-created_at")

    def ids(rows):
        return [str(run.pk) for run in rows]

    assert [id for page in (1, 2, 3) for id in listed(root.get("/runs/", {"page": page}))] == ids(newest)
    assert listed(root.get("/runs/?status=failed")) == ids(newest.filter(status="failed")) != []
    assert listed(root.get("/runs/?q=3+BRANCH")) == ids(newest.filter(plan__goal__endswith="branch 3")) != []
    assert listed(root.get("/runs/", {"q": newest[40].pk.hex[:8]})) == ids([newest[40]])
    assert listed(root.get("/runs/?mine=1")) == listed(root.get("/plans/?q=%25")) == []


def test_the_namespace_switch_is_remembered_and_an_object_brings_its_own(root, admin, approved):
    plan = approved({"id": "a", "tool": "value", "args": {"value": 1}})
    Membership.objects.create(namespace=Namespace.objects.create(name="sales"), user=admin.user, role="viewer")
    assert "ask an admin for the role author" in words(root.get("/?namespace=sales"))
    assert listed(root.get("/plans/")) == []
    root.get(plan.get_absolute_url())
    assert listed(root.get("/plans/")) == [str(plan.pk)]


def test_usage_adds_up_settled_charges_of_the_period(root, admin, namespace):
    now = timezone.now()
    for cost, days, held in [("1.25", 0, None), ("2", 3, None), ("40", 20, None), ("100", 0, now + timedelta(hours=1))]:
        at = now - timedelta(days=days)
        Charge.objects.create(
            namespace=namespace, model="m", tokens=9, cost=Decimal(cost), created_at=at, held_until=held
        )
    assert "Spend$3.25 Tokens18 Model calls2" in words(root.get("/usage/?days=7"))
    assert [row["cost"] for row in table(root.get("/usage/export/"))] == ["40", "2", "1.25"]
    set_budget(by=admin, namespace=namespace, max_cost=50)
    assert "of $50.00" in words(root.get("/"))


@pytest.mark.parametrize("formula", ['=HYPERLINK("x")', "+1+1", "-1+1", "@SUM(A1)", " \t=1+1", "＝1+1"])
def test_a_formula_in_an_export_stays_text(root, namespace, formula):
    plan = Plan.objects.create(namespace=namespace, goal=formula)
    Charge.objects.create(namespace=namespace, plan=plan, model=formula, tokens=1, cost=1)
    audit(plan, "plan.commented", formula)
    [spent], [event] = table(root.get("/usage/export/")), table(root.get("/audit/export/"))
    assert {spent["goal"], spent["model"], event["message"]} == {f"'{formula}"}


def test_the_audit_trail_is_filtered_and_says_what_happened(root, admin, namespace):
    seed(1, plans=1)
    audit(namespace.pk, "member.added", "Added amy.", by=admin)
    everything = words(root.get("/audit/"))
    assert "The run started." in everything and "step.completed" not in everything
    for query in ({"kind": "people"}, {"kind": "settings"}, {"q": "ROOT"}, {"q": "amy"}, {"q": "member."}):
        assert [row["message"] for row in table(root.get("/audit/export/", query))] == ["Added amy."]
    assert [row["type"] for row in table(root.get("/audit/export/", {"q": "Plan.S"}))] == ["plan.started"]
