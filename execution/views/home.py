"""Home: the goal box, and what needs attention."""

from decimal import Decimal

from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from execution.views.inbox import drafts, open_approvals
from execution.views.lists import listed
from plans.llm.client import configured
from plans.models import Budget, Charge, Namespace
from plans.templating import templates_for
from plans.views.kit import PageRequest, page

SHOWN = 5
ACTIVE = ("running", "queued", "paused", "waiting")


def budgets_of(namespace: Namespace) -> list[Budget]:
    return list(Budget.objects.filter(namespace=namespace, plan=None, run_id=None).order_by("period"))


@page
def home(request: PageRequest) -> HttpResponse:
    namespace = request.namespace
    # One status at a time, so that each query reads its few rows straight off the index.
    latest = {
        status: list(listed(namespace.runs.filter(status=status))[:SHOWN])
        for status in (*ACTIVE, "failed", "completed")
    }
    month = timezone.localtime().replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    charges = Charge.objects.settled().filter(namespace=namespace, created_at__gte=month)
    approvals = open_approvals([namespace.pk]).select_related("run__plan")
    context = {
        "has_model": configured(),
        "examples": [] if configured() and any(latest.values()) else templates_for(namespace, examples=True),
        "approvals": approvals.only("kind", "step_id", "reason", "created_at", "run__plan__goal")[:SHOWN],
        "drafts": drafts([namespace.pk])[:3],
        "active": [run for status in ACTIVE for run in latest[status]][:SHOWN],
        "latest": latest,
        "budgets": budgets_of(namespace),
        "month": charges.aggregate(cost=Sum("cost", default=Decimal(0))),
    }
    return render(request, "home.html", context)
