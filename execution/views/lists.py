"""The list of runs."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from execution.models import Run
from plans.access import id_starts
from plans.models import Plan
from plans.views.kit import PageRequest, find, page
from plans.views.lists import goal_has, searched
from plans.views.paging import paged


def listed(rows: QuerySet[Run]) -> QuerySet[Run]:
    """Newest first, without the outputs and answers that a list never shows."""
    columns = "namespace", "status", "rehearsal", "cost", "error", "created_at", "started_at", "finished_at"
    rows = rows.select_related("plan", "created_by").only(*columns, "plan__goal", "created_by__username")
    return rows.order_by("-created_at")


@page
def runs(request: PageRequest) -> HttpResponse:
    plan = find(request, Plan.objects.all(), request.GET["plan"]) if request.GET.get("plan") else None
    rows = plan.runs.all() if plan else request.namespace.runs.all()
    if (status := request.GET.get("status")) in Run.Status.values:
        rows = rows.filter(status=status)
    if request.GET.get("mine"):
        rows = rows.filter(created_by=request.user)
    if words := searched(request):
        by_id = id_starts(words)
        named = list(Run.objects.filter(by_id).values_list("pk", flat=True)[:100]) if by_id else []
        rows = (
            rows.filter(pk__in=named)
            if named
            else rows.filter(plan__in=request.namespace.plans.filter(goal_has(words)))
        )
    context = {"page": paged(request, listed(rows)), "statuses": Run.Status.values, "plan": plan}
    return render(request, "lists/runs.html", context)
